// The backend that is this process.
/* oxlint-disable typescript/require-await -- `async` is what turns a refusal into a rejection */
import type { Part } from "../../agent/transcript.ts";
import { findPlace } from "../../config/place.ts";
import { KNOWN } from "../../model/known.ts";
import { saveKey } from "../../model/logins.ts";
import type { ModelInfo } from "../../model/types.ts";
import type { Backend, ModelSummary, PromptRequest, Scope } from "../backend.ts";
import { agentNamed, chooseModel, primaryAgents } from "../choice.ts";
import { gatherParts } from "../prompt-size.ts";
import type { Runtime } from "../runtime.ts";
import type { Session } from "../session.ts";
import type { SessionState } from "../state.ts";

const reverting = () => import("../revert.ts");

function summarize({ providerID, id, name, limit, prices, variants }: ModelInfo): ModelSummary {
  return { providerID, id, name, limit, prices, variants: Object.keys(variants) };
}

/** With `keepOpen`, the project of the last `overview` keeps its servers running, however long it is idle. */
export function localBackend(runtime: Runtime, { keepOpen = false } = {}): Backend {
  let release = () => {};
  /** The runtime lets go of idle sessions. One stays for as long as a follower holds its state. */
  const followed = new WeakMap<SessionState, Session>();
  const session = ({ sessionID }: { sessionID: string }) => runtime.session(sessionID);
  const project = ({ directory, sessionID }: Scope) =>
    sessionID
      ? runtime.session(sessionID).project()
      : runtime.projects.get(findPlace(directory).directory, runtime.options.auto);

  return {
    subscribe: (listener) => runtime.subscribe(listener),
    onNotice: (listener) => runtime.onNotice(listener),
    async follow(sessionID) {
      const found = session({ sessionID });
      followed.set(found.state, found);
      return found.state;
    },

    create: async (setup) => runtime.create(setup).state.info,
    list: async (query) => runtime.store.list(query),
    remove: ({ sessionID }) => runtime.remove(sessionID),
    fork: async (at) => (await import("../fork.ts")).fork(session(at), at.before).state.info,
    update: async ({ sessionID, ...change }) => session({ sessionID }).update(change),
    prompt: async (request) => prompt(session(request), request),
    submit: async (at) => session(at).submit(at.work, { delivery: at.delivery }).id,
    interrupt: async (at) => session(at).interrupt(),
    reconsider: async (at) => session(at).reconsider(at.inputID, at.delivery),
    answer: async (at) => session(at).answer(at.askID, at.answer),
    undo: async (at) => (await reverting()).undo(session(at)),
    redo: async (at) => (await reverting()).redo(session(at)),
    revert: async (at) => (await reverting()).revertTo(session(at), at.entryID, at.files),
    diff: async (at) => (await reverting()).diff(session(at).state, at.promptID),
    export: async (at) => (await import("./markdown.ts")).toMarkdown(session(at).state),

    async overview(scope) {
      const found = await project(scope);
      if (keepOpen) {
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
        auto: runtime.options.auto ?? false,
      };
    },
    async chooseModel(wish) {
      const { store } = runtime;
      const found = await project(wish);
      const agent = agentNamed(found.config, wish.agent);
      const info = wish.sessionID ? runtime.session(wish.sessionID).state.info : undefined;
      const ref = await chooseModel(found, store, { agent, model: wish.model, variant: wish.variant, info });
      const { providerID } = ref;
      const guessed =
        !(wish.model ?? info?.model ?? agent.model ?? found.config.settings.model) &&
        !found.config.settings.provider?.[providerID] &&
        !store.list({ parentID: null, limit: 20 }).some(({ model }) => model?.providerID === providerID);
      return { ref, info: summarize((await found.providers.resolve(ref)).info), guessed };
    },
    providers: async (scope) =>
      (await project(scope)).providers.list().map((info) => ({ ...info, local: Boolean(KNOWN[info.id]?.local) })),
    models: async (scope) => (await (await project(scope)).providers.models(scope.providerID)).map(summarize),
    async commands(scope) {
      const all = await (await import("../commands.ts")).listCommands(await project(scope));
      return all.map(({ name, description, source, hints }) => ({ name, description, source, hints }));
    },
    sandbox: async (scope) => (await import("../../policy/sandbox.ts")).sandboxStatus((await project(scope)).config),
    async saveKey({ directory, providerID, key, metadata }) {
      saveKey(providerID, key, metadata);
      runtime.projects.reload(findPlace(directory).directory);
    },
    async mcpStatus(scope) {
      const { mcp } = await project(scope);
      if (scope.start) await mcp.start();
      return mcp.status();
    },
    async mcpSwitch({ name, on, ...scope }) {
      const { mcp } = await project(scope);
      return on ? mcp.connect(name) : mcp.disconnect(name).then(() => ({ status: "disabled" }));
    },
    async findFiles({ directory, query, limit }) {
      const files = await (await import("../../workspace/fuzzy-find.ts")).findFiles(directory, query, limit);
      // Those of the servers that are connected: this starts none, and waits for none.
      const resources = await (await project({ directory })).mcp.resources();
      const names = resources.map(({ server, uri }) => `${server}:${uri}`).filter((name) => name.includes(query));
      return [...files, ...names].slice(0, limit);
    },
  };
}

async function prompt(session: Session, request: PromptRequest): Promise<string> {
  const { text, command, agent, model, delivery } = request;
  const attachments = [...(request.attachments ?? [])];
  const parts: Part[] = [];
  if (request.mentions && text.includes("@")) {
    const { mentionedFiles } = await import("./mentions.ts");
    attachments.push(...mentionedFiles(session.state.info.place.directory, text));
    parts.push(...(await (await session.project()).mcp.mentioned(text)));
  }
  if (attachments.length) {
    const { attach } = await import("../attachments.ts");
    const project = await session.project();
    parts.push(...(await gatherParts(attachments, (attachment) => attach(project, attachment))));
  }
  const content = command
    ? { parts, command: { name: command, arguments: text } }
    : { parts: [...parts, { type: "text", text } as const] };
  return (await session.prompt({ agent, model, ...content }, { delivery })).id;
}
