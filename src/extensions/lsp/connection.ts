// A running language server, after its handshake.
import { basename } from "node:path";
import { Readable, Writable } from "node:stream";
import { pathToFileURL } from "node:url";
import { CancellationTokenSource, createMessageConnection, type MessageConnection } from "vscode-jsonrpc/node";
import { isObject } from "../../base/json.ts";
import { Problem } from "../../base/errors.ts";
import { VERSION } from "../../base/version.ts";
import type { Child } from "../child.ts";
import { within } from "../../base/waiting.ts";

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
  diagnosticProvider?: unknown;
  textDocumentSync?: number | { save?: boolean | { includeText?: boolean } } | null;
}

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

export class Connection {
  /** It gives a file's diagnostics when asked. Others publish them when they please. */
  pulls = false;
  /** Whether it wants to hear of saves, and with the text. */
  saves?: { includeText?: boolean };
  readonly ended: Child["ended"];
  private readonly rpc: MessageConnection;
  private readonly folders: { uri: string; name: string }[];

  constructor(
    private readonly launch: Launch,
    private readonly child: Child,
    onPublished: (published: Published) => void,
  ) {
    this.ended = child.ended;
    this.folders = [{ uri: pathToFileURL(launch.root).href, name: basename(launch.root) }];
    // A broken pipe is reported as the server's exit, which tells more.
    const input = new Writable({
      write: (data: Buffer, _, done) =>
        void child.write(data).then(
          () => done(),
          () => done(),
        ),
    });
    const rpc = (this.rpc = createMessageConnection(Readable.from(child.stdout, { objectMode: false }), input));
    rpc.onNotification("textDocument/publishDiagnostics", onPublished);
    rpc.onRequest("workspace/workspaceFolders", () => this.folders);
    rpc.onRequest("workspace/configuration", ({ items }: { items: { section?: string }[] }) =>
      items.map(({ section }) => this.setting(section)),
    );
    for (const method of ACKNOWLEDGED) rpc.onRequest(method, () => null);
    rpc.listen();
    void child.ended.then(() => rpc.dispose());
  }

  async open(): Promise<void> {
    const { initialization } = this.launch;
    const { capabilities = {} } = await this.request<{ capabilities?: Capabilities }>("initialize", {
      processId: process.pid,
      clientInfo: { name: "skiff", version: VERSION },
      // Deprecated, and still all that some servers read.
      rootPath: this.launch.root,
      rootUri: this.folders[0]!.uri,
      workspaceFolders: this.folders,
      initializationOptions: initialization,
      capabilities: CAPABILITIES,
    });
    const sync = capabilities.textDocumentSync;
    this.pulls = !!capabilities.diagnosticProvider;
    const save = typeof sync === "object" ? sync?.save : !!sync;
    this.saves = save === true ? {} : save || undefined;
    this.notify("initialized", {});
    // Some servers do nothing until they have been given settings.
    this.notify("workspace/didChangeConfiguration", { settings: initialization ?? {} });
  }

  /** `signal` tells the server to stop. It must still answer, so the caller bounds its own wait. */
  async request<T>(method: string, params: object, signal?: AbortSignal): Promise<T> {
    const source = new CancellationTokenSource();
    const cancel = () => source.cancel();
    signal?.addEventListener("abort", cancel);
    try {
      return await this.rpc.sendRequest<T>(method, params, source.token);
    } catch (error) {
      const end = await within(0, this.ended);
      throw end ? new Problem(end.how) : error;
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }

  notify(method: string, params: object): void {
    void this.unlessGone(() => this.rpc.sendNotification(method, params));
  }

  async close(): Promise<void> {
    const leave = () => this.rpc.sendRequest("shutdown").then(() => this.rpc.sendNotification("exit"));
    await within(250, this.unlessGone(leave));
    await this.child.close();
  }

  private async unlessGone(send: () => Promise<void>): Promise<void> {
    try {
      await send();
    } catch {
      // Its end is reported through `ended`.
    }
  }

  private setting(section?: string): unknown {
    const keys = section ? section.split(".") : [];
    return (
      keys.reduce<unknown>((tree, key) => (isObject(tree) ? tree[key] : undefined), this.launch.initialization) ?? null
    );
  }
}
