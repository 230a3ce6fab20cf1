// Terminals that belong to a session, which 2.x calls persistent. They outlast a page, but not the server.
import * as v from "valibot";
import type { LocalBackend } from "../../session/backend.ts";
import type { JobInfo } from "../../workspace/jobs/types.ts";
import { notFound } from "../refusal.ts";
import { route } from "../route.ts";
import { maybe, TerminalSize } from "../schemas.ts";
import { type Framing, NewTerminal, oneTerminalRoutes, terminalOf, terminalsAt, wireTerminal } from "../terminals.ts";
import { sessionRoute } from "./common.ts";
import { eventsOf } from "./events.ts";

const OF_SESSION = "/api/experimental/session/{sessionID}/terminal";
const TERMINALS = "/api/experimental/persistent-pty";
/** A client rebuilds its screen by replaying this much of the latest output. */
const REPLAYED_CHARACTERS = 256 * 1024;
/** An input frame starts with its kind in one byte, and the client's columns and rows in two bytes each. */
const HEADER_BYTES = 5;

/** The session's id for each terminal. The job itself has none, since no model is to see a person's terminal. */
const owners = new Map<string, string>();

async function ownedTerminal(backend: LocalBackend, ptyID: string): Promise<JobInfo> {
  const job = await terminalOf(backend, ptyID);
  if (owners.has(job.id)) return job;
  throw notFound("Pty", `The terminal ${job.id} belongs to no session. Use /api/pty for it.`, { ptyID });
}

function wireOwned(job: JobInfo, tail: number) {
  return {
    ...wireTerminal(job),
    sessionID: owners.get(job.id),
    foregroundProcess: null,
    size: job.size,
    output: { head: 0, tail },
  };
}

async function describe({ id: jobID }: JobInfo, backend: LocalBackend) {
  const { job, size } = await backend.readJob({ jobID, cursor: -1 });
  return wireOwned(job, size);
}

/** Every client is in control: they share the keyboard, and the last to speak sets the size. */
const framingFor = ({ size }: JobInfo): Framing => ({
  greeting: JSON.stringify({ type: "attached", inputProtocol: 1, info: { size }, role: "controller" }),
  output: (text) => Buffer.from(text),
  caughtUp: () => JSON.stringify({ type: "replay_complete" }),
  exited: ({ exit = null }) => JSON.stringify({ type: "exited", exitCode: exit }),
  input(frame) {
    if (typeof frame === "string") return { text: frame };
    const given = { cols: frame.readUInt16BE(1), rows: frame.readUInt16BE(3) };
    return { text: frame.toString("utf8", HEADER_BYTES), size: v.is(TerminalSize, given) ? given : undefined };
  },
});

export const sessionTerminalRoutes = [
  route({
    method: "GET",
    path: OF_SESSION,
    summary: "A session's running terminals",
    async handle({ backend, params }) {
      const own = (await terminalsAt(backend)).filter(
        ({ id, status }) => owners.get(id) === params.sessionID && status === "running",
      );
      return { data: await Promise.all(own.map((job) => describe(job, backend))) };
    },
  }),
  sessionRoute({
    method: "POST",
    path: OF_SESSION,
    summary: "Opens a terminal for a session, to which no rule or sandbox applies",
    body: v.object({ ...NewTerminal.entries, size: maybe(TerminalSize) }),
    async handle({ backend, body, state, sessionID }) {
      const { directory } = state.info.place;
      const job = await backend.openTerminal({ ...body, directory, args: body.args?.length ? body.args : undefined });
      owners.set(job.id, sessionID);
      const terminal = wireOwned(job, 0);
      eventsOf(backend).announce(directory, "persistent-pty.added", { sessionID, terminal });
      let isListed = true;
      const stop = backend.onJob((change, { id: ptyID }) => {
        if (ptyID !== job.id || (change !== "ended" && change !== "removed")) return;
        if (isListed) eventsOf(backend).announce(directory, "persistent-pty.removed", { sessionID, ptyID });
        isListed = false;
        if (change === "ended") return;
        stop();
        owners.delete(ptyID);
      });
      return { data: terminal };
    },
  }),
  ...oneTerminalRoutes(TERMINALS, {
    find: ownedTerminal,
    describe,
    envelopeFor: () => (data) => ({ data }),
    framing: framingFor,
  }),
  route({
    method: "GET",
    path: `${TERMINALS}/{ptyID}/snapshot`,
    summary: "Its latest output, from which an emulator rebuilds the screen. `cursor` is not tracked",
    async handle({ backend, params }) {
      const { id: jobID } = await ownedTerminal(backend, params.ptyID);
      const page = await backend.readJob({ jobID, cursor: -REPLAYED_CHARACTERS, limit: REPLAYED_CHARACTERS });
      const checkpoint = Buffer.from(page.text).toBase64();
      return {
        data: {
          info: wireOwned(page.job, page.cursor),
          text: Bun.stripANSI(page.text),
          checkpoint,
          cursor: { x: 0, y: 0 },
        },
      };
    },
  }),
];
