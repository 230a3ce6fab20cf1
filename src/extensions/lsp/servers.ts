// The language servers of one project, and what they add to an edit's result.
import { dirname } from "node:path";
import { switchedOn } from "../../base/env.ts";
import { messageOf } from "../../base/errors.ts";
import { merge } from "../../base/json.ts";
import { realPath } from "../../base/real-path.ts";
import { maskOutput } from "../../base/secrets.ts";
import { clip } from "../../base/text.ts";
import { within } from "../../base/waiting.ts";
import { MAX_BYTES, statOf, textOrEmpty } from "../../config/disk.ts";
import type { Config } from "../../config/types.ts";
import { locate } from "../../tools/locate.ts";
import type { AfterWrite, Tool } from "../../tools/tool.ts";
import type { LspControl, LspStatus, LspSymbol } from "../controls.ts";
import type { Extension } from "../extension.ts";
import { handles } from "../languages.ts";
import type { Programs } from "../programs.ts";
import type { Claim, SharedServers } from "../shared-servers.ts";
import type { Launch } from "./connection.ts";
import type { Changed } from "./documents.ts";
import { describeOutcomes, type CheckResult } from "./notes.ts";
import { type ServerPreset, PRESETS } from "./presets.ts";
import { LanguageServer } from "./server.ts";
import { lspTool } from "./tool.ts";

const WAIT_MS = 5000;
/** A server's first check includes its start. */
const FIRST_WAIT_MS = 10_000;
/** The shorter wait for a server that has not yet answered an earlier check. */
const SLOW_WAIT_MS = 1000;
const MOST_REMEMBERED = 64;

interface Definition extends ServerPreset {
  name: string;
  /** Config gives its command. */
  own: boolean;
}

export class LanguageServers implements LspControl, Extension {
  private readonly definitions: Definition[];
  private readonly waits = new WeakMap<LanguageServer, number>();
  /** What files held before the calls that may change them. Their errors at that time are not the model's doing. */
  private readonly before = new Map<string, string>();

  constructor(
    private readonly config: Config,
    private readonly programs: Programs,
    private readonly shared: SharedServers,
    private readonly claim: Claim,
  ) {
    const { lsp } = config.settings;
    const given = typeof lsp === "object" ? lsp : {};
    this.definitions = Object.keys({ ...PRESETS, ...given }).flatMap((name): Definition[] => {
      const { command, disabled, ...changes } = given[name] ?? {};
      const own = command && { commands: [command], serves: () => true };
      const definition = merge<Partial<ServerPreset>>(PRESETS[name] ?? {}, { ...changes, ...own });
      const { commands, extensions } = definition;
      if (disabled) return [];
      if (commands && extensions) return [{ ...definition, commands, extensions, name, own: !!own }];
      config.warnings.push(`The language server ${name} was skipped: give it a command and extensions.`);
      return [];
    });
    // Those that an earlier config started keep running, if this one would start them just so.
    for (const { launch, file } of this.running()) {
      const definition = this.definitions.find(({ name }) => name === launch.name);
      if (definition && Bun.deepEquals(this.launchOf(definition, file), launch)) this.server(launch, file);
    }
  }

  status(): LspStatus[] {
    return this.running().flatMap(({ status }) => status ?? []);
  }

  async symbols(query: string): Promise<LspSymbol[]> {
    const connected = this.running().filter(({ status }) => status?.status === "connected");
    const ask = (server: LanguageServer) =>
      within(WAIT_MS, server.request<LspSymbol[] | null>("workspace/symbol", { query })).catch(() => []);
    return (await Promise.all(connected.map(ask))).flatMap((found) => found ?? []);
  }

  tools(tools: Tool[]): Promise<Tool[]> {
    const own = switchedOn("EXPERIMENTAL_LSP_TOOL") ? [lspTool((path) => this.serversFor(path))] : [];
    return Promise.resolve([...tools, ...own]);
  }

  beforeCall(tool: string, input: Record<string, unknown>): Promise<Record<string, unknown>> {
    for (const name of filesChangedBy(tool, input)) {
      const path = realPath(locate(this.config.place, name));
      this.before.delete(path);
      if (this.programs.covers(path) && this.definitions.some(({ extensions }) => handles(extensions, path)))
        this.before.set(path, textOrEmpty(path));
    }
    for (const path of [...this.before.keys()].slice(0, -MOST_REMEMBERED)) this.before.delete(path);
    return Promise.resolve(input);
  }

  async afterWrite(written: string[], signal: AbortSignal): Promise<AfterWrite> {
    const paths = written.map(realPath);
    const work = new Map<LanguageServer, Changed>();
    for (const path of paths) {
      for (const server of this.serversFor(path)) work.getOrInsert(server, new Map()).set(path, this.before.get(path));
      this.before.delete(path);
    }
    const outcomes = await Promise.all([...work].map(([server, changed]) => this.check(server, changed, signal)));
    return describeOutcomes(outcomes, paths, this.config.place.root);
  }

  /** Gives a note for the model if the server fails or runs out of time, since silence would pass for a clean result. */
  private async check(server: LanguageServer, changed: Changed, signal: AbortSignal): Promise<CheckResult> {
    const { name } = server.launch;
    const stop = new AbortController();
    const checked = server.check(changed, stop.signal).then(
      (reports) => reports ?? `The language server ${name} is not running, so this change was not checked.`,
      (error: unknown) =>
        `The language server ${name} could not check this change: ${clip(maskOutput(messageOf(error)), 300)}`,
    );
    const reports = await within(this.waits.get(server) ?? FIRST_WAIT_MS, checked, signal);
    stop.abort();
    if (signal.aborted) return [];
    this.waits.set(server, SLOW_WAIT_MS);
    void checked.then(() => this.waits.set(server, WAIT_MS));
    if (!reports) this.programs.tell(`The language server ${name} is slow to answer, so edits may go unchecked.`);
    return reports ?? `The language server ${name} did not check this change in time.`;
  }

  private serversFor(file: string): LanguageServer[] {
    if (!this.programs.covers(file) || statOf(file)!.size > MAX_BYTES) return [];
    return this.definitions
      .filter(({ extensions }) => handles(extensions, file))
      .flatMap((definition) => {
        const launch = this.launchOf(definition, file);
        return launch ? this.server(launch, file) : [];
      });
  }

  private launchOf(definition: Definition, file: string): Launch | undefined {
    const { name, commands, serves, markers = [], extensions, env, initialization } = definition;
    const around = this.programs.around(file);
    const installed = commands
      .flatMap((command) => this.programs.find(command, around) ?? [])
      .filter(({ argv }) => serves?.(argv[0]!) ?? true);
    const usable = installed.find(({ withheld }) => !withheld);
    const marker = around.find(...markers).at(-1);
    if (usable)
      return {
        name,
        argv: usable.argv,
        root: marker ? dirname(marker) : this.config.place.root,
        extensions,
        env,
        initialization,
      };
    if (installed.length) this.programs.tellWithheld(`The language server ${name}`);
    else if (definition.own)
      this.programs.tell(`The language server ${name} was skipped: ${commands[0]![0]} was not found. Install it.`);
    return undefined;
  }

  private server(launch: Launch, file: string): LanguageServer {
    const { shared } = this;
    const observer = {
      notify: (message: string) => this.programs.tell(message),
      changed: () => shared.changed("lsp", launch.name),
    };
    return this.claim(
      `lsp ${launch.name} ${launch.root} ${launch.argv[0]}`,
      launch,
      () => new LanguageServer(launch, file, observer, () => this.programs.start(launch.argv, launch.root, launch.env)),
    );
  }

  /** Under any of the directory's configs, so that a host's listing shows what its trusted sessions have started. */
  private running(): LanguageServer[] {
    return this.shared.held<LanguageServer>("lsp ");
  }
}

/** The files, as the model named them, that a call may change in place. */
function filesChangedBy(tool: string, input: Record<string, unknown>): string[] {
  if (tool === "edit" || tool === "write") return [String(input.filePath)];
  if (tool !== "apply_patch") return [];
  const headers = String(input.patchText).matchAll(/^\s*\*\*\* Update File:(.+)/gm);
  return [...headers].map(([, path]) => path!.trim());
}
