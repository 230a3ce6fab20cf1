// One MCP server over time: its status, what it offers, and getting it back when it is lost.
import type {
  Client,
  Prompt,
  RequestOptions,
  Resource,
  ResourceTemplateType,
  Tool,
} from "@modelcontextprotocol/client";
import { messageOf, Problem } from "../../base/errors.ts";
import { log } from "../../base/log.ts";
import type { McpStatus } from "../controls.ts";
import { seconds, within } from "../../base/waiting.ts";
import type { Connection, Fault, List, Target } from "./connection.ts";
import { readLogin } from "./logins.ts";

const DEFAULT_TIMEOUT_MS = 60_000;
/** How long turns wait for a server that has no `timeout` of its own. It joins a later step when it is ready. */
const PATIENCE_MS = 15_000;
/** Prompts and resources are not worth holding up a server's tools for long. */
const EXTRAS_MS = 3000;
/** Between tries to start a server that would not. */
const RETRY_MS = 60_000;
/** A server that announces a change at every listing would keep skiff listing, so after some it is made to wait. */
const [MOST_FRUITLESS, PAUSE_MS] = [10, 5000];

export interface Catalogue {
  tools: Tool[];
  toolsHash?: number;
  prompts: Prompt[];
  resources: Resource[];
  templates: ResourceTemplateType[];
  instructions?: string;
}

export interface Observer {
  notify(message: string): void;
  changed(): void;
}

const empty = (): Catalogue => ({ tools: [], prompts: [], resources: [], templates: [] });

export class Server {
  readonly name: string;
  status: McpStatus = { status: "pending" };
  /** Kept while a lost server is being brought back, so that the model's tools stay the same. */
  catalogue = empty();
  connection?: Connection;
  private readonly target: Target;
  private readonly patience: number;
  private starting?: Promise<void>;
  private refreshing: Promise<unknown> = Promise.resolve();
  private readonly closing = new Set<Promise<void>>();
  /** Counts starts and stops, so that a start that was overtaken changes nothing. */
  private epoch = 0;
  private startedAt = 0;
  private retryAt = 0;
  private triedToken?: string;
  private told?: string;

  constructor(
    { timeout, ...target }: Omit<Target, "timeout"> & { timeout?: number },
    private readonly observer: Observer,
  ) {
    this.name = target.name;
    this.target = { ...target, timeout: Math.min(timeout || DEFAULT_TIMEOUT_MS, 2 ** 30) };
    this.patience = timeout ? this.target.timeout : PATIENCE_MS;
  }

  /** Waits a little for a list that the server has said is changed. */
  async refreshed(signal?: AbortSignal): Promise<void> {
    if (!this.starting) await within(EXTRAS_MS, this.refreshing, signal);
  }

  /** Starts it, unless it is running or has only just failed to. Never rejects. */
  start(): Promise<void> {
    const { status } = this.status;
    const due = status === "needs_auth" ? this.token() !== this.triedToken : Date.now() >= this.retryAt;
    return this.starting ?? (due && status !== "disabled" ? this.connect() : Promise.resolve());
  }

  connect(): Promise<void> {
    if (this.status.status === "connected") return Promise.resolve();
    return (this.starting ??= this.open(++this.epoch));
  }

  /** Resolves when a turn may go ahead, with or without it. A server that failed is tried again without holding it up. */
  async ready(signal?: AbortSignal): Promise<void> {
    const failedBefore = this.retryAt > 0 && this.status.status !== "needs_auth";
    const started = this.start();
    if (failedBefore) return;
    if (!this.starting) return this.refreshed(signal);
    await within(this.startedAt + this.patience + 100 - Date.now(), started, signal);
    if (this.status.status === "pending" && !signal?.aborted)
      this.tell(
        `is still starting after ${seconds(this.patience)}, so the model goes on without it for now. Set its timeout to wait longer.`,
      );
  }

  /** Makes a request, connecting again first if need be. It is repeated only if it is known not to have been acted on. */
  async use<T>(request: (client: Client, options: RequestOptions) => Promise<T>, signal?: AbortSignal): Promise<T> {
    for (let again = false; ; again = true) {
      await within(this.target.timeout + 100, this.start(), signal);
      signal?.throwIfAborted();
      const { connection, status } = this;
      if (!connection || status.status !== "connected")
        throw new Problem(`The MCP server ${this.name} ${this.trouble()}`);
      try {
        return await request(connection.client, connection.options(signal));
      } catch (error) {
        signal?.throwIfAborted();
        const fault = connection.fault(error);
        if (fault.kind !== "refused") this.lose(connection, fault);
        if (fault.kind === "expired" && !again) continue;
        if (fault.kind === "unauthorized") throw new Problem(`The MCP server ${this.name} ${this.trouble()}`);
        const doubt = fault.kind === "lost" ? " It may have done part of the work, so check before you repeat it." : "";
        throw new Problem(`The MCP server ${this.name} failed: ${fault.message}.${doubt}`);
      }
    }
  }

  async close(): Promise<void> {
    this.epoch++;
    this.starting = undefined;
    this.catalogue = empty();
    this.become({ status: "disabled" });
    await Promise.all(this.closing);
  }

  private async open(epoch: number): Promise<void> {
    this.startedAt = Date.now();
    this.triedToken = this.token();
    this.become({ status: "pending" });
    const { Connection } = await import("./connection.ts");
    if (epoch !== this.epoch) return;
    const catalogue = empty();
    const passOver = (error: unknown) => log("WARN", `MCP server ${this.name}: ${messageOf(error)}`);
    const due = new Set<List>();
    let fruitless = 0;
    const fetchAgain = async (list: List) => {
      const before = { ...catalogue };
      due.delete(list);
      await fetchList(connection, catalogue, list);
      fruitless = Bun.deepEquals(before, catalogue) ? fruitless + 1 : 0;
      if (!fruitless) this.observer.changed();
    };
    const refresh = (list: List) => {
      // One fetch answers a burst of notices. They go in turn, so that an older list never replaces a newer one.
      if (due.has(list)) return;
      due.add(list);
      const enqueue = () => void (this.refreshing = this.refreshing.then(() => fetchAgain(list)).catch(passOver));
      if (fruitless < MOST_FRUITLESS) enqueue();
      else setTimeout(enqueue, PAUSE_MS).unref();
    };
    const connection: Connection = (this.connection = new Connection(this.target, refresh));
    const begin = async () => {
      await connection.open();
      catalogue.instructions = connection.client.getInstructions()?.trim();
      const tools = fetchList(connection, catalogue, "tools");
      const extras = (["prompts", "resources"] as const).map((list) =>
        fetchList(connection, catalogue, list).catch(passOver),
      );
      this.refreshing = tools.catch(() => {});
      await Promise.all([tools, within(Math.min(EXTRAS_MS, this.target.timeout / 4), Promise.all(extras))]);
      if (!connection.client.transport) throw new Problem("the connection closed");
      return "ready" as const;
    };
    const late: Fault = { kind: "lost", message: `it did not answer within ${seconds(this.target.timeout)}` };
    const outcome = (await within(this.target.timeout, begin()).catch((error) => connection.fault(error))) ?? late;
    if (epoch !== this.epoch) return;
    this.starting = undefined;
    this.retryAt = outcome === "ready" ? 0 : Date.now() + RETRY_MS;
    this.catalogue = outcome === "ready" ? catalogue : empty();
    if (outcome !== "ready") return this.lose(connection, outcome);
    connection.client.onclose = () => this.lose(connection, connection.fault());
    this.told = undefined;
    this.become({ status: "connected" });
  }

  private lose(connection: Connection, { kind, message }: Fault): void {
    if (connection !== this.connection) return;
    if (kind === "unauthorized" && this.status.status === "connected") this.triedToken = this.token();
    this.become(kind === "unauthorized" ? { status: "needs_auth" } : { status: "failed", error: message });
    if (kind !== "expired" || this.retryAt) this.tell(this.trouble());
  }

  private become(status: McpStatus): void {
    const { connection } = this;
    if (connection && status.status !== "connected") {
      this.connection = undefined;
      const closed = connection.close().finally(() => this.closing.delete(closed));
      this.closing.add(closed);
    }
    if (Bun.deepEquals(status, this.status)) return;
    this.status = status;
    this.observer.changed();
  }

  private trouble(): string {
    const { status, name } = this;
    if (status.status === "failed") return `failed: ${status.error}. \`skiff mcp debug ${name}\` shows more.`;
    if (status.status === "needs_auth") return `needs a login. Run \`skiff mcp auth ${name}\`.`;
    return status.status === "disabled" ? "was disconnected. Go on without it." : "is still starting. Try again later.";
  }

  private tell(news: string): void {
    if (news !== this.told) this.observer.notify(`The MCP server ${this.name} ${news}`);
    this.told = news;
  }

  private token(): string | undefined {
    const { settings } = this.target;
    return settings.type === "remote" ? readLogin(this.name, settings.url).tokens?.access_token : undefined;
  }
}

async function fetchList(connection: Connection, into: Catalogue, list: List) {
  const { client } = connection;
  const options = { timeout: connection.options().timeout, cacheMode: "refresh" } as const;
  if (!client.getServerCapabilities()?.[list]) return;
  if (list === "tools") {
    into.tools = (await client.listTools(undefined, options)).tools;
    into.toolsHash = Bun.hash.crc32(JSON.stringify(into.tools));
  } else if (list === "prompts") into.prompts = (await client.listPrompts(undefined, options)).prompts;
  else {
    into.resources = (await client.listResources(undefined, options)).resources;
    into.templates = (await client.listResourceTemplates(undefined, options)).resourceTemplates;
  }
}
