// One language server over time: started when it is needed, and again after a crash or a change of packages.
import { messageOf, Problem } from "../../base/errors.ts";
import { seconds, within } from "../../base/waiting.ts";
import type { ChildProgram } from "../child.ts";
import type { LspStatus } from "../controls.ts";
import type { ServerObserver } from "../shared-servers.ts";
import type { Launch } from "./connection.ts";
import { type Changed, Documents, type Report } from "./documents.ts";
import { changesPackages, FileChangeScanner } from "./file-changes.ts";
import { uriOf } from "./uris.ts";

const START_MS = 45_000;
const MOST_STARTS = 3;

export class LanguageServer {
  status?: LspStatus;
  /** This belongs to the server process that is running or starting. */
  private documents?: Documents;
  private started?: Promise<Documents | undefined>;
  private starts = 0;
  private readonly scanner: FileChangeScanner;

  constructor(
    readonly launch: Launch,
    /** The one that it was started for. */
    readonly file: string,
    private readonly observer: ServerObserver,
    private readonly spawn: () => Promise<ChildProgram>,
  ) {
    this.scanner = new FileChangeScanner(launch.root, launch.extensions);
  }

  /** As `Documents.check`. Undefined if the server is down. */
  async check(changed: Changed, signal: AbortSignal): Promise<Report[] | undefined> {
    const documents = await this.current();
    return signal.aborted ? undefined : documents?.check(changed, signal);
  }

  /** Asks about the project as it is on disk. `path` is opened first. */
  async request<T>(method: string, params: object, path?: string, signal?: AbortSignal): Promise<T> {
    const documents = await this.current();
    if (!documents) throw new Problem(this.status?.error ?? "it was stopped");
    documents.sync(path ? [path] : []);
    return documents.connection.request<T>(method, params, signal);
  }

  async close(): Promise<void> {
    this.started = undefined;
    this.starts = MOST_STARTS;
    await this.stop();
  }

  /** The running server, told of what has changed on disk. */
  private async current(): Promise<Documents | undefined> {
    const changes = await this.scanner.changes().catch(() => []);
    if (this.documents && this.status?.status === "connected" && changes.length) {
      if (changes.some(changesPackages)) {
        // The server is restarted because it would go on remembering which imports it could not find.
        void this.stop();
        this.started = undefined;
        this.starts = 0;
      } else {
        const events = changes.map(({ path, type }) => ({ uri: uriOf(path), type }));
        this.documents.connection.notify("workspace/didChangeWatchedFiles", { changes: events });
      }
    }
    if (!this.started && this.starts++ < MOST_STARTS) this.started = this.start();
    return this.started;
  }

  private async start(): Promise<Documents | undefined> {
    const { LspConnection } = await import("./connection.ts");
    if (!this.started) return undefined;
    let documents: Documents | undefined;
    try {
      const child = await this.spawn();
      if (this.started === undefined) {
        await child.close();
        return undefined;
      }
      const connection = new LspConnection(this.launch, child);
      documents = new Documents(connection);
      this.documents = documents;
      const handshake = connection.open().then(() => true);
      if (!(await within(START_MS, handshake))) throw new Problem(`it did not start within ${seconds(START_MS)}`);
      void connection.ended.then(({ how }) => {
        if (documents !== this.documents) return;
        this.fail(how);
        this.started = undefined;
      });
      this.become({ status: "connected" });
      return documents;
    } catch (error) {
      if (documents === this.documents) this.fail(messageOf(error));
      return undefined;
    }
  }

  private async stop(): Promise<void> {
    const { documents } = this;
    this.documents = undefined;
    await documents?.close();
  }

  private fail(cause: string): void {
    const error = cause.replace(/\.$/, "");
    void this.stop();
    this.become({ status: "error", error });
    const { name } = this.launch;
    this.observer.notify(`The language server ${name} failed: ${error}. Mend it, or set lsp.${name}.disabled.`);
  }

  private become(state: Pick<LspStatus, "status" | "error">): void {
    this.status = { name: this.launch.name, root: this.launch.root, ...state };
    this.observer.changed();
  }
}
