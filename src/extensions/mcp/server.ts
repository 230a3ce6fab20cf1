// One MCP server over time: its status, what it offers, and getting it back when it is lost.
import type { Client, RequestOptions } from "@modelcontextprotocol/client";
import { Problem } from "../../base/errors.ts";
import { mask } from "../../base/secrets.ts";
import { clip } from "../../base/text.ts";
import { seconds, within } from "../../base/waiting.ts";
import type { McpStatus } from "../controls.ts";
import type { ServerObserver } from "../shared-servers.ts";
import { emptyCatalogue, CatalogueLoader } from "./catalogue.ts";
import type { Connection } from "./connection.ts";
import type { ConnectionFault, ServerTarget } from "./faults.ts";
import { readLogin } from "./logins.ts";

const DEFAULT_TIMEOUT_MS = 60_000;
/** How long turns wait for a server that has no `timeout` of its own. It joins a later step when it is ready. */
const PATIENCE_MS = 15_000;
/** The pause between attempts to start a server that has failed to start. */
const RETRY_MS = 60_000;
/** The upper bound on a configured timeout, well below what a timer can hold. */
const LONGEST_TIMEOUT_MS = 2 ** 30;
const LONGEST_INSTRUCTIONS = 4000;

export class Server {
  readonly name: string;
  status: McpStatus = { status: "pending" };
  /** Kept while a lost server is being brought back, so that the model's tools stay the same. */
  catalogue = emptyCatalogue();
  connection?: Connection;
  private readonly target: ServerTarget;
  private readonly patience: number;
  private starting?: Promise<void>;
  private loader?: CatalogueLoader;
  private readonly closing = new Set<Promise<void>>();
  /** Counts starts and stops, so that a start that was overtaken changes nothing. */
  private epoch = 0;
  private startedAt = 0;
  private retryAt = 0;
  private triedToken?: string;
  private told?: string;

  constructor(
    { timeout, ...target }: Omit<ServerTarget, "timeout"> & { timeout?: number },
    private readonly observer: ServerObserver,
  ) {
    this.name = target.name;
    this.target = { ...target, timeout: Math.min(timeout || DEFAULT_TIMEOUT_MS, LONGEST_TIMEOUT_MS) };
    this.patience = timeout ? this.target.timeout : PATIENCE_MS;
  }

  /** What it says about the use of its tools, for the model. Empty if it says nothing. */
  get instructions(): string {
    const { instructions: said } = this.catalogue;
    return said ? `The MCP server ${this.name} says of its tools:\n${clip(mask(said), LONGEST_INSTRUCTIONS)}` : "";
  }

  /** Waits a little for a list that the server has said is changed. */
  async refreshed(signal?: AbortSignal): Promise<void> {
    if (!this.starting) await this.loader?.settled(signal);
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
    this.catalogue = emptyCatalogue();
    this.become({ status: "disabled" });
    await Promise.all(this.closing);
  }

  private async open(epoch: number): Promise<void> {
    this.startedAt = Date.now();
    this.triedToken = this.token();
    this.become({ status: "pending" });
    const { Connection } = await import("./connection.ts");
    if (epoch !== this.epoch) return;
    const connection = new Connection(this.target, (list) => loader.refresh(list));
    const loader: CatalogueLoader = new CatalogueLoader(connection, () => this.observer.changed());
    this.connection = connection;
    this.loader = loader;
    const fault = await startUp(connection, loader);
    if (epoch !== this.epoch) return;
    this.starting = undefined;
    this.retryAt = fault ? Date.now() + RETRY_MS : 0;
    this.catalogue = fault ? emptyCatalogue() : loader.catalogue;
    if (fault) return this.lose(connection, fault);
    connection.client.onclose = () => this.lose(connection, connection.fault());
    this.told = undefined;
    this.become({ status: "connected" });
  }

  private lose(connection: Connection, { kind, message }: ConnectionFault): void {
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

/** The handshake and the first lists, within the server's timeout. Gives what went wrong, if anything did. */
async function startUp(connection: Connection, loader: CatalogueLoader): Promise<ConnectionFault | undefined> {
  const { timeout } = connection.target;
  async function work(): Promise<true> {
    await connection.open();
    await loader.fetchAll();
    if (!connection.client.transport) throw new Problem("the connection closed");
    return true;
  }
  try {
    if (await within(timeout, work())) return undefined;
    return { kind: "lost", message: `it did not answer within ${seconds(timeout)}` };
  } catch (error) {
    return connection.fault(error);
  }
}
