// Shortens a command's long output to its start, its end and the lines between them that report failures. One rule
// serves every command: filters written for particular programs hide things, and the model pays to run them again.
import { clip } from "../base/text.ts";
import { type Bounded, headOf, tailOf } from "./output.ts";
import type { Spill } from "./spill.ts";
import type { OutputLimits } from "./types.ts";

/** The shares of the limits that the start and the failures may take. The end gets all that they leave. */
const SHARES = { head: 0.25, failures: 0.25 };
/** How many times the limit is held of each end, so that folding its repeats still leaves enough to show. */
const HELD = 8;
const SHORTEST_RUN = 4;
const LONGEST_FAILURE = 300;
/** Past this many, the output is mostly failures, and its two ends show what they are like. */
const MOST_FAILURES_READ = 5000;
const FAILURE = /\b(?:fail(?:s|ed|ure|ing)?|fatal|panic(?:ked)?|traceback|not ok|err!)|(?:error|exception)\b|[✗✘✕]/gi;
/** Every match of `FAILURE` holds one of these. Looking for them is ten times as quick, and most long output has none. */
const FAILURE_STEMS = ["fail", "fatal", "panic", "traceback", "not ok", "err", "exception", "✗", "✘", "✕"];

/** `pieces` are already masked, and are saved in `log`. Memory does not grow with them. */
export function condense(pieces: Iterable<string>, limits: OutputLimits, log: Spill): Bounded {
  const held = limits.maxBytes * HELD;
  const failures = new FailureLines();
  let [start, end, total] = ["", "", 0];
  for (const piece of pieces) {
    total += Buffer.byteLength(piece);
    if (start.length <= held) start += piece.slice(0, held + 1 - start.length);
    end = (end + piece).slice(-held);
    failures.read(piece);
  }
  const isWhole = start.length <= held;
  if (isWhole && tailOf(start, limits) === start) return { text: start, truncated: false };

  const outputPath = log.save();
  const rest = `${log.whereabouts()}: ${outputPath ? "grep or read it" : "filter the output to see the rest"}.`;
  const [first, last] = [foldRepeats(start), foldRepeats(end)];
  const isEnough = isWhole && tailOf(first, limits) === first;
  const parts = isEnough ? [`[Repeats are folded. ${rest}]`, first] : excerpts(first, last, failures, limits);
  if (!isEnough) parts.unshift(`[Only parts of ${total} bytes are shown. ${rest}]`);
  return { text: parts.join("\n"), truncated: true, outputPath };
}

function excerpts(first: string, last: string, failures: FailureLines, limits: OutputLimits): string[] {
  const head = headOf(first, shareOf(limits, SHARES.head));
  const leastTail = tailOf(last, shareOf(limits, 1 - SHARES.head - SHARES.failures));
  const unseen = failures.listed((line) => !head.includes(line) && !leastTail.includes(line));
  const between = headOf(unseen, shareOf(limits, SHARES.failures));
  const tail = tailOf(last, [head, between].reduce(roomAfter, limits));
  const middle = between ? ["[… Failure lines from the part left out:]", between.replace(/\n$/, "")] : [];
  return [head.replace(/\n$/, ""), ...middle, "[…]", tail];
}

const shareOf = ({ maxLines, maxBytes }: OutputLimits, share: number): OutputLimits => ({
  maxLines: Math.floor(maxLines * share),
  maxBytes: Math.floor(maxBytes * share),
});

const roomAfter = ({ maxLines, maxBytes }: OutputLimits, text: string): OutputLimits => ({
  maxLines: maxLines - (text ? text.replace(/\n$/, "").split("\n").length : 0),
  maxBytes: maxBytes - Buffer.byteLength(text),
});

const times = (count: number) => ` [${count} times]`;

/** A run of equal lines becomes one line with their count, where that is shorter. */
function foldRepeats(text: string): string {
  const lines = text.split("\n");
  const kept: string[] = [];
  for (let at = 0, next = 0; at < lines.length; at = next) {
    const line = lines[at]!;
    // The last item is a line that has not ended, or the nothing after the last line end.
    do next++;
    while (next < lines.length - 1 && lines[next] === line);
    const isShorter = next - at >= SHORTEST_RUN && (next - at - 1) * (line.length + 1) > times(next - at).length;
    kept.push(isShorter ? line + times(next - at) : lines.slice(at, next).join("\n"));
  }
  return kept.join("\n");
}

/** The distinct lines of a stream that report a failure, in order, and how often each came. */
class FailureLines {
  private readonly counts = new Map<string, number>();
  private found = 0;
  private unfinished = "";

  read(piece: string): void {
    if (this.found >= MOST_FAILURES_READ) return;
    const text = this.unfinished + piece;
    const whole = text.lastIndexOf("\n") + 1;
    this.unfinished = text.slice(whole, whole + LONGEST_FAILURE);
    const lowered = text.toLowerCase();
    if (!FAILURE_STEMS.some((stem) => lowered.includes(stem))) return;
    const search = new RegExp(FAILURE);
    while (this.found < MOST_FAILURES_READ) {
      const hit = search.exec(text);
      if (!hit || hit.index >= whole) return;
      this.found++;
      search.lastIndex = text.indexOf("\n", hit.index);
      const from = Math.max(text.lastIndexOf("\n", hit.index) + 1, hit.index - LONGEST_FAILURE / 2);
      const line = clip(text.slice(from, search.lastIndex), LONGEST_FAILURE).toWellFormed();
      this.counts.set(line, (this.counts.get(line) ?? 0) + 1);
    }
  }

  listed(wanted: (line: string) => boolean): string {
    const lines = [...this.counts].filter(([line]) => wanted(line));
    return lines.map(([line, count]) => `${line}${count > 1 ? times(count) : ""}\n`).join("");
  }
}
