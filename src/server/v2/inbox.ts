// Routes that give a session work, and take it back.
import * as v from "valibot";
import type { Part } from "../../agent/transcript.ts";
import { Problem } from "../../base/errors.ts";
import { attach } from "../../session/attachments.ts";
import { commandNamed, skillPrompt } from "../../session/commands.ts";
import type { Input, Work } from "../../session/events.ts";
import { gatherParts } from "../../session/prompt-size.ts";
import type { Session } from "../../session/session.ts";
import { agentMention } from "../mentions.ts";
import { asBadBody, Refusal } from "../refusal.ts";
import { route } from "../route.ts";
import { Command, Fields, flag, idOf } from "../schemas.ts";
import { asNotFound, maybe, sessionOf, tagged } from "./common.ts";
import { wireInput } from "./shapes.ts";

const Delivery = v.picklist(["steer", "queue"]);
const admission = { id: maybe(idOf("msg_")), delivery: maybe(Delivery) };
const Attached = v.object({
  files: maybe(v.array(v.object({ uri: v.string(), name: maybe(v.string()) }))),
  agents: maybe(v.array(v.object({ name: v.string() }))),
  skills: maybe(v.array(v.object({ id: v.string() }))),
});

const attachedParts = (session: Session, { files = [], agents = [], skills = [] }: v.InferOutput<typeof Attached>) =>
  asBadBody(async () => {
    const project = await session.project();
    const parts = await gatherParts(files, ({ uri, name }) => attach(project, { url: uri, name }));
    for (const agent of agents) parts.push(...agentMention(project.config, agent));
    if (skills.length) await project.config.fetchSkills();
    for (const { id } of skills) {
      const skill = project.config.skills.get(id);
      if (!skill) throw new Problem(`There is no skill "${id}". GET /api/skill lists them.`);
      parts.push({ type: "text", text: skillPrompt(skill), synthetic: true, echo: { metadata: { skill: id } } });
    }
    return parts;
  });

const conflict = (resource: string, message: string) => tagged(409, "ConflictError", message, { resource });

/** A repeated id gives the first item, which must be of the same kind. */
function checkID(session: Session, id: string | undefined, type: Work["type"]): void {
  if (session.clashes(id, type))
    throw conflict(id!, `The id ${id} belongs to a message of another kind. Choose a new one.`);
}

/** Refuses input that is on its way into the transcript. */
function waits({ state, run }: Session, id: string): boolean {
  if (run?.delivering === id && state.inbox.some((input) => input.id === id))
    throw conflict(id, `Input ${id} is being delivered. Interrupt the session instead.`);
  return state.inbox.some((input) => input.id === id);
}

const admitted = (session: Session, input: Input) => ({ data: wireInput(session.id, input) });

export const inboxRoutes = [
  route({
    method: "POST",
    path: "/api/session/{sessionID}/prompt",
    summary: "Puts a prompt in the inbox and, unless `resume` is false, starts a run",
    body: v.object({
      text: v.string(),
      ...Attached.entries,
      ...admission,
      metadata: maybe(Fields),
      resume: maybe(v.boolean()),
    }),
    handle(context) {
      const session = sessionOf(context);
      const { text, id, delivery, metadata, resume } = context.body;
      return session.inTurn(async () => {
        const parts = await attachedParts(session, context.body);
        if (text.trim()) parts.push({ type: "text", text });
        if (!parts.length)
          throw new Refusal(400, "The prompt is empty. Give it text or a file.", { source: "Payload" });
        checkID(session, id, "prompt");
        return admitted(session, await session.prompt({ parts, metadata }, { id, delivery, start: resume }));
      });
    },
  }),
  route({
    method: "POST",
    path: "/api/session/{sessionID}/command",
    summary: "Runs a slash command, with `text` as its arguments",
    body: v.object({ name: v.string(), text: v.string(), ...Attached.entries, delivery: maybe(Delivery) }),
    handle(context) {
      const session = sessionOf(context);
      const { name, text, delivery } = context.body;
      return session.inTurn(async () => {
        await commandNamed(await session.project(), name).catch(asNotFound("Command", { command: name }));
        const parts = await attachedParts(session, context.body);
        await session.prompt({ parts, command: { name, arguments: text } }, { delivery });
      });
    },
  }),
  route({
    method: "POST",
    path: "/api/session/{sessionID}/synthetic",
    summary: "Like a prompt, but from the host and not from the user",
    body: v.object({
      text: v.pipe(v.string(), v.nonEmpty("Expected some text")),
      description: maybe(v.string()),
      ...admission,
      metadata: maybe(Fields),
      resume: maybe(v.boolean()),
    }),
    async handle(context) {
      const session = sessionOf(context);
      const { text, description, id, delivery, resume } = context.body;
      const metadata = description === undefined ? context.body.metadata : { ...context.body.metadata, description };
      const parts: Part[] = [{ type: "text", text, synthetic: true }];
      checkID(session, id, "prompt");
      const prompt = () => session.prompt({ parts, metadata, synthetic: true }, { id, delivery, start: resume });
      return admitted(session, await session.inTurn(prompt));
    },
  }),
  route({
    method: "POST",
    path: "/api/session/{sessionID}/compact",
    summary: "Summarizes the conversation",
    body: v.object(admission),
    handle(context) {
      const session = sessionOf(context);
      checkID(session, context.body.id, "compact");
      return admitted(session, session.submit({ type: "compact" }, context.body));
    },
  }),
  route({
    method: "POST",
    path: "/api/session/{sessionID}/shell",
    summary: "Runs a command of the user's. In a busy session it waits for the current step",
    body: v.object({ id: admission.id, command: Command }),
    async handle(context) {
      const session = sessionOf(context);
      const { id, command } = context.body;
      const idle = !session.run;
      checkID(session, id, "shell");
      session.submit({ type: "shell", command }, { id });
      if (idle) await session.settled();
    },
  }),
  route({
    method: "POST",
    path: "/api/session/{sessionID}/interrupt",
    summary: "Stops the run. With `resume`, steering input that was waiting starts the next",
    query: v.object({ resume: v.optional(flag) }),
    async handle(context) {
      const session = sessionOf(context);
      session.claim();
      const interrupted = await session.interrupt();
      const steered = session.state.inbox.some(({ delivery }) => delivery === "steer");
      if (interrupted && steered && context.query.resume) session.start();
      return { interrupted };
    },
  }),
  route({
    method: "POST",
    path: "/api/experimental/session/{sessionID}/wait",
    summary: "Answers once the session is idle",
    async handle(context) {
      const session = sessionOf(context);
      session.claim();
      await session.settled();
    },
  }),
  route({
    method: "GET",
    path: "/api/session/{sessionID}/inbox",
    summary: "What waits in the inbox",
    handle(context) {
      const { id, state } = sessionOf(context);
      return { data: state.inbox.flatMap((input) => wireInput(id, input) ?? []) };
    },
  }),
  route({
    method: "PATCH",
    path: "/api/session/{sessionID}/inbox/{inboxID}",
    summary: "Changes when waiting input is due",
    body: v.object({ delivery: Delivery }),
    handle(context) {
      const session = sessionOf(context);
      const { delivery } = context.body;
      const { inboxID } = context.params;
      if (!waits(session, inboxID)) throw conflict(inboxID, `Input ${inboxID} is not waiting in the inbox.`);
      session.reconsider(inboxID, delivery);
      if (delivery === "steer") session.start();
    },
  }),
  route({
    method: "DELETE",
    path: "/api/session/{sessionID}/inbox/{inboxID}",
    summary: "Takes input back, if it still waits",
    handle(context) {
      const session = sessionOf(context);
      const { inboxID } = context.params;
      if (waits(session, inboxID)) session.reconsider(inboxID);
    },
  }),
];
