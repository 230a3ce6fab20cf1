// The routes that start and stop a session's work.
import * as v from "valibot";
import { isInterruption } from "../../agent/failure.ts";
import { messageOf } from "../../base/errors.ts";
import { newID } from "../../base/ids.ts";
import { log } from "../../base/log.ts";
import { parseModelRef } from "../../model/ref.ts";
import { stepMessage, waitingPrompt, type WireMessage, wireMessages } from "../../opencode/messages.ts";
import type { Input, PromptInput, RunResult } from "../../session/events.ts";
import type { Session } from "../../session/session.ts";
import { asBadBody, Refusal } from "../refusal.ts";
import { route } from "../route.ts";
import { Command } from "../schemas.ts";
import { checkedModel, FilePart, MessageID, Model, PromptBody, promptOf, type Wish } from "./admission.ts";
import { absorbInbox, entryBehind } from "./history.ts";

const { optional, string } = v;

const READING_MS = 400;

const admit = (session: Session, wish: Wish): Promise<Input & PromptInput> =>
  session.inTurn(async () => {
    const prompt = await asBadBody(() => promptOf(session, wish));
    if (prompt.command || prompt.parts.some((part) => part.type === "media" || part.text))
      return session.prompt(prompt, { id: wish.messageID, start: !wish.noReply }) as Promise<Input & PromptInput>;
    if (!wish.noReply)
      throw new Refusal(400, "The prompt is empty. Give it a text or file part.", { source: "Payload" });
    return keepNote(session, prompt, wish.messageID);
  });

/** A message with nothing for the model, such as a plugin's note, must not steer a run. So it is stored when none is under way. */
function keepNote(session: Session, prompt: Omit<PromptInput, "type">, id = newID("msg")): Input & PromptInput {
  const note = { ...prompt, type: "prompt", synthetic: true } as const;
  const store = () => {
    session.submit(note, { id, start: false });
    absorbInbox(session);
  };
  if (session.run)
    whenIdle(session, store).catch((error: unknown) => log("WARN", `A note was not stored: ${messageOf(error)}`));
  else store();
  return { ...note, id, time: Date.now(), delivery: "steer" };
}

async function whenIdle(session: Session, act: () => void): Promise<void> {
  while (session.run) await session.settled();
  act();
}

const unanswered = ({ error }: Partial<RunResult> = {}) =>
  new Refusal(
    error && !isInterruption(error) ? 400 : 409,
    `There is no answer. ${error?.message ?? "It has not run yet."}`,
  );

/** Waits for the run, and gives its last reply, which holds the error if there was one. */
async function answer(session: Session, wish: Wish): Promise<WireMessage> {
  const input = await admit(session, wish);
  const { state } = session;
  if (wish.noReply) return wireMessages(state.info, waitingPrompt(state.info, input))[0]!;
  const result = await session.settled();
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
    handle({ runtime, request, params, body }) {
      return afterEvents(request, answer(runtime.session(params.sessionID), body));
    },
  }),
  route({
    method: "POST",
    path: "/session/{sessionID}/prompt_async",
    summary: "Send a prompt",
    body: PromptBody,
    async handle({ runtime, params, body }) {
      await admit(runtime.session(params.sessionID), body);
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
    handle({ runtime, request, params, body: { command, arguments: args, model, ...rest } }) {
      const wish = {
        ...rest,
        model: model ? parseModelRef(model) : undefined,
        command: { name: command, arguments: args },
      };
      return afterEvents(request, answer(runtime.session(params.sessionID), wish));
    },
  }),
  route({
    method: "POST",
    path: "/session/{sessionID}/init",
    summary: "Run the init command, which writes AGENTS.md",
    body: v.object({ ...Model.entries, messageID: optional(MessageID) }),
    async handle({ runtime, params, body: { messageID, ...model } }) {
      const command = { name: "init", arguments: "" };
      const { info } = await answer(runtime.session(params.sessionID), { messageID, model, command, parts: [] });
      return !info.error;
    },
  }),
  route({
    method: "POST",
    path: "/session/{sessionID}/summarize",
    summary: "Compact the history, and wait for that",
    body: Model,
    async handle({ runtime, params, body }) {
      const session = runtime.session(params.sessionID);
      const model = await asBadBody(async () => checkedModel(session, await session.project(), { model: body }));
      // Clients sort messages by id, so this one's is made only when its place is certain.
      await whenIdle(session, () => {
        absorbInbox(session);
        session.submit({ type: "compact", model });
      });
      const result = await session.settled();
      if (result?.error) throw unanswered(result);
      return true;
    },
  }),
  route({
    method: "POST",
    path: "/session/{sessionID}/shell",
    summary: "Run a command of the user's own, with no model and no permission check",
    body: v.object({ command: Command, agent: string(), model: optional(Model), messageID: optional(MessageID) }),
    async handle({ runtime, params, body: { messageID, ...given } }) {
      const session = runtime.session(params.sessionID);
      absorbInbox(session);
      const { id } = session.submit({ type: "shell", ...given }, { id: messageID });
      await session.settled();
      return wireMessages(session.state.info, entryBehind(session.state, id)).at(-1);
    },
  }),
  route({
    method: "POST",
    path: "/session/{sessionID}/abort",
    summary: "Stop a session's run, if it has one",
    async handle({ runtime, params: { sessionID } }) {
      if (!runtime.store.info(sessionID)) return true;
      const session = runtime.session(sessionID);
      // Another process's run cannot be stopped from here, and the caller must hear so.
      session.claim();
      await session.interrupt();
      return true;
    },
  }),
];
