// What the system knows of running processes: from /proc on Linux, and from `ps` and `lsof` elsewhere.
// A process may end, or be another user's, so whatever is read of it may fail.
import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { attempt } from "../base/attempt.ts";

export interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  session: number;
}

const hasProc = existsSync("/proc/self/stat");

/** The lines that a system tool prints, each split into words. A tool that is missing prints none. */
function wordsFrom(argv: string[]): string[][] {
  const env = { PATH: `/bin:/usr/bin:/usr/sbin:${process.env.PATH}`, LC_ALL: "C", TZ: "UTC" };
  const text = attempt(() => Bun.spawnSync(argv, { env, stderr: "ignore" }).stdout.toString()) ?? "";
  return text.match(/\S.*/g)?.map((line) => line.trim().split(/\s+/)) ?? [];
}

/** The fields of /proc/PID/stat from the state on. Undefined for a process that has ended, even if it is not reaped. */
function statFields(pid: number | string): string[] | undefined {
  const stat = attempt(() => readFileSync(`/proc/${pid}/stat`, "latin1"));
  const fields = stat?.slice(stat.lastIndexOf(")") + 2).split(" ", 20);
  return fields?.[0] === "Z" ? undefined : fields;
}

export const listProcesses = (): ProcessRow[] => (hasProc ? listFromProc() : listFromPs());

function listFromProc(): ProcessRow[] {
  return readdirSync("/proc")
    .filter(Number)
    .flatMap((pid) => {
      const [, parent, group, session] = statFields(pid) ?? [];
      return parent ? { pid: Number(pid), parent: Number(parent), group: Number(group), session: Number(session) } : [];
    });
}

/** macOS's `ps` shows no session ids, so each process group stands for a session. */
export function listFromPs(): ProcessRow[] {
  return wordsFrom(["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "stat="])
    .filter(([, , , state]) => !state?.startsWith("Z"))
    .map(([pid, parent, group]) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      session: Number(group),
    }));
}

const openFileOf = (pid: number | "self", fd: number | string) => attempt(() => readlinkSync(`/proc/${pid}/fd/${fd}`));

/** A name that both ends of a pipe have in every process. Without /proc it is empty, and matches nothing. */
export const pipeIdentity = (fd: number): string => (hasProc && openFileOf("self", fd)) || "";

export const holdsPipe = (pid: number, descriptors: number[], pipes: string[]): boolean =>
  hasProc && descriptors.some((fd) => pipes.includes(openFileOf(pid, fd) ?? "none"));

/** Whether something listens on a TCP port, and all that does is among `pids`. */
export const listensAlone = (pids: number[], port: number): boolean =>
  (hasProc ? listensAloneByProc : listensAloneByLsof)(pids, port);

function listensAloneByProc(pids: number[], port: number): boolean {
  const LISTENING = "0A";
  const sockets = ["tcp", "tcp6"]
    .flatMap((table) => attempt(() => readFileSync(`/proc/net/${table}`, "latin1"))?.split("\n") ?? [])
    .map((line) => line.trim().split(/\s+/))
    .filter(([, local, , state]) => state === LISTENING && parseInt(local!.split(":")[1]!, 16) === port)
    .map((fields) => `socket:[${fields[9]}]`);
  const held = pids.flatMap((pid) => attempt(() => readdirSync(`/proc/${pid}/fd`))?.map((fd) => openFileOf(pid, fd)));
  return sockets.length > 0 && sockets.every((socket) => held.includes(socket));
}

export function listensAloneByLsof(pids: number[], port: number): boolean {
  const listeners = wordsFrom(["lsof", "-t", "-nP", `-iTCP:${port}`, "-sTCP:LISTEN"]);
  return listeners.length > 0 && listeners.every(([pid]) => pids.includes(Number(pid)));
}
