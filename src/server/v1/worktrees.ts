// skiff's worktrees as 1.x's, which its clients call workspaces or sandboxes.
import { basename } from "node:path";
import * as v from "valibot";
import { Problem } from "../../base/errors.ts";
import type { Place } from "../../base/paths.ts";
import { findPlace } from "../../config/place.ts";
import { addWorktree, startWorktree, worktreeRoots, worktreesAt } from "../projects.ts";
import { Refusal, translating } from "../refusal.ts";
import { type Context, route, routeKind } from "../route.ts";
import { maybe, TextWithoutNul } from "../schemas.ts";
import { publish } from "./events.ts";
import { announceProject } from "./project.ts";

/** OpenCode has no `force`. Without it, work that has not landed is never thrown away. */
const Target = v.object({ directory: v.string(), force: maybe(v.boolean()) });

/** Whatever goes wrong in it, even with the directory, has one name that clients know. */
const worktreeRoute = (action: "Create" | "Remove" | "Reset") =>
  routeKind<{ place: Place }>(({ located }, handle) =>
    Promise.try(() => handle({ place: located() })).catch(
      translating(
        ({ message }) =>
          new Refusal(400, message, { body: { name: `Worktree${action}FailedError`, data: { message } } }),
      ),
    ),
  );

function announceReady(context: Context, place: Place, directory: string) {
  announceProject(context, place);
  publish(context.backend, directory, "worktree.ready", { name: basename(directory) });
  return { name: basename(directory), directory };
}

export const worktreeRoutes = [
  route({
    method: "GET",
    path: "/experimental/worktree",
    summary: "The folders of the project's worktrees",
    handle: ({ located }) => worktreeRoots(located()),
  }),
  worktreeRoute("Create")({
    method: "POST",
    path: "/experimental/worktree",
    summary: "Copy the checkout as it stands into a new worktree",
    body: v.object({ name: maybe(v.string()), startCommand: maybe(TextWithoutNul) }),
    handle: async ({ place, body, ...context }) =>
      announceReady(context, place, await addWorktree(context, place, body.name, body.startCommand)),
  }),
  worktreeRoute("Remove")({
    method: "DELETE",
    path: "/experimental/worktree",
    summary: "Remove a worktree. One with work that has not landed needs `force`",
    body: Target,
    async handle({ place, body, ...context }) {
      await context.backend.removeWorktree({ directory: place.root, name: body.directory, force: body.force });
      announceProject(context, place);
    },
  }),
  worktreeRoute("Reset")({
    method: "POST",
    path: "/experimental/worktree/reset",
    summary:
      "Make a worktree again from the checkout that it came from. One with work that has not landed needs `force`",
    body: Target,
    async handle({ place, body, ...context }) {
      const worktree = worktreesAt(place).find(({ root }) => root === body.directory);
      if (!worktree)
        throw new Problem(`There is no worktree ${body.directory}. GET /experimental/worktree lists them.`);
      const origin = findPlace(worktree.origin);
      await context.backend.resetWorktree({ directory: place.root, name: worktree.root, force: body.force });
      await startWorktree(context, origin, worktree.root);
      announceReady(context, origin, worktree.root);
    },
  }),
];
