// The backend's calls about a directory: its config, models, commands and servers.
/* oxlint-disable typescript/require-await -- `async` is what turns a refusal into a rejection */
import { resolve } from "node:path";
import { Problem } from "../../base/errors.ts";
import { expandHome } from "../../base/paths.ts";
import { findPlace } from "../../config/place.ts";
import type { McpStatus } from "../../extensions/controls.ts";
import { KNOWN } from "../../model/known.ts";
import { parseModelRef } from "../../model/ref.ts";
import type { ModelInfo, ModelRef } from "../../model/types.ts";
import { revokeApproval, savedApprovals } from "../../policy/approvals.ts";
import type { CommandSummary, ModelSummary, Overview, Scope } from "../backend.ts";
import { agentNamed, chooseModel, primaryAgents } from "../choice.ts";
import { outputLimits, type Project } from "../projects.ts";
import type { Runtime } from "../runtime.ts";

type InDirectory = { directory: string };

function summarize({ providerID, id, name, limit, prices, variants }: ModelInfo): ModelSummary {
  return { providerID, id, name, limit, prices, variants: Object.keys(variants) };
}

function findFolder(path: string): string {
  const { directory } = findPlace(path);
  if (/[*?]/.test(directory))
    throw new Problem(`${directory} has * or ? in its name, which rules read as wildcards. Open a folder above it.`);
  return directory;
}

export async function projectIn(runtime: Runtime, { directory, sessionID, terms }: Scope): Promise<Project> {
  const session = sessionID ? runtime.session(sessionID) : undefined;
  if (session?.state.info.place.directory === directory) return session.project(terms);
  return runtime.projects.get(findPlace(directory).directory, runtime.trusts(terms));
}

export function projectCalls(runtime: Runtime) {
  let release = () => {};
  const project = (scope: Scope) => projectIn(runtime, scope);
  const mcpOf = async (scope: Scope) => (await project(scope)).mcp();

  return {
    async overview(scope: Scope): Promise<Overview> {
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
    /** The model that such a prompt would get. It rejects if that model, the agent or the command cannot be used. */
    async chooseModel(prompt: Scope & { agent?: string; model?: ModelRef; variant?: string; command?: string }) {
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
    /** A `local` one is a server on the backend's machine, which needs no key. */
    providers: async (scope: Scope) =>
      (await project(scope)).providers.list().map((info) => ({ ...info, local: Boolean(KNOWN[info.id]?.local) })),
    models: async (scope: Scope & { providerID: string }) =>
      (await (await project(scope)).providers.models(scope.providerID)).map(summarize),
    /** Skills are among them, with the source `skill`. */
    async commands(scope: Scope): Promise<CommandSummary[]> {
      const all = await (await import("../commands.ts")).listCommands(await project(scope));
      return all.map(({ name, description, source, hints }) => ({ name, description, source, hints }));
    },
    sandbox: async (scope: Scope) =>
      (await import("../../policy/sandbox.ts")).sandboxStatus((await project(scope)).config),
    /** The "always" answers that are saved for the directory's project. */
    approvals: async ({ directory }: InDirectory) => savedApprovals(findPlace(directory)),
    revokeApproval: async ({ directory, id }: InDirectory & { id: string }) => revokeApproval(findPlace(directory), id),
    /** The real paths of folders, as a session's `folders` take them. It rejects if one is not a folder. */
    findFolders: async ({ directory, paths }: InDirectory & { paths: string[] }) =>
      paths.map((path) => findFolder(resolve(directory, expandHome(path)))),
    /** With `start`, the enabled servers are started and waited for first. */
    async mcpStatus(scope: Scope & { start?: boolean }) {
      const mcp = await mcpOf(scope);
      if (scope.start) await mcp.start();
      return mcp.status();
    },
    /** Connects or disconnects a server, for as long as the backend runs. */
    async mcpSwitch({ name, on, ...scope }: Scope & { name: string; on: boolean }): Promise<McpStatus> {
      const mcp = await mcpOf(scope);
      return on ? mcp.connect(name) : mcp.disconnect(name).then(() => ({ status: "disabled" }));
    },
    /** Paths relative to the directory, best first. A folder's ends in a slash. */
    async findFiles({ directory, query, limit }: InDirectory & { query: string; limit: number }) {
      const files = await (await import("../../workspace/fuzzy-find.ts")).findFiles(directory, query, limit);
      // Those of the servers that are connected: this starts none, and waits for none.
      const resources = (await mcpOf({ directory })).resources();
      const names = resources.map(({ server, uri }) => `${server}:${uri}`).filter((name) => name.includes(query));
      return [...files, ...names].slice(0, limit);
    },
  };
}
