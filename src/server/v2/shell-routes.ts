// Routes for shell commands: those of sessions, and those that a client runs for itself outside any.
import * as v from "valibot";
import { LONGEST_TIMER } from "../../base/waiting.ts";
import { notFound } from "../refusal.ts";
import { type Context, route } from "../route.ts";
import { Command, Fields, maybe, TextWithoutNul, wholeNumber } from "../schemas.ts";
import { locationRoute, placeOf, sessionRoute } from "./common.ts";
import { userShell, wholeOutput, wireShell } from "./shells.ts";

const count = v.optional(wholeNumber);

const NewCommand = v.object({
  command: Command,
  cwd: maybe(v.string()),
  timeout: maybe(v.pipe(v.number(), v.minValue(0), v.maxValue(LONGEST_TIMER))),
  metadata: maybe(Fields),
});

const commandsAt = async ({ backend }: Context, directory?: string) =>
  (await backend.listJobs({ directory })).filter(({ kind }) => kind === "command");

/** A user's command is announced a moment before it starts, and is not `registered` until then. */
async function shellOf(context: Context & { params: { id: string } }) {
  const { id } = context.params;
  const job = (await commandsAt(context)).find((one) => one.id === id);
  if (job) return { shell: wireShell(job), registered: true };
  for (const { info, entries } of context.backend.running()) {
    const last = entries.at(-1);
    const shell = last?.type === "shell" ? userShell(info, last) : undefined;
    if (shell?.id === id) return { shell, registered: false };
  }
  throw notFound("Shell", `There is no command ${id}.`, { id });
}

export const shellRoutes = [
  locationRoute({
    method: "GET",
    path: "/api/shell",
    summary: "The commands that are running at a location",
    handle: async (context) =>
      (await commandsAt(context, context.directory)).filter(({ status }) => status === "running").map(wireShell),
  }),
  locationRoute({
    method: "POST",
    path: "/api/shell",
    summary: "Starts a command outside any session, to which no rule or sandbox applies",
    body: NewCommand,
    async handle(context) {
      const { backend, directory, body } = context;
      const cwd = placeOf(context, body.cwd || directory).directory;
      return wireShell(await backend.startCommand({ ...body, directory, cwd }));
    },
  }),
  locationRoute({
    method: "GET",
    path: "/api/shell/{id}",
    summary: "One command",
    handle: async (context) => (await shellOf(context)).shell,
  }),
  locationRoute({
    method: "GET",
    path: "/api/shell/{id}/output",
    summary: "A command's output, from the byte `cursor` on",
    query: v.object({ cursor: count, limit: count }),
    async handle(context) {
      if (!(await shellOf(context)).registered) return wholeOutput("");
      const { text, cursor, size } = await context.backend.readJob({ ...context.query, jobID: context.params.id });
      return { output: text, cursor, size, truncated: false };
    },
  }),
  route({
    method: "DELETE",
    path: "/api/shell/{id}",
    summary: "Ends and forgets a command",
    handle: async (context) => context.backend.killJob({ jobID: (await shellOf(context)).shell.id, forget: true }),
  }),
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/background",
    summary: "Lets the session's running command go on as a job, so that its call returns",
    async handle({ backend, sessionID }) {
      await backend.sendToBackground({ sessionID });
    },
  }),
  sessionRoute({
    method: "PUT",
    path: "/api/session/{sessionID}/environment",
    summary: "Replaces the variables that an idle session's commands get, until the server stops",
    body: v.object({ variables: v.record(v.string(), TextWithoutNul) }),
    handle: ({ backend, sessionID, body }) => backend.setEnvironment({ sessionID, ...body }),
  }),
];
