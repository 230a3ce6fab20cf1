// The pieces of a diff's lines: syntax colours, and within a changed line the words that changed.
import { diffWordsWithSpace } from "diff";
import { clip } from "../../base/text.ts";
import type { DiffRow } from "../../present/diff.ts";
import { colourLines, languageOf, type Span, type useGrammars, withHiddenShown } from "../text/colours.ts";

export type Line = Extract<DiffRow, { text: string }>;
export type Pair = { old?: DiffRow; fresh?: DiffRow };
export type MarkedSpan = Span & { isChanged?: boolean };

/** Words are compared only in lines up to this length, and up to this many differences. */
const [LONGEST_LINE, MOST_EDITS] = [500, 24];
/** Two lines that share less than this are different lines, and marking their words would be noise. */
const LEAST_SHARED = 0.35;

/** Of a longer line, such as a minified file, only the start is shown. */
const LONGEST_SHOWN = 10_000;

export const isLine = (row?: DiffRow): row is Line => row !== undefined && "text" in row;

export function spansOf(pairs: Pair[], grammars: ReturnType<typeof useGrammars>): Map<DiffRow, MarkedSpan[]> {
  const spans = new Map<DiffRow, MarkedSpan[]>();
  // Each side is coloured as a whole, so that a comment or a string can span lines.
  for (const side of ["old", "fresh"] as const) {
    const lines = pairs.map((pair) => pair[side]).filter(isLine);
    const coloured = colourLines(grammars, lines.map(shownText), languageOf(lines[0]?.file ?? ""));
    for (const [at, line] of lines.entries()) spans.set(line, coloured[at] ?? []);
  }
  for (const { old, fresh } of pairs) {
    if (old === fresh || !isLine(old) || !isLine(fresh)) continue;
    const longer = Math.max(old.text.length, fresh.text.length);
    const words =
      longer <= LONGEST_LINE && diffWordsWithSpace(shownText(old), shownText(fresh), { maxEditLength: MOST_EDITS });
    if (!words) continue;
    const shared = words.reduce((sum, { added, removed, value }) => sum + (added || removed ? 0 : value.length), 0);
    if (shared < longer * LEAST_SHARED) continue;
    const [oldWords, freshWords] = [words.filter(({ added }) => !added), words.filter(({ removed }) => !removed)];
    spans.set(old, marked(spans.get(old)!, oldWords));
    spans.set(fresh, marked(spans.get(fresh)!, freshWords));
  }
  return spans;
}

const shownText = ({ text }: Line) =>
  withHiddenShown(clip(text, LONGEST_SHOWN)) +
  (text.length > LONGEST_SHOWN ? ` [${text.length - LONGEST_SHOWN} more characters]` : "");

/** Cuts coloured spans again where the runs of changed and unchanged words end. Both cover the same text. */
function marked(spans: Span[], runs: { value: string; added: boolean; removed: boolean }[]): MarkedSpan[] {
  const rest = spans.map((span) => ({ ...span })).reverse();
  return runs.flatMap(({ value, added, removed }) => {
    const pieces: MarkedSpan[] = [];
    for (let wanted = value.length; wanted > 0 && rest.length;) {
      const span = rest.at(-1)!;
      const text = span.text.slice(0, wanted);
      pieces.push({ text, token: span.token, isChanged: added || removed });
      wanted -= text.length;
      span.text = span.text.slice(text.length);
      if (!span.text) rest.pop();
    }
    return pieces;
  });
}
