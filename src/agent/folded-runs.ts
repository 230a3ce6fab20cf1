// Neighbouring steps of one fold go to the model as one message. Each such run is worked out once, so that a step of a
// long session does not go over every folded step again. A browser runs this too.
import type { Message } from "../model/types.ts";
import type { Entry, Folded, Step } from "./transcript.ts";

export interface FoldedRun {
  length: number;
  /** The notes of its steps. A step with no note is a run by itself, and keeps its own messages. */
  notes: string;
  messages?: Message[];
  /** An estimate of the tokens that it takes out of each request. */
  saved: number;
}

/** Both go by a run's last step. */
const wholeLengths = new WeakMap<Entry, number>();
const runs = new WeakMap<Entry, FoldedRun>();

const foldedAt = (entries: Entry[], at: number): Folded | undefined =>
  (entries[at] as Partial<Step> | undefined)?.folded;

/** How many steps the run has that ends with the folded step at index `last`. */
export function foldedRunLength(entries: Entry[], last: number): number {
  let length = wholeLengths.get(entries[last]!);
  if (length) return length;
  const { note, batch } = foldedAt(entries, last)!;
  // A later fold starts a message of its own, so that the cache keeps what the earlier ones left.
  const belongs = (folded?: Folded) => note && folded?.note && folded.batch === batch;
  for (length = 1; belongs(foldedAt(entries, last - length));) length++;
  wholeLengths.set(entries[last]!, length);
  return length;
}

/** A summary may have cut off the part of a run before index `from`. */
export function foldedRunEndingAt(entries: Entry[], last: number, from: number): FoldedRun {
  const length = Math.min(foldedRunLength(entries, last), last + 1 - from);
  const known = runs.get(entries[last]!);
  if (known?.length === length) return known;

  const steps = entries.slice(last + 1 - length, last + 1).map((step) => (step as Step).folded!);
  const run: FoldedRun = { length, notes: "", saved: steps.reduce((sum, { saved }) => sum + saved, 0) };
  const { note, batch } = steps[0]!;
  if (note) {
    run.notes = ["<folded>", ...steps.map(({ note }) => note), "</folded>"].join("\n");
    run.messages = [{ role: "user", parts: [{ type: "text", text: run.notes }], fold: batch }];
  }
  runs.set(entries[last]!, run);
  return run;
}

/** The runs from index `from` on, newest first. */
export function foldedRuns(entries: Entry[], from: number): FoldedRun[] {
  const found: FoldedRun[] = [];
  for (let at = entries.length - 1; at >= from;) {
    const run = (entries[at] as Partial<Step>).folded && foldedRunEndingAt(entries, at, from);
    if (run) found.push(run);
    at -= run?.length ?? 1;
  }
  return found;
}

export function forgetFoldedRun(last: Entry): void {
  wholeLengths.delete(last);
  runs.delete(last);
}
