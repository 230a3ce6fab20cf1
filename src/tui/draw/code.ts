// Blocks of code. Their lines carry no gutter and are not wrapped, so that they copy as they were written.
import type * as Highlighting from "./highlight.ts";
import { oneLine } from "./text.ts";
import { muted, theme } from "./theme.ts";

const RULE = 24;
const MOST_CARRIED = 100;

/** Synchronous, since a line is written to scrollback only once. */
const highlighter = () => require("./highlight.ts") as typeof Highlighting;

export const highlight = (lines: string[], language: string): string[] =>
  language ? highlighter().highlight(lines, language).lines : lines;

export function codeRule(language = ""): string {
  const label = oneLine(language).slice(0, RULE - 6);
  return label
    ? `${theme.border("──")} ${muted(label)} ${theme.border("─".repeat(RULE - label.length - 4))}`
    : theme.border("─".repeat(RULE));
}

/** Highlights code that comes a few lines at a time, carrying over only a comment or string that is still open. */
export class CodeStream {
  private carried: string[] = [];

  constructor(private readonly language: string) {}

  peek(lines: string[]): string[] {
    return highlight([...this.carried, ...lines], this.language).slice(this.carried.length);
  }

  take(lines: string[]): string[] {
    if (!this.language || !lines.length) return lines;
    const all = [...this.carried, ...lines];
    const painted = highlighter().highlight(all, this.language);
    const fresh = painted.lines.slice(this.carried.length);
    this.carried = painted.open && all.length <= MOST_CARRIED ? all : [];
    return fresh;
  }
}
