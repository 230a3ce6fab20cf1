// One language server over time: the files that it has open, and what it has found in them.
import { fileURLToPath, pathToFileURL } from "node:url";
import { messageOf, Problem } from "../../base/errors.ts";
import { statOf } from "../../config/disk.ts";
import type { Child } from "../child.ts";
import type { LspStatus } from "../controls.ts";
import { languageOf } from "../languages.ts";
import { textOf } from "../programs.ts";
import { seconds, within } from "../../base/waiting.ts";
import type { Connection, Launch, Published } from "./connection.ts";
import { type Diagnostic, errorsIn, type Findings, newErrors, parseDiagnostics } from "./diagnostics.ts";
import { changesPackages, Survey } from "./survey.ts";

const START_MS = 45_000;
const MOST_STARTS = 3;
/** Beyond these, the files that were used longest ago are closed. */
const MOST_OPEN = 20;
/** A server may publish a file's diagnostics in several parts, or nothing at all if they have not changed. */
const QUIET_MS = 300;
const SILENCE_MS = 2000;

const uriOf = (path: string) => pathToFileURL(path).href;

interface Document {
  text: string;
  version: number;
  pulled: Diagnostic[];
  pushed?: Diagnostic[];
  /** Whether the server has published since the last change. */
  heard: boolean;
  /** Errors that are not news: they were reported, or were there before the first change. */
  known?: Findings;
}

export interface Report {
  path: string;
  all: Diagnostic[];
  fresh: Diagnostic[];
}

export class Server {
  status?: LspStatus;
  private connection?: Connection;
  private started?: Promise<Connection | undefined>;
  private starts = 0;
  /** Until it has published anything or been waited for in vain, its silence means that it is loading the project. */
  private loading = true;
  private readonly documents = new Map<string, Document>();
  private readonly survey: Survey;
  private readonly listeners = new Set<() => void>();

  constructor(
    readonly launch: Launch,
    /** The one that it was started for. */
    readonly file: string,
    private readonly observer: { notify(message: string): void; changed(): void },
    private readonly spawn: () => Promise<Child>,
  ) {
    this.survey = new Survey(launch.root, launch.extensions);
  }

  /**
   * The errors in `changed`, which maps paths to their text before the change, and in the other open files.
   * Undefined if the server is down. Once `signal` fires, what it finds is kept for the next report.
   */
  async check(changed: Map<string, string | undefined>, signal: AbortSignal): Promise<Report[] | undefined> {
    const connection = await this.current();
    if (!connection || signal.aborted) return undefined;
    const unseen = [...changed].filter(([path, before]) => before && !this.documents.get(path)?.known);
    for (const [path, before] of unseen) this.show(connection, path, before!);
    await this.settle(
      connection,
      unseen.map(([path]) => path),
      signal,
    );
    for (const [path] of unseen) {
      const document = this.documents.get(path);
      if (document && !signal.aborted) document.known = findings(document);
    }
    this.sync(connection, [...changed.keys()]);
    await this.settle(connection, [...changed.keys()], signal, true);
    this.loading = false;
    if (signal.aborted || connection !== this.connection) return undefined;
    return [...this.documents].flatMap(([path, document]) => {
      const [before, now] = [document.known, findings(document)];
      document.known = now;
      if (!before && !changed.has(path)) return [];
      return { path, all: diagnosticsOf(document), fresh: before ? newErrors(before, now) : now.errors };
    });
  }

  /** Asks about the project as it is on disk. `path` is opened first. */
  async request<T>(method: string, params: object, path?: string, signal?: AbortSignal): Promise<T> {
    const connection = await this.current();
    if (!connection) throw new Problem(this.status?.error ?? "it was stopped");
    this.sync(connection, path ? [path] : []);
    return connection.request<T>(method, params, signal);
  }

  async close(): Promise<void> {
    const { connection } = this;
    [this.connection, this.started, this.starts] = [undefined, undefined, MOST_STARTS];
    await connection?.close();
  }

  /** The running server, told of what has changed on disk. */
  private async current(): Promise<Connection | undefined> {
    const changes = await this.survey.changes().catch(() => []);
    const { connection } = this;
    if (connection && this.status?.status === "connected" && changes.length) {
      if (changes.some(changesPackages)) {
        // It would go on remembering which imports it could not find.
        this.drop();
        [this.started, this.starts] = [undefined, 0];
      } else {
        const events = changes.map(({ path, type }) => ({ uri: uriOf(path), type }));
        connection.notify("workspace/didChangeWatchedFiles", { changes: events });
      }
    }
    return this.start();
  }

  private async start(): Promise<Connection | undefined> {
    if (!this.started && this.starts++ < MOST_STARTS) this.started = this.open();
    return this.started;
  }

  private async open(): Promise<Connection | undefined> {
    const { Connection } = await import("./connection.ts");
    if (!this.started) return undefined;
    let connection: Connection | undefined;
    try {
      const child = await this.spawn();
      if (this.started === undefined) return void (await child.close());
      connection = this.connection = new Connection(this.launch, child, (published) => this.hear(published));
      if (
        !(await within(
          START_MS,
          connection.open().then(() => true),
        ))
      )
        throw new Problem(`it did not start within ${seconds(START_MS)}`);
      void connection.ended.then(({ how }) => {
        if (connection !== this.connection) return;
        this.fail(how);
        this.started = undefined;
      });
      this.become({ status: "connected" });
      return connection;
    } catch (error) {
      if (connection === this.connection) this.fail(messageOf(error));
      return undefined;
    }
  }

  private drop(): void {
    void this.connection?.close();
    this.connection = undefined;
    this.loading = true;
    this.documents.clear();
    for (const listener of this.listeners) listener();
  }

  private fail(cause: string): void {
    const error = cause.replace(/\.$/, "");
    this.drop();
    this.become({ status: "error", error });
    const { name } = this.launch;
    this.observer.notify(`The language server ${name} failed: ${error}. Mend it, or set lsp.${name}.disabled.`);
  }

  private become(state: Pick<LspStatus, "status" | "error">): void {
    this.status = { name: this.launch.name, root: this.launch.root, ...state };
    this.observer.changed();
  }

  /** Opens `paths`, and brings every open file up to date: a command may have changed or removed it. */
  private sync(connection: Connection, paths: string[]): void {
    const all = [...[...this.documents.keys()].filter((path) => !paths.includes(path)), ...paths];
    const kept = new Set(all.slice(-Math.max(MOST_OPEN, paths.length)).filter((path) => statOf(path)));
    for (const path of all) {
      const textDocument = { uri: uriOf(path) };
      if (!kept.has(path)) {
        if (this.documents.delete(path)) connection.notify("textDocument/didClose", { textDocument });
        continue;
      }
      const [text, { saves }] = [textOf(path), connection];
      if (this.show(connection, path, text) && saves)
        connection.notify("textDocument/didSave", { textDocument, ...(saves.includeText && { text }) });
    }
  }

  /** Gives the server this text for the file. Returns whether it had another. */
  private show(connection: Connection, path: string, text: string): boolean {
    const [uri, open] = [uriOf(path), this.documents.get(path)];
    this.documents.delete(path);
    this.documents.set(path, open ?? { text, version: 1, pulled: [], heard: false });
    if (open?.text === text) return false;
    if (open) {
      Object.assign(open, { text, version: open.version + 1, heard: false });
      connection.notify("textDocument/didChange", {
        textDocument: { uri, version: open.version },
        contentChanges: [{ text }],
      });
    } else
      connection.notify("textDocument/didOpen", {
        textDocument: { uri, languageId: languageOf(path), version: 1, text },
      });
    return true;
  }

  private hear({ uri, version, diagnostics }: Published): void {
    // Servers differ in which characters of a path they escape.
    const document = uri.startsWith("file:///") ? this.documents.get(fileURLToPath(uri)) : undefined;
    if (!document || (version ?? Infinity) < document.version) return;
    Object.assign(document, { pushed: parseDiagnostics(diagnostics), heard: true });
    this.loading = false;
    for (const listener of this.listeners) listener();
  }

  /** Waits until the server has had its say on `paths`. Only a `patient` wait outlasts its loading. */
  private async settle(connection: Connection, paths: string[], signal: AbortSignal, patient = false): Promise<void> {
    if (!paths.length || signal.aborted) return;
    if (connection.pulls)
      return void (await Promise.all(
        [...this.documents].map(([path, document]) => pull(connection, path, document, signal)),
      ));
    while (!signal.aborted && connection === this.connection) {
      const awaited = paths.flatMap((path) => this.documents.get(path) ?? []).filter(({ heard }) => !heard);
      const { promise, resolve } = Promise.withResolvers<true>();
      const listener = () => resolve(true);
      this.listeners.add(listener);
      const spoke = await within(awaited.length ? SILENCE_MS : QUIET_MS, promise, signal);
      this.listeners.delete(listener);
      if (!spoke && !(patient && this.loading)) return;
    }
  }
}

const diagnosticsOf = ({ pulled, pushed = [] }: Document) => [
  ...new Map([...pulled, ...pushed].map((one) => [JSON.stringify([one.range.start, one.message]), one])).values(),
];

const findings = (document: Document): Findings => ({ text: document.text, errors: errorsIn(diagnosticsOf(document)) });

/** The protocol's codes for a request that the server dropped, and that may be made again. */
const TRY_AGAIN: unknown[] = [-32801, -32802];

async function pull(connection: Connection, path: string, document: Document, signal: AbortSignal): Promise<void> {
  const params = { textDocument: { uri: uriOf(path) } };
  while (!signal.aborted) {
    try {
      const report = await connection.request<{ items?: unknown } | null>("textDocument/diagnostic", params, signal);
      return void (document.pulled = parseDiagnostics(report?.items));
    } catch (error) {
      if (!TRY_AGAIN.includes((error as { code?: unknown }).code)) return void (document.pulled = []);
      await Bun.sleep(100);
    }
  }
}
