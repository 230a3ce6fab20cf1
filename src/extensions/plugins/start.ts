// Starts and stops what one source holds. A directory may have several configs at once, and they share it.
import { isAbsolute } from "node:path";
import { messageOf, Problem } from "../../base/errors.ts";
import { isObject } from "../../base/json.ts";
import type { Place } from "../../base/paths.ts";
import { within } from "../../base/waiting.ts";
import { statOf } from "../../config/disk.ts";
import type { Tree } from "../../config/tree.ts";
import { SERVER_URL, PluginScope } from "./contain.ts";
import type { PluginHost } from "./host.ts";
import { type PluginModule, importEntry, localEntry, type PluginSource, stemOf } from "./modules.ts";
import { bounded, copy, PATIENCE_MS, Plugin } from "./plugin.ts";

/** How long stopping waits for event hooks that are running, and then again for `dispose`. */
const PARTING_MS = PATIENCE_MS / 4;

interface Started {
  plugins: Plugin[];
  stop(): Promise<void>;
}

interface SharedPlugins {
  started: Promise<Started>;
  users: number;
}

const shared = new WeakMap<object, Map<string, SharedPlugins>>();

/** It never rejects: a source that fails is reported, and gives no plugins. */
export async function startShared(source: PluginSource, place: Place, host: PluginHost): Promise<Started> {
  const running = shared.getOrInsert(host.owner, new Map());
  const key = JSON.stringify([place.directory, source, isAbsolute(source.spec) && statOf(source.spec)?.ctimeMs]);
  const entry = running.getOrInsertComputed(key, () => ({ started: start(source, place, host), users: 0 }));
  entry.users++;
  const started = await entry.started;
  let stopped: Promise<void> | undefined;
  const leave = async () => {
    if (--entry.users) return;
    running.delete(key);
    await started.stop();
  };
  return { plugins: started.plugins, stop: () => (stopped ??= leave()) };
}

async function start(source: PluginSource, place: Place, host: PluginHost): Promise<Started> {
  const label = `${source.kind === "tool" ? "Custom tool" : "Plugin"} ${source.name}`;
  try {
    const entry = await entryOf(source, host);
    const scope = new PluginScope(label, entry.home, host);
    const load = async () => {
      const exported = await importEntry(entry);
      if (source.kind === "tool") return [{ tool: toolsIn(exported, stemOf(source)) }];
      return runPluginFunctions(serversIn(exported), scope, place, source);
    };
    const plugins = (await bounded(scope, load, PATIENCE_MS)).map((members) => new Plugin(scope, members));
    const stopEvents = await relayEvents(plugins, host);
    const dispose = (plugin: Plugin) =>
      bounded(scope, () => plugin.invoke("dispose"), PARTING_MS).catch((error) =>
        scope.report(`failed to stop: ${messageOf(error)}`),
      );
    return {
      plugins,
      async stop() {
        await stopEvents();
        await Promise.all(plugins.filter((plugin) => plugin.has("dispose")).map(dispose));
      },
    };
  } catch (error) {
    host.notify(`${label} could not be loaded, and is left out: ${causeOf(error)}`);
    return { plugins: [], stop: () => Promise.resolve() };
  }
}

/** Bun reports a syntax error as a list of messages, each with its place. */
function causeOf(error: unknown): string {
  const first: unknown = error instanceof AggregateError ? error.errors[0] : error;
  const { message, position } = (first ?? {}) as Partial<BuildMessage>;
  return `${message ?? messageOf(first)}${position?.file ? ` (${position.file}:${position.line})` : ""}`;
}

async function entryOf({ spec, name }: PluginSource, host: PluginHost): Promise<PluginModule> {
  if (isAbsolute(spec)) return localEntry(spec);
  const { install, installed } = await import("./install.ts");
  const there = installed(spec);
  if (there) return there;
  host.notify(`Installing the plugin ${name} with npm. This happens once.`);
  return install(spec);
}

type PluginFunction = (input: object, options: unknown) => unknown;

function serversIn(exported: Tree): PluginFunction[] {
  const serverOf = (value: unknown) =>
    [isObject(value) ? value.server : value].filter((one) => typeof one === "function");
  const named = isObject(exported.default) ? serverOf(exported.default) : [];
  const servers = named.length ? named : [...new Set(Object.values(exported).flatMap(serverOf))];
  if (!servers.length)
    throw new Problem(
      "it exports no plugin function. skiff runs OpenCode 1.x's server plugins, not its TUI or 2.x ones.",
    );
  return servers as PluginFunction[];
}

/** Gives the hooks of each. A helper that is exported beside a plugin is called like one, and must not cost it its hooks. */
async function runPluginFunctions(
  servers: PluginFunction[],
  scope: PluginScope,
  place: Place,
  { options }: PluginSource,
): Promise<Tree[]> {
  const results: unknown[] = [];
  const faults: unknown[] = [];
  for (const server of servers) {
    try {
      results.push(await server(inputFor(scope, place), copy(options)));
    } catch (error) {
      faults.push(error);
    }
  }
  const hooks = results.filter(isObject);
  if (faults.length && !hooks.length) throw faults[0];
  for (const fault of faults) scope.report(`has an export that failed, and is left out: ${causeOf(fault)}`);
  return hooks;
}

/** Other exports are a file's helpers. */
function toolsIn(exported: Tree, stem: string): Tree {
  const tools = Object.entries(exported).filter(([, value]) => isObject(value) && "execute" in value);
  return Object.fromEntries(tools.map(([name, tool]) => [name === "default" ? stem : `${stem}_${name}`, tool]));
}

function inputFor(scope: PluginScope, { directory, root }: Place): object {
  const { client, project } = scope.host;
  return {
    client,
    project: copy(project),
    directory,
    worktree: root,
    $: new Bun.$.Shell().cwd(directory),
    serverUrl: new URL(SERVER_URL),
    experimental_workspace: {
      register: () => scope.report("registers a workspace adapter, which skiff does not support."),
    },
  };
}

/** No run waits for an event's hook. The function that it resolves with waits a little for those still in hand. */
async function relayEvents(plugins: Plugin[], host: PluginHost): Promise<() => Promise<unknown>> {
  const listeners = plugins.filter((plugin) => plugin.has("event"));
  if (!listeners.length) return () => Promise.resolve();
  const inHand = new Set<Promise<unknown>>();
  const unsubscribe = await host.subscribe((original) => {
    for (const plugin of listeners) {
      const event = copy(original);
      // Hooks are called later, because one may change the session whose event is being announced.
      const work: Promise<unknown> = Promise.resolve()
        .then(() => plugin.scope.run(() => plugin.invoke("event", { event })))
        .catch((error) => plugin.failed("event", error))
        .finally(() => inHand.delete(work));
      inHand.add(work);
    }
  });
  return () => {
    unsubscribe();
    return within(PARTING_MS, Promise.all(inHand));
  };
}
