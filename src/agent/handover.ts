// A prompt that names a subagent goes to it through `task`, with no request to the model.
import { newID } from "../base/ids.ts";
import { runCalls } from "./calls.ts";
import { takeStep } from "./step.ts";
import { NO_USAGE, type Prompt } from "./transcript.ts";
import type { Turn } from "./turn.ts";

export const awaitsHandover = ({ prompt, transcript }: Turn): boolean =>
  prompt.subtask !== undefined && transcript.entries.at(-1) === prompt;

export async function handOver(turn: Turn): Promise<void> {
  const call = { type: "call", id: newID("call"), name: "task", input: taskOf(turn.prompt), commanded: true } as const;
  await takeStep(turn, async (step) => {
    const { id, model, time } = step;
    const blocks = [{ ...call, start: time, end: time }];
    turn.record({ type: "step.replied", id, model, blocks, finish: "tool-calls", usage: NO_USAGE, cost: 0 });
    await runCalls(turn, step);
    return {};
  });
}

function taskOf({ subtask, parts }: Prompt) {
  const texts = parts.flatMap((part) => (part.type !== "media" && part.text ? part.text : []));
  return { description: subtask!.description, prompt: texts.join("\n\n"), subagent_type: subtask!.agent };
}
