// Routes that give a session work, and take it back.
import * as v from "valibot";
import type { Calls, PromptRequest, PromptSource } from "../../session/backend.ts";
import { UnknownCommand } from "../../session/commands.ts";
import type { Input, Work } from "../../session/events.ts";
import { idClashes, type SessionState } from "../../session/state.ts";
import { asBadBody, notFound, Refusal, tagged, translating } from "../refusal.ts";
import type { Context } from "../route.ts";
import { Command, Fields, flag, idOf, maybe } from "../schemas.ts";
import { type InSession, sessionRoute } from "./common.ts";
import { wireInput } from "./shapes.ts";

const Delivery = v.picklist(["steer", "queue"]);
const Admission = v.partial(v.object({ id: maybe(idOf("msg_")), delivery: maybe(Delivery) }));
const Attached = v.object({
  files: maybe(v.array(v.object({ uri: v.string(), name: maybe(v.string()) }))),
  agents: maybe(v.array(v.object({ name: v.string() }))),
  skills: maybe(v.array(v.object({ id: v.string() }))),
});

const sourcesOf = ({ files = [], agents = [], skills = [] }: v.InferOutput<typeof Attached>): PromptSource[] => [
  ...files.map(({ uri, name }) => ({ type: "attachment", url: uri, name }) as const),
  ...agents.map(({ name }) => ({ type: "agent", name }) as const),
  ...skills.map(({ id }) => ({ type: "skill", name: id }) as const),
];

const conflict = (resource: string, message: string) => tagged(409, "ConflictError", message, { resource });

type SessionContext = Context & InSession;

/** A repeated id gives the first item, which must be of the same kind. */
function checkID(state: SessionState, id: string | undefined, type: Work["type"]): void {
  if (idClashes(state, id, type))
    throw conflict(id!, `The id ${id} belongs to a message of another kind. Choose a new one.`);
}

async function prompt({ backend, state, sessionID }: SessionContext, request: Omit<PromptRequest, "sessionID">) {
  checkID(state, request.id, "prompt");
  const input = await backend.prompt({ ...request, sessionID }).catch((error: unknown) => {
    if (error instanceof UnknownCommand) throw notFound("Command", error.message, { command: request.command?.name });
    return asBadBody(error);
  });
  return { data: wireInput(sessionID, input) };
}

async function submit(
  { backend, state, sessionID }: SessionContext,
  request: Omit<Parameters<Calls["submit"]>[0], "sessionID">,
) {
  checkID(state, request.id, request.work.type);
  return { data: wireInput(sessionID, await backend.submit({ ...request, sessionID })) };
}

/** Resolves with whether the input was still waiting. */
async function reconsider(
  { backend, state, sessionID }: SessionContext,
  inputID: string,
  delivery?: Input["delivery"],
) {
  if (!state.inbox.some(({ id }) => id === inputID)) return false;
  const asConflict = translating(({ kind, message }) => kind === "busy" && conflict(inputID, message));
  await backend.reconsider({ sessionID, inputID, delivery }).catch(asConflict);
  return true;
}

export const inboxRoutes = [
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/prompt",
    summary: "Puts a prompt in the inbox and, unless `resume` is false, starts a run",
    body: v.object({
      text: v.string(),
      ...Attached.entries,
      ...Admission.entries,
      metadata: maybe(Fields),
      resume: maybe(v.boolean()),
    }),
    handle(context) {
      const { text, id, delivery, metadata, resume: start } = context.body;
      const parts = sourcesOf(context.body);
      if (!parts.length && !text.trim())
        throw new Refusal(400, "The prompt is empty. Give it text or a file.", { source: "Payload" });
      return prompt(context, { parts, text, metadata, id, delivery, start });
    },
  }),
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/command",
    summary: "Runs a slash command, with `text` as its arguments",
    body: v.object({ name: v.string(), text: v.string(), ...Attached.entries, delivery: maybe(Delivery) }),
    async handle(context) {
      const { name, text, delivery } = context.body;
      await prompt(context, { parts: sourcesOf(context.body), command: { name, arguments: text }, delivery });
    },
  }),
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/synthetic",
    summary: "Like a prompt, but from the host and not from the user",
    body: v.object({
      text: v.pipe(v.string(), v.nonEmpty("Expected some text")),
      description: maybe(v.string()),
      ...Admission.entries,
      metadata: maybe(Fields),
      resume: maybe(v.boolean()),
    }),
    handle(context) {
      const { text, description, id, delivery, resume: start } = context.body;
      const metadata = description === undefined ? context.body.metadata : { ...context.body.metadata, description };
      const parts = [{ type: "text", text, synthetic: true } as const];
      return prompt(context, { parts, metadata, synthetic: true, id, delivery, start });
    },
  }),
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/compact",
    summary: "Summarizes the conversation",
    body: Admission,
    handle: (context) => submit(context, { ...context.body, work: { type: "compact" } }),
  }),
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/shell",
    summary: "Runs a command of the user's. In a busy session it waits for the current step",
    body: v.object({ id: Admission.entries.id, command: Command }),
    async handle(context) {
      const { id, command } = context.body;
      const idle = !context.state.run;
      await submit(context, { id, work: { type: "shell", command } });
      if (idle) await context.backend.settled(context.sessionID);
    },
  }),
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/interrupt",
    summary: "Stops the run. With `resume`, steering input that was waiting starts the next",
    query: v.object({ resume: v.optional(flag) }),
    async handle({ backend, state, sessionID, query }) {
      const interrupted = await backend.interrupt({ sessionID });
      const steered = state.inbox.some(({ delivery }) => delivery === "steer");
      if (interrupted && steered && query.resume) await backend.start({ sessionID });
      return { interrupted };
    },
  }),
  sessionRoute({
    method: "POST",
    path: "/api/experimental/session/{sessionID}/wait",
    summary: "Answers once the session is idle",
    async handle({ backend, sessionID }) {
      await backend.settled(sessionID);
    },
  }),
  sessionRoute({
    method: "GET",
    path: "/api/session/{sessionID}/inbox",
    summary: "What waits in the inbox",
    handle: ({ state, sessionID }) => ({ data: state.inbox.flatMap((input) => wireInput(sessionID, input) ?? []) }),
  }),
  sessionRoute({
    method: "PATCH",
    path: "/api/session/{sessionID}/inbox/{inboxID}",
    summary: "Changes when waiting input is due",
    body: v.object({ delivery: Delivery }),
    async handle(context) {
      const { delivery } = context.body;
      const { inboxID } = context.params;
      if (!(await reconsider(context, inboxID, delivery)))
        throw conflict(inboxID, `Input ${inboxID} is not waiting in the inbox.`);
      if (delivery === "steer") await context.backend.start({ sessionID: context.sessionID });
    },
  }),
  sessionRoute({
    method: "DELETE",
    path: "/api/session/{sessionID}/inbox/{inboxID}",
    summary: "Takes input back, if it still waits",
    async handle(context) {
      await reconsider(context, context.params.inboxID);
    },
  }),
];
