// With `core.autocrlf` or a `text` attribute, git writes a file with the line ending that it prefers, whatever the file had.
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { MEGABYTE } from "../../base/io.ts";
import { writeAtomic } from "../write-atomic.ts";
import { type Checkout, git, isUnreadable, resolveName } from "./repository.ts";

export type LineEnding = "\n" | "\r\n";

const LARGEST_TEXT = 64 * MEGABYTE;

/** Undefined for a file that is not text, or that has both endings or none. */
export function lineEndingOf(path: string): LineEnding | undefined {
  const text = statSync(path).size <= LARGEST_TEXT && !isUnreadable(path) ? readFileSync(path, "latin1") : "";
  const hasCrlf = text.includes("\r\n");
  if (text.includes("\0") || hasCrlf === /(?<!\r)\n/.test(text)) return undefined;
  return hasCrlf ? "\r\n" : "\n";
}

/** Gives a file that was just written from `tree` this ending, unless git would count that as a change to it. */
export async function restoreLineEnding(at: Checkout, tree: string, file: string, ending: LineEnding): Promise<void> {
  const path = join(at.root, file);
  if ((lineEndingOf(path) ?? ending) === ending) return;
  const written = readFileSync(path);
  const restored = Buffer.from(written.toString("latin1").replace(/\r?\n/g, ending), "latin1");
  const id = await git(at, ["hash-object", "--stdin", "--path", file], { input: restored });
  if (id === (await resolveName(at, `${tree}:${file}`)) && readFileSync(path).equals(written))
    writeAtomic(path, restored);
}
