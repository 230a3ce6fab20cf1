// Finds the text that the model quoted and replaces it. Whitespace may be forgiven; content never is.
import { Problem } from "../../base/errors.ts";
import { MEGABYTE } from "../../base/io.ts";
import { occurrences, toLF, withoutCR } from "../../workspace/encoding.ts";
import { isBlank } from "./indent.ts";
import { fitter, gist } from "./loose.ts";
import { lineRuns, SHORT, textRuns } from "./runs.ts";

/** `text` is to stand from `start` up to `end`. */
interface Splice {
  start: number;
  end: number;
  text: string;
}

type Replaced =
  | { kind: "done"; text: string; count: number; loose: boolean }
  | { kind: "missing" }
  /** Offsets of the first few matches. */
  | { kind: "ambiguous"; starts: number[] };

/** Enough to say where the matches are, when only one is wanted. */
const SAMPLE = 6;
const MOST_GROWTH_MB = 64;
/** Pieces are joined this many at a time, since each costs far more than a few characters do. */
const BATCH = 8192;

export function replaceText(text: string, old: string, fresh: string, all: boolean): Replaced {
  // Within a line endings play no part, so the runtime can do it.
  const count = all && old.length <= SHORT && !/[\r\n]/.test(old + fresh) ? occurrences(text, old) : 0;
  if (count > 0) {
    refuseGrowth(count * (fresh.length - old.length));
    return { kind: "done", text: text.replaceAll(old, fresh.replaceAll("$", "$$$$")), count, loose: false };
  }
  const exact = apply(text, exactSplices(text, old, fresh, all), all, false);
  return exact.kind === "missing" ? apply(text, looseSplices(text, toLF(old), toLF(fresh), all), all, true) : exact;
}

/** `splices` are in order. With `all` they do not overlap. */
function apply(text: string, splices: IteratorObject<Splice>, all: boolean, loose: boolean): Replaced {
  const sample = all ? [] : splices.take(SAMPLE).toArray();
  if (sample.length > 1) return { kind: "ambiguous", starts: sample.map(({ start }) => start) };

  const pieces: string[] = [];
  let result = "";
  let copied = 0;
  let count = 0;
  let growth = 0;
  for (const splice of all ? splices : sample) {
    growth += splice.text.length - (splice.end - splice.start);
    refuseGrowth(growth);
    pieces.push(text.slice(copied, splice.start), splice.text);
    if (pieces.length >= BATCH) result += pieces.splice(0).join("");
    copied = splice.end;
    count++;
  }
  if (count === 0) return { kind: "missing" };
  return { kind: "done", text: [result, ...pieces, text.slice(copied)].join(""), count, loose };
}

function refuseGrowth(characters: number): void {
  if (characters <= MOST_GROWTH_MB * MEGABYTE) return;
  throw new Problem(
    `Nothing was changed: the edit would add over ${MOST_GROWTH_MB} MB. Quote a text that occurs less often.`,
  );
}

/** Matches that overlap count as several when one is wanted, and as one when all are. */
function* startsOf(text: string, part: string, all: boolean): Generator<number> {
  let free = 0;
  for (const start of textRuns(text, part)) {
    if (start < free) continue;
    if (all) free = start + part.length;
    yield start;
  }
}

function exactSplices(text: string, old: string, fresh: string, all: boolean): IteratorObject<Splice> {
  const literal = (part: string, replacement: string) =>
    startsOf(text, part, all).map((start) => ({ start, end: start + part.length, text: replacement }));
  const quoted = toLF(old);
  const wanted = toLF(fresh);
  // When line endings are all that differs, they are the point of the edit.
  if (quoted === wanted || old.endsWith("\r")) return literal(old, fresh);
  if (!text.includes("\r\n")) return literal(quoted, wanted);

  const quotedLines = quoted.split("\n");
  const wantedLines = wanted.split("\n");
  const spansLines = quotedLines.length > 1;
  const original = spansLines ? offsetsIn(text) : (offset: number) => offset;
  const endingAt = lineEndings(text);
  return startsOf(spansLines ? toLF(text) : text, quoted, all).map((at) => {
    const start = original(at);
    const end = original(at + quoted.length);
    const real = text.slice(start, end).split("\n");
    return { start, end, text: rewrite(real, quotedLines, wantedLines, wantedLines, endingAt(start)) };
  });
}

/** Turns offsets in `toLF(text)` into offsets in `text`. It is fastest when they ascend. */
function offsetsIn(text: string): (offset: number) => number {
  const first = text.indexOf("\r\n");
  let next = first;
  let dropped = 0;
  let last = 0;
  return (offset) => {
    if (offset < last) {
      next = first;
      dropped = 0;
    }
    last = offset;
    for (; next >= 0 && next < offset + dropped; dropped++) next = text.indexOf("\r\n", next + 2);
    return offset + dropped;
  };
}

/** Gives the ending of the line at each offset, which must ascend. A last line without one takes its neighbour's. */
function lineEndings(text: string): (offset: number) => string {
  const final = text.lastIndexOf("\n");
  let newline = -1;
  return (offset) => {
    if (offset > newline) newline = offset > final ? final : text.indexOf("\n", offset);
    return text[newline - 1] === "\r" ? "\r\n" : "\n";
  };
}

/**
 * The text that replaces the lines `real`, which the model quoted as `quoted` and wants as `wanted` (`fitted`, once
 * indented for the file). Lines at either end that it only quoted for context keep their own bytes.
 */
function rewrite(real: string[], quoted: string[], wanted: string[], fitted: string[], ending: string): string {
  const most = Math.min(quoted.length, wanted.length);
  let head = 0;
  let tail = 0;
  while (head < most && quoted[head] === wanted[head]) head++;
  while (head + tail < most && quoted.at(-1 - tail) === wanted.at(-1 - tail)) tail++;

  const shift = quoted.length - wanted.length;
  const lines = fitted.map((line, index) => {
    const isKept = index < head || index >= wanted.length - tail;
    /** The real line that this one is, or stands in for. */
    let place = index < head ? index : index + shift;
    if (!isKept && shift !== 0) place = -1;
    const text = isKept ? withoutCR(real[place]!) : line;
    if (index === fitted.length - 1) return text;
    if (place < 0 || place === real.length - 1) return text + ending;
    return text + (real[place]!.endsWith("\r") ? "\r\n" : "\n");
  });
  return lines.join("");
}

/** Without the blank lines around both texts, which only frame them. */
function unframed(quoted: string[], wanted: string[]): [quoted: string[], wanted: string[]] {
  const isFrame = (index: number) => isBlank(quoted.at(index)!) && isBlank(wanted.at(index)!);
  let head = 0;
  let tail = 0;
  while (head < wanted.length - 1 && isFrame(head)) head++;
  while (head + tail < wanted.length - 1 && isFrame(-1 - tail)) tail++;
  return [quoted.slice(head, quoted.length - tail), wanted.slice(head, wanted.length - tail)];
}

function* looseSplices(text: string, old: string, fresh: string, all: boolean): Generator<Splice> {
  if (/^[ \t\r\n]*$/.test(old)) return;
  // Most misses show in the first few words, before a large text has been taken apart.
  if (!old.split(/\s+/, 32).every((word) => text.includes(word.slice(0, SHORT)))) return;

  const [quoted, wanted] = unframed(old.split("\n"), fresh.split("\n"));
  // A quotation that starts or ends with a newline takes in that newline, but nothing of the line beyond it.
  const opens = quoted[0] === "";
  const closes = quoted.at(-1) === "";
  const whole = quoted.slice(opens ? 1 : 0, closes ? -1 : undefined);
  const lines = text.split("\n");
  const endingAt = lineEndings(text);
  const fit = fitter(quoted, wanted);
  /** A line and where it starts. */
  const reached = { line: 0, offset: 0 };
  let free = 0;
  for (const at of lineRuns(lines, whole, opens ? 1 : 0, gist)) {
    if (closes && at + whole.length === lines.length) return;
    for (; reached.line < at; reached.line++) reached.offset += lines[reached.line]!.length + 1;
    const lead = opens && lines[at - 1]!.endsWith("\r") ? "\r" : "";
    const start = opens ? reached.offset - 1 - lead.length : reached.offset;
    if (start < free) continue;
    const real = lines.slice(at, at + whole.length);
    if (opens) real.unshift(lead);
    real.push(closes ? "" : withoutCR(real.pop()!));
    const fitted = fit(real);
    if (!fitted) continue;
    const end = start + real.join("\n").length;
    if (all) free = end;
    yield { start, end, text: rewrite(real, quoted, wanted, fitted, endingAt(start)) };
  }
}
