// Making, listing, changing and removing sessions.
import { basename, resolve } from "node:path";
import * as v from "valibot";
import { optional, string } from "valibot";
import { isWithin } from "../../base/paths.ts";
import type { Rule } from "../../config/types.ts";
import { projectID, wireSession } from "../../opencode/messages.ts";
import { agentNamed } from "../../session/choice.ts";
import type { SessionQuery } from "../../session/state.ts";
import { json, route } from "../route.ts";
import { Fields, flag, Rules, wholeNumber } from "../schemas.ts";
import { coreModelRef, runningAt } from "../scope.ts";
import { placeRoute } from "./base.ts";
import { detailedSession, wireStatus } from "./shapes.ts";

const settable = {
  title: optional(string()),
  metadata: optional(Fields),
  permission: optional(Rules),
};

const Filters = v.object({
  roots: optional(flag),
  start: optional(wholeNumber),
  search: optional(string()),
  limit: optional(wholeNumber, "100"),
});

function filtersOf({ roots, start, search, limit }: v.InferOutput<typeof Filters>): SessionQuery {
  return { parentID: roots ? null : undefined, since: start, search, limit };
}

/** A host appends its rules at every turn. The last match wins, so a rule that is given again need not stay where it was. */
function appended(old: Rule[], added: Rule[]): Rule[] {
  const rules = new Map<string, Rule>();
  for (const rule of [...old, ...added]) {
    const key = JSON.stringify([rule.permission, rule.pattern]);
    rules.delete(key);
    rules.set(key, rule);
  }
  return [...rules.values()];
}

export const sessionRoutes = [
  placeRoute({
    method: "POST",
    path: "/session",
    summary: "Make a session",
    body: v.object({
      ...settable,
      parentID: optional(string()),
      agent: optional(string()),
      model: optional(v.object({ id: string(), providerID: string(), variant: optional(string()) })),
    }),
    async handle({ backend, directory, body: { permission, model, ...setup } }) {
      if (setup.agent) agentNamed((await backend.project({ directory })).config, setup.agent);
      const ref = model && coreModelRef(model);
      return wireSession(await backend.create({ ...setup, directory, rules: permission, model: ref }));
    },
  }),
  placeRoute({
    method: "GET",
    path: "/session",
    summary: "A directory's sessions, the latest first",
    query: v.object({ ...Filters.entries, scope: optional(v.literal("project")), path: optional(string()) }),
    async handle({ backend, place: { directory, root }, query }) {
      const { scope, path, limit } = query;
      const where = scope || path !== undefined ? { root } : { directory };
      const found = await backend.list({ ...filtersOf(query), ...where, limit: path ? undefined : limit });
      const below = path ? found.filter(({ place }) => isWithin(resolve(root, path), place.directory)) : found;
      return below.slice(0, limit).map(wireSession);
    },
  }),
  route({
    method: "GET",
    path: "/experimental/session",
    summary: "Every project's sessions, the latest first",
    query: v.object({
      ...Filters.entries,
      directory: optional(string()),
      cursor: optional(wholeNumber),
      archived: optional(flag),
    }),
    async handle(input) {
      const { directory, cursor, archived, limit } = input.query;
      const found = await input.backend.list({
        ...filtersOf(input.query),
        directory: directory ? input.located().directory : undefined,
        archived: archived ? undefined : false,
        after: cursor === undefined ? undefined : { updated: cursor - 1, id: "" },
        limit: limit + 1,
      });
      const page = found.slice(0, limit).map((info) => {
        const { place } = info;
        return {
          ...wireSession(info),
          project: { id: projectID(place), name: basename(place.root), worktree: place.root },
        };
      });
      const next = found.length > limit && page.at(-1)?.time.updated;
      return json(page, { headers: next ? { "x-next-cursor": String(next) } : {} });
    },
  }),
  placeRoute({
    method: "GET",
    path: "/session/status",
    summary: "The state of a directory's running sessions",
    handle: ({ backend, directory }) =>
      Object.fromEntries(runningAt(backend.running(), directory).map((state) => [state.info.id, wireStatus(state)])),
  }),
  route({
    method: "GET",
    path: "/session/{sessionID}",
    summary: "A session",
    handle: ({ backend, params }) => detailedSession(backend.state(params.sessionID)),
  }),
  route({
    method: "PATCH",
    path: "/session/{sessionID}",
    summary: "Change a session; `permission` is added to its rules",
    body: v.object({ ...settable, time: optional(v.object({ archived: optional(v.number()) })) }),
    async handle({ backend, params: { sessionID }, body: { permission, time, ...rest } }) {
      const state = backend.state(sessionID);
      const rules = permission && appended(state.info.rules, permission);
      await backend.update({ ...rest, sessionID, rules, archived: time?.archived });
      return detailedSession(state);
    },
  }),
  route({
    method: "DELETE",
    path: "/session/{sessionID}",
    summary: "Delete a session and its children",
    handle: ({ backend, params }) => backend.remove(params),
  }),
  route({
    method: "GET",
    path: "/session/{sessionID}/children",
    summary: "The sessions of a session's subagents",
    handle: async ({ backend, params }) =>
      (await backend.list({ parentID: backend.state(params.sessionID).info.id })).map(wireSession),
  }),
  route({
    method: "GET",
    path: "/session/{sessionID}/todo",
    summary: "A session's todo list",
    handle: ({ backend, params }) => backend.state(params.sessionID).todos,
  }),
];
