// What OpenCode's two APIs share for terminals: their shapes, their routes and their WebSocket.
import { basename } from "node:path";
import type { ServerWebSocket, WebSocketHandler } from "bun";
import * as v from "valibot";
import { MEGABYTE } from "../base/io.ts";
import type { LocalBackend } from "../session/backend.ts";
import type { JobChange } from "../workspace/jobs/registry.ts";
import type { JobInfo } from "../workspace/jobs/types.ts";
import { notFound, Refusal } from "./refusal.ts";
import { type Context, type Route, routeKind } from "./route.ts";
import { maybe, TerminalSize, TextWithoutNul } from "./schemas.ts";
import { issueTicket, TICKET_SECONDS } from "./tickets.ts";

const FRAME_CHARACTERS = 64 * 1024;
const POLL_MS = 30_000;
const NORMAL_CLOSURE = 1000;

export const NewTerminal = v.object({
  command: maybe(TextWithoutNul),
  args: maybe(v.array(TextWithoutNul)),
  cwd: maybe(TextWithoutNul),
  title: maybe(v.string()),
  env: maybe(v.record(TextWithoutNul, TextWithoutNul)),
});
const TerminalChange = v.object({ title: maybe(v.string()), size: maybe(TerminalSize) });
/** -1 asks for no earlier output. */
const ConnectQuery = v.object({
  cursor: v.optional(v.pipe(v.string(), v.regex(/^(-1|\d{1,15})$/), v.transform(Number))),
});

export function wireTerminal({ id, title, command, args, cwd, status, pid, exit }: JobInfo) {
  return { id, title, command, args, cwd, status: status === "running" ? status : "exited", pid, exitCode: exit };
}

export function terminalEvent(change: JobChange, job: JobInfo): [type: string, data: object] {
  if (change === "ended") return ["pty.exited", { id: job.id, exitCode: job.exit ?? 1 }];
  if (change === "removed") return ["pty.deleted", { id: job.id }];
  return [change === "started" ? "pty.created" : "pty.updated", { info: wireTerminal(job) }];
}

export const terminalsAt = async (backend: LocalBackend, directory?: string): Promise<JobInfo[]> =>
  (await backend.listJobs({ directory })).filter(({ kind }) => kind === "terminal");

export async function terminalOf(backend: LocalBackend, ptyID: string): Promise<JobInfo> {
  const found = (await terminalsAt(backend)).find(({ id }) => id === ptyID);
  if (!found) throw notFound("Pty", `There is no terminal ${ptyID}.`, { ptyID });
  return found;
}

/** A page on another site cannot send this header without a preflight, so it cannot get a ticket. */
function ticketFor({ request }: Context, { id }: JobInfo) {
  if (request.headers.get("x-opencode-ticket") !== "1")
    throw new Refusal(403, "A request for a ticket must carry the header x-opencode-ticket: 1.");
  return { ticket: issueTicket(id), expires_in: TICKET_SECONDS };
}

/** Where the three sets of routes for a terminal differ. */
interface TerminalStyle {
  find?: typeof terminalOf;
  describe?: (job: JobInfo, backend: LocalBackend) => unknown;
  /** Gives what wraps a reply for its API. It is called first, so that a request which it refuses changes nothing. */
  envelopeFor?: (context: Context) => (data: unknown) => unknown;
  framing?: (job: JobInfo) => Framing;
}

/** The routes for one terminal, under `base`. */
export function oneTerminalRoutes(base: string, style: TerminalStyle = {}): Route[] {
  const { find = terminalOf, describe = wireTerminal, envelopeFor = () => (data) => data, framing } = style;
  const path = `${base}/{ptyID}`;
  const terminalRoute = routeKind<{ job: JobInfo }>(async ({ backend, params }, handle) =>
    handle({ job: await find(backend, params.ptyID!) }),
  );
  return [
    terminalRoute({
      method: "GET",
      path,
      summary: "One terminal",
      handle: async ({ job, ...context }) => envelopeFor(context)(await describe(job, context.backend)),
    }),
    terminalRoute({
      method: "PUT",
      path,
      summary: "Changes a terminal's title or size",
      body: TerminalChange,
      async handle({ job, body, ...context }) {
        const wrap = envelopeFor(context);
        return wrap(await describe(await context.backend.updateJob({ ...body, jobID: job.id }), context.backend));
      },
    }),
    terminalRoute({
      method: "DELETE",
      path,
      summary: "Ends and forgets a terminal",
      handle: ({ backend, job }) => backend.killJob({ jobID: job.id, forget: true }),
    }),
    terminalRoute({
      method: "POST",
      path: `${path}/connect-token`,
      summary: "A ticket that opens the terminal's WebSocket once, in place of the password",
      handle: (context) => envelopeFor(context)(ticketFor(context, context.job)),
    }),
    terminalRoute({
      method: "GET",
      path: `${path}/connect`,
      summary: "A WebSocket with the terminal's output from `cursor` on, which takes its input",
      query: ConnectQuery,
      handle: ({ job, query, ...context }) => connect(context, job, query.cursor, framing?.(job)),
    }),
  ];
}

type Frame = string | Buffer;

/** How a terminal's WebSocket frames what passes over it. */
export interface Framing {
  greeting?: Frame;
  output(text: string): Frame;
  /** Sent once, when the earlier output is through. */
  caughtUp(cursor: number): Frame;
  exited?(job: JobInfo): Frame;
  input(frame: Frame): { text: string; size?: JobInfo["size"] };
}

/** Text both ways, and one binary frame: a zero byte and `{"cursor"}`. */
const PLAIN: Framing = {
  output: (text) => text,
  caughtUp: (cursor) => Buffer.from(`\0${JSON.stringify({ cursor })}`),
  input: (frame) => ({ text: frame.toString() }),
};

function connect({ backend, request, upgrade }: Context, job: JobInfo, from = 0, framing = PLAIN): Response {
  const { id: jobID } = job;
  let lastSize: JobInfo["size"];
  let drained: (() => void) | undefined;
  const isOpen = (socket: ServerWebSocket<unknown>) => socket.readyState === WebSocket.OPEN;

  async function relay(socket: ServerWebSocket<unknown>): Promise<void> {
    let cursor = from < 0 ? Number.MAX_SAFE_INTEGER : from;
    let caughtUp = false;
    if (framing.greeting) socket.send(framing.greeting);
    while (isOpen(socket)) {
      const page = await backend.readJob({ jobID, cursor, limit: FRAME_CHARACTERS, wait: caughtUp ? POLL_MS : 0 });
      ({ cursor } = page);
      if (page.text) socket.send(framing.output(page.text));
      if (cursor >= page.size && !caughtUp) socket.send(framing.caughtUp(cursor));
      caughtUp ||= cursor >= page.size;
      if (cursor >= page.size && page.job.status !== "running") {
        if (framing.exited) socket.send(framing.exited(page.job));
        return;
      }
      if (socket.getBufferedAmount() > MEGABYTE) await new Promise<void>((resolve) => (drained = resolve));
    }
  }

  /** Both calls start at once, which keeps the keys in order. */
  async function receive(frame: Frame): Promise<void> {
    const { text, size = lastSize } = framing.input(frame);
    const resizing = !Bun.deepEquals(size, lastSize) && backend.updateJob({ jobID, size });
    lastSize = size;
    await Promise.all([resizing, text && backend.writeJob({ jobID, input: text })]);
  }

  const handler: WebSocketHandler<unknown> = {
    // A terminal that was removed meanwhile can no longer be read, which also ends the connection.
    open: (socket) => void Promise.allSettled([relay(socket)]).then(() => socket.close(NORMAL_CLOSURE)),
    message: (_, data) => void Promise.allSettled([receive(data)]),
    drain: () => drained?.(),
    close: () => drained?.(),
  };
  if (!upgrade?.(request, handler)) throw new Refusal(400, "This route takes only a WebSocket.");
  return new Response(null, { status: 101 });
}

export const shellsRoute = (path: string): Route => ({
  method: "GET",
  path,
  summary: "The installed shells. An `acceptable` one can also be config's `shell`",
  handle: async ({ backend }) =>
    (await backend.listShells({})).map(({ path, posix }) => ({ path, name: basename(path), acceptable: posix })),
});
