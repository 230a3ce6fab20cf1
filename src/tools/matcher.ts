// Finds the text that the model quoted and replaces it. Whitespace may be forgiven; content never is.
import { occurrences, toLF } from "../workspace/encoding.ts";
import { isBlank, reindent } from "./indent.ts";

/** `text` is to stand from `start` up to `end`. */
interface Splice {
  start: number;
  end: number;
  text: string;
}

export type Replaced =
  | { kind: "done"; text: string; count: number; loose: boolean }
  | { kind: "missing" }
  /** Offsets of the first few matches. */
  | { kind: "ambiguous"; starts: number[] };

/** Enough to say where the matches are, when only one is wanted. */
const SAMPLE = 6;

export function replaceText(text: string, old: string, fresh: string, all: boolean): Replaced {
  // Within a line, endings play no part, and a million matches need no list.
  const count = all && !/[\r\n]/.test(old + fresh) ? occurrences(text, old) : 0;
  if (count > 0)
    return { kind: "done", text: text.replaceAll(old, fresh.replaceAll("$", "$$$$")), count, loose: false };
  const exact = exactSplices(text, old, fresh, all);
  const splices = exact.length > 0 ? exact : looseSplices(text, toLF(old), toLF(fresh), all);
  if (splices.length === 0) return { kind: "missing" };
  if (splices.length > 1 && !all) return { kind: "ambiguous", starts: splices.map(({ start }) => start) };
  return { kind: "done", text: spliced(text, splices), count: splices.length, loose: exact.length === 0 };
}

/** `splices` are in order and do not overlap. */
function spliced(text: string, splices: Splice[]): string {
  let [result, at] = ["", 0];
  for (const splice of splices) {
    result += text.slice(at, splice.start) + splice.text;
    at = splice.end;
  }
  return result + text.slice(at);
}

/** Matches that overlap count as several when one is wanted, and as one when all are. */
function startsOf(text: string, part: string, all: boolean): number[] {
  const starts: number[] = [];
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + (all ? part.length : 1))) {
    if (starts.push(at) >= SAMPLE && !all) break;
  }
  return starts;
}

function exactSplices(text: string, old: string, fresh: string, all: boolean): Splice[] {
  const literal = (part: string, replacement: string) =>
    startsOf(text, part, all).map((start) => ({ start, end: start + part.length, text: replacement }));
  const [quoted, wanted] = [toLF(old), toLF(fresh)];
  // When line endings are all that differs, they are the point of the edit.
  if (quoted === wanted || old.endsWith("\r")) return literal(old, fresh);
  if (!text.includes("\r\n")) return literal(quoted, wanted);

  const [quotedLines, wantedLines] = [quoted.split("\n"), wanted.split("\n")];
  const spansLines = quotedLines.length > 1;
  const original = spansLines ? offsetsIn(text) : (offset: number) => offset;
  const endingAt = lineEndings(text);
  return startsOf(spansLines ? toLF(text) : text, quoted, all).map((at) => {
    const [start, end] = [original(at), original(at + quoted.length)];
    const real = text.slice(start, end).split("\n");
    return { start, end, text: rewrite(real, quotedLines, wantedLines, wantedLines, endingAt(start)) };
  });
}

/** Turns offsets in `toLF(text)` into offsets in `text`. It is fastest when they ascend. */
function offsetsIn(text: string): (offset: number) => number {
  let [dropped, next, last] = [0, text.indexOf("\r\n"), 0];
  return (offset) => {
    if (offset < last) [dropped, next] = [0, text.indexOf("\r\n")];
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
  let [head, tail] = [0, 0];
  while (head < most && quoted[head] === wanted[head]) head++;
  while (head + tail < most && quoted.at(-1 - tail) === wanted.at(-1 - tail)) tail++;

  const shift = quoted.length - wanted.length;
  const lines = fitted.map((line, index) => {
    const isKept = index < head || index >= wanted.length - tail;
    const place = index < head ? index : isKept || shift === 0 ? index + shift : -1;
    const text = isKept ? withoutCR(real[place]!) : line;
    if (index === fitted.length - 1) return text;
    if (place < 0 || place === real.length - 1) return text + ending;
    return text + (real[place]!.endsWith("\r") ? "\r\n" : "\n");
  });
  return lines.join("");
}

export const withoutCR = (line: string): string => (line.endsWith("\r") ? line.slice(0, -1) : line);

/** A line without the whitespace at its ends, and with one space for each run inside it, except between quotes. */
export const gist = (line: string): string =>
  line
    .replace(/("(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'|`[^`]*`?)|[ \t\r]+/g, (_, quote?: string) => quote ?? " ")
    .replace(/^ | $|\r$/g, "");

/** Tests whether the lines from an index on are `quoted`, whitespace aside. */
export function looseTest(lines: string[], quoted: string[]): (at: number) => boolean {
  const gists = quoted.map(gist);
  // Looking for one word first spares nearly every line the costlier comparison.
  const words = gists.map((line) => line.split(" ").reduce((a, b) => (b.length > a.length ? b : a)));
  return (at) =>
    at + quoted.length <= lines.length &&
    words.every((word, index) => lines[at + index]!.includes(word)) &&
    gists.every((line, index) => gist(lines[at + index]!) === line);
}

function looseSplices(text: string, old: string, fresh: string, all: boolean): Splice[] {
  const [quoted, wanted] = [old.split("\n"), fresh.split("\n")];
  if (quoted.every(isBlank)) return [];
  // Blank lines around both texts only frame them.
  while (isBlank(quoted[0]!) && wanted.length > 1 && isBlank(wanted[0]!))
    for (const side of [quoted, wanted]) side.shift();
  while (isBlank(quoted.at(-1)!) && wanted.length > 1 && isBlank(wanted.at(-1)!))
    for (const side of [quoted, wanted]) side.pop();
  // A quotation that starts or ends with a newline takes in that newline, but nothing of the line beyond it.
  const [opens, closes] = [quoted[0] === "", quoted.at(-1) === ""];
  const whole = quoted.slice(opens ? 1 : 0, closes ? -1 : undefined);

  // Most misses show in the first few words, before a large text has been taken apart.
  if (!old.split(/\s+/, 32).every((word) => text.includes(word))) return [];
  const lines = text.split("\n");
  const matchesAt = looseTest(lines, whole);
  const endingAt = lineEndings(text);
  const splices: Splice[] = [];
  for (
    let [at, offset] = [0, 0];
    at < lines.length && (all || splices.length < SAMPLE);
    offset += lines[at++]!.length + 1
  ) {
    if (!matchesAt(at) || (opens && at === 0) || (closes && at + whole.length === lines.length)) continue;
    const real = lines.slice(at, at + whole.length);
    if (opens) real.unshift(lines[at - 1]!.endsWith("\r") ? "\r" : "");
    real.push(closes ? "" : withoutCR(real.pop()!));
    const start = opens ? offset - 1 - real[0]!.length : offset;
    if (all && start < (splices.at(-1)?.end ?? 0)) continue;
    const fitted = reindent(quoted, real, wanted);
    if (!fitted) continue;
    splices.push({
      start,
      end: start + real.join("\n").length,
      text: rewrite(real, quoted, wanted, fitted, endingAt(start)),
    });
  }
  return splices;
}
