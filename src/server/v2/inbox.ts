// Routes that give a session work, and take it back.
import * as v from "valibot";
import type { Part } from "../../agent/transcript.ts";
import { attach } from "../../session/attachments.ts";
import { commandNamed } from "../../session/commands.ts";
import type { Input } from "../../session/events.ts";
import type { Session } from "../../session/session.ts";
import { flag } from "../input.ts";
import { Refusal } from "../refusal.ts";
import { route } from "../route.ts";
import { asBadBody } from "../v1/admission.ts";
import { agentIn, asNotFound, Fields, idOf, maybe, notFound, sessionOf, tagged } from "./common.ts";
import { wireInput } from "./shapes.ts";

const Delivery = v.picklist(["steer", "queue"]);
const admission = { id: maybe(idOf("msg_")), delivery: maybe(Delivery) };
const Uri = v.pipe(
  v.string(),
  v.check((uri) => !/^file:[^?]*%(2f|00)/i.test(uri), "Expected a path that can be attached"),
);
const Attached = v.object({
  files: maybe(v.array(v.object({ uri: Uri, name: maybe(v.string()) }))),
  agents: maybe(v.array(v.object({ name: v.string() }))),
  skills: maybe(v.array(v.object({ id: v.string() }))),
});

async function attachedParts(
  session: Session,
  { files = [], agents = [], skills = [] }: v.InferOutput<typeof Attached>,
) {
  const project = await session.project();
  const parts: Part[] = [];
  const add = (text: string) => parts.push({ type: "text", text, synthetic: true });
  for (const { uri, name } of files) parts.push(...(await asBadBody(attach(project, { url: uri, name }))));
  for (const { name } of agents)
    add(`The user named the ${agentIn(project.config, name).name} subagent: hand it this request with the task tool.`);
  for (const { id } of skills) {
    const skill = project.config.skills.get(id);
    if (!skill) throw notFound("Skill", `There is no skill "${id}". GET /api/skill lists them.`, { skill: id });
    add(`Follow this skill, from ${skill.location}:\n\n${skill.body.trim()}`);
  }
  return parts;
}

/** A repeated id gives the first item, which must be of the same kind. */
function checkID({ state }: Session, id: string | undefined, ...kinds: string[]): void {
  const holder = id && [...state.inbox, ...state.entries].findLast((item) => item.id === id);
  if (holder && !kinds.includes(holder.type))
    throw tagged(409, "ConflictError", `The id ${id} belongs to a message of another kind. Choose a new one.`);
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
    async handle(context) {
      const [session, { text, id, delivery, metadata, resume }] = [sessionOf(context), context.body];
      const parts = await attachedParts(session, context.body);
      if (text.trim()) parts.push({ type: "text", text });
      if (!parts.length) throw new Refusal(400, "The prompt is empty. Give it text or a file.", { source: "Payload" });
      checkID(session, id, "prompt");
      return admitted(session, await session.prompt({ parts, metadata }, { id, delivery, start: resume }));
    },
  }),
  route({
    method: "POST",
    path: "/api/session/{sessionID}/command",
    summary: "Runs a slash command, with `text` as its arguments",
    body: v.object({ name: v.string(), text: v.string(), ...Attached.entries, delivery: maybe(Delivery) }),
    async handle(context) {
      const [session, { name, text, delivery }] = [sessionOf(context), context.body];
      await commandNamed(await session.project(), name).catch(asNotFound("Command", { command: name }));
      const parts = await attachedParts(session, context.body);
      await session.prompt({ parts, command: { name, arguments: text } }, { delivery });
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
      const [session, { text, description, id, delivery, resume }] = [sessionOf(context), context.body];
      const metadata = description === undefined ? context.body.metadata : { ...context.body.metadata, description };
      const parts: Part[] = [{ type: "text", text, synthetic: true }];
      checkID(session, id, "prompt");
      return admitted(
        session,
        await session.prompt({ parts, metadata, synthetic: true }, { id, delivery, start: resume }),
      );
    },
  }),
  route({
    method: "POST",
    path: "/api/session/{sessionID}/compact",
    summary: "Summarizes the conversation",
    body: v.object(admission),
    handle(context) {
      const session = sessionOf(context);
      checkID(session, context.body.id, "compact", "compaction");
      return admitted(session, session.submit({ type: "compact" }, context.body));
    },
  }),
  route({
    method: "POST",
    path: "/api/session/{sessionID}/shell",
    summary: "Runs a command of the user's. In a busy session it waits for the current step",
    body: v.object({ id: admission.id, command: v.pipe(v.string(), v.nonEmpty("Expected a command")) }),
    async handle(context) {
      const [session, { id, command }] = [sessionOf(context), context.body];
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
      const [session, { delivery }] = [sessionOf(context), context.body];
      session.reconsider(context.params.inboxID, delivery);
      if (delivery === "steer") session.start();
    },
  }),
  route({
    method: "DELETE",
    path: "/api/session/{sessionID}/inbox/{inboxID}",
    summary: "Takes waiting input back",
    handle: (context) => sessionOf(context).reconsider(context.params.inboxID),
  }),
];
