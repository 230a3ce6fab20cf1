// Which process drives a session. Ownership is a fact in the log, so taking it is atomic and needs no lock file.
import { readFileSync } from "node:fs";
import { codeOf } from "../base/errors.ts";
import type { SessionState } from "./state.ts";

/** A process's id and, on Linux, its start time, since ids are reused. Undefined if it has ended. */
function identify(pid: number): string | undefined {
  try {
    if (process.platform !== "linux") return process.kill(pid, 0) && String(pid);
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return fields[0] === "Z" ? undefined : `${pid}:${fields[19]}`;
  } catch (error) {
    return codeOf(error) === "EPERM" ? String(pid) : undefined;
  }
}

export const thisProcess = identify(process.pid) ?? String(process.pid);

/** The id of another living process that is running the session, if there is one. */
export function otherOwner({ run }: SessionState): number | undefined {
  if (!run || run.owner === thisProcess) return undefined;
  const pid = Number.parseInt(run.owner);
  return identify(pid) === run.owner ? pid : undefined;
}
