// Keeps undo's store in step with the sessions' logs: it makes up for a kill, and removes what no session needs.
import { existsSync } from "node:fs";
import { messageOf } from "../base/errors.ts";
import { MEGABYTE } from "../base/io.ts";
import { log } from "../base/log.ts";
import { paths } from "../base/paths.ts";
import { takeBytesStored } from "../workspace/checkpoints/store.ts";
import { isSweepDue, noteSweep } from "../workspace/checkpoints/sweep-time.ts";
import { KEEP_MS, type Needs, sweep } from "../workspace/checkpoints/sweep.ts";
import type { Session } from "./session.ts";
import type { Store } from "./store.ts";

const SWEEP_AFTER_BYTES = 64 * MEGABYTE;
const STORED_VERSION = /"(?:file|link|sampled|object):\d+:([0-9a-f]{40})/g;

/** Records what a command changed, if skiff was killed while it ran. */
export async function recover({ id, log: sessionLog }: Session): Promise<void> {
  if (!existsSync(paths.checkpoints)) return;
  const { recoverChanges } = await import("../workspace/checkpoints/recovery.ts");
  await recoverChanges(id, (changes) => sessionLog.record({ type: "files.changed", changes })).catch((error: unknown) =>
    log("WARN", `Could not look for a killed command's changes: ${messageOf(error)}`),
  );
}

/** Removes what no session needs, and what is past its age. `roots` are the projects of sessions just deleted. */
export function sweepCopies(store: Store, roots: string[] = []): void {
  if (!existsSync(paths.checkpoints)) return;
  noteSweep();
  sweep(() => needsOf(store), roots);
}

/** Sweeps once a day, and after a turn that stored much. A failure only means that copies stay longer. */
export function sweepIfDue(store: Store): void {
  try {
    if (takeBytesStored() > SWEEP_AFTER_BYTES || isSweepDue()) sweepCopies(store);
  } catch (error) {
    log("WARN", `Could not prune ${paths.checkpoints}: ${messageOf(error)}`);
  }
}

/** The facts that refer to copies, and the user's prompts, which divide them into turns. */
const REFERENCES = `type IN ('created', 'step.ended', 'files.changed', 'revert.staged', 'copied')
    OR (type = 'input.queued' AND data ->> '$.input.type' = 'prompt' AND data ->> '$.input.synthetic' IS NULL)
  ORDER BY session, seq`;

function needsOf(store: Store): Needs {
  const sessions = store.rows<{ id: string }>("SELECT id FROM sessions");
  const all = new Set<string>();
  const turns = new Map<string, string[][]>();
  store.scan(REFERENCES, [], ({ session, time, type, data }) => {
    const own = turns.getOrInsert(session, [[]]);
    const isPrompt = type === "input.queued";
    if (isPrompt && own.at(-1)!.length) own.push([]);
    for (const [, hash] of isPrompt ? [] : data.matchAll(STORED_VERSION)) {
      all.add(hash!);
      if (Date.now() - time < KEEP_MS) own.at(-1)!.push(hash!);
    }
  });
  // A prompt may be queued in the middle of a turn, so the latest turn's changes can be in either of the last two parts.
  const latest = [...turns.values()].flatMap((own) => own.filter((hashes) => hashes.length).slice(-2)).flat();
  return { sessions: new Set(sessions.map(({ id }) => id)), all, latest: new Set(latest) };
}
