// Which process drives a session. Ownership is a fact in the log, so taking it is atomic and needs no lock file.
import { readFileSync } from "node:fs";
import { unfinished } from "../agent/calls.ts";
import { callsOf, NO_USAGE } from "../agent/transcript.ts";
import { codeOf } from "../base/errors.ts";
import { newID } from "../base/ids.ts";
import type { Fact, RunResult } from "./events.ts";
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

/** The facts that close a run and whatever it has left open. */
export function closingFacts({ asks, entries }: SessionState, result: RunResult): Fact[] {
  const facts = asks.map(({ id }): Fact => ({ type: "ask.settled", id, answer: { type: "cancelled" } }));
  const error = result.error ?? { kind: "aborted", message: "The run ended." };
  // Only the last piece of work can be open, though marks may follow it.
  const last = entries.findLast(
    (entry) => entry.type === "step" || entry.type === "compaction" || entry.type === "shell",
  );
  if (last && !last.ended) {
    const { id } = last;
    if (last.type === "shell") facts.push({ type: "shell.ended", id, output: last.output, exit: null });
    if (last.type === "compaction")
      facts.push({ type: "compaction.ended", id, summary: "", usage: NO_USAGE, cost: 0, error });
    if (last.type === "step") {
      const open = last.finish ? callsOf(last.blocks).filter((call) => !last.outcomes[call.id]) : [];
      facts.push(
        ...open.map((call): Fact => ({
          type: "call.ended",
          id,
          callID: call.id,
          outcome: unfinished(true, error.message),
        })),
      );
      facts.push({ type: "step.ended", id, error, blocks: last.finish ? undefined : [] });
    }
  }
  return [...facts, { type: "run.ended", id: newID("msg"), ...result }];
}
