import type { Sections } from "../agent/prompt.ts";
import type { AgentProgress, Entry, Prompt, RunOutcome, Step, Transcript } from "../agent/transcript.ts";
import type { Rule } from "../config/types.ts";
import type { Usage } from "../model/types.ts";
import type { Restored } from "../workspace/types.ts";
import type { Ask, ForkPoint, Input, Setup } from "./events.ts";

/** What a list of sessions shows. `agent` and `model` are those last chosen or used. */
export interface SessionInfo extends Setup {
  id: string;
  parentID?: string;
  fork?: ForkPoint;
  /** The title was chosen, rather than taken from the first prompt. */
  titled: boolean;
  created: number;
  updated: number;
  /** Of this session's own requests; its subagents have theirs. */
  usage: Usage;
  cost: number;
  /** When the last run began. */
  busy?: number;
  /** How the last run ended, and when. */
  outcome?: RunOutcome;
  idle?: number;
  /** The first entry that a staged revert has set aside. */
  revertedFrom?: string;
}

/** Plain data, so that it can be sent to a remote front end, which then applies the same events. */
export interface SessionState extends Transcript {
  info: SessionInfo;
  /** The number of facts applied. */
  seq: number;
  inbox: Input[];
  asks: Ask[];
  /** The "always" answers given here. */
  grants: Rule[];
  /** The answer to the trust ask, for the config with this hash. */
  trust?: { hash: string; granted: boolean };
  memory: Record<string, string>;
  /** `fixed` is what requests start with; `known` includes what notices have said since. */
  system?: { key: string; fixed: Sections; known: Sections };
  run?: { owner: string; started: number };
  /** While a request waits to be tried again. */
  retry?: Extract<AgentProgress, { type: "retry" }>;
  /** Staged reverts, each reaching further back than the one before. */
  reverts: (Restored & { entryID: string })[];
}

/** Searches from the end, where live work is. */
export function entryOf<T extends Entry["type"]>({ entries }: Transcript, type: T, id: string) {
  return entries.findLast((entry): entry is Entry & { type: T } => entry.id === id && entry.type === type);
}

export const lastPrompt = ({ entries }: Transcript): Prompt | undefined =>
  entries.findLast((entry) => entry.type === "prompt");

export const lastStep = ({ entries }: Transcript): Step | undefined =>
  entries.findLast((entry) => entry.type === "step");

/** The entries that no staged revert has set aside. */
export function standingEntries({ entries, info }: SessionState): Entry[] {
  if (!info.revertedFrom) return entries;
  const cut = entries.findLastIndex(({ id }) => id === info.revertedFrom);
  return entries.slice(0, cut);
}
