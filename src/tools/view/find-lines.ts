import { closeSync, constants, openSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { plural } from "../../base/text.ts";
import { keepSecretsOfFile } from "../../config/secret-files.ts";
import { utf16Of } from "../../workspace/encoding.ts";
import { excerpt } from "../../workspace/excerpt.ts";
import { statFileOrFolder, requireAccess } from "../../workspace/files.ts";
import { chunkAt } from "../../workspace/read-lines.ts";
import { type Hit, listFiles, LONGEST_HIT, searchLines } from "../../workspace/search.ts";
import { locate, notFound } from "../locate.ts";
import { shortPath } from "../presentation.ts";
import type { InputOf } from "../shapes.ts";
import type { ResultOf, ToolContext } from "../tool.ts";
import { fileFilter, globsIn } from "./file-filter.ts";
import { foreignOptions } from "./foreign-options.ts";
import { MOST_RESULTS, Page } from "./page.ts";

const LONGEST_LINE = 400;
const MOST_CONTEXT = 50;
const NO_FILE_INCLUDED =
  "No file matches include, which is a glob such as *.ts or src/**. To search an ignored folder, give it as path.";

interface Row {
  line: number;
  /** As in grep's own output: a colon after a matching line's number, and a hyphen after that of a line of context. */
  mark: string;
  text: string;
}

export async function findLines(input: InputOf<"grep">, context: ToolContext): Promise<ResultOf<"grep">> {
  const { guard, place, signal } = context;
  const { pattern, path: named = ".", include, context: linesAround = 0, filesOnly, ...others } = input;
  const { ignoreCase, unused } = foreignOptions(others);
  await guard.permit({ permission: "grep", patterns: [pattern], always: ["*"], metadata: input });
  const target = locate(place, named);
  await guard.permitReach(target);
  const stats = statFileOrFolder(target);
  if (!stats) throw notFound(place, target);
  const file = stats.isFile() ? basename(target) : undefined;
  if (file && !guard.mayShow(target)) await guard.permitPaths("read", [target]);

  requireAccess(target, constants.R_OK);

  const folder = file ? dirname(target) : target;
  const around = filesOnly ? 0 : Math.min(Math.max(linesAround, 0), MOST_CONTEXT);
  const keep = include && !file ? fileFilter(include, folder, place.directory) : undefined;
  const narrowTo = include && keep ? [include, ...globsIn(include)] : [];
  let matchesBinary = false;
  const onBinaryMatch = () => (matchesBinary = true);
  const options = { signal, keep, narrowTo, file, ignoreCase, onBinaryMatch, context: around, firstOnly: filesOnly };
  const page = new Page(context.limits);
  const groups = new Map<string, Row[]>();
  let current = { name: "", path: "", shown: false };
  let [matches, truncated] = [0, false];
  for await (const hit of searchLines(folder, pattern, options)) {
    if (hit.path !== current.name) {
      const path = join(folder, hit.path);
      keepSecretsOfFile(path);
      current = { name: hit.path, path, shown: file !== undefined || guard.mayShow(path) };
    }
    if (!current.shown) continue;
    const row = {
      line: hit.line,
      mark: hit.isContext ? "-" : ":",
      text: filesOnly ? "" : textOf(hit, current.path),
    };
    const heading = groups.has(current.path) ? "" : `${current.path}:\n`;
    truncated = (!hit.isContext && matches === MOST_RESULTS) || !page.add(heading + hostRow(row));
    if (truncated) break;
    if (!hit.isContext) matches++;
    groups.getOrInsert(current.path, []).push(row);
  }

  const found = plural(matches, filesOnly ? "matching file" : "matching line");
  const count = truncated ? `The first ${found}; narrow the search for the rest.` : `${found}.`;
  const notes = [
    matchesBinary && "The file is binary and has matches that are not shown. To see them, use bash with grep -a.",
    !matches && keep && (await keepsNoFile(folder, keep, context)) && NO_FILE_INCLUDED,
    !matches && unused.length > 0 && `grep has no ${unused.join(" or ")}, so that had no effect.`,
    // Said whether or not such a file matched: otherwise a series of searches could spell out its content.
    !file && "Ignored, binary and read-protected files are left out.",
  ];
  const summary = [count, ...notes].filter(Boolean).join(" ");
  const listing = (name: (path: string) => string, show: (row: Row) => string) =>
    [...groups.keys()]
      .sort()
      .map((path) => (filesOnly ? name(path) : [`${name(path)}:`, ...groups.get(path)!.map(show)].join("\n")));
  const lean = listing(
    (path) => shortPath(place.directory, path),
    ({ line, mark, text }) => `${line}${mark}${text}`,
  );
  return {
    title: pattern,
    output: [summary, ...listing((path) => path, hostRow)].join("\n"),
    modelOutput: [...lean, ...(truncated || matchesBinary || !matches ? [summary] : [])].join("\n"),
    metadata: { matches, truncated },
  };
}

async function keepsNoFile(folder: string, keep: (path: string) => boolean, { guard, signal }: ToolContext) {
  const isSearched = (path: string) => keep(path) && guard.mayShow(join(folder, path));
  return (await listFiles(folder, { signal, limit: 1, keep: isSearched })).length === 0;
}

const hostRow = ({ line, mark, text }: Row) => `  Line ${line}${mark} ${text}`;

/** The line, or of a long one the part with the match. */
function textOf(hit: Hit, path: string): string {
  if (hit.column < LONGEST_HIT / 2) {
    return excerpt(hit.text, LONGEST_LINE, Buffer.from(hit.text).toString("utf8", 0, hit.column).length);
  }
  const fd = openSync(path, "r");
  try {
    // Offsets count UTF-8, so in a UTF-16 file they lead elsewhere.
    if (utf16Of(chunkAt(fd, 0, 2))) return excerpt(hit.text, LONGEST_LINE);
    const lead = LONGEST_HIT / 2;
    const bytes = chunkAt(fd, hit.offset + hit.column - lead, 2 * LONGEST_HIT);
    return excerpt(bytes.toString().split(/\r?\n/, 1)[0]!, LONGEST_LINE, bytes.toString("utf8", 0, lead).length);
  } finally {
    closeSync(fd);
  }
}
