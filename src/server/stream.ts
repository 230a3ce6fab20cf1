// Server-sent events. Sending never waits, and a reader that falls too far behind is cut off.
import { mask } from "../base/secrets.ts";
import type { Context } from "./route.ts";

/** In characters. A reader may be this far behind only while it keeps reading. */
const BACKLOG = 4 * 2 ** 20;
const PATIENCE_MS = 5000;
/** No reader may be further behind than this, which leaves room for the largest prompt. */
const MOST = 64 * 2 ** 20;
const CHUNK = 256 * 2 ** 10;

/** One event as it goes on the wire, with every key that skiff holds masked. */
export const frame = (data: unknown): string => `data: ${mask(JSON.stringify(data))}\n\n`;

export interface Feed {
  /** Called before the reply is returned, so nothing after the headers is lost. Returns what ends the subscription. */
  open(send: (text: string) => void): () => void;
  heartbeat: { everyMs: number; text(): string };
}

/** The headers go out with the first text, so `open` sends a greeting. */
export function eventStream({ request, closed }: Pick<Context, "request" | "closed">, feed: Feed): Response {
  let waiting: string[] = [];
  let size = 0;
  let lastTaken = 0;
  let ended = false;
  let wake: (() => void) | undefined;
  let unsubscribe: (() => void) | undefined;

  function send(text: string): void {
    if (ended) return;
    if (!size) lastTaken = performance.now();
    if (size > MOST || (size > BACKLOG && performance.now() - lastTaken > PATIENCE_MS)) return drop();
    waiting.push(text);
    size += text.length;
    rouse();
  }

  /** Waits for the end of this turn of the event loop, so that a burst of events is one write. */
  function rouse(): void {
    if (wake) setImmediate(wake);
    wake = undefined;
  }

  function end(): void {
    if (ended) return;
    ended = true;
    clearInterval(heart);
    closed.removeEventListener("abort", end);
    unsubscribe?.();
    rouse();
  }

  function drop(): void {
    [waiting, size] = [[], 0];
    end();
  }

  function take(): string {
    let [count, length] = [0, 0];
    while (count < waiting.length && length < CHUNK) length += waiting[count++]!.length;
    size -= length;
    lastTaken = performance.now();
    return waiting.splice(0, count).join("");
  }

  const heart = setInterval(() => send(feed.heartbeat.text()), feed.heartbeat.everyMs).unref();
  try {
    unsubscribe = feed.open(send);
  } catch (error) {
    drop();
    throw error;
  }
  closed.addEventListener("abort", end);
  request.signal.addEventListener("abort", drop);
  if (closed.aborted || request.signal.aborted) end();

  let cancelled = false;
  const body = new ReadableStream<Uint8Array>(
    {
      async pull(output) {
        if (!size && !ended) await new Promise<void>((resolve) => (wake = resolve));
        if (size) output.enqueue(Buffer.from(take()));
        else if (!cancelled) output.close();
      },
      cancel() {
        cancelled = true;
        drop();
      },
    },
    { highWaterMark: 0 },
  );
  const headers = { "content-type": "text/event-stream", "cache-control": "no-cache", "x-accel-buffering": "no" };
  return new Response(body, { headers });
}

export type Subscribe<T> = (listener: (item: T) => void) => () => void;

/** One source for many listeners. It is started for the first and stopped after the last, so nobody works for nobody. */
export function shared<T>(source: Subscribe<T>): Subscribe<T> {
  const listeners = new Set<(item: T) => void>();
  let stop: (() => void) | undefined;
  return (listener) => {
    listeners.add(listener);
    stop ??= source((item) => listeners.forEach((each) => each(item)));
    return () => {
      if (!listeners.delete(listener) || listeners.size) return;
      stop?.();
      stop = undefined;
    };
  };
}
