// One prompt, from the editor's request to its stop reason.
import { type ContentBlock, RequestError, type StopReason } from "@agentclientprotocol/sdk";
import type { Failure } from "../agent/failure.ts";
import { Problem } from "../base/errors.ts";
import { mask } from "../base/secrets.ts";
import { failureText } from "../cli/describe.ts";
import { within } from "../base/waiting.ts";
import { listCommands } from "../session/commands.ts";
import type { Work } from "../session/events.ts";
import { partsOf } from "./content.ts";
import { COMPACT, type View } from "./view.ts";

/** Any other failure is an error reply: the protocol has no stop reason for it. */
const STOP_REASONS: Partial<Record<Failure["kind"], StopReason>> = {
  aborted: "cancelled",
  declined: "end_turn",
  limit: "max_turn_requests",
  loop: "max_turn_requests",
  length: "max_tokens",
  filtered: "refusal",
};

export async function runTurn(view: View, blocks: ContentBlock[]): Promise<StopReason> {
  const { session } = view;
  const { signal } = view.turn;
  const { promise: cancelled, resolve } = Promise.withResolvers<undefined>();
  const onCancel = () => resolve(undefined);
  signal.addEventListener("abort", onCancel);
  try {
    const work = await Promise.race([cancelled, workOf(view, blocks)]);
    if (!work) return "cancelled";
    const { id } =
      work.type === "prompt" ? await session.prompt(work, { start: false }) : session.submit(work, { start: false });
    if (!signal.aborted) session.start();
    const { error } = (await session.settled()) ?? {};
    // The editor has been told that this prompt is over, so it must not reach the model with the next one.
    if (session.state.inbox.some((input) => input.id === id)) session.reconsider(id);
    await Promise.race([cancelled, view.sent]);
    return signal.aborted ? "cancelled" : stopReason(error);
  } finally {
    signal.removeEventListener("abort", onCancel);
  }
}

export async function cancelTurn(view: View): Promise<void> {
  view.turn.abort();
  view.turn = new AbortController();
  await view.session.interrupt();
}

function stopReason(error: Failure | undefined): StopReason {
  const reason = error ? STOP_REASONS[error.kind] : "end_turn";
  if (reason) return reason;
  const { code } = error!.kind === "auth" ? RequestError.authRequired() : RequestError.internalError();
  throw new RequestError(code, mask(failureText(error!)));
}

/** Text that starts with a slash but names no command, such as a path, is an ordinary prompt. */
async function workOf(view: View, blocks: ContentBlock[]): Promise<Work> {
  // By then the editor's servers are known, and the turn waits for them as it does for those of config.
  await within(1000, view.ready);
  const project = await view.session.project();
  const parts = await partsOf(project, blocks);
  const [first, ...rest] = parts;
  if (!first) throw new Problem("The prompt is empty.");
  const [, name, args = ""] = (first.type === "text" && /^\/(\S+)\s*(.*)$/s.exec(first.text.trim())) || [];
  if (name && (await listCommands(project, name)).some((command) => command.name === name))
    return { type: "prompt", parts: rest, command: { name, arguments: args } };
  return name === COMPACT.name ? { type: "compact" } : { type: "prompt", parts };
}
