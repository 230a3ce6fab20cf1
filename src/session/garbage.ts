// Left alone, the engine lets the heap grow to several times what a session uses, since each step leaves a whole request
// behind. Collecting while a command or the model is at work keeps it flat, and costs nobody any waiting.
import type { SessionEvent } from "./events.ts";

/** A quick collection takes a millisecond or two, and frees only what was made since the one before. */
const STEPS_PER_COLLECTION = 7;
const COLLECTIONS_PER_FULL_ONE = 6;
/** A running command is the best time, since even a quick one outlasts a collection. It is used this many steps early. */
const STEPS_EARLY = 2;

/** Starting up leaves as much garbage as a few steps do. */
let steps = 3;
let collections = 0;

/** `running` is the number of sessions under way. With more of them the heap is larger, and is collected less often. */
export function collectBetweenSteps({ type }: SessionEvent, running: number): void {
  if (type === "step.started") steps++;
  else if (type !== "call.progress") return;
  if (steps < STEPS_PER_COLLECTION * running - (type === "call.progress" ? STEPS_EARLY : 0)) return;
  steps = 0;
  const isFull = ++collections % COLLECTIONS_PER_FULL_ONE === 0;
  // By the next turn of the event loop, the request or the command's script has gone out.
  setImmediate(() => void (isFull ? Bun.gc(true) : import("bun:jsc").then(({ edenGC }) => edenGC())));
}
