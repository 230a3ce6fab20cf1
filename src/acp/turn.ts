// One prompt, from the editor's request to its stop reason.
import { type ContentBlock, RequestError, type StopReason } from "@agentclientprotocol/sdk";
import type { Failure } from "../agent/failure.ts";
import { callsOf } from "../agent/transcript.ts";
import { Problem } from "../base/errors.ts";
import { mask } from "../base/secrets.ts";
import { LONGEST_TIMER, within } from "../base/waiting.ts";
import { failureText } from "../present/failures.ts";
import type { PromptRequest } from "../session/backend.ts";
import { listCommands } from "../session/commands.ts";
import { type SessionState, turnsOf } from "../session/state.ts";
import { slashCommand } from "../session/typed.ts";
import { sourceOf } from "./content.ts";
import { projectOf } from "./options.ts";
import { COMPACT, type View } from "./view.ts";

/** Any other failure is an error reply: the protocol has no stop reason for it. */
const STOP_REASONS: Partial<Record<Failure["kind"], StopReason>> = {
  aborted: "cancelled",
  declined: "end_turn",
  limit: "max_turn_requests",
  loop: "max_turn_requests",
  length: "max_tokens",
};

export async function runTurn(view: View, blocks: ContentBlock[]): Promise<StopReason> {
  const { signal } = view.turn;
  try {
    return await takeTurn(view, blocks, signal);
  } catch (error) {
    // The protocol allows a cancelled turn no other answer.
    if (signal.aborted) return "cancelled";
    throw error;
  }
}

async function takeTurn(view: View, blocks: ContentBlock[], signal: AbortSignal): Promise<StopReason> {
  const { backend, state } = view;
  const sessionID = state.info.id;
  const request = await within(LONGEST_TIMER, requestOf(view, blocks), signal);
  if (!request) return "cancelled";
  const terms = { planExit: true, questions: Boolean(view.editor.capabilities.elicitation?.form) };
  const admission = { sessionID, terms, start: false };
  const { id } = await ("instructions" in request
    ? backend.submit({ ...admission, work: { type: "compact", ...request } })
    : backend.prompt({ ...admission, ...request }));
  if (!signal.aborted) await backend.start({ sessionID });
  const { error } = (await backend.settled(sessionID)) ?? {};
  // The editor has been told that this prompt is over, so it must not reach the model with the next one.
  if (state.inbox.some((input) => input.id === id)) await backend.reconsider({ sessionID, inputID: id });
  await within(LONGEST_TIMER, view.sent, signal);
  if (signal.aborted) return "cancelled";
  if (error?.kind === "filtered" && canForget(state, id)) {
    await backend.revert({ sessionID, entryID: id, files: false });
    return "refusal";
  }
  return error ? stopReason(error) : "end_turn";
}

/** `refusal` tells the editor that the turn is dropped. One with calls must stay, for the model and for undo. */
function canForget(state: SessionState, promptID: string): boolean {
  if (turnsOf(state).at(-1)?.id !== promptID) return false;
  const turn = state.entries.slice(state.entries.findLastIndex(({ id }) => id === promptID));
  return !turn.some((entry) => entry.type === "step" && callsOf(entry.blocks).length);
}

function stopReason(failure: Failure): StopReason {
  const reason = STOP_REASONS[failure.kind];
  if (reason) return reason;
  const { code } = failure.kind === "auth" ? RequestError.authRequired() : RequestError.internalError();
  throw new RequestError(code, mask(failureText(failure)));
}

/** A command is the first text, whatever comes with it. Text that names none, such as a path, is an ordinary prompt. */
async function requestOf(
  view: View,
  blocks: ContentBlock[],
): Promise<Pick<PromptRequest, "parts" | "command"> | { instructions: string }> {
  // By then the editor's servers are known, and the turn waits for them as it does for those of config.
  await within(1000, view.ready);
  const project = await projectOf(view);
  const first = blocks.filter((block) => block.type === "text").find(({ text }) => text.trim());
  const { name, arguments: args = "" } = slashCommand(first?.text.trim() ?? "") ?? {};
  if (name && (await listCommands(project, name)).some((command) => command.name === name)) {
    const others = blocks.filter((block) => block !== first);
    return { parts: others.flatMap(sourceOf), command: { name, arguments: args } };
  }
  if (name === COMPACT.name) return { instructions: args };
  const parts = blocks.flatMap(sourceOf);
  if (!parts.length) throw new Problem("The prompt is empty.");
  return { parts };
}
