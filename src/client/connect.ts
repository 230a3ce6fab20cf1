// The backend that is a skiff server: calls go as requests, and events come back on one stream that reopens itself.
// Nothing in client/ may need Bun or Node, since a browser runs it too.
import { createParser } from "eventsource-parser";
import { messageOf, Problem } from "../base/errors.ts";
import type { Backend, Calls, NoticeListener } from "../session/backend.ts";
import type { RunResult } from "../session/events.ts";
import { lastResult } from "../session/state.ts";
import { type Endpoint, Link, Unreachable } from "./link.ts";
import { Mirror } from "./mirror.ts";
import type { FeedMessage, Returned } from "./protocol.ts";

/** Three heartbeats. */
const SILENCE_MS = 32_000;
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 3000;

export interface ConnectOptions extends Endpoint {
  /** A path on the server, by default its own directory. */
  dir?: string;
  /** How long to keep trying after the connection is lost. By default, for ever. */
  patienceMs?: number;
  mirror?: Mirror;
  /** Is told when the connection is lost and when it has caught up again, in place of the notices that say so. */
  onStatus?: (online: boolean) => void;
}

export interface Remote {
  backend: Backend;
  /** The real path of `dir` on the server. */
  directory: string;
  address: string;
  /** Resolves, with the reason, when the connection has been given up. */
  lost: Promise<Error>;
  /** Ends the connection for good. No event is applied after it. */
  close(): void;
  /** Drops the stream of events until `reconnect`. Calls still work. */
  pause(): void;
  /** Opens a new stream at once and catches up, as after a sleep, when the old one may be dead without saying so. */
  reconnect(): void;
}

export async function connect(options: ConnectOptions): Promise<Remote> {
  const link = new Link(options);
  const { directory, calls } = await link.hello(options.dir);
  const connection = new FeedConnection(link, directory, options.mirror ?? new Mirror(), options.onStatus);
  const lost = connection.keepUp(await connection.open(), options.patienceMs ?? Infinity);
  const backend: Backend = {
    ...(Object.fromEntries(
      calls.map((name) => [name, (given: object) => connection.call(name, given)]),
    ) as unknown as Calls),
    subscribe: (listener) => added(connection.mirror.listeners, listener),
    onNotice: (listener) => added(connection.noticeListeners, listener),
    follow: (sessionID) => connection.follow(sessionID),
    settled: (sessionID) => Promise.race([connection.settled(sessionID), lost.then((error) => Promise.reject(error))]),
  };
  return {
    backend,
    directory,
    address: link.address,
    lost,
    close: () => connection.closed.abort(),
    pause: () => connection.restart(true),
    reconnect: () => connection.restart(false),
  };
}

function added<T>(set: Set<T>, item: T): () => void {
  set.add(item);
  return () => set.delete(item);
}

interface OpenFeed {
  ended: Promise<unknown>;
  close(): void;
}

class FeedConnection {
  readonly closed = new AbortController();
  readonly noticeListeners = new Set<NoticeListener>();
  /** The calls that wait for their events. */
  private readonly marks = new Map<number, () => void>();
  private calls = 0;
  private feed = "";
  private isPaused = false;
  /** These end the stream that is open, and the wait before the next. */
  private stopStream?: () => void;
  private stopWaiting?: () => void;

  constructor(
    private readonly link: Link,
    private readonly directory: string,
    readonly mirror: Mirror,
    private readonly onStatus = (online: boolean) =>
      this.notify(
        online ? `Connected to ${link.address} again.` : `The connection to ${link.address} was lost. Trying again.`,
      ),
  ) {}

  restart(paused: boolean): void {
    this.isPaused = paused;
    this.stopStream?.();
    if (!paused) this.stopWaiting?.();
  }

  async call(name: string, given: object): Promise<unknown> {
    const mark = ++this.calls;
    const seen = Promise.withResolvers<void>();
    this.marks.set(mark, seen.resolve);
    try {
      const init = { method: "POST", body: JSON.stringify(given) };
      const { result, marked } = await this.link.json<Returned>(`${name}?feed=${this.feed}&mark=${mark}`, init);
      if (marked) await seen.promise;
      return result;
    } finally {
      this.marks.delete(mark);
    }
  }

  async follow(sessionID: string) {
    await this.call("follow", { sessionID, from: this.mirror.states.get(sessionID)?.seq });
    const state = this.mirror.states.get(sessionID);
    if (!state) throw new Unreachable(`The connection to ${this.link.address} was lost. Try again.`);
    return state;
  }

  /** It goes by events rather than by one long request, so that it outlasts a lost connection. */
  async settled(sessionID: string): Promise<RunResult | undefined> {
    const state = this.mirror.states.get(sessionID) ?? (await this.follow(sessionID));
    if (!state.run) return lastResult(state);
    const ended = Promise.withResolvers<RunResult>();
    const stop = added(this.mirror.listeners, (event) => {
      if (event.sessionID !== sessionID) return;
      if (event.type === "deleted")
        ended.resolve({ outcome: "interrupted", error: { kind: "aborted", message: "The session was deleted." } });
      // A run that succeeds with input still waiting is followed by another at once.
      if (event.type === "run.ended" && (event.error || !state.inbox.length))
        ended.resolve({ outcome: event.outcome, error: event.error });
    });
    return ended.promise.finally(stop);
  }

  /** Resolves once the server has named the feed. */
  async open(): Promise<OpenFeed> {
    const stop = new AbortController();
    this.stopStream = () => stop.abort();
    const watch = () => setTimeout(() => stop.abort(), SILENCE_MS);
    let watchdog = watch();
    const opened = Promise.withResolvers<string>();
    const parser = createParser({
      onEvent: ({ data }) => {
        const message = JSON.parse(data) as FeedMessage;
        if (message.type !== "open") return this.take(message);
        this.feed = message.feed;
        opened.resolve(message.version);
      },
    });
    const read = async () => {
      const { body } = await this.link.request("feed", { signal: AbortSignal.any([stop.signal, this.closed.signal]) });
      // Safari cannot iterate over a stream.
      const reader = body!.pipeThrough(new TextDecoderStream()).getReader();
      for (let next = await reader.read(); !next.done; next = await reader.read()) {
        clearTimeout(watchdog);
        watchdog = watch();
        parser.feed(next.value);
      }
    };
    const ended = read()
      .catch((error: unknown) => error instanceof Problem && opened.reject(error))
      .finally(() => {
        opened.reject(new Unreachable(`The server at ${this.link.address} closed the connection.`));
        clearTimeout(watchdog);
        stop.abort();
        this.feed = "";
        for (const release of this.marks.values()) release();
      });
    this.link.checkVersion(await opened.promise);
    return { ended, close: () => stop.abort() };
  }

  async keepUp(first: OpenFeed, patienceMs: number): Promise<Error> {
    try {
      for (let stream = first; ;) {
        await stream.ended;
        if (this.closed.signal.aborted) return new Unreachable(`The connection to ${this.link.address} was closed.`);
        this.onStatus(false);
        stream = await this.reopen(Date.now() + patienceMs);
        this.onStatus(true);
      }
    } catch (error) {
      if (patienceMs === Infinity) this.notify(`${messageOf(error)} Then attach again.`);
      return error as Error;
    }
  }

  private async reopen(deadline: number): Promise<OpenFeed> {
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      await new Promise<void>((wake) => {
        this.stopWaiting = wake;
        setTimeout(() => this.isPaused || wake(), pause);
      });
      let stream: OpenFeed | undefined;
      try {
        stream = await this.open();
        await this.catchUp();
        return stream;
      } catch (error) {
        stream?.close();
        await stream?.ended;
        const passing = error instanceof Unreachable || (error instanceof Problem && error.kind === "busy");
        if (!passing || Date.now() > deadline) throw error;
      }
    }
  }

  /** Subagents that were being heard come first, since their results come before their parents' next steps. */
  private async catchUp(): Promise<void> {
    for (const [sessionID, { seq: from }] of [...this.mirror.states].reverse()) {
      await this.call("follow", { sessionID, from }).catch((error: unknown) => {
        if (!(error instanceof Problem && error.kind === "not-found")) throw error;
        this.mirror.lose(sessionID);
      });
    }
  }

  private take(message: Exclude<FeedMessage, { type: "open" }>): void {
    if (this.closed.signal.aborted) return;
    if (message.type === "mark") this.marks.get(message.mark)?.();
    else if (message.type === "notice") for (const listener of this.noticeListeners) listener(message);
    else this.mirror.take(message);
  }

  private notify(message: string): void {
    this.take({ type: "notice", directory: this.directory, message });
  }
}
