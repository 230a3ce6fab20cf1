// When to compact: before a step whose request would not fit, and after one that the provider found too long.
import { isOverflow, Stop } from "./failure.ts";
import type { Step } from "./transcript.ts";
import type { Turn } from "./turn.ts";
import { requestTokens, usableTokens } from "./window.ts";

const OVERFLOWS_IN_A_ROW = 2;

/** Takes a step, compacting around it as often as that needs and config allows. */
export async function withRoom(
  turn: Turn,
  takeStep: () => Promise<Step>,
  { midTurn }: { midTurn: boolean },
): Promise<Step> {
  const automatic = turn.compaction.auto !== false;
  if (automatic && (await isFull(turn))) {
    const { makeRoom } = await import("./compaction.ts");
    await makeRoom(turn);
  }
  for (let overflows = 0; ; overflows++) {
    if (midTurn && justCompacted(turn) && !(await turn.resumes(overflows > 0)))
      throw new Stop("aborted", "A plugin stopped the turn after the conversation was summarized. Say how to go on.");
    try {
      return await takeStep();
    } catch (error) {
      if (!automatic || !isOverflow(error) || overflows === OVERFLOWS_IN_A_ROW) throw error;
    }
    const { compact } = await import("./compaction.ts");
    await compact(turn, "overflow");
  }
}

async function isFull(turn: Turn): Promise<boolean> {
  const usable = usableTokens(turn);
  return usable < Infinity && requestTokens(turn, await turn.system()) >= usable;
}

const justCompacted = ({ transcript }: Turn): boolean => transcript.entries.at(-1)?.type === "compaction";
