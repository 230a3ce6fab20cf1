// A step's start and end in the log.
import { newID } from "../base/ids.ts";
import { unansweredCalls, unfinished } from "./calls.ts";
import { type Failure, failureOf, isInterruption } from "./failure.ts";
import type { Step, TimedBlock } from "./transcript.ts";
import type { Turn } from "./turn.ts";

export type Ending = Partial<Pick<Step, "notices" | "structured" | "error" | "blocks">>;

/** Whatever happens in `work`, the step ends with a result for each of its calls. */
export async function takeStep(turn: Turn, work: (step: Step) => Promise<Ending>): Promise<Step> {
  turn.signal.throwIfAborted();
  const id = newID("msg");
  turn.record({ type: "step.started", id, promptID: turn.prompt.id, agent: turn.agent.name, model: turn.model.ref });
  const step = turn.transcript.entries.at(-1) as Step;
  try {
    end(turn, step, await work(step));
    return step;
  } catch (thrown) {
    const error = failureOf(thrown);
    for (const call of unansweredCalls(step))
      turn.record({ type: "call.ended", id, callID: call.id, outcome: unfinished(false, error.message) });
    end(turn, step, { error, blocks: step.finish ? undefined : worthKeeping(step.blocks, error) });
    throw thrown;
  }
}

function end(turn: Turn, { id }: Step, ending: Ending): void {
  const changes = turn.takeChanges();
  turn.record({ type: "step.ended", id, ...ending, changes: changes.length ? changes : undefined });
}

/** What the user saw before interrupting is kept. Any other partial reply is not to be trusted. */
function worthKeeping(partial: TimedBlock[], error: Failure): TimedBlock[] {
  if (!isInterruption(error)) return [];
  return partial.filter(({ type }) => type !== "call").map((block) => ({ ...block, end: block.end ?? Date.now() }));
}
