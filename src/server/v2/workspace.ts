// Routes about a location on disk: its files and git state.
import * as v from "valibot";
import { mask } from "../../base/secrets.ts";
import { findFiles } from "../../workspace/fuzzy-find.ts";
import { isBinary } from "../../workspace/content.ts";
import { listFolder, readProjectFile } from "../files.ts";
import { Refusal } from "../refusal.ts";
import { route } from "../route.ts";
import { wholeNumber } from "../schemas.ts";
import { branchNames, branchPoint, currentBranch, defaultBranch, workingChanges } from "../vcs.ts";
import { locationRoute, placeOf, projectAt } from "./common.ts";

const text = v.optional(v.string());
const count = v.optional(wholeNumber);

const fileEntry = (path: string) => ({ path, type: path.endsWith("/") ? "directory" : "file" });

export const workspaceRoutes = [
  locationRoute({
    method: "GET",
    path: "/api/fs/list",
    summary: "The names in a folder, which may lie outside the project",
    query: v.object({ path: text }),
    handle: ({ directory, query }) =>
      listFolder(directory, query.path ?? ".").map(({ path, folder }) => fileEntry(folder ? `${path}/` : path)),
  }),
  locationRoute({
    method: "GET",
    path: "/api/fs/find",
    summary: "Files and folders by a fuzzy name, the best first",
    query: v.object({ query: v.string(), type: v.optional(v.picklist(["file", "directory"])), limit: count }),
    handle: async ({ directory, query: { query, type, limit = 50 } }) =>
      (await findFiles(directory, query, limit, type)).map(fileEntry),
  }),
  route({
    method: "GET",
    path: "/api/fs/read/{path*}",
    summary: "The bytes of a file of the project",
    async handle(context) {
      const bytes = readProjectFile(placeOf(context).directory, context.params.path);
      // Keys can be masked only once they have been loaded.
      (await projectAt(context)).providers.list();
      // Latin-1 gives every byte back as it was. The type is never one that a browser would run.
      const safe = isBinary(bytes) ? bytes : Buffer.from(mask(bytes.toString("latin1")), "latin1");
      const headers = { "content-type": "application/octet-stream", "x-content-type-options": "nosniff" };
      return new Response(safe, { headers });
    },
  }),
  locationRoute({
    method: "GET",
    path: "/api/vcs",
    summary: "The current and the default branch",
    async handle({ place }) {
      const [current, usual] = await Promise.all([currentBranch(place), defaultBranch(place)]);
      return { provider: place.git ? "git" : undefined, branch: { current, default: usual?.name } };
    },
  }),
  locationRoute({
    method: "GET",
    path: "/api/vcs/base",
    summary: "The default branch, or null",
    async handle({ place }) {
      const base = await defaultBranch(place);
      return base ? { ...base, source: "default" } : null;
    },
  }),
  locationRoute({
    method: "GET",
    path: "/api/vcs/branch",
    summary: "The local branches",
    query: v.object({ search: text, limit: count }),
    handle: async ({ place, query: { search = "", limit } }) =>
      (await branchNames(place)).filter((name) => name.toLowerCase().includes(search.toLowerCase())).slice(0, limit),
  }),
  locationRoute({
    method: "GET",
    path: "/api/vcs/status",
    summary: "The files that differ from the last commit",
    handle: async ({ place }) => (await workingChanges(place)).map(({ patch: _patch, ...status }) => status),
  }),
  locationRoute({
    method: "GET",
    path: "/api/vcs/diff",
    summary: "Changes since the last commit (working) or since the branch began (branch; committed ones only)",
    query: v.object({ mode: v.picklist(["working", "branch", "committed"]), base: text, context: count }),
    async handle({ place, query: { mode, base: named, context: lines = 3 } }) {
      if (mode === "working") return workingChanges(place, { context: lines });
      const base = await branchPoint(place, named);
      if (named && !base) throw new Refusal(400, `"${named}" shares no history with HEAD. Name a branch or a commit.`);
      return base ? workingChanges(place, { base, context: lines, committed: mode === "committed" }) : [];
    },
  }),
];
