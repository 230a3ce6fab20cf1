// What a directory's config offers, and where things are.
import * as v from "valibot";
import { log } from "../../base/log.ts";
import { home, paths, type Place } from "../../base/paths.ts";
import { redact } from "../../config/redact.ts";
import type { Agent, Config } from "../../config/types.ts";
import { parseModelRef } from "../../model/ref.ts";
import { wireProject } from "../../opencode/inventory.ts";
import { agentRules } from "../../policy/rules.ts";
import type { Project } from "../../session/projects.ts";
import {
  detailsOf,
  knownProjects,
  openPlace,
  ProjectDetails,
  projectNamed,
  updateDetails,
  worktreeRoots,
} from "../projects.ts";
import { type Context, route } from "../route.ts";
import { Fields } from "../schemas.ts";
import { placeRoute, projectRoute } from "./base.ts";
import { publish } from "./events.ts";
import { allAgents } from "../scope.ts";

const LEVELS = { debug: "DEBUG", info: "INFO", warn: "WARN", error: "ERROR" } as const;

function wireAgent(config: Config, agent: Agent) {
  const { builtIn, rules: _, model, options, ...rest } = agent;
  const ref = model?.includes("/") ? parseModelRef(model) : undefined;
  return { ...rest, native: builtIn, model: ref, options: redact(options), permission: agentRules(config, agent) };
}

const detailedProject = (place: Place) => ({
  ...wireProject(place),
  ...detailsOf(place),
  sandboxes: worktreeRoots(place),
});

export function announceProject({ backend }: Context, place: Place) {
  const project = detailedProject(place);
  publish(backend, "global", "project.updated", project);
  return project;
}

const toolsAt = async (context: Context & Project) =>
  (await import("../../session/tool-list.ts")).listTools(context, context.request.signal);

export const projectRoutes = [
  placeRoute({
    method: "GET",
    path: "/path",
    summary: "Where the project, config and data are",
    handle: ({ place: { directory, root } }) => ({
      home,
      state: paths.data,
      config: paths.config,
      worktree: root,
      directory,
    }),
  }),
  projectRoute({
    method: "GET",
    path: "/agent",
    summary: "The agents, the default first",
    handle: ({ config }) => allAgents(config).map((agent) => wireAgent(config, agent)),
  }),
  projectRoute({
    method: "GET",
    path: "/command",
    summary: "The slash commands, skills included",
    handle: async (project) => (await import("../../session/commands.ts")).listCommands(project),
  }),
  projectRoute({
    method: "GET",
    path: "/skill",
    summary: "The skills",
    async handle({ config }) {
      await config.fetchSkills();
      return [...config.skills.values()].map(({ body, ...skill }) => ({ ...skill, content: body }));
    },
  }),
  projectRoute({
    method: "GET",
    path: "/experimental/tool/ids",
    summary: "The names of the tools that an agent may be offered",
    handle: async (context) => (await toolsAt(context)).map(({ name }) => name),
  }),
  projectRoute({
    method: "GET",
    path: "/experimental/tool",
    summary: "Those tools with their descriptions and parameters, whatever the model",
    handle: async (context) =>
      (await toolsAt(context)).map(({ name, description, parameters }) => ({ id: name, description, parameters })),
  }),
  route({
    method: "GET",
    path: "/project",
    summary: "The projects that have sessions, or that a client has opened",
    handle: async (context) => (await knownProjects(context)).map(({ places }) => detailedProject(places[0])),
  }),
  route({
    method: "GET",
    path: "/project/current",
    summary: "The directory's project",
    handle: (context) => detailedProject(openPlace(context.located())),
  }),
  route({
    method: "PATCH",
    path: "/project/{projectID}",
    summary: "Change a project's name, icon or start command",
    body: ProjectDetails,
    async handle(input) {
      const [place] = (await projectNamed(input, input.params.projectID)).places;
      updateDetails(place, input.body);
      return announceProject(input, place);
    },
  }),
  route({
    method: "GET",
    path: "/project/{projectID}/directories",
    summary: "A project's work trees",
    async handle(input) {
      const { places } = await projectNamed(input, input.params.projectID);
      return [...new Set(places.map(({ root }) => root))].map((directory) => ({ directory }));
    },
  }),
  route({
    method: "POST",
    path: "/log",
    summary: "Write a line to what --print-logs prints",
    body: v.object({
      service: v.string(),
      level: v.picklist(["debug", "info", "warn", "error"]),
      message: v.string(),
      extra: v.optional(Fields),
    }),
    handle: ({ body: { service, level, message, extra } }) =>
      log(LEVELS[level], `${service}: ${message}${extra ? ` ${JSON.stringify(extra)}` : ""}`),
  }),
];
