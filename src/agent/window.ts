// How full the model's context window is.
import { outputAllowance } from "../model/output-limit.ts";
import { prefixOf } from "./cache.ts";
import { countedTokens, historyTokens } from "./token-count.ts";
import type { AgentContext, Turn } from "./turn.ts";

/** The tokens that a request may hold and still leave room for a reply. Infinite when the model's limit is unknown. */
export function usableTokens({ model, agent, compaction }: AgentContext): number {
  const window = model.info.limit.input || model.info.limit.context;
  if (!window) return Infinity;
  return (
    window - Math.min(compaction.reserved ?? Math.min(outputAllowance(model, agent.options), window / 4), window / 2)
  );
}

/** A guess at the tokens that no compaction can shrink: the system prompt, with its rule files, and the tools. */
export function fixedTokens({ tools }: Turn, system: string): number {
  const { systemTokens, toolTokens } = prefixOf({ system, tools });
  return systemTokens + toolTokens;
}

export const requestTokens = (turn: Turn, system: string): number =>
  countedTokens(turn.transcript) ?? historyTokens(turn.transcript) + fixedTokens(turn, system);

/** A cap on the reply where the usual one would not fit the window, which some servers refuse outright. */
export function outputRoom(turn: Turn, system: string): number | undefined {
  const { info } = turn.model;
  if (!info.limit.context) return undefined;
  const room = Math.floor((info.limit.context - requestTokens(turn, system)) * 0.9);
  const allowance = outputAllowance(turn.model, turn.agent.options);
  return room < allowance ? Math.max(room, Math.min(1024, allowance)) : undefined;
}
