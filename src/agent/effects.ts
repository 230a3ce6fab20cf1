// What a step's calls did that outlasts their text. Work on a whole session reads only this, and so stays off the disk.
import { todosIn } from "../tools/presentation.ts";
import type { Todo } from "../tools/shapes.ts";
import type { Outcome } from "../tools/run.ts";
import { callsOf, type Step } from "./transcript.ts";

export interface CallEffect extends Pick<Outcome, "end" | "wrote" | "remembered"> {
  callID: string;
  todos?: Todo[];
}

/** The effects are kept as JSON, which takes a fraction of the memory of the objects. */
const kept = new WeakMap<Step, string>();

export function effectOf(callID: string, tool: string | undefined, outcome: Outcome): CallEffect {
  const { status, metadata, end, wrote, remembered } = outcome;
  const todos = tool === "todowrite" && status === "completed" ? metadata.todos : undefined;
  return { callID, end, wrote, remembered, todos: Array.isArray(todos) ? todosIn(todos) : undefined };
}

/** The effects of the calls that have ended, in the order in which the model made them. */
export function effectsOf(step: Step): CallEffect[] {
  const json = kept.get(step);
  if (json) return JSON.parse(json) as CallEffect[];
  const { blocks, outcomes } = step;
  return callsOf(blocks).flatMap(({ id, name }) => (outcomes[id] ? effectOf(id, name, outcomes[id]) : []));
}

/** To be called before a finished step's calls leave memory. */
export const keepEffects = (step: Step): void => void kept.set(step, JSON.stringify(effectsOf(step)));
