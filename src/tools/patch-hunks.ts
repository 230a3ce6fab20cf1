import { Problem } from "../base/errors.ts";
import type { TextFile } from "../workspace/encoding.ts";
import { reindent } from "./indent.ts";
import { gist, looseTest, withoutCR } from "./matcher.ts";
import { adviceOnMiss } from "./near-miss.ts";
import type { Hunk } from "./patch-parser.ts";

/** Applies hunks in order, each at its first match after the last. Lines of context keep their own bytes. */
export function applyHunks(path: string, file: TextFile, hunks: Hunk[]): { text: string; loose: boolean } {
  // Lines keep their CR. A last line without an ending borrows its neighbour's until the end.
  const unended = file.text !== "" && !file.text.endsWith("\n");
  const borrowed = file.text[file.text.lastIndexOf("\n") - 1] === "\r" ? "\r\n" : "\n";
  const lines = (unended ? file.text + borrowed : file.text).split("\n").slice(0, -1);
  const pieces: string[][] = [];
  let [done, loose] = [0, false];

  for (const [index, hunk] of hunks.entries()) {
    const miss = (what: string, quoted: string) =>
      new Problem(
        `Nothing was changed: ${what} of hunk ${index + 1} for ${path} was not found${index > 0 ? " after the hunk before it" : ""}. ${adviceOnMiss(file, quoted)}`,
      );
    const rows = hunk.rows.map(({ sign, text }) => ({ sign, text: file.encoding.adopt(text) }));
    const quoted = rows.filter(({ sign }) => sign !== "+").map(({ text }) => text);
    const wanted = rows.filter(({ sign }) => sign !== "-").map(({ text }) => text);

    let anchored = -1;
    for (const anchor of hunk.anchors.map((text) => file.encoding.adopt(text))) {
      // Hunks in one function each name it, so the line may lie before the last hunk.
      anchored =
        findAnchor(lines, anchor, Math.max(done, anchored + 1)) ?? findAnchor(lines, anchor, anchored + 1) ?? -1;
      if (anchored < 0) throw miss("the @@ line", anchor);
    }
    const place =
      quoted.length === 0
        ? { at: anchored < 0 || hunk.atEnd ? lines.length : Math.max(done, anchored + 1), fitted: wanted }
        : findHunk(lines, quoted, wanted, Math.max(done, anchored, hunk.atEnd ? lines.length - quoted.length : 0));
    if (!place) throw miss("the text", quoted.join("\n"));
    loose ||= "loose" in place;

    const result: string[] = [];
    let [at, next] = [place.at, 0];
    let neighbour = lines[at] ?? lines.at(-1) ?? "";
    for (const { sign } of rows) {
      if (sign !== "+") neighbour = lines[at++]!;
      if (sign === "-") continue;
      result.push(sign === " " ? neighbour : place.fitted[next]! + (neighbour.endsWith("\r") ? "\r" : ""));
      next++;
    }
    pieces.push(lines.slice(done, place.at), result);
    done = at;
  }

  const all = [...pieces, lines.slice(done)].flat();
  const text = all.join("\n");
  return { text: unended ? withoutCR(text) : all.length > 0 ? `${text}\n` : "", loose };
}

function firstFrom(from: number, lines: string[], test: (at: number) => boolean): number | undefined {
  for (let at = from; at < lines.length; at++) if (test(at)) return at;
  return undefined;
}

/** Models often give only the start of the line, such as `def name`. */
function findAnchor(lines: string[], anchor: string, from: number): number | undefined {
  const start = gist(anchor);
  const begins = (line: string) => line.startsWith(start) && !/\w/.test(line[start.length] ?? "");
  return (
    firstFrom(from, lines, looseTest(lines, [anchor])) ?? firstFrom(from, lines, (at) => begins(lines[at]!.trimStart()))
  );
}

function findHunk(lines: string[], quoted: string[], wanted: string[], from: number) {
  const isExact = (at: number) =>
    at + quoted.length <= lines.length && quoted.every((line, index) => withoutCR(lines[at + index]!) === line);
  const exact = firstFrom(from, lines, isExact);
  if (exact !== undefined) return { at: exact, fitted: wanted };

  const isAlike = looseTest(lines, quoted);
  const fit = (at: number) => reindent(quoted, lines.slice(at, at + quoted.length), wanted);
  const at = firstFrom(from, lines, (at) => isAlike(at) && fit(at) !== undefined);
  return at === undefined ? undefined : { at, fitted: fit(at)!, loose: true };
}
