// The backend that is a skiff server: calls go as requests, and events come back on one stream that reopens itself.
import { createParser } from "eventsource-parser";
import { messageOf, Problem } from "../base/errors.ts";
import type { Rule } from "../config/types.ts";
import type { Message } from "../server/remote/feed.ts";
import type { Returned } from "../server/remote/index.ts";
import type { Backend, Calls, PromptRequest } from "../session/backend.ts";
import type { NoticeListener } from "../session/runtime.ts";
import { Link, type Login, Unreachable } from "./remote-link.ts";
import { Mirror } from "./remote-mirror.ts";

/** Three heartbeats. */
const SILENCE_MS = 32_000;
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 3000;

interface Attaching extends Login {
  /** A path on the server, by default its own directory. */
  dir?: string;
  /** How long to keep trying after the connection is lost. By default, for ever. */
  patienceMs?: number;
}

export interface Remote {
  backend: Backend;
  /** Prompts an idle session, under rules that the server drops when the run ends. */
  run: (request: PromptRequest, rules: Rule[]) => Promise<unknown>;
  /** The real path of `dir` on the server. */
  directory: string;
  address: string;
  /** Resolves, with the reason, when the connection has been given up. */
  lost: Promise<Error>;
}

export async function connect(url: string, options: Attaching): Promise<Remote> {
  const link = new Link(url, options);
  const { directory, calls } = await link.hello(options.dir);
  const connection = new Connection(link, directory);
  const lost = connection.keepUp(await connection.open(), options.patienceMs ?? Infinity);
  const backend: Backend = {
    ...(Object.fromEntries(
      calls.map((name) => [name, (given: object) => connection.call(name, given)]),
    ) as unknown as Calls),
    subscribe: (listener) => added(connection.mirror.listeners, listener),
    onNotice: (listener) => added(connection.noticeListeners, listener),
    follow: (sessionID) => connection.follow(sessionID),
  };
  const run: Remote["run"] = (request, rules) => connection.call("run", { ...request, rules });
  return { backend, run, directory, address: link.address, lost };
}

function added<T>(set: Set<T>, item: T): () => void {
  set.add(item);
  return () => set.delete(item);
}

interface Stream {
  ended: Promise<unknown>;
  close(): void;
}

class Connection {
  readonly mirror = new Mirror();
  readonly noticeListeners = new Set<NoticeListener>();
  /** The calls that wait for their events. */
  private readonly marks = new Map<number, () => void>();
  private calls = 0;
  private feed = "";

  constructor(
    private readonly link: Link,
    private readonly directory: string,
  ) {}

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
    await this.call("follow", { sessionID });
    const state = this.mirror.states.get(sessionID);
    if (!state) throw new Unreachable(`The connection to ${this.link.address} was lost. Try again.`);
    return state;
  }

  /** Resolves once the server has named the feed. */
  async open(): Promise<Stream> {
    const stop = new AbortController();
    const watchdog = setTimeout(() => stop.abort(), SILENCE_MS);
    const opened = Promise.withResolvers<string>();
    const parser = createParser({
      onEvent: ({ data }) => {
        const message = JSON.parse(data) as Message;
        if (message.type !== "open") return this.take(message);
        this.feed = message.feed;
        opened.resolve(message.version);
      },
    });
    const read = async () => {
      const { body } = await this.link.request("feed", { signal: stop.signal });
      for await (const text of body!.pipeThrough(new TextDecoderStream())) {
        watchdog.refresh();
        parser.feed(text);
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

  async keepUp(first: Stream, patienceMs: number): Promise<Error> {
    try {
      for (let stream = first; ;) {
        await stream.ended;
        this.notify(`The connection to ${this.link.address} was lost. Trying again.`);
        stream = await this.reopen(Date.now() + patienceMs);
        this.notify(`Connected to ${this.link.address} again.`);
      }
    } catch (error) {
      if (patienceMs === Infinity) this.notify(`${messageOf(error)} Then attach again.`);
      return error as Error;
    }
  }

  private async reopen(deadline: number): Promise<Stream> {
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      await Bun.sleep(pause);
      let stream: Stream | undefined;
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

  private take(message: Exclude<Message, { type: "open" }>): void {
    if (message.type === "mark") this.marks.get(message.mark)?.();
    else if (message.type === "notice") for (const listener of this.noticeListeners) listener(message);
    else this.mirror.take(message);
  }

  private notify(message: string): void {
    this.take({ type: "notice", directory: this.directory, message });
  }
}
