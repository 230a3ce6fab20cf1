// Starts every program that skiff runs, and sees to it that none outlives skiff.
import type { Spawn, Subprocess } from "bun";
import { childEnv } from "../base/env.ts";
import { codeOf, messageOf } from "../base/errors.ts";
import { log } from "../base/log.ts";
import { holdsPipe, listProcesses, type ProcessRow } from "./process-table.ts";
import { Watchdog } from "./watchdog.ts";

/** How long a program has between SIGTERM and SIGKILL. */
const GRACE_MS = 500;
const SWEEP_MS = 1000;
/** A process that has a command's pipe on one of these descriptors inherited it: stdout, stderr and the shell's report. */
const INHERITED_DESCRIPTORS = [1, 2, 9, 217];
const TERMINAL_VARIABLE = /^(GPG_|SSH_|SUDO_)?TTY$/;
const TERMINAL_DEVICE = /^\/dev\/(pts\/|ttys?)\d+$/;

/** Each program leads a session and a process group, both numbered as it is. */
interface Leader {
  readonly pid: number;
  readonly exited: Promise<number>;
}

interface Program {
  child: Leader;
  owner: object | undefined;
  reaped: boolean;
  /** Its own session, and those that its descendants have been seen to start. */
  sessions: Set<number>;
  /** The sessions that the watchdog has been told of. */
  watched: number[];
}

const programs = new Map<number, Program>();
let sweeper: Timer | undefined;
let watchdog: Watchdog | undefined;

/**
 * `Bun.spawn`, in a process group of its own and with no terminal. `env` defaults to `childEnv()`.
 * `endOwned(owner)` ends it, along with whatever it has left running.
 */
export function start<
  const In extends Spawn.Writable = "ignore",
  const Out extends Spawn.Readable = "pipe",
  const Err extends Spawn.Readable = "inherit",
>(argv: string[], options: Spawn.SpawnOptions<In, Out, Err> = {}, owner?: object): Subprocess<In, Out, Err> {
  watchdog ??= guardExit();
  const child = Bun.spawn(argv, { ...options, env: withoutTerminal(options.env ?? childEnv()), detached: true });
  track(child, owner);
  return child;
}

function track(child: Leader, owner?: object): Program {
  const program = { child, owner, reaped: false, sessions: new Set([child.pid]), watched: [child.pid] };
  programs.set(child.pid, program);
  watchdog?.add(child.pid);
  void child.exited.then(() => {
    program.reaped = true;
    sweeper ??= setTimeout(sweep, SWEEP_MS).unref();
  });
  return program;
}

/** Programs such as gpg prompt on whichever terminal a variable names, and that is the one that skiff draws on. */
export function withoutTerminal<Value extends string | undefined>(env: Record<string, Value>): Record<string, Value> {
  const namesTerminal = (name: string) => TERMINAL_VARIABLE.test(name) || TERMINAL_DEVICE.test(env[name] ?? "");
  const unwanted = Object.keys(env).filter(namesTerminal);
  return unwanted.length ? Object.fromEntries(Object.entries(env).filter(([name]) => !unwanted.includes(name))) : env;
}

/**
 * Counts the processes that hold one of `pipes` as the program's, even if they have left its session, as under `setsid`.
 * Returns whether anything of the program still runs.
 */
export function adoptHolders(child: Leader, pipes: string[]): boolean {
  const running = listProcesses();
  const holders = running.filter(({ pid }) => pid !== process.pid && holdsPipe(pid, INHERITED_DESCRIPTORS, pipes));
  const program = programs.get(child.pid) ?? (holders.length ? track(child) : undefined);
  if (program?.child !== child) return false;
  for (const { session } of holders) program.sessions.add(session);
  const members = membersIn(program.sessions, running);
  program.watched = [...new Set([...program.watched, ...program.sessions])];
  for (const session of program.sessions) watchdog?.add(session);
  return members.length > 0;
}

/** The ids of the program's living processes. */
export function membersOf(child: Leader): number[] {
  const program = programs.get(child.pid);
  return program?.child === child ? membersIn(program.sessions, listProcesses()).map(({ pid }) => pid) : [];
}

/** Whether anything of a program that has exited still runs. When nothing does, that costs one system call. */
export function hasSurvivors(child: Leader): boolean {
  const hasSpread = (programs.get(child.pid)?.watched.length ?? 0) > 1;
  return (hasSpread || exists(-child.pid)) && membersOf(child).length > 0;
}

export const signalGroup = (child: Leader, name: NodeJS.Signals): void => signal([child.pid], name);

/** An orderly exit ends the programs itself, and leaves the watchdog nothing to do. */
function guardExit(): Watchdog {
  process.on("exit", () => {
    signal(liveGroups([...programs.values()]), "SIGKILL");
    for (const program of programs.values()) forget(program);
  });
  return new Watchdog(GRACE_MS);
}

/** Has a shell line run once skiff and its programs have gone, even if skiff is killed. It replaces an earlier one. */
export function runAfterExit(line: string): void {
  (watchdog ??= guardExit()).runLast(line);
}

/** Ends a program from `start` and all that it started: SIGTERM, then SIGKILL. It takes under a second. */
export const end = (child: Leader): Promise<void> => endWhere((program) => program.child === child);

export const endOwned = (owner: object): Promise<void> => endWhere((program) => program.owner === owner);

export const endAll = (): Promise<void> => endWhere(() => true);

async function endWhere(chosen: (program: Program) => boolean): Promise<void> {
  const ending = [...programs.values()].filter(chosen);
  if (!ending.length) return;
  const groups = await liveGroupsBatched(ending);
  if (!groups.length) return;
  // A stopped process cannot act on SIGTERM until it is continued.
  signal(groups, "SIGTERM", "SIGCONT");
  const deadline = performance.now() + GRACE_MS;
  for (let pause = 2; performance.now() < deadline; pause = Math.min(pause * 2, 50)) {
    await Bun.sleep(pause);
    if (!(await liveGroupsBatched(ending)).length) return;
  }
  signal(await liveGroupsBatched(ending), "SIGKILL");
}

let listing: Promise<ProcessRow[]> | undefined;

/** Programs that are ended together share one listing, made after they all asked, so that it misses none of them. */
async function liveGroupsBatched(chosen: Program[]): Promise<number[]> {
  listing ??= new Promise(setImmediate).then(() => {
    listing = undefined;
    return listProcesses();
  });
  return liveGroups(chosen, await listing);
}

function signal(groups: number[], ...names: NodeJS.Signals[]): void {
  for (const group of groups) {
    try {
      for (const name of names) process.kill(-group, name);
    } catch (error) {
      log("DEBUG", `Could not signal process group ${group}: ${messageOf(error)}`);
    }
  }
}

/** The process groups in which these programs, or their descendants, still run. Finished programs are dropped. */
function liveGroups(chosen: Program[], running = chosen.length ? listProcesses() : []): number[] {
  const known = chosen.filter((program) => programs.get(program.child.pid) === program);
  return known.flatMap((program) => {
    const { child, reaped, sessions } = program;
    // A number is not given out again while its group or session has members, so a new holder means ours are gone.
    const reused = reaped && exists(child.pid);
    const groups = reused ? [] : membersIn(sessions, running).map(({ group }) => group);
    // A listing can show that a program has ended before its exit is heard of. An empty listing has failed.
    if (!groups.length && (reaped || running.length)) forget(program);
    return [...new Set(groups)];
  });
}

function forget({ child, watched }: Program): void {
  programs.delete(child.pid);
  for (const session of watched) watchdog?.remove(session);
}

/**
 * `timeout` and job control move their children to new groups, which only the session still ties to the command.
 * A child with a session of its own is tied to it only while its parent lives, so that session joins `sessions`.
 */
function membersIn(sessions: Set<number>, running: ProcessRow[]): ProcessRow[] {
  const members: ProcessRow[] = [];
  // A set that grows while it is read is read to its new end.
  for (const session of sessions) {
    const inside = running.filter((one) => one.session === session);
    const pids = new Set(inside.map(({ pid }) => pid));
    for (const one of running) if (pids.has(one.parent)) sessions.add(one.session);
    if (!inside.length) sessions.delete(session);
    members.push(...inside);
  }
  return members;
}

/** Forgets finished programs, long before their numbers can come round again. */
function sweep(): void {
  const reaped = () => [...programs.values()].filter((program) => program.reaped);
  liveGroups(reaped().filter(({ child }) => exists(child.pid) || !exists(-child.pid)));
  sweeper = reaped().length ? setTimeout(sweep, SWEEP_MS).unref() : undefined;
}

/** Whether a process exists or, for a negative number, a process group. */
function exists(id: number): boolean {
  try {
    return process.kill(id, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}
