// Starts every program that skiff runs, and sees to it that none outlives skiff.
import type { FileSink, Spawn, Subprocess } from "bun";
import { readdirSync, readFileSync } from "node:fs";
import { childEnv } from "../base/env.ts";
import { codeOf, messageOf } from "../base/errors.ts";
import { log } from "../base/log.ts";

/** Between SIGTERM and SIGKILL. */
const GRACE_MS = 500;
const SWEEP_MS = 1000;

/** Each program leads a session and a process group, both numbered as it is. */
interface Leader {
  readonly pid: number;
  readonly exited: Promise<number>;
}

interface Entry {
  child: Leader;
  owner: object | undefined;
  reaped: boolean;
}

const entries = new Map<number, Entry>();
let sweeper: Timer | undefined;

/**
 * `Bun.spawn`, in a process group of its own and with no terminal. `env` defaults to `childEnv()`.
 * `endOwned(owner)` ends it, along with whatever it has left running.
 */
export function start<
  const In extends Spawn.Writable = "ignore",
  const Out extends Spawn.Readable = "pipe",
  const Err extends Spawn.Readable = "inherit",
>(argv: string[], options: Spawn.SpawnOptions<In, Out, Err> = {}, owner?: object): Subprocess<In, Out, Err> {
  watchdog ??= startWatchdog();
  const child = Bun.spawn(argv, { ...options, env: options.env ?? childEnv(), detached: true });
  const entry = { child, owner, reaped: false };
  entries.set(child.pid, entry);
  watch(child.pid, true);
  void child.exited.then(() => {
    entry.reaped = true;
    if (!exists(-child.pid)) watch(child.pid, false);
    sweeper ??= setTimeout(sweep, SWEEP_MS).unref();
  });
  return child;
}

/** Ends a program from `start` and all that it started: SIGTERM, then SIGKILL. It takes under a second. */
export const end = (child: Leader): Promise<void> => endWhere((entry) => entry.child === child);

export const endOwned = (owner: object): Promise<void> => endWhere((entry) => entry.owner === owner);

export const endAll = (): Promise<void> => endWhere(() => true);

async function endWhere(chosen: (entry: Entry) => boolean): Promise<void> {
  const ending = [...entries.values()].filter(chosen);
  // A stopped process cannot act on SIGTERM until it is continued.
  if (!signal(ending, "SIGTERM", "SIGCONT")) return;
  const deadline = performance.now() + GRACE_MS;
  for (let pause = 2; performance.now() < deadline; pause = Math.min(pause * 2, 50)) {
    await Bun.sleep(pause);
    if (!liveGroups(ending).length) return;
  }
  signal(ending, "SIGKILL");
}

/** Returns whether there was anything to signal. */
function signal(chosen: Entry[], ...names: NodeJS.Signals[]): boolean {
  const groups = liveGroups(chosen);
  for (const group of groups) {
    try {
      for (const name of names) process.kill(-group, name);
    } catch (error) {
      log("DEBUG", `Could not signal process group ${group}: ${messageOf(error)}`);
    }
  }
  return groups.length > 0;
}

/** The process groups in which these programs, or their descendants, still run. Finished entries are dropped. */
function liveGroups(chosen: Entry[]): number[] {
  const known = chosen.filter((entry) => entries.get(entry.child.pid) === entry);
  const sessions = known.length && process.platform === "linux" ? groupsBySession() : undefined;
  return known.flatMap(({ child: { pid }, reaped }) => {
    // A number is not given out again while its group or session has members, so a new holder means ours are gone.
    const reused = reaped && exists(pid);
    const groups = reused ? [] : sessions ? [...(sessions.get(pid) ?? [])] : exists(-pid) ? [pid] : [];
    if (reaped && !groups.length) {
      entries.delete(pid);
      watch(pid, false);
    }
    return groups;
  });
}

/** `timeout` and job control move their children to new groups, which only the session still ties to the command. */
function groupsBySession(): Map<number, Set<number>> | undefined {
  const sessions = new Map<number, Set<number>>();
  let names: string[];
  try {
    names = readdirSync("/proc").filter(Number);
  } catch {
    return undefined;
  }
  for (const name of names) {
    try {
      const stat = readFileSync(`/proc/${name}/stat`, "latin1");
      const [state, , group, session] = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 4);
      if (state === "Z" || !entries.has(Number(session))) continue;
      sessions.set(Number(session), (sessions.get(Number(session)) ?? new Set<number>()).add(Number(group)));
    } catch {
      // It ended after the listing.
    }
  }
  return sessions;
}

/** Forgets finished programs, long before their numbers can come round again. */
function sweep(): void {
  const reaped = () => [...entries.values()].filter((entry) => entry.reaped);
  liveGroups(reaped().filter(({ child }) => exists(child.pid) || !exists(-child.pid)));
  sweeper = reaped().length ? setTimeout(sweep, SWEEP_MS).unref() : undefined;
}

/** A process, or for a negative number a group. */
function exists(id: number): boolean {
  try {
    return process.kill(id, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** Its input closes when skiff dies, even by SIGKILL. It then ends the groups that it was last told of. */
const WATCHDOG = `groups=" "
while read -r change id; do
  if [ "$change" = + ]; then groups="$groups$id "; else groups="\${groups%% $id *} \${groups#* $id }"; fi
done
[ "$groups" = " " ] && exit
for id in $groups; do kill -s TERM -- "-$id"; done
sleep ${GRACE_MS / 1000}
for id in $groups; do kill -s KILL -- "-$id"; done`;

let watchdog: { input?: FileSink } | undefined;
const watched = new Set<number>();

function startWatchdog(): { input?: FileSink } {
  process.on("exit", () => {
    signal([...entries.values()], "SIGKILL");
    for (const pid of watched) watch(pid, false);
  });
  try {
    const child = Bun.spawn(["/bin/sh", "-c", WATCHDOG], {
      stdio: ["pipe", "ignore", "ignore"],
      cwd: "/",
      env: { PATH: process.env.PATH },
      detached: true,
    });
    child.unref();
    return { input: child.stdin };
  } catch (error) {
    log("WARN", `Commands would outlive a killed skiff: ${messageOf(error)}`);
    return {};
  }
}

function watch(pid: number, wanted: boolean): void {
  if (watched.has(pid) === wanted) return;
  if (wanted) watched.add(pid);
  else watched.delete(pid);
  tellWatchdog(`${wanted ? "+" : "-"} ${pid}\n`).catch(() => (watchdog = {}));
}

async function tellWatchdog(line: string): Promise<void> {
  await Promise.all([watchdog?.input?.write(line), watchdog?.input?.flush()]);
}
