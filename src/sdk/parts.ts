// The parts of a message, as `run --format json` and the server both send them.
import type { AgentEvent, Usage } from "./types.ts";

export type Part = { id: string; messageID: string } & (
  | { type: "text" | "reasoning"; text: string }
  | {
      type: "tool";
      callID: string;
      tool: string;
      state: {
        status: "pending" | "running" | "completed" | "error";
        input: Record<string, unknown>;
        output?: string;
        error?: string;
      };
    }
  | {
      type: "step-finish";
      reason: string;
      cost: number;
      tokens: Pick<Usage, "input" | "output" | "reasoning"> & { cache: { read: number; write: number } };
    }
  | { type: "step-start" | "patch" | "file" | "compaction" }
);

export function eventOf(part: Part): AgentEvent | undefined {
  switch (part.type) {
    case "text":
    case "reasoning":
      return { type: part.type, text: part.text };
    case "tool": {
      const { status, input, output, error } = part.state;
      if (status === "pending") return undefined;
      return { type: "tool", id: part.callID, name: part.tool, input, status, output: output ?? error };
    }
    case "step-finish": {
      const { input, output, reasoning, cache } = part.tokens;
      return {
        type: "step",
        usage: { input, output, reasoning, cacheRead: cache.read, cacheWrite: cache.write },
        cost: part.cost,
      };
    }
    default:
      return undefined;
  }
}
