// The agent: ask the model, run its calls, and repeat until it has answered.
import { newID } from "../base/ids.ts";
import { plural } from "../base/text.ts";
import { runCalls, unfinished } from "./calls.ts";
import { failureOf, isInterruption, isOverflow, Stop } from "./failure.ts";
import { REPEAT_WARNING, Repeats } from "./repeats.ts";
import { getReply } from "./reply.ts";
import { callsOf, NO_USAGE, type Step, textOf } from "./transcript.ts";
import type { Turn } from "./turn.ts";
import { requestTokens, usableTokens } from "./window.ts";

const OVERFLOWS_IN_A_ROW = 2;
const OUT_OF_STEPS = "You have used all your steps, and no more tools will run. Say what is done and what is left.";

type Ending = Pick<Step, "notices" | "structured">;

/** Resolves once the prompt is answered, or early to let in new input. It throws whatever else ends the turn. */
export async function answer(turn: Turn): Promise<"answered" | "steered"> {
  const { steps: allowed = Infinity } = turn.agent;
  const repeats = new Repeats();
  const format = turn.prompt.format && new (await import("./structured.ts")).Format(turn);
  const callIDs = new Set(
    turn.transcript.entries.flatMap((entry) => (entry.type === "step" ? Object.keys(entry.outcomes) : [])),
  );
  let [steps, overflows] = [0, 0];

  async function work(step: Step): Promise<Ending> {
    const toolChoice = steps >= allowed ? "none" : format ? "required" : undefined;
    await getReply(turn, step, { first: steps === 0, toolChoice, callIDs });
    const [call] = callsOf(step.blocks);
    if (call && steps >= allowed)
      throw new Stop("limit", `The ${turn.agent.name} agent used its ${plural(allowed, "step")} without finishing.`);
    steps++;
    if (!call) return { structured: format?.valueIn(step) };
    await runCalls(turn, step);
    const circling = repeats.after(step);
    if (circling === "ask" && !(await turn.mayRepeat(step.id, call))) {
      throw new Stop(
        "loop",
        `Stopped: the model keeps repeating the same ${call.name} call with the same result (doom_loop).`,
      );
    }
    const notices = [...(circling ? [REPEAT_WARNING] : []), ...(steps === allowed ? [OUT_OF_STEPS] : [])];
    return { structured: format?.valueIn(step), notices: notices.length ? notices : undefined };
  }

  if (turn.prompt.subtask && turn.transcript.entries.at(-1) === turn.prompt)
    await takeStep(turn, (step) => delegate(turn, step));
  for (;;) {
    if (steps) await turn.refreshTools();
    if (turn.compaction.auto !== false && !overflows && (await isFull(turn))) await (await compaction()).makeRoom(turn);
    if (steps && turn.transcript.entries.at(-1)?.type === "compaction" && !(await turn.resumes(overflows > 0)))
      throw new Stop("aborted", "A plugin stopped the turn after the conversation was summarized. Say how to go on.");
    let step: Step;
    try {
      step = await takeStep(turn, work);
      overflows = 0;
    } catch (error) {
      if (!isOverflow(error) || turn.compaction.auto === false || ++overflows > OVERFLOWS_IN_A_ROW) throw error;
      await (await compaction()).compact(turn, "overflow");
      continue;
    }
    if (step.structured !== undefined) return "answered";
    if (!callsOf(step.blocks).length) {
      if (step.finish === "length")
        throw new Stop(
          "length",
          "The answer is incomplete: the model kept reaching its output limit. Ask for less at once, or raise the limit.",
        );
      if (step.finish === "content-filter")
        throw new Stop("filtered", "The provider's content filter stopped the answer.");
      if (!format) return "answered";
    }
    format?.correct(step);
    if (turn.steered()) return "steered";
  }
}

/** Whatever happens inside, the step ends with a result for each of its calls. */
async function takeStep(turn: Turn, work: (step: Step) => Promise<Ending>): Promise<Step> {
  turn.signal.throwIfAborted();
  const id = newID("msg");
  turn.record({ type: "step.started", id, promptID: turn.prompt.id, agent: turn.agent.name, model: turn.model.ref });
  const step = turn.transcript.entries.at(-1) as Step;
  const end = (ending: Ending & Partial<Pick<Step, "error" | "blocks">>) => {
    const changes = turn.takeChanges();
    turn.record({ type: "step.ended", id, ...ending, changes: changes.length ? changes : undefined });
  };
  try {
    end(await work(step));
    return step;
  } catch (thrown) {
    const error = failureOf(thrown);
    for (const { id: callID } of step.finish ? callsOf(step.blocks) : []) {
      if (!step.outcomes[callID])
        turn.record({ type: "call.ended", id, callID, outcome: unfinished(false, error.message) });
    }
    // What the user saw before interrupting is kept. Any other partial reply is not to be trusted.
    const seen = step.blocks.filter(({ type }) => type !== "call" && isInterruption(error));
    end({ error, blocks: step.finish ? undefined : seen.map((block) => ({ ...block, end: block.end ?? Date.now() })) });
    throw thrown;
  }
}

/** A command that names a subagent is handed over through `task`, with no request to the model. */
async function delegate(turn: Turn, step: Step): Promise<Ending> {
  const { subtask, parts } = turn.prompt;
  const prompt = parts.flatMap((part) => (part.type === "file" ? part.text : textOf([part]) || [])).join("\n\n");
  const input = { description: subtask!.description, prompt, subagent_type: subtask!.agent };
  const call = { type: "call", id: newID("call"), name: "task", input, commanded: true } as const;
  turn.record({
    type: "step.replied",
    id: step.id,
    model: step.model,
    blocks: [{ ...call, start: step.time, end: step.time }],
    finish: "tool-calls",
    usage: NO_USAGE,
    cost: 0,
  });
  await runCalls(turn, step);
  return {};
}

async function isFull(turn: Turn): Promise<boolean> {
  const usable = usableTokens(turn);
  return usable < Infinity && requestTokens(turn, await turn.system()) >= usable;
}

const compaction = () => import("./compaction.ts");
