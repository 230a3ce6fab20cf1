// Routes that list what a location's config offers. None of them shows a provider's settings, where keys live.
import * as v from "valibot";
import { Problem } from "../../base/errors.ts";
import { toCurrentForm } from "../../config/forms.ts";
import { redact } from "../../config/redact.ts";
import { McpServer } from "../../config/schema.ts";
import type { Agent, Config } from "../../config/types.ts";
import { parseModelRef } from "../../model/ref.ts";
import type { ModelInfo, Prices, ProviderInfo } from "../../model/types.ts";
import { agentRules } from "../../policy/rules.ts";
import { agentNamed, chooseModel } from "../../session/choice.ts";
import { listCommands } from "../../session/commands.ts";
import type { Project } from "../../session/projects.ts";
import { Fields, validate } from "../input.ts";
import { route } from "../route.ts";
import { allAgents, projectOf, soon } from "../scope.ts";
import { agentIn, asNotFound, directoryOf, notFound, ofProject } from "./common.ts";
import { wireConfig } from "./config.ts";
import { eventsOf } from "./events.ts";
import { wireModelRef, wireRules } from "./names.ts";

const wirePrices = ({ input, output, cacheRead, cacheWrite }: Prices) => ({
  input,
  output,
  cache: { read: cacheRead, write: cacheWrite },
});

function wireModel({
  id,
  providerID,
  name,
  family,
  npm,
  tools,
  input,
  temperature,
  variants,
  prices,
  limit,
}: ModelInfo) {
  const tier = { type: "context", size: prices?.longAbove ?? 200_000 };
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
    cost: prices ? [wirePrices(prices), ...(prices.over200k ? [{ tier, ...wirePrices(prices.over200k) }] : [])] : [],
    status: "active",
    enabled: true,
    limit: { context: limit.context ?? 0, input: limit.input, output: limit.output ?? 0 },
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

export const inventoryRoutes = [
  route({
    method: "GET",
    path: "/api/model",
    summary: "The models of the providers that can be used",
    handle: (context) =>
      ofProject(context, async (project) => {
        const lists = connected(project).map(
          async ({ id }) => (await soon(project.providers.models(id).catch(orElse([])))) ?? [],
        );
        return (await Promise.all(lists)).flat().map(wireModel);
      }),
  }),
  route({
    method: "GET",
    path: "/api/model/default",
    summary: "The model that a new session would get, or null",
    handle: (context) =>
      ofProject(context, (project) =>
        chooseModel(project, context.runtime.store, { agent: agentNamed(project.config) })
          .then(async (ref) => wireModel((await project.providers.resolve(ref)).info))
          .catch(orElse(null)),
      ),
  }),
  route({
    method: "GET",
    path: "/api/provider",
    summary: "The providers that can be used",
    handle: (context) => ofProject(context, (project) => connected(project).map(wireProvider)),
  }),
  route({
    method: "GET",
    path: "/api/provider/{providerID}",
    summary: "One provider",
    handle: (context) =>
      ofProject(context, ({ providers }) => {
        const { providerID } = context.params;
        const found = providers.list().find(({ id }) => id === providerID);
        if (!found) throw notFound("Provider", `There is no provider "${providerID}".`, { providerID });
        return wireProvider(found);
      }),
  }),
  route({
    method: "GET",
    path: "/api/integration",
    summary: "The providers that can be used, and where each has its key. `skiff auth login` adds one",
    handle: (context) =>
      ofProject(context, (project) =>
        connected(project).map(({ id, name, env, keySource = "config" }) => ({
          id,
          name,
          methods: env.length ? [{ type: "env", names: env }] : [],
          connections: [{ type: "env", name: keySource }],
        })),
      ),
  }),
  route({
    method: "GET",
    path: "/api/agent",
    summary: "The agents, the default first",
    handle: (context) => ofProject(context, ({ config }) => allAgents(config).map((agent) => wireAgent(config, agent))),
  }),
  route({
    method: "GET",
    path: "/api/agent/{agentID}",
    summary: "One agent",
    handle: (context) => ofProject(context, ({ config }) => wireAgent(config, agentIn(config, context.params.agentID))),
  }),
  route({
    method: "GET",
    path: "/api/command",
    summary: "The slash commands",
    handle: (context) =>
      ofProject(context, async (project) =>
        (await listCommands(project)).flatMap(({ name, description, source }) =>
          source === "skill" ? [] : { name, description },
        ),
      ),
  }),
  route({
    method: "GET",
    path: "/api/skill",
    summary: "The skills",
    handle: (context) =>
      ofProject(context, async ({ config }) => {
        await config.fetchSkills();
        return [...config.skills.values()].map(({ name, description, location: path, body: content }) => ({
          id: name,
          name,
          description,
          path,
          content,
        }));
      }),
  }),
  route({
    method: "GET",
    path: "/api/config",
    summary: "The merged config in the 2.x form, without credentials",
    handle: async (context) => wireConfig((await projectOf(context, directoryOf(context))).config),
  }),
  route({
    method: "POST",
    path: "/api/location/reload",
    summary: "Loads a location's config and extensions afresh",
    handle(context) {
      const directory = directoryOf(context);
      context.runtime.projects.reload(directory);
      for (const kind of ["config", "provider", "model", "agent", "command", "skill"])
        eventsOf(context.runtime).announce(`${kind}.updated`, directory);
    },
  }),
  route({
    method: "GET",
    path: "/api/mcp",
    summary: "The MCP servers. Any that nothing has needed yet are started, and are pending meanwhile",
    handle: (context) =>
      ofProject(context, async ({ mcp }) => {
        void mcp.start();
        return Object.entries(await mcp.status()).map(([name, status]) => ({
          name,
          status: status.status === "needs_auth" ? { ...status, error: `Run: skiff mcp auth ${name}` } : status,
        }));
      }),
  }),
  route({
    method: "GET",
    path: "/api/mcp/resource",
    summary: "The resources of the MCP servers that are connected",
    handle: (context) =>
      ofProject(context, async ({ mcp }) => ({
        resources: (await mcp.resources()).map(({ mime, ...resource }) => ({ ...resource, mimeType: mime })),
        templates: [],
      })),
  }),
  route({
    method: "PUT",
    path: "/api/experimental/mcp/{server}",
    summary: "Adds an MCP server to a location, and answers once its tools can be used",
    body: v.object({ config: Fields }),
    async handle(context) {
      const { mcp } = toCurrentForm({ mcp: { servers: { config: context.body.config } } });
      const { config } = validate(v.object({ config: McpServer }), mcp, "Payload") as { config: McpServer };
      await (await projectOf(context, directoryOf(context))).mcp.add(context.params.server, config);
    },
  }),
  route({
    method: "DELETE",
    path: "/api/experimental/mcp/{server}",
    summary: "Removes an MCP server from a location",
    handle: async (context) =>
      (await projectOf(context, directoryOf(context))).mcp
        .remove(context.params.server)
        .catch(asNotFound("McpServer", context.params)),
  }),
  ...(["connect", "disconnect"] as const).map((verb) =>
    route({
      method: "POST",
      path: `/api/experimental/mcp/{server}/${verb}`,
      summary: `Makes an MCP server ${verb}`,
      async handle(context) {
        await (
          await projectOf(context, directoryOf(context))
        ).mcp[verb](context.params.server).catch(asNotFound("McpServer", context.params));
      },
    }),
  ),
];
