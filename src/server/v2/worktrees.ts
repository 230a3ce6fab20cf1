// skiff's worktrees as 2.x's.
import * as v from "valibot";
import { Problem } from "../../base/errors.ts";
import { repositoryOf } from "../../base/paths.ts";
import { findPlace } from "../../config/place.ts";
import { projectID } from "../../opencode/messages.ts";
import { addWorktree, projectNamed, worktreeRoots } from "../projects.ts";
import { Refusal, translating } from "../refusal.ts";
import { type Context, route } from "../route.ts";
import { maybe } from "../schemas.ts";
import { currentBranch } from "../vcs.ts";
import { eventsOf } from "./events.ts";
import { announceProject } from "./projects.ts";

const OfProject = v.object({ projectID: v.string() });

function worktreeError(message: string, forceRequired?: boolean): Refusal {
  return new Refusal(400, message, {
    body: { _tag: "WorktreeError", name: "WorktreeError", data: { message, forceRequired } },
  });
}

/** `change` gets the project's main checkout. */
async function changeWorktrees<T>(
  context: Context,
  id: string,
  change: (repository: string) => Promise<T>,
): Promise<T> {
  const project = await projectNamed(context, id);
  const repository = repositoryOf(project.places[0]);
  const result = await change(repository).catch(translating(({ message }) => worktreeError(message)));
  eventsOf(context.backend).announce(repository, "worktree.updated", { projectID: id });
  announceProject(context, project);
  return result;
}

export const worktreeRoutes = [
  route({
    method: "GET",
    path: "/api/worktree",
    summary: "A project's main checkout, and then its worktrees",
    query: OfProject,
    async handle(context) {
      const [place] = (await projectNamed(context, context.query.projectID)).places;
      return [
        { directory: repositoryOf(place) },
        ...worktreeRoots(place).map((directory) => ({ directory, strategy: "git" })),
      ];
    },
  }),
  route({
    method: "POST",
    path: "/api/worktree",
    summary: "Copy a checkout as it stands into a new worktree, in skiff's data folder",
    body: v.object({
      ...OfProject.entries,
      from: maybe(v.string()),
      branch: maybe(v.string()),
      name: maybe(v.string()),
    }),
    handle: ({ body, ...context }) =>
      changeWorktrees(context, body.projectID, async (repository) => {
        const from = findPlace(body.from ?? repository);
        if (projectID(from) !== body.projectID)
          throw new Problem(`${from.directory} is not a checkout of this project.`);
        if (body.branch && body.branch !== (await currentBranch(from)))
          throw new Problem(`A worktree starts from ${from.root} as it stands. Check out ${body.branch} there first.`);
        return { directory: await addWorktree(context, from, body.name) };
      }),
  }),
  route({
    method: "DELETE",
    path: "/api/worktree",
    summary: "Remove a worktree. One with work that has not landed needs `force`",
    body: v.object({ ...OfProject.entries, directory: v.string(), force: maybe(v.boolean()) }),
    handle: ({ body: { projectID: id, directory: name, force }, ...context }) =>
      changeWorktrees(context, id, (directory) =>
        context.backend
          .removeWorktree({ directory, name, force })
          .catch(translating(({ kind, message }) => kind === "busy" && worktreeError(message, !force))),
      ),
  }),
  route({
    method: "POST",
    path: "/api/worktree/refresh",
    summary: "Only checks the project, since the list is always current",
    body: OfProject,
    handle: async (context) => void (await projectNamed(context, context.body.projectID)),
  }),
];
