import { unansweredCalls, unfinished } from "../../agent/calls.ts";
import type { Failure } from "../../agent/failure.ts";
import { type Compaction, NO_USAGE, type Step, type UserCommand } from "../../agent/transcript.ts";
import { newID } from "../../base/ids.ts";
import type { Fact, RunResult } from "../events.ts";
import type { SessionState } from "../state.ts";

/** The facts that close a run and whatever it has left open. */
export function closingFacts({ asks, entries }: SessionState, result: RunResult): Fact[] {
  const facts = asks.map(({ id }): Fact => ({ type: "ask.settled", id, answer: { type: "cancelled" } }));
  const error = result.error ?? { kind: "aborted", message: "The run ended." };
  // Only the last piece of work can be open, though marks may follow it.
  const last = entries.findLast(
    (entry) => entry.type === "step" || entry.type === "compaction" || entry.type === "shell",
  );
  if (last && !last.ended) facts.push(...factsToEnd(last, error));
  return [...facts, { type: "run.ended", id: newID("msg"), ...result }];
}

function factsToEnd(work: Step | Compaction | UserCommand, error: Failure): Fact[] {
  const { id } = work;
  if (work.type === "shell") return [{ type: "shell.ended", id, output: work.output, exit: null }];
  if (work.type === "compaction")
    return [{ type: "compaction.ended", id, summary: "", usage: NO_USAGE, cost: 0, error }];
  const results = unansweredCalls(work).map((call): Fact => ({
    type: "call.ended",
    id,
    callID: call.id,
    outcome: unfinished(true, error.message),
  }));
  return [...results, { type: "step.ended", id, error, blocks: work.finish ? undefined : [] }];
}
