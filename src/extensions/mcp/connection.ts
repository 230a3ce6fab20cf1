// One connection to one MCP server. Loading the client library is dear, so this file is imported only to connect.
import {
  Client,
  type FetchLike,
  InsufficientScopeError,
  ProtocolError,
  type RequestOptions,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { basename, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { messageOf, Problem } from "../../base/errors.ts";
import { log } from "../../base/log.ts";
import { expandHome } from "../../base/paths.ts";
import { clip, printable } from "../../base/text.ts";
import { USER_AGENT, VERSION } from "../../base/version.ts";
import { statOf } from "../../config/disk.ts";
import { redact } from "../../config/redact.ts";
import type { McpServer } from "../../config/schema.ts";
import { isUrl } from "../../config/tree.ts";
import { seconds, within } from "../../base/waiting.ts";
import { usesOAuth } from "./logins.ts";
import { mend } from "./mend.ts";
import { sdkLogger, storedAuth } from "./oauth.ts";
import { StdioTransport } from "./stdio.ts";

export interface Target {
  name: string;
  settings: McpServer;
  /** The working directory, if the server has to do with one. */
  directory?: string;
  /** For the handshake, and for each request since its last sign of progress. */
  timeout: number;
}

export type List = "tools" | "prompts" | "resources";

/** What a failure means for the connection. */
export interface Fault {
  /** `refused`: it stands. `lost`: it is gone. `expired`: it is gone, and the request was not acted on. */
  kind: "refused" | "lost" | "expired" | "unauthorized";
  message: string;
}

/** Progress reports keep a request alive for this long, or for ten of its timeouts if that is longer. */
const LONGEST_MS = 600_000;

/** A stream of events may rightly be silent for longer than Bun would allow. */
const patientFetch: FetchLike = (url, init) => fetch(url, { ...init, timeout: false } as RequestInit);

const httpStatus = (error: unknown) => (error instanceof SdkHttpError ? error.data.status : undefined);

/** A server that is given folders in its command is told of no roots: the reference file server would take them instead. */
function rootsOf({ settings, directory }: Target) {
  if (!directory) return undefined;
  const isFolder = (arg: string) => arg && statOf(resolve(directory, expandHome(arg)))?.isDirectory();
  if (settings.type === "local" && settings.command.slice(1).some(isFolder)) return undefined;
  return [{ uri: pathToFileURL(directory).href, name: basename(directory) }];
}

/** The library describes a malformed reply with its validator's whole report, as JSON. */
function plainly(message: string): string {
  const [, path, complaint] = /"path": \[([^\]]*)\],\s*"message": "(.*)"/.exec(message) ?? [];
  if (!complaint) return message;
  return `its reply breaks the protocol at ${path!.match(/[^\s",]+/g)?.join(".") ?? "the top"} (${complaint.replaceAll("\\", "")})`;
}

export class Connection {
  client!: Client;
  private transport?: Transport;
  private closed = false;

  constructor(
    private readonly target: Target,
    private readonly onListChanged?: (list: List) => void,
  ) {}

  get kind(): string {
    if (this.transport instanceof StdioTransport) return "stdio";
    return this.transport instanceof StreamableHTTPClientTransport ? "streamable HTTP" : "SSE";
  }

  /**
   * Nearly every server takes the `initialize` handshake, and some older ones end at any other first message, so it
   * goes first. One that turns it down may be of the 2026-07-28 revision, which has none, or may speak only SSE.
   */
  async open(): Promise<void> {
    try {
      await this.attempt();
    } catch (error) {
      const status = httpStatus(error);
      const worked = (attempt: Promise<void>) =>
        attempt.then(
          () => true,
          (next: unknown) => next instanceof UnauthorizedError && Promise.reject(next),
        );
      if ((error instanceof ProtocolError || status === 400) && (await worked(this.attempt("discover")))) return;
      if ((status === 400 || status === 404 || status === 405) && (await worked(this.attempt("sse")))) return;
      throw error;
    }
  }

  options(signal?: AbortSignal): RequestOptions {
    const { timeout } = this.target;
    const maxTotalTimeout = Math.max(timeout * 10, LONGEST_MS);
    // A server reports progress only to a client that asks for it.
    return { signal, timeout, maxTotalTimeout, resetTimeoutOnProgress: true, onprogress() {} };
  }

  fault(error?: unknown): Fault {
    const { transport, target } = this;
    const fault = (kind: Fault["kind"], text: string) => {
      const line = printable(redact(text)).replace(/\s+/g, " ").trim();
      return { kind, message: clip(line.replace(/\.$/, ""), 1000) };
    };
    const status = httpStatus(error);
    if (transport instanceof StdioTransport && transport.cause) return fault("lost", transport.cause);
    if (error === undefined) return fault("lost", "the connection closed");
    if (usesOAuth(target.settings) && (error instanceof UnauthorizedError || status === 401))
      return fault("unauthorized", "it needs a login");
    if (error instanceof InsufficientScopeError)
      return fault("refused", `the login lacks a scope (${error.requiredScope}); set oauth.scope and log in again`);
    if (error instanceof SdkHttpError) {
      const { text } = error.data;
      const said = typeof text === "string" && !text.trimStart().startsWith("<") ? clip(text, 300) : "";
      // The specification says 404 for a session that has ended. Many servers say 400.
      const ended = transport?.sessionId && (status === 404 || (status === 400 && /session/i.test(said)));
      return fault(ended ? "expired" : "refused", `it answered HTTP ${status} ${said}`);
    }
    if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout) {
      const { maxTotalTimeout = target.timeout } = (error.data ?? {}) as RequestOptions;
      return fault("refused", `it did not answer within ${seconds(maxTotalTimeout)}`);
    }
    const answered = error instanceof ProtocolError || (error instanceof SdkError && this.client?.transport);
    return fault(answered ? "refused" : "lost", plainly(messageOf(error)));
  }

  async close(): Promise<void> {
    this.closed = true;
    const { transport } = this;
    if (transport instanceof StreamableHTTPClientTransport)
      await within(500, transport.terminateSession()).catch(() => {});
    await transport?.close();
  }

  private async attempt(way?: "discover" | "sse"): Promise<void> {
    await this.transport?.close();
    if (this.closed) throw new Problem("it was disconnected");
    const { name, timeout } = this.target;
    const versionNegotiation = way === "discover" ? ({ mode: "auto" } as const) : undefined;
    const { onListChanged: changed } = this;
    const follow = (list: List) => ({ autoRefresh: false, debounceMs: 0, onChanged: () => changed?.(list) });
    const listChanged = changed && {
      tools: follow("tools"),
      prompts: follow("prompts"),
      resources: follow("resources"),
    };
    const roots = rootsOf(this.target);
    const options = { logger: sdkLogger, listChanged, versionNegotiation, capabilities: roots && { roots: {} } };
    this.client = new Client({ name: "skiff", version: VERSION }, options);
    if (roots) this.client.setRequestHandler("roots/list", () => ({ roots }));
    // The library follows a list only if the server said at the handshake that it may change.
    this.client.fallbackNotificationHandler = ({ method }) => {
      const list = /^notifications\/(tools|prompts|resources)\/list_changed$/.exec(method)?.[1];
      return Promise.resolve(list ? changed?.(list as List) : undefined);
    };
    const transport = (this.transport = this.makeTransport(way === "sse"));
    // The library calls this before its own handler.
    transport.onmessage = mend;
    this.client.onerror = (error) => {
      log("DEBUG", `MCP server ${name}: ${redact(error.message)}`);
      // An SSE session ends with its stream. The library would open another, and never shake hands on it.
      if (error instanceof SseError) void transport.close();
    };
    await this.client.connect(transport, { timeout });
  }

  private makeTransport(sse: boolean): Transport {
    const { name, settings, directory } = this.target;
    if (settings.type === "local") {
      const cwd = resolve(directory ?? ".", expandHome(settings.cwd ?? "."));
      return new StdioTransport([settings.command, cwd, settings.environment]);
    }
    const url = isUrl(settings.url) && URL.parse(settings.url);
    if (!url) throw new Problem(`its url, "${settings.url}", is not an http or https address`);
    const headers = new Headers(settings.headers);
    if (!headers.has("user-agent")) headers.set("user-agent", USER_AGENT);
    const authProvider = usesOAuth(settings) ? storedAuth(name, settings) : undefined;
    const options = { authProvider, requestInit: { headers: headers.toJSON() }, fetch: patientFetch };
    return sse ? new SSEClientTransport(url, options) : new StreamableHTTPClientTransport(url, options);
  }
}
