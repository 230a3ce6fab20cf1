// One request, tried until it is answered: bounded retries first, then the fallback models.
import { isRetryable, ModelError, type ModelFailure } from "../model/error.ts";
import type { Delta, Model, ModelRequest, Reply } from "../model/types.ts";
import { saysSomething } from "./transcript.ts";
import type { Conversation } from "./turn.ts";

const LONGEST_WAIT_MS = 60_000;
/** A provider that has not answered yet may simply be set up wrongly, so the user hears of it soon. */
const WAITS_UNPROVEN = [500, 1000, 2000, 3000, 4000];
/** One that has answered is likely to come back, and work is at stake. */
const WAITS_PROVEN = [500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000];
const RETRIES_BEFORE_FALLBACK = 2;
const RETRIES_WHEN_EMPTY = 2;
const EMPTY: ModelFailure = { kind: "transient", message: "The model's reply was empty." };

const proven = new WeakSet<Model>();

export interface Attempt {
  /** The step or compaction that it is for. */
  id: string;
  request(model: Model): Promise<ModelRequest> | ModelRequest;
  onDelta(delta: Delta): void;
  /** Called once front ends have been told to drop what streamed. */
  onRetry?(): void;
  /** Whether a reply with no text and no call is a failure. */
  needsContent: boolean;
}

/** How it has gone with the model now in use. */
interface Tally {
  retries: number;
  empties: number;
}

export async function send(talk: Conversation, attempt: Attempt): Promise<Reply> {
  talk.budget.admit(talk.model);
  let tally: Tally = { retries: 0, empties: 0 };
  for (let failures = 1; ; failures++) {
    const result = await tryOnce(talk, attempt);
    if ("blocks" in result) return result;
    const error = result;
    if (error === EMPTY) tally.empties++;
    const wait = waitAfter(error, tally, talk.model);
    const givingUp = wait === undefined || tally.retries >= RETRIES_BEFORE_FALLBACK;
    const fallback = givingUp ? await nextModel(talk, error) : undefined;
    const pause = fallback ? 0 : wait;
    if (pause === undefined) throw new ModelError(error);
    tally.retries++;
    if (fallback) {
      talk.model = fallback;
      talk.budget.requirePrices(fallback);
      tally = { retries: 0, empties: 0 };
    }
    const at = Date.now() + pause;
    talk.show({ type: "retry", id: attempt.id, attempt: failures, at, error, model: fallback?.ref });
    attempt.onRetry?.();
    await sleep(pause, talk.signal);
  }
}

async function sleep(ms: number, signal: AbortSignal): Promise<void> {
  const timers = await import("node:timers/promises");
  await timers.setTimeout(ms, undefined, { signal }).catch(() => signal.throwIfAborted());
}

async function tryOnce(talk: Conversation, attempt: Attempt): Promise<Reply | ModelFailure> {
  talk.signal.throwIfAborted();
  try {
    const reply = await talk.model.send(await attempt.request(talk.model), (delta) => attempt.onDelta(delta));
    talk.budget.spend(reply.cost);
    const empty = !reply.blocks.some(saysSomething);
    if (empty && attempt.needsContent && reply.finish !== "content-filter" && reply.finish !== "length") return EMPTY;
    proven.add(talk.model);
    return reply;
  } catch (error) {
    talk.signal.throwIfAborted();
    if (!(error instanceof ModelError)) throw error;
    return error.failure;
  }
}

/** In milliseconds, or undefined if this model is not to be tried again. */
function waitAfter(failure: ModelFailure, { retries, empties }: Tally, model: Model): number | undefined {
  const { kind, retryAfterMs = 0 } = failure;
  if (failure === EMPTY ? empties > RETRIES_WHEN_EMPTY : !isRetryable(kind)) return undefined;
  const usual = (proven.has(model) ? WAITS_PROVEN : WAITS_UNPROVEN)[retries];
  if (usual === undefined || retryAfterMs > LONGEST_WAIT_MS) return undefined;
  // The spread keeps runs that failed together from coming back together.
  return Math.ceil(Math.max(usual, retryAfterMs) * (1 + Math.random() / 10));
}

/** A bad key or a bad request is for the user to mend, and an overflow for compaction: no other model takes those over. */
async function nextModel(talk: Conversation, { kind }: ModelFailure): Promise<Model | undefined> {
  if (kind === "auth" || kind === "rejected" || kind === "overflow") return undefined;
  let model: Model | undefined;
  while (!model && talk.fallbacks.length) model = await talk.fallbacks.shift()!();
  return model;
}
