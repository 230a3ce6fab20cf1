// The files that a running language server has open, and what it has found in them.
import { messageOf, Problem } from "../../base/errors.ts";
import { within } from "../../base/waiting.ts";
import { statOf, textOrEmpty } from "../../config/disk.ts";
import { languageOf } from "../languages.ts";
import type { LspConnection, Published } from "./connection.ts";
import { type Diagnostic, errorsIn, type Findings, newErrors, parseDiagnostics } from "./diagnostics.ts";
import { pathOf, uriOf } from "./uris.ts";

/** Beyond these, the files that were used longest ago are closed. */
const MOST_OPEN = 20;
/** A server may publish a file's diagnostics in several parts, or nothing at all if they have not changed. */
const QUIET_MS = 300;
const SILENCE_MS = 2000;
const RETRY_MS = 100;

const CONTENT_MODIFIED = -32801;
const SERVER_CANCELLED = -32802;

interface Document {
  text: string;
  version: number;
  pulled: Diagnostic[];
  pushed: Diagnostic[];
  /** Why the last pull gave nothing. */
  failure?: string;
  /** Whether the server has published since the last change. */
  heard: boolean;
  /** Errors that are not news: they were reported, or were there before the first change. */
  known?: Findings;
}

/** By path, what each file held before it was changed, if that is known. */
export type Changed = Map<string, string | undefined>;

export interface Report {
  path: string;
  all: Diagnostic[];
  fresh: Diagnostic[];
}

export class Documents {
  /** These are ordered from the least to the most recently used. */
  private readonly open = new Map<string, Document>();
  /** Until it has published anything or been waited for in vain, its silence means that it is loading the project. */
  private loading = true;
  private closed = false;
  /** Resolves when the server next publishes, or is closed. */
  private news = Promise.withResolvers<true>();

  constructor(readonly connection: LspConnection) {
    connection.onPublished((published) => this.hear(published));
  }

  /**
   * The errors in the changed files, and in the other open ones. Undefined if the server has gone, and a rejection if it
   * could not check a changed file. Once `signal` fires, what it finds is kept for the next report.
   */
  async check(changed: Changed, signal: AbortSignal): Promise<Report[] | undefined> {
    await this.learnEarlierErrors(changed, signal);
    const paths = [...changed.keys()];
    this.sync(paths);
    await this.settle(paths, signal, { outlastLoading: true });
    this.loading = false;
    if (signal.aborted || this.closed) return undefined;
    const unchecked = paths.flatMap((path) => this.open.get(path) ?? []).find(isUnchecked);
    if (unchecked) throw new Problem(unchecked.failure!);
    return [...this.open].flatMap(([path, document]) => {
      if (isUnchecked(document)) return [];
      const before = document.known;
      const now = findingsOf(document);
      document.known = now;
      if (!before && !changed.has(path)) return [];
      return { path, all: diagnosticsOf(document), fresh: before ? newErrors(before, now) : now.errors };
    });
  }

  /** Opens `paths`, and brings every open file up to date: a command may have changed or removed it. */
  sync(paths: string[]): void {
    const others = [...this.open.keys()].filter((path) => !paths.includes(path));
    const all = [...others, ...paths];
    const kept = new Set(all.slice(-Math.max(MOST_OPEN, paths.length)).filter((path) => statOf(path)));
    for (const path of all) {
      if (kept.has(path)) this.showSaved(path);
      else if (this.open.delete(path)) this.tellClosed(path);
    }
  }

  close(): Promise<void> {
    this.closed = true;
    this.open.clear();
    this.wake();
    return this.connection.close();
  }

  /** Shows the server what a file held before its first change. One that reads only the disk cannot be shown that. */
  private async learnEarlierErrors(changed: Changed, signal: AbortSignal): Promise<void> {
    if (!this.connection.sync.opens) return;
    const unseen = [...changed.keys()].filter((path) => changed.get(path) && !this.open.get(path)?.known);
    for (const path of unseen) this.show(path, changed.get(path)!);
    await this.settle(unseen, signal, { outlastLoading: false });
    for (const path of unseen) {
      const document = this.open.get(path);
      if (document && !signal.aborted) document.known = findingsOf(document);
    }
  }

  private showSaved(path: string): void {
    const text = textOrEmpty(path);
    const { saves } = this.connection.sync;
    if (!this.show(path, text) || !saves) return;
    const textDocument = { uri: uriOf(path) };
    this.connection.notify("textDocument/didSave", { textDocument, text: saves.includeText ? text : undefined });
  }

  /** Gives the server this text for the file. Returns whether it had another. */
  private show(path: string, text: string): boolean {
    const earlier = this.open.get(path);
    const document = earlier ?? { text, version: 0, pulled: [], pushed: [], heard: false };
    this.open.delete(path);
    this.open.set(path, document);
    if (earlier?.text === text) return false;
    document.text = text;
    document.version++;
    document.heard = false;

    const { connection } = this;
    const textDocument = { uri: uriOf(path), version: document.version };
    if (earlier && connection.sync.changes) {
      connection.notify("textDocument/didChange", { textDocument, contentChanges: [{ text }] });
    } else if (connection.sync.opens) {
      // One that takes no changes would keep the text that the file was opened with.
      if (earlier) this.tellClosed(path);
      connection.notify("textDocument/didOpen", {
        textDocument: { ...textDocument, languageId: languageOf(path), text },
      });
    }
    return true;
  }

  private tellClosed(path: string): void {
    const { connection } = this;
    if (connection.sync.opens) connection.notify("textDocument/didClose", { textDocument: { uri: uriOf(path) } });
  }

  private hear({ uri, version, diagnostics }: Published): void {
    const document = this.open.get(pathOf(uri) ?? "");
    if (!document || (version ?? Infinity) < document.version) return;
    document.pushed = parseDiagnostics(diagnostics);
    document.heard = true;
    this.loading = false;
    this.wake();
  }

  private wake(): void {
    this.news.resolve(true);
    this.news = Promise.withResolvers();
  }

  /** Waits until the server has reported its diagnostics for `paths`. */
  private async settle(paths: string[], signal: AbortSignal, { outlastLoading }: { outlastLoading: boolean }) {
    if (!paths.length || signal.aborted) return;
    if (this.connection.pulls) {
      await Promise.all([...this.open].map(([path, document]) => this.pull(path, document, signal)));
      return;
    }
    while (!signal.aborted && !this.closed) {
      const owesAnswer = paths.some((path) => this.open.get(path)?.heard === false);
      const spoke = await within(owesAnswer ? SILENCE_MS : QUIET_MS, this.news.promise, signal);
      if (!spoke && !(outlastLoading && this.loading)) return;
    }
  }

  private async pull(path: string, document: Document, signal: AbortSignal): Promise<void> {
    const { connection } = this;
    const params = { textDocument: { uri: uriOf(path) }, identifier: connection.pulls?.identifier };
    while (!signal.aborted) {
      try {
        const report = await connection.request<{ items?: unknown } | null>("textDocument/diagnostic", params, signal);
        document.pulled = parseDiagnostics(report?.items);
        document.failure = undefined;
        return;
      } catch (error) {
        if (!mayRetry(error)) {
          document.pulled = [];
          document.failure = messageOf(error) || "it gave no reason";
          return;
        }
        await Bun.sleep(RETRY_MS);
      }
    }
  }
}

function mayRetry(error: unknown): boolean {
  const { code, data } = error as { code?: unknown; data?: { retriggerRequest?: boolean } | null };
  return code === CONTENT_MODIFIED || (code === SERVER_CANCELLED && data?.retriggerRequest !== false);
}

/** A failed pull is no clean result, unless the server has published one instead. */
const isUnchecked = ({ failure, heard }: Document) => failure !== undefined && !heard;

/** A server may both publish a diagnostic and return it when asked. */
function diagnosticsOf({ pulled, pushed }: Document): Diagnostic[] {
  const keyOf = ({ range, message }: Diagnostic) => JSON.stringify([range.start, message]);
  return [...new Map([...pulled, ...pushed].map((one) => [keyOf(one), one])).values()];
}

const findingsOf = (document: Document): Findings => ({
  text: document.text,
  errors: errorsIn(diagnosticsOf(document)),
});
