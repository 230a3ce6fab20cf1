// A project's files, and what git says of them.
import { basename, join, relative, resolve } from "node:path";
import * as v from "valibot";
import { optional, string } from "valibot";
import { attempt } from "../../base/attempt.ts";
import { isBinary, mediaType } from "../../workspace/content.ts";
import { type Hit, searchLines } from "../../workspace/search.ts";
import { listFolder, readProjectFile } from "../files.ts";
import { flag, wholeNumber } from "../schemas.ts";
import { branchPoint, currentBranch, defaultBranch, ignoredAmong, workingChanges } from "../vcs.ts";
import { placeRoute } from "./base.ts";

const MOST_HITS = 100;

/** The search reports where a match starts. Its end is found again here, for a pattern that JavaScript reads too. */
function wireHit({ path, line, offset, column, text }: Hit, pattern: string) {
  const start = Buffer.from(text).toString("utf8", 0, column).length;
  const match = attempt(() => Object.assign(new RegExp(pattern, "y"), { lastIndex: start }).exec(text)?.[0]) ?? "";
  const submatches = [{ match: { text: match }, start: column, end: column + Buffer.byteLength(match) }];
  return { path: { text: path }, lines: { text: `${text}\n` }, line_number: line, absolute_offset: offset, submatches };
}

export const workspaceRoutes = [
  placeRoute({
    method: "GET",
    path: "/find",
    summary: `The first ${MOST_HITS} lines that match a regular expression`,
    query: v.object({ pattern: string() }),
    async handle({ directory, request, query: { pattern } }) {
      const hits = [];
      for await (const hit of searchLines(directory, pattern, { signal: request.signal })) {
        hits.push(wireHit(hit, pattern));
        if (hits.length === MOST_HITS) break;
      }
      return hits;
    },
  }),
  placeRoute({
    method: "GET",
    path: "/find/file",
    summary: "Files and folders whose paths fit a query, the best first; `dirs=true` prefers folders",
    query: v.object({
      query: string(),
      type: optional(v.picklist(["file", "directory"])),
      dirs: optional(flag),
      limit: optional(v.pipe(wholeNumber, v.minValue(1)), "10"),
    }),
    async handle({ directory, query: { query, type, dirs, limit } }) {
      const { findFiles } = await import("../../workspace/fuzzy-find.ts");
      const kind = type ?? (dirs === undefined ? undefined : dirs ? "directory-first" : "file");
      return findFiles(directory, query, limit, kind);
    },
  }),
  placeRoute({
    method: "GET",
    path: "/file",
    summary: "The names in a folder, and whether git ignores each",
    query: v.object({ path: string() }),
    async handle({ place, directory, query }) {
      const entries = listFolder(directory, query.path);
      const paths = entries.map(({ path }) => resolve(directory, path));
      const ignored = await ignoredAmong(place, paths);
      return entries.map(({ path, folder }) => {
        const absolute = resolve(directory, path);
        const type = folder ? "directory" : "file";
        return {
          name: basename(absolute),
          path: folder ? `${path}/` : path,
          absolute,
          type,
          ignored: ignored.has(absolute),
        };
      });
    },
  }),
  placeRoute({
    method: "GET",
    path: "/file/content",
    summary: "A file inside the project",
    query: v.object({ path: string() }),
    handle({ directory, query }) {
      const bytes = readProjectFile(directory, query.path);
      const mimeType = mediaType(bytes) ?? (isBinary(bytes) ? "application/octet-stream" : undefined);
      return mimeType
        ? { type: "binary", content: bytes.toBase64(), encoding: "base64", mimeType }
        : { type: "text", content: new TextDecoder().decode(bytes) };
    },
  }),
  placeRoute({
    method: "GET",
    path: "/file/status",
    summary: "The files that differ from the last commit",
    handle: async ({ place }) =>
      (await workingChanges(place)).map(({ file, additions, deletions, status }) => ({
        path: relative(place.directory, join(place.root, file)),
        added: additions,
        removed: deletions,
        status,
      })),
  }),
  placeRoute({
    method: "GET",
    path: "/vcs",
    summary: "The current and the default branch",
    async handle({ place }) {
      const [branch, usual] = await Promise.all([currentBranch(place), defaultBranch(place)]);
      return { branch, default_branch: usual?.name };
    },
  }),
  placeRoute({
    method: "GET",
    path: "/vcs/status",
    summary: "The files that differ from the last commit, relative to the project's root",
    handle: async ({ place }) => (await workingChanges(place)).map(({ patch: _patch, ...status }) => status),
  }),
  placeRoute({
    method: "GET",
    path: "/vcs/diff",
    summary: "The work tree against the last commit, or against where the branch began",
    query: v.object({ mode: v.picklist(["git", "branch"]), context: optional(wholeNumber, "3") }),
    async handle({ place, query }) {
      const base = query.mode === "branch" ? await branchPoint(place) : undefined;
      return workingChanges(place, { base, context: Math.min(query.context, 1e6) });
    },
  }),
];
