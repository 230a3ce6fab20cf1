// When to shrink the history. Folding comes first. A summary is for a request that would not fit, or that the provider
// has found too long.
import { ModelError } from "../model/error.ts";
import { expectedMiss, prefixOf } from "./cache.ts";
import { isOverflow, Stop } from "./failure.ts";
import { foldedTokens } from "./history.ts";
import { historyTokens } from "./token-count.ts";
import type { Step } from "./transcript.ts";
import type { Turn } from "./turn.ts";
import { fixedTokens, requestTokens, usableTokens } from "./window.ts";

const OVERFLOWS_IN_A_ROW = 2;
/** A smaller session is cheap as it is, so nothing is taken from it. */
const FOLD_ABOVE = 50_000;
/** With more than this share of the usable window fixed, the next step would fill what a compaction had freed. */
const CROWDED_SHARE = 0.7;

const warnedTurns = new WeakSet<Turn>();

/** Takes a step, compacting around it as often as that needs and config allows. */
export async function withRoom(
  turn: Turn,
  takeStep: () => Promise<Step>,
  { midTurn }: { midTurn: boolean },
): Promise<Step> {
  const automatic = turn.compaction.auto !== false;
  await foldOldSteps(turn);
  if (automatic && (await isFull(turn))) {
    const message = await crowding(turn, CROWDED_SHARE);
    if (!message) await (await import("./compaction.ts")).makeRoom(turn);
    else if (!warnedTurns.has(turn)) {
      warnedTurns.add(turn);
      turn.show({ type: "warning", message });
    }
  }
  for (let overflows = 0; ; overflows++) {
    if (midTurn && justCompacted(turn) && !(await turn.resumes(overflows > 0)))
      throw new Stop("aborted", "A plugin stopped the turn after the conversation was summarized. Say how to go on.");
    try {
      return await takeStep();
    } catch (error) {
      if (!isOverflow(error)) throw error;
      const givingUp = !automatic || overflows === OVERFLOWS_IN_A_ROW;
      const message = await crowding(turn, givingUp ? CROWDED_SHARE : 1);
      if (message) throw new ModelError({ ...error.failure, message: `${error.message}\n${message}` });
      if (givingUp) throw error;
    }
    const { compact } = await import("./compaction.ts");
    await compact(turn, "overflow");
  }
}

async function foldOldSteps(turn: Turn): Promise<void> {
  const { tools, transcript, compaction } = turn;
  // Folded output comes back through `read`.
  if (compaction.prune === false || !tools.some(({ name }) => name === "read")) return;
  const system = await turn.system();
  const limit = FOLD_ABOVE - foldedTokens(transcript);
  // Some servers count only the tokens that their cache did not have, which a count far below the estimate gives away.
  const isLong = requestTokens(turn, system) >= limit || historyTokens(transcript) / 2 >= limit;
  const needsRoom = (isLong || compaction.prune) && (await isFull(turn));
  if (!isLong && !needsRoom) return;
  const { foldIfItPays, foldToFree } = await import("./folding.ts");
  // Freeing less than this would only put off the summary by a few steps, at the price of one more miss.
  if (needsRoom) return foldToFree(turn, usableTokens(turn) / 3);
  const cause = expectedMiss(turn, prefixOf({ system, tools }));
  // After an undo, the cache may well hold the part of the history that is left.
  foldIfItPays(turn, cause !== undefined && cause !== "undo");
}

async function isFull(turn: Turn): Promise<boolean> {
  const usable = usableTokens(turn);
  return usable < Infinity && requestTokens(turn, await turn.system()) >= usable;
}

/** What to tell the user if the part of a request that cannot shrink takes more than `share` of the usable window. */
async function crowding(turn: Turn, share: number): Promise<string | undefined> {
  const fixed = fixedTokens(turn, await turn.system());
  if (fixed <= usableTokens(turn) * share) return undefined;
  const { name, limit } = turn.model.info;
  return `The system prompt, rule files and tools alone take about ${fixed} of the ${limit.input || limit.context} tokens in the context window of ${name}, and compaction cannot shrink them. Shorten the rule files, turn off MCP servers, or use a larger window.`;
}

const justCompacted = ({ transcript }: Turn): boolean => transcript.entries.at(-1)?.type === "compaction";
