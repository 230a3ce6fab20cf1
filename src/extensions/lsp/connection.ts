// A running language server, after its handshake.
import { basename } from "node:path";
import { Readable, Writable } from "node:stream";
import {
  CancellationToken,
  CancellationTokenSource,
  createMessageConnection,
  type MessageConnection,
} from "vscode-jsonrpc/node";
import { Problem } from "../../base/errors.ts";
import { isObject } from "../../base/json.ts";
import { VERSION } from "../../base/version.ts";
import { within } from "../../base/waiting.ts";
import type { ChildProgram } from "../child.ts";
import { uriOf } from "./uris.ts";

export interface Launch {
  name: string;
  argv: string[];
  root: string;
  extensions: string[];
  env?: Record<string, string>;
  initialization?: Record<string, unknown>;
}

export interface Published {
  uri: string;
  version?: number;
  diagnostics: unknown;
}

interface Capabilities {
  diagnosticProvider?: { identifier?: string } | null;
  textDocumentSync?:
    number | { openClose?: boolean; change?: number; save?: boolean | { includeText?: boolean } } | null;
}

/** What a server wants to hear of a file. What it has not asked for must not be sent. */
interface Sync {
  opens: boolean;
  changes: boolean;
  saves?: { includeText?: boolean };
}

function syncOf({ textDocumentSync: given }: Capabilities): Sync {
  if (!given) return { opens: false, changes: false };
  // The older form, which names only how changes are sent. Whole texts suit either way.
  if (typeof given === "number") return { opens: true, changes: true, saves: {} };
  const { openClose, change, save } = given;
  return { opens: !!openClose, changes: !!change, saves: save === true ? {} : save || undefined };
}

const SHUTDOWN_MS = 250;

const CAPABILITIES = {
  general: { positionEncodings: ["utf-16"] },
  workspace: { configuration: true, workspaceFolders: true, symbol: {}, didChangeWatchedFiles: {} },
  textDocument: {
    synchronization: { didSave: true },
    publishDiagnostics: { versionSupport: true },
    diagnostic: {},
    hover: { contentFormat: ["markdown", "plaintext"] },
    documentSymbol: { hierarchicalDocumentSymbolSupport: true },
    definition: {},
    references: {},
    implementation: {},
    callHierarchy: {},
  },
};

/** Requests that need an answer and no action. */
const ACKNOWLEDGED = [
  "client/registerCapability",
  "client/unregisterCapability",
  "window/workDoneProgress/create",
  "window/showMessageRequest",
  "workspace/diagnostic/refresh",
];

/** A server's end is reported through `ended`. */
const unlessGone = (send: () => Promise<void>) => Promise.try(send).catch(() => {});

export class LspConnection {
  /** It gives a file's diagnostics when asked. Others publish them when they please. */
  pulls?: { identifier?: string };
  sync = syncOf({});
  readonly ended: ChildProgram["ended"];
  /** From the answer to `initialize` until `shutdown`. Nothing else may be sent before or after. */
  private ready = false;
  private readonly rpc: MessageConnection;
  private readonly folders: { uri: string; name: string }[];

  constructor(
    private readonly launch: Launch,
    private readonly child: ChildProgram,
  ) {
    this.ended = child.ended;
    this.folders = [{ uri: uriOf(launch.root), name: basename(launch.root) }];
    const input = new Writable({ write: (data: Buffer, _, done) => void child.write(data).then(() => done()) });
    const rpc = createMessageConnection(Readable.from(child.stdout, { objectMode: false }), input);
    this.rpc = rpc;
    rpc.onRequest("workspace/workspaceFolders", () => this.folders);
    rpc.onRequest("workspace/configuration", ({ items }: { items: { section?: string }[] }) =>
      items.map(({ section }) => this.setting(section)),
    );
    for (const method of ACKNOWLEDGED) rpc.onRequest(method, () => null);
    rpc.listen();
    void child.ended.then(() => rpc.dispose());
  }

  onPublished(listener: (published: Published) => void): void {
    this.rpc.onNotification("textDocument/publishDiagnostics", listener);
  }

  async open(): Promise<void> {
    const { initialization } = this.launch;
    const { capabilities = {} } = await this.send<{ capabilities?: Capabilities }>("initialize", {
      processId: process.pid,
      clientInfo: { name: "skiff", version: VERSION },
      // Deprecated, and still all that some servers read.
      rootPath: this.launch.root,
      rootUri: this.folders[0]!.uri,
      workspaceFolders: this.folders,
      initializationOptions: initialization,
      capabilities: CAPABILITIES,
    });
    this.pulls = capabilities.diagnosticProvider || undefined;
    this.sync = syncOf(capabilities);
    this.ready = true;
    this.notify("initialized", {});
    // Some servers do nothing until they have been given settings.
    this.notify("workspace/didChangeConfiguration", { settings: initialization ?? {} });
  }

  /** `signal` tells the server to stop. It must still answer, so the caller bounds its own wait. */
  async request<T>(method: string, params: object, signal?: AbortSignal): Promise<T> {
    if (!this.ready) throw new Problem("it was stopped");
    const source = new CancellationTokenSource();
    const cancel = () => this.ready && source.cancel();
    signal?.addEventListener("abort", cancel);
    try {
      return await this.send<T>(method, params, source.token);
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }

  notify(method: string, params: object): void {
    if (this.ready) void unlessGone(() => this.rpc.sendNotification(method, params));
  }

  async close(): Promise<void> {
    if (this.ready) {
      this.ready = false;
      const leave = () => this.rpc.sendRequest("shutdown").then(() => this.rpc.sendNotification("exit"));
      await within(SHUTDOWN_MS, unlessGone(leave));
    }
    await this.child.close();
  }

  private async send<T>(method: string, params: object, token = CancellationToken.None): Promise<T> {
    try {
      return await this.rpc.sendRequest<T>(method, params, token);
    } catch (error) {
      const end = await within(0, this.ended);
      throw end ? new Problem(end.how) : error;
    }
  }

  private setting(section?: string): unknown {
    let value: unknown = this.launch.initialization;
    for (const key of section ? section.split(".") : []) value = isObject(value) ? value[key] : undefined;
    return value ?? null;
  }
}
