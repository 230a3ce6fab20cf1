// `run --attach`: one prompt on a skiff server, printed as a local run is. This end stands in for the absent person.
import { readFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { type Failure, failureOf } from "../agent/failure.ts";
import { messageOf, Problem } from "../base/errors.ts";
import { newID } from "../base/ids.ts";
import { parseModelRef } from "../model/ref.ts";
import { modeRules } from "../policy/builtin.ts";
import type { Attachment } from "../session/attachments.ts";
import type { Backend, PromptRequest } from "../session/backend.ts";
import type { Answer, Ask, SessionEvent } from "../session/events.ts";
import { PROMPT_LIMIT } from "../session/prompt-size.ts";
import type { SessionState } from "../session/state.ts";
import { isBinary, mediaType } from "../workspace/content.ts";
import { decode, shown } from "../workspace/encoding.ts";
import { explained, inspect } from "../workspace/files.ts";
import type { Ending, Flags } from "./commands/run.ts";
import { connect, type Remote } from "./remote.ts";
import { AUTOMATION_FLAGS } from "./run/flags.ts";
import { jsonPrinter } from "./run/json.ts";
import { note, noteConfig, printNotes } from "./run/notes.ts";
import { textPrinter } from "./run/text.ts";
import { onStopSignal } from "./signals.ts";

const RECONNECT_MS = 10_000;
const INTERRUPT_MS = 5000;
const NOBODY = "This run is unattended, so nobody can answer. Go on without it, or say what you need.";

export function refuseLocalFlags(flags: Flags): void {
  const local = Object.keys(flags).find((name) => name in AUTOMATION_FLAGS || name === "pure");
  if (local) throw new Problem(`--${local} cannot apply to a run on a server. Leave it out, or run without attaching.`);
  if (flags.fork && !flags.continue && flags.session === undefined)
    throw new Problem("--fork needs --continue or --session.");
}

export async function runAttached(url: string, text: string, flags: Flags, report: (ending: Ending) => number) {
  const attachments = localFiles(flags.file ?? []);
  const dir = flags.attach === undefined ? resolve(flags.dir ?? ".") : flags.dir;
  const remote = await connect(url, { ...flags, dir, patienceMs: RECONNECT_MS });
  const { backend } = remote;
  const earlier = await sessionToResume(remote, flags);
  const directory = flags.session && !flags.dir ? earlier!.info.place.directory : remote.directory;
  const scope = { directory, sessionID: earlier?.info.place.directory === directory ? earlier.info.id : undefined };
  const { agents, untrusted, warnings, place } = await backend.overview(scope);
  // Full mode brings trust for the run.
  noteConfig({ warnings, place, trust: { skipped: flags.mode === "full" ? [] : untrusted } });
  backend.onNotice((notice) => [directory, remote.directory].includes(notice.directory) && note(notice.message));

  // Checked before anything is stored, so that a typo leaves no session behind.
  const { command, variant, agent = agents[0]?.name } = flags;
  let request: Omit<PromptRequest, "sessionID">;
  try {
    if (command !== undefined) checkCommand(await backend.commands(scope), command);
    const model = flags.model === undefined ? undefined : parseModelRef(flags.model);
    const { ref } = await backend.chooseModel({ ...scope, agent, model, variant });
    request = { text, attachments, command, agent, model: ref };
  } catch (error) {
    return report({ sessionID: earlier?.info.id ?? newID("ses"), failure: failureOf(error) });
  }

  const sessionID = (await openSession(backend, directory, earlier, flags)).info.id;
  const { failure, signalled } = await drive(remote, { ...request, sessionID }, flags);
  const code = report({ sessionID, failure, providerID: request.model?.providerID });
  return signalled ?? code;
}

async function drive({ backend, run, lost }: Remote, request: PromptRequest, flags: Flags) {
  const { sessionID } = request;
  const ended = Promise.withResolvers<Failure | undefined>();
  const unknownFate = (cause: string) =>
    ended.resolve({ kind: "internal", message: `${cause} Session ${sessionID} may still be running there.` });
  void lost.then((error) => unknownFate(error.message));
  backend.subscribe(printNotes);
  backend.subscribe((flags.format === "json" ? jsonPrinter : textPrinter)(sessionID, flags.thinking ?? false));
  backend.subscribe(standIn(backend, flags.auto));
  backend.subscribe((event) => {
    if (event.sessionID !== sessionID) return;
    if (event.type === "run.ended") ended.resolve(event.error);
    if (event.type === "deleted") ended.resolve({ kind: "aborted", message: "The session was deleted." });
  });

  const started = run(request, flags.mode ? modeRules(flags.mode) : []);
  let signalled: number | undefined;
  onStopSignal((code) => {
    signalled = code;
    setTimeout(() => unknownFate("The server did not confirm the interrupt."), INTERRUPT_MS);
    started.then(() => backend.interrupt({ sessionID })).catch((error: unknown) => unknownFate(messageOf(error)));
  });
  started.catch((error: unknown) => ended.resolve(failureOf(error)));
  const failure = await ended.promise;
  return { failure, signalled };
}

/** Answers every ask of the session and of its subagents. */
function standIn(backend: Backend, auto?: boolean) {
  function decide(ask: Ask, event: SessionEvent, state: SessionState): Answer {
    if (ask.type === "question") note("The agent asked a question, and nobody is here to answer it.");
    else {
      const { access } = ask;
      if (auto && !access.personal && access.permission !== "doom_loop") return { type: "once" };
      // What trust would enable has been said at the start.
      if (access.permission !== "trust") printNotes({ ...event, type: "ask.refused", access }, state);
    }
    return { type: "reject", message: NOBODY };
  }
  async function send(sessionID: string, askID: string, answer: Answer, state: SessionState): Promise<void> {
    while (state.asks.some(({ id }) => id === askID)) {
      try {
        return await backend.answer({ sessionID, askID, answer });
      } catch {
        // Either someone else has answered, or the connection is down and the run's end will tell if it stays so.
        await Bun.sleep(500);
      }
    }
  }
  return (event: SessionEvent, state: SessionState) => {
    if (event.type === "ask.opened") void send(event.sessionID, event.ask.id, decide(event.ask, event, state), state);
  };
}

async function sessionToResume({ backend, directory }: Remote, flags: Flags): Promise<SessionState | undefined> {
  if (flags.session !== undefined) return backend.follow(flags.session);
  if (!flags.continue) return undefined;
  const { root } = (await backend.overview({ directory })).place;
  const [newest] = await backend.list({ parentID: null, root, archived: false, limit: 1 });
  return newest && backend.follow(newest.id);
}

async function openSession(backend: Backend, directory: string, earlier: SessionState | undefined, flags: Flags) {
  const { fork, title } = flags;
  if (!earlier) return backend.follow((await backend.create({ directory, title })).id);
  const state = fork ? await backend.follow((await backend.fork({ sessionID: earlier.info.id })).id) : earlier;
  const { id: sessionID, place } = state.info;
  // Its asks are for whoever started that run.
  if (state.run) throw new Problem(`Session ${sessionID} is busy. Wait for it, or add --fork.`, "busy");
  await backend.update({
    sessionID,
    title: title || undefined,
    directory: place.directory === directory ? undefined : directory,
  });
  return state;
}

function checkCommand(known: { name: string }[], command: string): void {
  const names = known.map(({ name }) => name);
  if (!names.includes(command)) throw new Problem(`There is no command "${command}". Commands: ${names.join(", ")}.`);
}

/** The server may be another machine, so files go by their content. */
function localFiles(paths: string[]): Attachment[] {
  let room = PROMPT_LIMIT;
  return paths.map((path) => {
    const stats = inspect(path);
    if (!stats?.isFile()) throw new Problem(`Cannot attach ${path}: there is no such file on this machine.`);
    room -= stats.size;
    if (room < 0) throw new Problem(`With ${path}, the attachments are over the limit of 32 MB. Attach less.`);
    let bytes: Buffer;
    try {
      bytes = readFileSync(path);
    } catch (error) {
      throw explained(error, "read", path);
    }
    const mime = mediaType(bytes);
    if (!mime && isBinary(bytes)) throw new Problem(`Cannot attach ${path}: it is not text, an image or a PDF.`);
    const data = mime ? bytes : Buffer.from(shown(decode(bytes))!);
    return { url: `data:${mime ?? "text/plain"};base64,${data.toBase64()}`, name: basename(path) };
  });
}
