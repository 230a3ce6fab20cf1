// The MCP servers of one project: those of its config, and those added at run time.
import { Problem } from "../../base/errors.ts";
import { own } from "../../base/json.ts";
import { mask } from "../../base/secrets.ts";
import { within } from "../../base/waiting.ts";
import { keepSecretsOfSettings } from "../../config/layer.ts";
import { refuseIfSkipped } from "../../config/agents.ts";
import type { McpServer } from "../../config/schema.ts";
import { mentions } from "../../config/template.ts";
import type { Config } from "../../config/types.ts";
import type { ModelRequest } from "../../model/types.ts";
import type { CallHooks } from "../../tools/run.ts";
import type { Tool } from "../../tools/tool.ts";
import type { McpResource, McpSignIn, McpStatus } from "../controls.ts";
import type { Hooks, OfferedCommand, PromptPart } from "../extension.ts";
import type { Claim, SharedServers } from "../shared-servers.ts";
import { hasResources } from "./catalogue.ts";
import { removeLogin, usesOAuth } from "./logins.ts";
import { isLarge, searchAndCall } from "./on-demand.ts";
import { Server } from "./server.ts";
import { commandPrefix, commandsOf, readResource, toolsOf } from "./tools.ts";

/** How long a list of commands waits for servers that are starting. */
const LISTING_MS = 2000;

const slotOf = (name: string) => `mcp ${name}`;

/** A name that no server has is a `Problem` of kind `not-found`. A server that fails is a status, never a rejection. */
export class McpServers {
  /** This is keyed by the name of each offered tool. A turn keeps its tools even if their server is lost meanwhile. */
  private readonly instructions = new Map<string, string>();

  constructor(
    private readonly config: Config,
    private readonly shared: SharedServers,
    private readonly claim: Claim,
    private readonly callHooks: CallHooks,
  ) {
    // The servers are claimed now, so that those which an earlier config started keep running.
    this.enabled();
  }

  /** Starts nothing and waits for no server. */
  status(): Record<string, McpStatus> {
    return Object.fromEntries(
      this.names().map((name) => [name, this.isOn(name) ? this.server(name).status : { status: "disabled" }]),
    );
  }

  /** Starts the enabled servers that have not been started, and resolves once none is `pending`. */
  async start(): Promise<void> {
    const pending = this.enabled().filter(({ status }) => status.status === "pending");
    await Promise.all(pending.map((server) => server.start()));
  }

  /** It stays until skiff exits, in place of any configured server of that name. Resolves once its tools are usable. */
  async add(name: string, settings: McpServer): Promise<McpStatus> {
    if (!name) throw new Problem("An MCP server needs a name.");
    keepSecretsOfSettings({ mcp: { [name]: settings } });
    const same = Bun.deepEquals(settings, this.settings(name));
    this.shared.added.set(name, settings);
    this.shared.switched.delete(name);
    if (!same || !this.isOn(name)) await this.end(name);
    return this.isOn(name) ? this.connected(name) : { status: "disabled" };
  }

  async remove(name: string): Promise<void> {
    this.require(name);
    const { added, switched } = this.shared;
    if (!added.delete(name)) added.set(name, undefined);
    switched.delete(name);
    await this.end(name);
  }

  /** Also starts a server that is disabled, and tries a failed one again. */
  async connect(name: string): Promise<McpStatus> {
    this.require(name);
    this.shared.switched.set(name, true);
    return this.connected(name);
  }

  async disconnect(name: string): Promise<void> {
    this.require(name);
    this.shared.switched.set(name, false);
    await this.end(name);
  }

  /** Starts an OAuth login to a remote server, in place of any that is under way. */
  async signIn(name: string): Promise<McpSignIn> {
    const settings = this.require(name);
    if (!usesOAuth(settings))
      throw new Problem(
        `${name} takes no login: it is local, has \`oauth: false\`, or has its own Authorization header.`,
      );
    const earlier = this.lastSignIn(name);
    earlier?.cancel();
    // It may be holding the port that the browser comes back to.
    await earlier?.done.catch(() => {});
    const { stored, ...login } = await (await import("./authorize.ts")).authorize(name, settings);
    const signIn = { ...login, done: stored.then(() => this.connect(name)) };
    // A caller that has gone away never asks how it ended.
    signIn.done.catch(() => {});
    this.shared.signIns.set(name, signIn);
    return signIn;
  }

  lastSignIn(name: string): McpSignIn | undefined {
    this.require(name);
    return this.shared.signIns.get(name);
  }

  /** Forgets the server's login, and drops the connection that used it. */
  async signOut(name: string): Promise<void> {
    this.lastSignIn(name)?.cancel();
    const settings = this.settings(name)!;
    if (settings.type === "remote" && removeLogin(name, settings.url)) await this.end(name);
  }

  resources(): McpResource[] {
    return this.enabled()
      .filter(({ status }) => status.status === "connected")
      .flatMap(({ name: server, catalogue }) =>
        catalogue.resources.map(({ uri, name, description, mimeType }) => ({
          server,
          uri,
          name,
          description,
          mime: mimeType,
        })),
      );
  }

  /** A resource as an attachment. No rule is asked, so it is only for one that a person chose. */
  async attach(name: string, uri: string): Promise<PromptPart[]> {
    this.require(name);
    if (!this.isOn(name)) throw new Problem(`Cannot attach ${uri}: the MCP server ${name} is off. Connect it first.`);
    const { output, media = [] } = await readResource(this.server(name), uri);
    const text = `Attached ${uri}, from ${name}:\n${mask(output)}`;
    return [{ type: "file", url: uri, name: `${name}:${uri}`, mime: "text/plain", text }, ...media];
  }

  /** Attaches what a person's text names as `@SERVER:URI`. */
  async mentioned(text: string): Promise<PromptPart[]> {
    const reads = mentions(text).flatMap((mention) => {
      const name = this.names().find((one) => mention.startsWith(`${one}:`));
      const uri = name && mention.slice(name.length + 1);
      return uri && URL.canParse(uri) ? this.attach(name, uri) : [];
    });
    return (await Promise.all(reads)).flat();
  }

  async toolsVersion(signal: AbortSignal): Promise<number> {
    const servers = this.enabled();
    await Promise.all(servers.map((server) => server.refreshed(signal)));
    const offers = servers.map(({ name, catalogue }) => `${name} ${catalogue.toolsHash} ${hasResources(catalogue)}`);
    return Bun.hash.crc32(offers.join());
  }

  async tools(others: Tool[], promptContext: Parameters<Hooks["tools"]>[1]): Promise<Tool[]> {
    const servers = this.enabled();
    await Promise.all(servers.map((server) => server.ready(promptContext.signal)));
    const taken = new Set(others.map(({ name }) => name));
    const tools = servers
      .flatMap((server) => toolsOf(server, taken))
      .filter(({ permission }) => promptContext.offered(permission));
    if (isLarge(tools)) return [...others, ...searchAndCall(tools, this.callHooks)];
    for (const { name, server } of tools) this.instructions.set(name, server().instructions);
    return [...others, ...tools];
  }

  instruct(request: ModelRequest): ModelRequest {
    const texts = new Set(request.tools.flatMap(({ name }) => this.instructions.get(name) || []));
    return texts.size ? { ...request, system: [request.system, ...texts].join("\n\n") } : request;
  }

  async commands(wanted?: string): Promise<OfferedCommand[]> {
    const servers = this.enabled().filter((server) => wanted?.startsWith(commandPrefix(server)) ?? true);
    const ready = Promise.all(servers.map((server) => server.ready()));
    await (wanted ? ready : within(LISTING_MS, ready));
    return servers.flatMap(commandsOf);
  }

  private names(): string[] {
    const all = new Set([...Object.keys(this.config.settings.mcp ?? {}), ...this.shared.added.keys()]);
    return [...all].filter((name) => this.settings(name)).sort();
  }

  private settings(name: string): McpServer | undefined {
    const { added } = this.shared;
    return added.has(name) ? added.get(name) : own(this.config.settings.mcp, name);
  }

  private require(name: string): McpServer {
    const settings = this.settings(name);
    if (settings) return settings;
    refuseIfSkipped(this.config, "mcp", name);
    throw new Problem(`There is no MCP server "${name}". Servers: ${this.names().join(", ") || "none"}.`, "not-found");
  }

  private isOn(name: string): boolean {
    const settings = this.settings(name);
    return !!settings && (this.shared.switched.get(name) ?? settings.enabled !== false);
  }

  private enabled(): Server[] {
    return this.names()
      .filter((name) => this.isOn(name))
      .map((name) => this.server(name));
  }

  private server(name: string): Server {
    const { shared } = this;
    const settings = this.settings(name)!;
    const timeout = settings.timeout ?? this.config.settings.experimental?.mcp_timeout;
    const target = { name, settings, timeout, directory: shared.directory };
    const observer = { notify: shared.notify, changed: () => shared.changed("mcp", name) };
    return this.claim(slotOf(name), target, () => new Server(target, observer));
  }

  private async connected(name: string): Promise<McpStatus> {
    const server = this.server(name);
    await server.connect();
    return server.status;
  }

  private end(name: string): Promise<void> {
    return this.shared.clear(slotOf(name));
  }
}
