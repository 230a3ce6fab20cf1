// Compares lines with their whitespace forgiven.
import { Problem } from "../../base/errors.ts";
import { reindent } from "./indent.ts";

export const LOOSE_NOTE = "matched only with whitespace ignored, and the new text was indented to fit";

/** How many lines one search may find alike but nested otherwise. Only a file that repeats itself comes near it. */
const MOST_MISFITS = 1_000_000;

/** A line without the whitespace at its ends, and with one space for each run inside it, except between quotes. */
export function gist(line: string): string {
  const marks = /(["'`])|[ \t\r]+/g;
  let result = "";
  let copied = 0;
  // A single quote that is never closed is an apostrophe, and so are all after it.
  let apostrophes = false;
  for (let found = marks.exec(line); found; found = marks.exec(line)) {
    const [, quote] = found;
    if (!quote) {
      result += `${line.slice(copied, found.index)} `;
      copied = marks.lastIndex;
    } else if (quote !== "'" || !apostrophes) {
      const close = closingQuote(line, found.index);
      if (close >= 0) marks.lastIndex = close + 1;
      else if (quote === "'") apostrophes = true;
      else break;
    }
  }
  return (result + line.slice(copied)).replace(/^ | $|\r$/g, "");
}

function closingQuote(line: string, open: number): number {
  const quote = line[open];
  for (let at = open + 1; at < line.length; at++) {
    if (line[at] === quote) return at;
    if (line[at] === "\\" && quote !== "`") at++;
  }
  return -1;
}

/** For one search: gives `wanted` indented to fit lines that are like `quoted`, or undefined if they are nested otherwise. */
export function fitter(quoted: string[], wanted: string[]): (real: string[]) => string[] | undefined {
  let misfits = 0;
  return (real) => {
    if (misfits > MOST_MISFITS) {
      throw new Problem(
        "Nothing was changed: too many places differ from the quoted text only in indentation. Quote it exactly.",
      );
    }
    const fitted = reindent(quoted, real, wanted);
    if (!fitted) misfits += real.length;
    return fitted;
  };
}
