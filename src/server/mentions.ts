import type { Part } from "../agent/transcript.ts";
import type { Config } from "../config/types.ts";
import { agentNamed } from "../session/choice.ts";

/** A subagent that a prompt names: the mention as it was sent, and what the model is told of it. */
export function agentMention(config: Config, mention: { name: string }): Part[] {
  const text = `The user named the ${agentNamed(config, mention.name).name} subagent: hand it this request with the task tool.`;
  return [
    { type: "text", text: "", synthetic: true, echo: { ...mention, type: "agent" } },
    { type: "text", text, synthetic: true },
  ];
}
