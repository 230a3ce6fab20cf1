// What glob and grep do.
import { closeSync, constants, openSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { Problem } from "../base/errors.ts";
import { isWithin } from "../base/paths.ts";
import { plural } from "../base/text.ts";
import { utf16Of } from "../workspace/encoding.ts";
import { excerpt } from "../workspace/excerpt.ts";
import { inspect, realPath, requireAccess } from "../workspace/files.ts";
import { chunkAt } from "../workspace/lines.ts";
import { globMatcher, type Hit, listFiles, LONGEST_HIT, searchLines } from "../workspace/search.ts";
import { fromRoot, locate, notFound } from "./locate.ts";
import { Page } from "./page.ts";
import type { ToolContext, ToolResult } from "./tool.ts";

const MOST_RESULTS = 100;
const LONGEST_LINE = 400;

const pageFor = ({ limits }: ToolContext) => new Page({ ...limits, maxLines: Math.min(limits.maxLines, MOST_RESULTS) });

export async function findFiles(input: { pattern: string; path?: string }, context: ToolContext): Promise<ToolResult> {
  const { guard, place, signal } = context;
  await guard.permit({ permission: "glob", patterns: [input.pattern], always: ["*"], metadata: input });
  const folder = locate(place, input.path ?? ".");
  // The search starts at the folders that the pattern spells out. They may be ignored ones, or lie elsewhere.
  const lead = /^[^*?[{!\\]*\//.exec(input.pattern)?.[0] ?? "";
  const start = locate({ ...place, directory: folder }, lead);
  const pattern = input.pattern.slice(lead.length) || "**";
  await guard.permitReach(start);
  // Names are part of what a `deny` of all reads keeps from the model.
  const real = realPath(start);
  if (!isWithin(place.directory, real) && guard.decide("read", join(real, "*")) === "deny")
    await guard.permitPaths("read", [join(real, "*")]);
  const stats = inspect(start);
  if (!stats && !lead) throw notFound(start);
  if (stats?.isFile()) throw new Problem(`${start} is a file. Give glob a folder, or use read.`);

  const matches = globMatcher(lead ? `./${pattern}` : pattern);
  // Names such as `[id].tsx` are more often meant as they stand than as a class of characters.
  const literal = globMatcher(`${lead ? "./" : ""}${pattern.replace(/[[\]]/g, "\\$&")}`);
  const keep = pattern.includes("[") ? (path: string) => matches(path) || literal(path) : matches;
  const found = stats ? await listFiles(start, { signal, limit: MOST_RESULTS + 1, keep }) : [];
  const page = pageFor(context);
  const truncated = !found.sort().every((path) => page.add(join(start, path)));
  const rows =
    found.length > 0 ? page.rows : ["No files match. Ignored files are skipped; read lists all of a folder."];
  return {
    title: fromRoot(place, folder),
    output: rows.join("\n") + (truncated ? "\n(More match. Narrow the pattern or path.)" : ""),
    metadata: { count: page.rows.length, truncated },
  };
}

export async function findLines(
  input: { pattern: string; path?: string; include?: string },
  context: ToolContext,
): Promise<ToolResult> {
  const { guard, place, signal } = context;
  await guard.permit({ permission: "grep", patterns: [input.pattern], always: ["*"], metadata: input });
  const target = locate(place, input.path ?? ".");
  await guard.permitReach(target);
  const stats = inspect(target);
  if (!stats) throw notFound(target);
  const file = stats.isFile() ? basename(target) : undefined;
  if (file && !guard.mayShow(target)) await guard.permitPaths("read", [target]);

  requireAccess(target, constants.R_OK);

  const folder = file ? dirname(target) : target;
  const page = pageFor(context);
  const groups = new Map<string, string[]>();
  let current = { name: "", path: "", shown: false };
  let truncated = false;
  for await (const hit of searchLines(folder, input.pattern, { signal, include: input.include, file })) {
    if (hit.path !== current.name) {
      const path = join(folder, hit.path);
      current = { name: hit.path, path, shown: file !== undefined || guard.mayShow(path) };
    }
    if (!current.shown) continue;
    const row = `  Line ${hit.line}: ${textOf(hit, current.path)}`;
    const rows = groups.get(current.path) ?? [];
    truncated = !page.add(rows.length > 0 ? row : `${current.path}:\n${row}`);
    if (truncated) break;
    groups.set(current.path, [...rows, row]);
  }

  const matches = page.rows.length;
  const count = truncated
    ? `The first ${plural(matches, "matching line")}; narrow the search for the rest.`
    : `${plural(matches, "matching line")}.`;
  // Said whether or not such a file matched: otherwise a series of searches could spell out its content.
  const scope = file ? "" : " Ignored and read-protected files are left out.";
  const listing = [...groups.keys()].sort().map((path) => `\n${path}:\n${groups.get(path)!.join("\n")}`);
  return { title: input.pattern, output: count + scope + listing.join(""), metadata: { matches, truncated } };
}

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
