// Routes that list what a location's config offers. None of them shows a provider's settings, where keys live.
import * as v from "valibot";
import { Problem } from "../../base/errors.ts";
import { redact } from "../../config/redact.ts";
import type { Agent, Config } from "../../config/types.ts";
import { parseModelRef } from "../../model/ref.ts";
import type { ModelInfo, ProviderInfo } from "../../model/types.ts";
import { wireCost, wireLimit } from "../../opencode/inventory.ts";
import { agentRules } from "../../policy/rules.ts";
import { listCommands } from "../../session/commands.ts";
import type { Project } from "../../session/projects.ts";
import type { LocalBackend } from "../../session/backend.ts";
import { notFound } from "../refusal.ts";
import { route } from "../route.ts";
import { allAgents, soon } from "../scope.ts";
import { shellsRoute } from "../terminals.ts";
import { agentIn, placeOf, projectAt, projectRoute } from "./common.ts";
import { wireConfig } from "./config.ts";
import { eventsOf } from "./events.ts";
import { wireModelRef, wireRules } from "./names.ts";

function costTiers(prices: NonNullable<ModelInfo["prices"]>): object[] {
  if (!prices.over200k) return [wireCost(prices)];
  const tier = { type: "context", size: prices.longAbove ?? 200_000 };
  return [wireCost(prices), { tier, ...wireCost(prices.over200k) }];
}

function wireModel(model: ModelInfo) {
  const { id, providerID, name, family, npm, tools, input, temperature, variants, prices, limit } = model;
  return {
    id,
    // Clients send this back to name the model, so it is not the name that goes to the provider.
    modelID: id,
    providerID,
    name,
    family,
    package: `aisdk:${npm}`,
    capabilities: { tools, input, output: ["text"], temperature },
    variants: Object.keys(variants).map((variant) => ({ id: variant })),
    time: { released: 0 },
    cost: prices ? costTiers(prices) : [],
    status: "active",
    enabled: true,
    limit: wireLimit(limit),
  };
}

const wireProvider = ({ id, name, npm, configured }: ProviderInfo) => ({
  id,
  name,
  activation: configured ? "enabled" : "auto",
  package: `aisdk:${npm}`,
});

function wireAgent(config: Config, agent: Agent) {
  const { name, description, mode, hidden = false, color, prompt, steps, model, variant, temperature, topP } = agent;
  return {
    id: name,
    name: agent.builtIn ? name[0]!.toUpperCase() + name.slice(1) : name,
    description,
    mode,
    hidden,
    color: color && /^#[\da-f]{6}$/i.test(color) ? color : undefined,
    system: prompt,
    steps: steps || undefined,
    model: model?.includes("/") ? wireModelRef({ variant, ...parseModelRef(model) }) : undefined,
    request: {
      settings: {},
      headers: {},
      body: redact({ ...agent.options, headers: undefined, temperature, top_p: topP }),
    },
    permissions: wireRules(agentRules(config, agent)),
  };
}

const connected = ({ providers }: Project) => providers.list().filter((provider) => provider.connected);

/** For what cannot be had because of how things are set up, such as a local server that is down. */
const orElse =
  <T>(fallback: T) =>
  (error: unknown): T => {
    if (error instanceof Problem) return fallback;
    throw error;
  };

/** Without a directory, every one that is loaded. */
function reload(backend: LocalBackend, only?: string): void {
  for (const directory of backend.reload(only))
    for (const kind of ["config", "provider", "model", "agent", "command", "skill"])
      eventsOf(backend).announce(directory, `${kind}.updated`);
}

export const inventoryRoutes = [
  projectRoute({
    method: "GET",
    path: "/api/model",
    summary: "The models of the providers that can be used",
    async handle(project) {
      const lists = connected(project).map(
        async ({ id }) => (await soon(project.providers.models(id).catch(orElse([])))) ?? [],
      );
      return (await Promise.all(lists)).flat().map(wireModel);
    },
  }),
  projectRoute({
    method: "GET",
    path: "/api/model/default",
    summary: "The model that a new session would get, or null",
    handle: ({ backend, config, providers }) =>
      backend
        .chooseModel({ directory: config.place.directory })
        .then(async ({ ref }) => wireModel((await providers.resolve(ref)).info))
        .catch(orElse(null)),
  }),
  projectRoute({
    method: "GET",
    path: "/api/provider",
    summary: "The providers that can be used",
    handle: (project) => connected(project).map(wireProvider),
  }),
  projectRoute({
    method: "GET",
    path: "/api/provider/{providerID}",
    summary: "One provider",
    handle({ providers, params: { providerID } }) {
      const found = providers.list().find(({ id }) => id === providerID);
      if (!found) throw notFound("Provider", `There is no provider "${providerID}".`, { providerID });
      return wireProvider(found);
    },
  }),
  projectRoute({
    method: "GET",
    path: "/api/agent",
    summary: "The agents, the default first",
    handle: ({ config }) => allAgents(config).map((agent) => wireAgent(config, agent)),
  }),
  projectRoute({
    method: "GET",
    path: "/api/agent/{agentID}",
    summary: "One agent",
    handle: ({ config, params }) => wireAgent(config, agentIn(config, params.agentID)),
  }),
  projectRoute({
    method: "GET",
    path: "/api/command",
    summary: "The slash commands",
    handle: async (project) =>
      (await listCommands(project)).flatMap(({ name, description, source }) =>
        source === "skill" ? [] : { name, description },
      ),
  }),
  projectRoute({
    method: "GET",
    path: "/api/skill",
    summary: "The skills",
    async handle({ config }) {
      await config.fetchSkills();
      return [...config.skills.values()].map(({ name, description, location: path, body: content }) => ({
        id: name,
        name,
        description,
        path,
        content,
      }));
    },
  }),
  route({
    method: "GET",
    path: "/api/config",
    summary: "The merged config in the 2.x form, without credentials",
    handle: async (context) => wireConfig((await projectAt(context)).config),
  }),
  route({
    method: "POST",
    path: "/api/location/reload",
    summary: "Loads a location's config and extensions afresh",
    handle: (context) => reload(context.backend, placeOf(context).directory),
  }),
  shellsRoute("/api/config/shell"),
  route({
    method: "PATCH",
    path: "/api/experimental/config",
    summary: "Sets `shell` in the user's skiff.json, or with null removes it",
    body: v.object({ shell: v.nullable(v.string()) }),
    async handle({ backend, body }) {
      const [{ configFile }, { patchConfig, userSettings }] = await Promise.all([
        import("../../config/edit.ts"),
        import("../../config/patch.ts"),
      ]);
      patchConfig(configFile(), userSettings(), body);
      reload(backend);
    },
  }),
];
