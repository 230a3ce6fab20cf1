// Text as terminal cells. Whatever comes from a model, a tool or a file goes through `clean`, `oneLine` or `literal`.
import { wrapTextWithAnsi } from "@earendil-works/pi-tui/dist/utils.js";
import { home, isWithin } from "../../base/paths.ts";
import { clip, printable } from "../../base/text.ts";

/** Marks, in a live line, where the cursor stands. */
export const CURSOR = "\x1b_cursor\x07";

/** Prose is hard to read in lines longer than this. */
export const MEASURE = 120;

/** Scripts that are written without spaces, and may break between any two characters. */
const UNSPACED = /[\u3040-\u30ff\u3400-\u9fff]/;

export const widthOf = (text: string): number => Bun.stringWidth(text);

export const untab = (text: string): string => text.replaceAll("\t", "    ");

export const clean = (text: string): string => untab(printable(text));

export const oneLine = (text: string): string => clean(clip(text, 2000)).replace(/\s*\n\s*/g, " ");

export const tilde = (path: string): string => oneLine(isWithin(home, path) ? `~${path.slice(home.length)}` : path);

/** For what a person must judge: control and invisible characters are shown, so that they can hide nothing. */
export function literal(text: string): string {
  return untab(text).replace(/(?!\n|\u200c|\u200d)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => {
    const code = character.codePointAt(0)!;
    return code < 32 ? String.fromCharCode(0x2400 + code) : `\\u${code.toString(16).padStart(4, "0")}`;
  });
}

export function fit(line: string, width: number): string {
  return widthOf(line) <= width ? line : Bun.sliceAnsi(line, 0, Math.max(width, 1), "…");
}

/** Keeps the end, which is what tells paths apart. */
export function fitEnd(line: string, width: number): string {
  return widthOf(line) <= width ? line : Bun.sliceAnsi(line, -Math.max(width, 1), undefined, "…");
}

export const pad = (line: string, width: number): string => line + " ".repeat(Math.max(width - widthOf(line), 0));

/** Breaks at spaces where it can. A line's own indent is repeated on the rows that continue it. */
export function wrap(text: string, width: number): string[] {
  return text.split("\n").flatMap((line) => {
    if (widthOf(line) <= width) return line;
    const indent = /^ */.exec(line)![0].slice(0, width / 2);
    const room = Math.max(width - indent.length, 2);
    const rows = UNSPACED.test(line)
      ? wrapTextWithAnsi(line.trimStart(), room)
      : Bun.wrapAnsi(line, room, { hard: true }).split("\n");
    return rows.map((row) => indent + row);
  });
}

/** The same, but it keeps every space and adds none. */
export function fold(line: string, width: number): string[] {
  if (widthOf(line) <= width) return [line];
  return Bun.wrapAnsi(line, Math.max(width, 2), { hard: true, trim: false }).split("\n");
}

/** `first` leads the first line, and `rest` the others. */
export function hang(lines: string[], first: string, rest = " ".repeat(widthOf(first))): string[] {
  return lines.map((line, at) => (at ? rest : first) + line);
}

export const indent = (lines: string[], lead = "  "): string[] => hang(lines, lead, lead);

/** A command's output as it would have been left on a screen, where a progress bar overwrites itself. */
export function outputLines(output: string): string[] {
  const lines = output.trimEnd().split(/\r*\n/);
  return lines.length === 1 && !lines[0] ? [] : lines.map((line) => line.slice(line.lastIndexOf("\r") + 1));
}
