// The patch format of OpenAI's models.
import { Problem } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";

export interface Hunk {
  /** The text of its `@@` lines: lines of the file to pass, in turn, before looking for the hunk. */
  anchors: string[];
  rows: { sign: " " | "-" | "+"; text: string }[];
  atEnd: boolean;
}

export type Operation =
  | { type: "add"; path: string; content: string }
  | { type: "delete"; path: string }
  | { type: "update"; path: string; moveTo?: string; hunks: Hunk[] };

const HEADER = /^\*\*\* (Add|Delete|Update) File:(.*)$/;
/** As in `diff -u`. Models get its numbers wrong, so it says only that a hunk starts. */
const UNIFIED_HEADER = /^@@ -\d+(,\d+)? \+\d+(,\d+)? @@/;
const MOVE = "*** Move to:";

export function parsePatch(patch: string): Operation[] {
  const lines = patch.split(/\r?\n/);
  // What stands around the markers, such as a here-document or a code fence, is no part of the patch.
  const begin = lines.findIndex((line) => line.trim() === "*** Begin Patch");
  const end = lines.findLastIndex((line) => line.trim() === "*** End Patch");
  if (begin < 0 || end < begin) throw invalid('it must start with "*** Begin Patch" and end with "*** End Patch"');

  const sections: { verb: string; path: string; body: string[] }[] = [];
  for (const line of lines.slice(begin + 1, end)) {
    const [, verb, path = ""] = HEADER.exec(line) ?? [];
    if (verb) sections.push({ verb, path: pathIn(path), body: [] });
    else if (sections.length > 0) sections.at(-1)!.body.push(line);
    else if (line.trim()) throw unexpected(line, '"*** Add File:", "*** Update File:" or "*** Delete File:"');
  }
  if (sections.length === 0) throw invalid("it names no file");

  return sections.map(({ verb, path, body }): Operation => {
    while (body.at(-1) === "") body.pop();
    if (verb === "Add") return { type: "add", path, content: body.map(addedLine).join("") };
    if (verb === "Update") return parseUpdate(path, body);
    if (body.length > 0) throw unexpected(body[0]!, `nothing after "*** Delete File: ${path}"`);
    return { type: "delete", path };
  });
}

function pathIn(text: string): string {
  if (!text.trim()) throw invalid("a file header has no path");
  return text.trim();
}

function addedLine(line: string): string {
  if (line && !line.startsWith("+")) throw unexpected(line, '"+" before each line of a new file');
  return `${line.slice(1)}\n`;
}

function parseUpdate(path: string, body: string[]): Operation {
  const moveTo = body[0]?.startsWith(MOVE) ? pathIn(body.shift()!.slice(MOVE.length)) : undefined;
  const hunks: Hunk[] = [];
  for (const line of body) {
    const last = hunks.at(-1);
    const isAnchor = line.startsWith("@@");
    if (line === "" && (!last || last.atEnd)) continue;
    if (!last || last.atEnd || (isAnchor && last.rows.length > 0)) hunks.push({ anchors: [], rows: [], atEnd: false });
    const hunk = hunks.at(-1)!;
    // An empty line is a line of context whose space was trimmed away.
    const sign = line[0] ?? " ";
    if (isAnchor) {
      const anchor = UNIFIED_HEADER.test(line) ? "" : line.slice(2).trim();
      if (anchor && anchor !== "@@") hunk.anchors.push(anchor);
    } else if (line.trimEnd() === "*** End of File") hunk.atEnd = true;
    else if (sign === " " || sign === "-" || sign === "+") hunk.rows.push({ sign, text: line.slice(1) });
    else if (line !== "\\ No newline at end of file")
      throw unexpected(line, '" ", "-" or "+" before each line of a hunk');
  }
  const filled = hunks.filter(({ rows }) => rows.length > 0);
  if (filled.length === 0 && moveTo === undefined) throw invalid(`the update of ${path} has no hunk`);
  return { type: "update", path, moveTo, hunks: filled };
}

const invalid = (cause: string) =>
  new Problem(`Invalid patch: ${cause}. Nothing was changed; send it again, corrected.`);
const unexpected = (line: string, wanted: string) =>
  invalid(`expected ${wanted}, not ${JSON.stringify(clip(line, 120))}`);
