// What a request for permission, or for trust in a project's config, is about.
import { clip } from "../../base/text.ts";
import type { Access } from "../../policy/types.ts";
import { parseDiff } from "../../present/diff.ts";
import { type AskWording, describeAsk } from "../../policy/wording.ts";
import { shortPath } from "../../tools/presentation.ts";
import { highlight } from "./code.ts";
import { countsOf, diffLines } from "./diff.ts";
import { fold, hang, literal, tilde, wrap } from "./text.ts";
import { inSystemColours, muted } from "./theme.ts";

/** The shared wording, ready for a terminal. */
export function accessWording(access: Access, directory: string): AskWording {
  // A title that is only "." would not say whose config is meant.
  const shorten = (path: string) => tilde(path === directory ? path : shortPath(directory, path));
  const { title, explanation, always } = describeAsk(access, shorten);
  const { diff } = access.metadata;
  const counts = access.permission === "edit" && typeof diff === "string" ? `  ${countsOf(parseDiff(diff))}` : "";
  return { title: literal(title).replaceAll("\n", "␊") + counts, explanation: literal(explanation), always };
}

/** Given `room`, it stops soon after it has more lines than that, and a diff that is too long loses its context. */
export const accessLines = (access: Access, width: number, room = Infinity): string[] =>
  inSystemColours(() => draw(access, width, room));

function draw({ permission, metadata, patterns }: Access, width: number, room: number): string[] {
  const { command, diff } = metadata;
  // Whatever this cuts still overfills the room, so nothing is left out unannounced.
  const start = (text: string) => clip(text, (room + 1) * width * 8);
  const listed = (items: string[]) => items.flatMap((item) => hang(wrap(literal(start(item)), width - 2), muted("• ")));
  if (permission === "trust") return [muted("It would:"), ...listed(patterns)];
  if (permission === "edit" && typeof diff === "string") {
    const all = parseDiff(diff);
    const drawn = (rows: typeof all) =>
      diffLines(
        rows.slice(0, room + 1).map((row) => ("text" in row ? { ...row, text: start(row.text) } : row)),
        width,
      );
    const lines = drawn(all);
    return lines.length > room ? drawn(all.filter(({ kind }) => kind !== " ")) : lines;
  }
  if (typeof command === "string") {
    // A line that merely goes on is marked, since a new line would be a new command.
    const lines = highlight(literal(start(command)).split("\n"), "bash").flatMap((line, at) =>
      hang(fold(line, width - 2), at ? "  " : muted("$ "), muted("↪ ")),
    );
    return [...lines, ...(permission === "bash" ? [] : listed(patterns))];
  }
  if (permission === "read") return [];
  const facts = Object.entries(metadata)
    .filter(([, value]) => value !== undefined && !patterns.includes(value as string))
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  return listed([...patterns.filter((pattern) => pattern !== "*"), ...facts]);
}
