// Replaces old calls and their output by a line each, once resending them costs more than the cache miss that follows.
import { clip } from "../base/text.ts";
import { estimateText } from "../model/billing.ts";
import type { Call } from "../model/types.ts";
import { presentCall } from "../tools/presentation.ts";
import type { Outcome } from "../tools/run.ts";
import { FOLDED_PATH } from "../tools/shapes.ts";
import { ratesOf, type TokenRates } from "./cache.ts";
import { foldedRuns } from "./folded-runs.ts";
import { activeRange, estimate } from "./history.ts";
import { callsOf, type Folded, type Step, textOf } from "./transcript.ts";
import type { Turn } from "./turn.ts";

/** The newest steps stay whole: at least this many with calls and, unless the window is full, at least this many tokens. */
const KEPT = { steps: 10, tokens: 6000 };
/** Steps that only fetch folded work back do not count among those, up to this many of them. */
const UNCOUNTED_STEPS = 10;
/** A smaller batch is not worth changing the history for, whatever the prices. */
const SMALLEST_BATCH = 10_000;
/** The share of what is folded that the model is expected to fetch again. */
const REFETCHED_SHARE = 0.25;
/** For a model with no prices. On a local server a miss costs time instead, in about the same proportion. */
const TYPICAL_RATES: TokenRates = { hit: 0.1, miss: 1.25 };
const LONGEST_SUBJECT = 80;

/** Their results are the user's own words, or instructions that must go on applying. */
const NEVER_FOLDED = ["skill", "question", "plan_exit"];

interface Candidate {
  step: Step;
  /** Its index among the entries. */
  at: number;
  /** How many requests have carried it since it left the newest steps. */
  age: number;
  saved: number;
}

/** With `cold`, the next request misses the cache anyway. */
export function foldIfItPays(turn: Turn, cold: boolean): void {
  const candidates = findCandidates(turn, KEPT.tokens);
  const saved = savedBy(candidates);
  if (saved < SMALLEST_BATCH) return;
  const { hit, miss } = ratesOf(turn.model.info) ?? TYPICAL_RATES;
  // Nobody knows how long the session will go on. Folding once the waste so far equals the price of a fold costs at most
  // twice the best choice, and is the best one when the history grows evenly.
  const wasted = hit * candidates.reduce((sum, { saved: tokens, age }) => sum + tokens * age, 0);
  const resent = estimate(turn.transcript, candidates[0]!.at) - saved;
  const price = (miss - hit) * (resent + saved * REFETCHED_SHARE);
  if (cold || wasted >= price) fold(turn, candidates);
}

/** Folds, whatever it costs, if that frees more than `tokens`. */
export function foldToFree(turn: Turn, tokens: number): void {
  const candidates = findCandidates(turn, 0);
  if (savedBy(candidates) > tokens) fold(turn, candidates);
}

const savedBy = (candidates: Candidate[]) => candidates.reduce((sum, { saved }) => sum + saved, 0);

function fold(turn: Turn, candidates: Candidate[]): void {
  const earlier = turn.transcript.entries.findLast((entry) => entry.type === "step" && entry.folded) as
    Step | undefined;
  const batch = (earlier?.folded?.batch ?? 0) + 1;
  let nextRef = earlier?.folded?.nextRef ?? 1;
  let explained = false;
  const steps = candidates.map(({ step, saved }): [string, Folded] => {
    const first = nextRef;
    nextRef += callsOf(step.blocks).length;
    let note = noteOf(step, first, turn.directory);
    if (note && !explained) [note, explained] = [`${explanation(first)}\n${note}`, true];
    return [step.id, { batch, note, nextRef, saved }];
  });
  turn.record({ type: "folded", steps: Object.fromEntries(steps) });
}

const explanation = (ref: number) =>
  `Your older tool calls are listed here without their output. To see one again in full, call read with its label as filePath, such as "${FOLDED_PATH}${ref}".`;

/**
 * The calls are told as a list, in a message that is not the model's own. Had they stayed as calls with their arguments
 * cut short, the model might take them for a way to write its own. An answer with no call needs no note.
 */
function noteOf({ blocks, outcomes }: Step, firstRef: number, directory: string): string | undefined {
  const calls = callsOf(blocks).map(
    (call, at) => `${FOLDED_PATH}${firstRef + at} ${callLine(call, outcomes[call.id]!, directory)}`,
  );
  const prose = textOf(blocks).trim();
  return calls.length ? [...(prose ? [`You: ${prose}`] : []), ...calls].join("\n") : undefined;
}

/** It quotes nothing of the output, since text from a file or a page must not pass for the user's. */
function callLine(call: Call, outcome: Outcome, directory: string): string {
  const { subject, line, failure } = presentCall(call, directory, outcome);
  const ending = outcome.status === "error" ? "failed" : failure;
  return `${call.name} ${clip(subject, LONGEST_SUBJECT)}${line && line > 1 ? `:${line}` : ""}${ending ? ` (${ending})` : ""}`;
}

/** The steps between the last fold and the newest steps, oldest first. */
function findCandidates(turn: Turn, keptTokens: number): Candidate[] {
  const { transcript } = turn;
  const { entries } = transcript;
  const { from } = activeRange(transcript);
  const candidates: Candidate[] = [];
  const kept = { steps: 0, uncounted: 0, tokens: 0 };
  let todosSeen = false;
  for (let at = entries.length - 1; at >= from; at--) {
    const step = entries[at]!;
    if (step.type !== "step" || !step.ended) continue;
    if (step.folded) break;
    const tokens = estimate(transcript, at, at + 1);
    const known = surveys.getOrInsertComputed(step.blocks, () => survey(turn, step, from));
    const { hasCalls, hasTodos, stays, noteTokens, isRefetch } = known;
    const hasLatestTodos: boolean = hasTodos && !todosSeen;
    todosSeen ||= hasTodos;
    if (kept.steps < KEPT.steps || kept.tokens < keptTokens) {
      kept.tokens += tokens;
      if (isRefetch && kept.uncounted < UNCOUNTED_STEPS) kept.uncounted++;
      else if (hasCalls) kept.steps++;
    } else if (!hasLatestTodos && !stays) {
      candidates.push({ step, at, age: candidates.length + 1, saved: tokens - noteTokens });
    }
  }
  return candidates.reverse();
}

/** A refusal may carry what the user said instead, and a `read` may have brought a folder's rule files with it. */
const mustStay = ({ name, commanded }: Call, { refused, metadata: { loaded } }: Outcome): boolean =>
  NEVER_FOLDED.includes(name) || commanded || refused === "rejected" || (Array.isArray(loaded) && loaded.length > 0);

/** What the rule needs to know of a step. It is worked out once, since the rule is tried before every request. */
interface Survey {
  hasCalls: boolean;
  hasTodos: boolean;
  stays: boolean;
  noteTokens: number;
  /** It only fetches again what has been folded. */
  isRefetch: boolean;
}

/** They go by a step's blocks, and so leave memory when those do. */
const surveys = new WeakMap<Step["blocks"], Survey>();

/** `from` is the index of the first entry that the model is shown. */
function survey({ transcript, directory }: Turn, step: Step, from: number): Survey {
  const calls = callsOf(step.blocks);
  const repeatsFolded = (call: Call) => {
    const { kind, subject } = presentCall(call, directory);
    if (kind === "edit") return false;
    const name = clip(subject, LONGEST_SUBJECT);
    return foldedRuns(transcript.entries, from).some(({ notes }) => mentions(notes, name));
  };
  return {
    hasCalls: calls.length > 0,
    hasTodos: calls.some(({ id }) => step.outcomes[id]!.metadata.todos),
    stays: calls.some((call) => mustStay(call, step.outcomes[call.id]!)),
    noteTokens: estimateText(noteOf(step, 1, directory) ?? textOf(step.blocks)),
    isRefetch: calls.length > 0 && calls.every(repeatsFolded),
  };
}

/** A short subject, such as `ls`, is part of many a longer word. The plain search spares most steps the pattern. */
const mentions = (notes: string, subject: string): boolean =>
  notes.includes(subject) && new RegExp(`(?<!\\S)${RegExp.escape(subject)}(?![^\\s:])`).test(notes);
