// The backend's calls about a directory: its config, models, commands and servers.
/* oxlint-disable typescript/require-await -- `async` is what turns a refusal into a rejection */
import { resolve } from "node:path";
import { Problem } from "../../base/errors.ts";
import { expandHome } from "../../base/paths.ts";
import { findPlace } from "../../config/place.ts";
import type { McpStatus } from "../../extensions/controls.ts";
import { KNOWN } from "../../model/known.ts";
import { parseModelRef } from "../../model/ref.ts";
import type { ModelInfo, ModelRef, ProviderInfo } from "../../model/types.ts";
import { type Approval, revokeApproval, savedApprovals } from "../../policy/approvals.ts";
import type { SandboxStatus } from "../../policy/sandbox.ts";
import type { CommandSummary, LocalBackend, ModelChoice, ModelSummary, Overview, Scope } from "../backend.ts";
import { agentNamed, chooseModel, primaryAgents } from "../choice.ts";
import { outputLimits } from "../projects.ts";
import type { Runtime } from "../runtime.ts";
import { loginCalls } from "./login-calls.ts";

export interface ProjectCalls {
  overview(scope: Scope): Promise<Overview>;
  /** The model that such a prompt would get. It rejects if that model, the agent or the command cannot be used. */
  chooseModel(
    prompt: Scope & { agent?: string; model?: ModelRef; variant?: string; command?: string },
  ): Promise<ModelChoice>;
  /** A `local` one is a server on the backend's machine, which needs no key. */
  providers(scope: Scope): Promise<(ProviderInfo & { local: boolean })[]>;
  models(scope: Scope & { providerID: string }): Promise<ModelSummary[]>;
  /** Skills are among them, with the source `skill`. */
  commands(scope: Scope): Promise<CommandSummary[]>;
  sandbox(scope: Scope): Promise<SandboxStatus>;
  /** The "always" answers that are saved for the directory's project. */
  approvals(at: { directory: string }): Promise<Approval[]>;
  revokeApproval(at: { directory: string; id: string }): Promise<Approval>;
  /** The real paths of folders, as a session's `folders` take them. It rejects if one is not a folder. */
  findFolders(search: { directory: string; paths: string[] }): Promise<string[]>;
  /** With `start`, the enabled servers are started and waited for first. */
  mcpStatus(scope: Scope & { start?: boolean }): Promise<Record<string, McpStatus>>;
  /** Connects or disconnects a server, for as long as the backend runs. */
  mcpSwitch(scope: Scope & { name: string; on: boolean }): Promise<McpStatus>;
  /** Paths relative to the directory, best first. A folder's ends in a slash. */
  findFiles(search: { directory: string; query: string; limit: number }): Promise<string[]>;
}

function summarize({ providerID, id, name, limit, prices, variants }: ModelInfo): ModelSummary {
  return { providerID, id, name, limit, prices, variants: Object.keys(variants) };
}

function findFolder(path: string): string {
  const { directory } = findPlace(path);
  if (/[*?]/.test(directory))
    throw new Problem(`${directory} has * or ? in its name, which rules read as wildcards. Open a folder above it.`);
  return directory;
}

export function projectCalls(runtime: Runtime) {
  let release = () => {};

  async function project({ directory, sessionID, terms }: Scope) {
    const session = sessionID ? runtime.session(sessionID) : undefined;
    if (session?.state.info.place.directory === directory) return session.project(terms);
    return runtime.projects.get(findPlace(directory).directory, runtime.trusts(terms));
  }

  const mcpOf = async (scope: Scope) => (await project(scope)).mcp();

  return {
    project,
    reload: (directory) => runtime.projects.reload(directory),
    onExtensionChange: (listener) => runtime.projects.onChange(listener),
    async overview(scope) {
      const found = await project(scope);
      if (runtime.options.keepOpen) {
        const next = runtime.projects.hold(found);
        release();
        release = next;
      }
      const { config } = found;
      return {
        place: config.place,
        agents: primaryAgents(config).map(({ name, description, color, model }) => ({
          name,
          description,
          color,
          model,
        })),
        model: config.settings.model,
        untrusted: config.trust.skipped,
        sources: config.sources,
        warnings: config.warnings,
        limits: outputLimits(found),
        auto: runtime.options.terms?.auto ?? false,
      };
    },
    async chooseModel(prompt) {
      const { store } = runtime;
      const found = await project(prompt);
      const agent = agentNamed(found.config, prompt.agent);
      const info = prompt.sessionID ? runtime.session(prompt.sessionID).state.info : undefined;
      const command =
        prompt.command === undefined
          ? undefined
          : await (await import("../commands.ts")).commandNamed(found, prompt.command);
      const model = command?.model ? parseModelRef(command.model) : prompt.model;
      const ref = await chooseModel(found, store, { agent, model, variant: prompt.variant, info });
      const { providerID } = ref;
      const guessed =
        !(model ?? info?.model ?? agent.model ?? found.config.settings.model) &&
        !found.config.settings.provider?.[providerID] &&
        !store.list({ parentID: null, limit: 20 }).some(({ model }) => model?.providerID === providerID);
      const resolved = await found.providers.resolve(ref);
      runtime.budget.requirePrices(resolved);
      return { agent: agent.name, ref, info: summarize(resolved.info), guessed };
    },
    providers: async (scope) =>
      (await project(scope)).providers.list().map((info) => ({ ...info, local: Boolean(KNOWN[info.id]?.local) })),
    models: async (scope) => (await (await project(scope)).providers.models(scope.providerID)).map(summarize),
    async commands(scope) {
      const all = await (await import("../commands.ts")).listCommands(await project(scope));
      return all.map(({ name, description, source, hints }) => ({ name, description, source, hints }));
    },
    sandbox: async (scope) => (await import("../../policy/sandbox.ts")).sandboxStatus((await project(scope)).config),
    ...loginCalls(runtime),
    approvals: async ({ directory }) => savedApprovals(findPlace(directory)),
    revokeApproval: async ({ directory, id }) => revokeApproval(findPlace(directory), id),
    findFolders: async ({ directory, paths }) => paths.map((path) => findFolder(resolve(directory, expandHome(path)))),
    async mcpStatus(scope) {
      const mcp = await mcpOf(scope);
      if (scope.start) await mcp.start();
      return mcp.status();
    },
    async mcpSwitch({ name, on, ...scope }) {
      const mcp = await mcpOf(scope);
      return on ? mcp.connect(name) : mcp.disconnect(name).then(() => ({ status: "disabled" }));
    },
    async findFiles({ directory, query, limit }) {
      const files = await (await import("../../workspace/fuzzy-find.ts")).findFiles(directory, query, limit);
      // Those of the servers that are connected: this starts none, and waits for none.
      const resources = (await mcpOf({ directory })).resources();
      const names = resources.map(({ server, uri }) => `${server}:${uri}`).filter((name) => name.includes(query));
      return [...files, ...names].slice(0, limit);
    },
  } satisfies Partial<LocalBackend>;
}
