// The routes that start and stop a session's work.
import * as v from "valibot";
import { optional, string } from "valibot";
import { isInterruption } from "../../agent/failure.ts";
import { parseModelRef } from "../../model/ref.ts";
import { stepMessage, type WireMessage, wireMessages } from "../../opencode/messages.ts";
import type { LocalBackend } from "../../session/backend.ts";
import type { RunResult } from "../../session/events.ts";
import { waitingPrompt } from "../../session/state.ts";
import { asBadBody, Refusal } from "../refusal.ts";
import { route } from "../route.ts";
import { Command } from "../schemas.ts";
import { entryBehind } from "./history.ts";
import { FilePart, MessageID, Model, PromptBody, promptRequest, type WirePrompt } from "./prompt.ts";

const READING_MS = 400;

const admit = (backend: LocalBackend, sessionID: string, prompt: WirePrompt) =>
  Promise.try(() => backend.prompt(promptRequest(sessionID, prompt))).catch(asBadBody);

const unanswered = ({ error }: Partial<RunResult> = {}) =>
  new Refusal(
    error && !isInterruption(error) ? 400 : 409,
    `There is no answer. ${error?.message ?? "It has not run yet."}`,
  );

/** Waits for the run, and gives its last reply, which holds the error if there was one. */
async function answer(backend: LocalBackend, sessionID: string, prompt: WirePrompt): Promise<WireMessage> {
  const input = await admit(backend, sessionID, prompt);
  const state = backend.state(sessionID);
  if (prompt.noReply) return wireMessages(state.info, waitingPrompt(state.info, input))[0]!;
  const result = await backend.settled(sessionID);
  const from = state.entries.findLastIndex((entry) => entry.id === input.id);
  const since = from < 0 ? [] : state.entries.slice(from);
  const end = since.findIndex(({ type }) => type === "idle");
  const step = since.slice(0, end < 0 ? undefined : end).findLast((entry) => entry.type === "step");
  if (!step) throw unanswered(result);
  // A run can fail after a reply that was whole, as when no answer fits the schema.
  const mark = since[end];
  return stepMessage(state.info, { ...step, error: step.error ?? (mark?.type === "idle" ? mark.error : undefined) });
}

/** OpenCode's `run --attach` prints from the event stream, yet exits as soon as its prompt returns. So it gets time to read. */
async function afterEvents({ headers }: Request, reply: Promise<WireMessage>): Promise<WireMessage> {
  await reply;
  if (headers.get("user-agent")?.startsWith("opencode/")) await Bun.sleep(READING_MS);
  return reply;
}

export const turnRoutes = [
  route({
    method: "POST",
    path: "/session/{sessionID}/message",
    summary: "Send a prompt, and wait for the last reply",
    body: PromptBody,
    handle: ({ backend, request, params, body }) => afterEvents(request, answer(backend, params.sessionID, body)),
  }),
  route({
    method: "POST",
    path: "/session/{sessionID}/prompt_async",
    summary: "Send a prompt",
    body: PromptBody,
    async handle({ backend, params, body }) {
      await admit(backend, params.sessionID, body);
      return new Response(null, { status: 204 });
    },
  }),
  route({
    method: "POST",
    path: "/session/{sessionID}/command",
    summary: "Run a slash command, and wait for the last reply",
    body: v.object({
      ...v.pick(PromptBody, ["messageID", "agent", "variant"]).entries,
      command: string(),
      arguments: string(),
      model: optional(string()),
      parts: optional(v.array(FilePart), []),
    }),
    handle({ backend, request, params, body: { command, arguments: args, model, ...rest } }) {
      const prompt = {
        ...rest,
        model: model ? parseModelRef(model) : undefined,
        command: { name: command, arguments: args },
      };
      return afterEvents(request, answer(backend, params.sessionID, prompt));
    },
  }),
  route({
    method: "POST",
    path: "/session/{sessionID}/init",
    summary: "Run the init command, which writes AGENTS.md",
    body: v.object({ ...Model.entries, messageID: optional(MessageID) }),
    async handle({ backend, params, body: { messageID, ...model } }) {
      const command = { name: "init", arguments: "" };
      const { info } = await answer(backend, params.sessionID, { messageID, model, command, parts: [] });
      return !info.error;
    },
  }),
  route({
    method: "POST",
    path: "/session/{sessionID}/summarize",
    summary: "Compact the history, and wait for that",
    body: Model,
    async handle({ backend, params: { sessionID }, body }) {
      const scope = { sessionID, directory: backend.state(sessionID).info.place.directory };
      // The model may be one that the project defines, and the run has yet to ask for trust.
      const { untrusted } = await backend.overview(scope).catch(asBadBody);
      const model = untrusted.length
        ? body
        : (await backend.chooseModel({ ...scope, model: body }).catch(asBadBody)).ref;
      // Clients sort messages by id, so this one's is made only when its place is certain.
      await backend.settled(sessionID);
      await backend.absorbInbox({ sessionID });
      await backend.submit({ sessionID, work: { type: "compact", model } });
      const result = await backend.settled(sessionID);
      if (result?.error) throw unanswered(result);
    },
  }),
  route({
    method: "POST",
    path: "/session/{sessionID}/shell",
    summary: "Run a command of the user's own, with no model and no permission check",
    body: v.object({ command: Command, agent: string(), model: optional(Model), messageID: optional(MessageID) }),
    async handle({ backend, params: { sessionID }, body: { messageID, ...given } }) {
      const state = backend.state(sessionID);
      await backend.absorbInbox({ sessionID });
      const { id } = await backend.submit({ sessionID, id: messageID, work: { type: "shell", ...given } });
      await backend.settled(sessionID);
      return wireMessages(state.info, entryBehind(state, id)).at(-1);
    },
  }),
  route({
    method: "POST",
    path: "/session/{sessionID}/abort",
    summary: "Stop a session's run, if it has one",
    async handle({ backend, params: { sessionID } }) {
      if (backend.info(sessionID)) await backend.interrupt({ sessionID });
    },
  }),
];
