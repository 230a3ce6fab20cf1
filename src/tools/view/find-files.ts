import { join } from "node:path";
import { Problem } from "../../base/errors.ts";
import { isWithin } from "../../base/paths.ts";
import { realPath } from "../../base/real-path.ts";
import { statFileOrFolder } from "../../workspace/files.ts";
import { globMatcher, listFiles } from "../../workspace/search.ts";
import { fromRoot, locate, notFound } from "../locate.ts";
import { shortPath } from "../presentation.ts";
import type { InputOf } from "../shapes.ts";
import type { ResultOf, ToolContext } from "../tool.ts";
import { fileFilter, globsIn } from "./file-filter.ts";
import { MOST_RESULTS, Page } from "./page.ts";

export async function findFiles(input: InputOf<"glob">, context: ToolContext): Promise<ResultOf<"glob">> {
  const { guard, place } = context;
  await guard.permit({ permission: "glob", patterns: [input.pattern], always: ["*"], metadata: input });
  const folder = locate(place, input.path ?? ".");
  // The search starts at the folders that the pattern spells out. They may be ignored ones, or lie elsewhere.
  const lead = /^[^*?[{!\\]*\//.exec(input.pattern)?.[0] ?? "";
  const start = locate({ ...place, directory: folder }, lead);
  const pattern = input.pattern.slice(lead.length) || "**";
  await permitListing(start, context);
  const stats = statFileOrFolder(start);
  if (!stats && isWithin(folder, start) && !statFileOrFolder(folder)) throw notFound(place, folder);
  if (stats?.isFile()) throw new Problem(`${start} is a file. Give glob a folder, or use read.`);

  const matches = globMatcher(lead ? `./${pattern}` : pattern);
  // Names such as `[id].tsx` are more often meant as they stand than as a class of characters.
  const literal = globMatcher(`${lead ? "./" : ""}${pattern.replace(/[[\]]/g, "\\$&")}`);
  const keep = pattern.includes("[") ? (path: string) => matches(path) || literal(path) : matches;
  let found = stats ? await filesIn(start, keep, context) : [];
  // The pattern may be a list, or may repeat the folder's own path.
  const hasOtherReading =
    globsIn(input.pattern).length > 1 || (folder !== place.directory && input.pattern.includes("/"));
  if (!found.length && hasOtherReading && statFileOrFolder(folder)?.isDirectory()) {
    if (folder !== start) await permitListing(folder, context);
    found = await filesIn(folder, fileFilter(input.pattern, folder, place.directory), context);
  }
  const page = new Page({ ...context.limits, maxLines: Math.min(context.limits.maxLines, MOST_RESULTS) });
  const truncated = !found.sort().every((path) => page.add(path));
  const rows =
    found.length > 0 ? page.rows : ["No files match. Ignored files are skipped; read lists all of a folder."];
  const text = (lines: string[]) => lines.join("\n") + (truncated ? "\n(More match. Narrow the pattern or path.)" : "");
  return {
    title: fromRoot(place, folder),
    output: text(rows),
    modelOutput: text(rows.map((path) => shortPath(place.directory, path))),
    metadata: { count: page.rows.length, truncated },
  };
}

async function permitListing(folder: string, { guard, place }: ToolContext): Promise<void> {
  await guard.permitReach(folder);
  // Names are part of what a `deny` of all reads keeps from the model.
  const real = realPath(folder);
  if (!isWithin(place.directory, real) && guard.decide("read", join(real, "*")) === "deny")
    await guard.permitPaths("read", [join(real, "*")]);
}

/** Absolute paths, and one more than is shown if there are that many. */
async function filesIn(folder: string, keep: (path: string) => boolean, { signal }: ToolContext): Promise<string[]> {
  return (await listFiles(folder, { signal, limit: MOST_RESULTS + 1, keep })).map((path) => join(folder, path));
}
