// Routes about projects.
import * as v from "valibot";
import { repositoryOf } from "../../base/paths.ts";
import { projectID } from "../../opencode/messages.ts";
import {
  detailsOf,
  type KnownProject,
  knownProjects,
  openPlace,
  ProjectDetails,
  projectNamed,
  updateDetails,
  worktreeRoots,
} from "../projects.ts";
import { type Context, route } from "../route.ts";
import { placeOf } from "./common.ts";
import { eventsOf } from "./events.ts";

const wireProject = ({ id, places: [place], created, updated }: KnownProject) => ({
  id,
  canonical: repositoryOf(place),
  vcs: place.git ? "git" : undefined,
  ...detailsOf(place),
  time: { created, updated, active: updated },
  sandboxes: worktreeRoots(place),
});

export function announceProject({ backend }: Context, known: KnownProject) {
  const project = wireProject(known);
  eventsOf(backend).announce(project.canonical, "project.updated", project);
  return project;
}

export const projectRoutes = [
  route({
    method: "GET",
    path: "/api/location",
    summary: "The directory that the request names, and its project",
    handle(context) {
      const place = openPlace(placeOf(context));
      return {
        directory: place.directory,
        project: { id: projectID(place), directory: place.root, canonical: repositoryOf(place) },
      };
    },
  }),
  route({
    method: "GET",
    path: "/api/project",
    summary: "The projects that have sessions, or that a client has opened. None is ever archived",
    query: v.object({ archived: v.optional(v.string()) }),
    handle: async (context) =>
      context.query.archived === "true" ? [] : (await knownProjects(context)).map(wireProject),
  }),
  route({
    method: "PATCH",
    path: "/api/project/{projectID}",
    summary: "Change a project's name, icon or start command",
    body: ProjectDetails,
    async handle(context) {
      const project = await projectNamed(context, context.params.projectID);
      updateDetails(project.places[0], context.body);
      return announceProject(context, project);
    },
  }),
];
