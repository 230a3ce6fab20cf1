// Runs one shell script as a job, on pipes or on a pseudo-terminal, until the last process that it started has gone.
import type { Subprocess } from "bun";
import { closeSync, createWriteStream } from "node:fs";
import { messageOf } from "../../base/errors.ts";
import { log } from "../../base/log.ts";
import { within } from "../../base/waiting.ts";
import { pipeIdentity } from "../process-table.ts";
import { adoptHolders, end, hasSurvivors, membersOf, signalGroup, start } from "../processes.ts";
import { openPipe } from "../shell-pipe.ts";
import type { ShellExchange } from "../shell-state.ts";
import type { Display } from "./display.ts";
import { Job, type JobControls, type JobSetup } from "./job.ts";
import { startOnTerminal } from "./terminal.ts";
import type { TerminalSize } from "./types.ts";

export interface CommandPlan {
  setup: JobSetup;
  /** A shell that reads `script` from its stdin, and writes its report to its stderr. */
  argv: () => string[];
  script: string;
  env: Record<string, string>;
  /** Ending this owner's programs also ends what the command left behind unnoticed. */
  owner: object;
  report: ShellExchange;
  /** Gives the command a stdin that stays open, on descriptor 3. A terminal has one anyway. */
  openInput: boolean;
  /** Called when the command itself has returned, unless it was killed. */
  onReturn(job: Job): void;
  /** Called just before the job finishes, or if it cannot start. Returns its `advice`. */
  explain?(output: string, exit: number | null): string | undefined;
}

/** A started shell, however it is connected. */
interface Connection {
  child: Subprocess;
  /** Resolves when no process can write to its output or its report any more. */
  drained: Promise<unknown>;
  /** What processes that have inherited its descriptors can be recognised by. */
  pipes: string[];
  controls: Pick<JobControls, "write" | "echoes" | "resize">;
  display?: Display;
  close(): void;
}

/** How long a command's last processes may take to go before they count as left running. */
const LINGER_MS = 120;
const SURVIVOR_POLL_MS = 1000;
const EXPLAINED_BYTES = 50_000;
const CTRL_C = "\x03";
const CTRL_D = "\x04";

export async function startCommand(plan: CommandPlan): Promise<Job> {
  const { size } = plan.setup;
  const emulator = size && (await import("./emulator.ts"));
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const print = (chunk: Uint8Array) => job.print(decoder.decode(chunk, { stream: true }));
  let connection: Connection;
  try {
    connection = emulator ? onTerminal(plan, size, print, emulator.TerminalDisplay) : onPipes(plan, print);
  } catch (error) {
    plan.explain?.("", null);
    throw error;
  }
  const { child, controls, display, pipes } = connection;
  const killed = Promise.withResolvers<void>();
  const kill = () => {
    adoptHolders(child, pipes);
    killed.resolve(end(child));
  };
  const job: Job = new Job(
    { ...plan.setup, pid: child.pid },
    { ...controls, kill, pids: () => membersOf(child) },
    display,
  );

  void supervise(job, plan, connection, killed.promise).then((exitKnown) => {
    connection.close();
    job.print(decoder.decode() + plan.report.noise());
    job.output.flush();
    const exit = exitKnown ? (child.exitCode ?? undefined) : undefined;
    try {
      job.advice = plan.explain?.(job.killedBy ? "" : job.output.ending(EXPLAINED_BYTES), exit ?? null);
    } catch (error) {
      job.advice = messageOf(error);
    }
    job.finish({ exit, signal: child.signalCode?.toString() });
  });
  return job;
}

/** Resolves when the job is over, with whether the shell's exit code is the job's. */
async function supervise(job: Job, plan: CommandPlan, connection: Connection, killed: Promise<void>) {
  const { child, drained, pipes } = connection;
  const { report } = plan;
  await Promise.race([child.exited, report.waiting]);
  const gone = Promise.all([child.exited, drained]).then(() => endsSoon(child));
  const lingers = !(await within(LINGER_MS, gone)) && !job.killedBy && adoptHolders(child, pipes);
  // On a stalled machine the timer above can fire before the pipes are polled again.
  if (!lingers) await within(LINGER_MS, gone);
  if (!job.killedBy) plan.onReturn(job);

  if (lingers) {
    if (!job.info.background) job.limitTime();
    job.commandExit = report.status() ?? child.exitCode ?? undefined;
    job.toBackground("leftover");
    await Promise.race([gone, killed]);
    while (!job.killedBy && hasSurvivors(child)) await within(SURVIVOR_POLL_MS, killed);
  }
  if (job.killedBy) await killed;
  // A shell that stayed to wait for its last child exits with that child's code.
  job.commandExit ??= report.status();
  return !lingers || report.status() !== undefined;
}

/** A process that is ending closes its pipes before the system stops listing it, so one look is not enough. */
async function endsSoon(child: Subprocess): Promise<boolean> {
  for (let pause = 2; hasSurvivors(child); pause *= 2) {
    if (pause > LINGER_MS) return false;
    await Bun.sleep(pause);
  }
  return true;
}

function onPipes({ argv, script, env, setup, report, openInput, owner }: CommandPlan, print: Reader): Connection {
  const output = openPipe();
  const reports = openPipe();
  const input = openInput ? openPipe() : undefined;
  const pipes = [output, reports].map(({ read }) => pipeIdentity(read));
  const drained = Promise.all([readAll(output.read, print), readAll(reports.read, report.receive)]);
  const stdin = input && writerTo(input.write);
  try {
    const child = start(
      argv(),
      { cwd: setup.cwd, env, stdio: ["pipe", output.write, reports.write, ...(input ? [input.read] : [])] },
      owner,
    );
    // Not a Blob, for which Bun leaks a descriptor. If the shell dies before reading, its exit says so.
    void Promise.allSettled([child.stdin.write(script), child.stdin.end()]);
    // A pipe knows no control keys, so the two that people rely on are carried out here.
    const write = (text: string) => {
      if (text === CTRL_C) signalGroup(child, "SIGINT");
      else if (text.endsWith(CTRL_D)) stdin?.end(text.slice(0, -1));
      else stdin?.write(text);
    };
    return { child, drained, pipes, controls: stdin ? { write } : {}, close: () => stdin?.end() };
  } catch (error) {
    stdin?.end();
    throw error;
  } finally {
    for (const fd of [output.write, reports.write, input?.read]) if (fd !== undefined) closeSync(fd);
  }
}

/** Bun puts the terminal on the first three descriptors, so a first shell moves the script and the report into place. */
const REWIRE = ["/bin/sh", "-c", 'exec "$@" <&3 2>&4 3<&- 4>&-', "sh"];

function onTerminal(
  { argv, script, env, setup, report }: CommandPlan,
  size: TerminalSize,
  print: Reader,
  Emulator: new (size: TerminalSize, reply: (text: string) => void) => Display,
): Connection {
  const scripts = openPipe();
  const reports = openPipe();
  const pipes = [pipeIdentity(reports.read)];
  const reported = readAll(reports.read, report.receive);
  writerTo(scripts.write).end(script);
  try {
    const stdio = ["ignore", "ignore", "ignore", scripts.read, reports.write] as const;
    const { child, hungUp, controls, close } = startOnTerminal(
      [...REWIRE, ...argv()],
      { cwd: setup.cwd, env, stdio: [...stdio] },
      size,
      print,
    );
    const display = new Emulator(size, controls.write);
    return { child, drained: Promise.all([hungUp, reported]), pipes, controls, display, close };
  } finally {
    closeSync(scripts.read);
    closeSync(reports.write);
  }
}

type Reader = (chunk: Uint8Array) => void;

/** Reads to the end even when nobody wants more, so that a writer is neither blocked nor killed. */
async function readAll(fd: number, take: Reader): Promise<void> {
  try {
    for await (const chunk of Bun.file(fd).stream()) take(chunk);
  } catch (error) {
    log("WARN", `Could not read a command's output: ${messageOf(error)}`);
  } finally {
    closeSync(fd);
  }
}

/** A program that has closed its stdin just does not get the text. */
const writerTo = (fd: number) => createWriteStream("", { fd }).on("error", () => {});
