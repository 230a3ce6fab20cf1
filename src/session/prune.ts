// Deletes the sessions that are too old, and then the oldest until the rest are small enough.
import { Problem } from "../base/errors.ts";
import { statOf } from "../config/disk.ts";
import { Leftovers } from "./leftovers.ts";
import type { Runtime } from "./runtime.ts";
import type { SessionInfo, SessionQuery } from "./state.ts";

export interface PruneRequest {
  among: SessionQuery;
  /** Those last used before this time go. */
  before?: number;
  mostBytes?: number;
  dryRun?: boolean;
}

export interface Pruned {
  info: SessionInfo;
  /** Of its conversation and saved output, and those of its subagents. */
  bytes: number;
  /** Why it is still there. */
  kept?: string;
}

export async function prune(
  runtime: Runtime,
  { among, before = 0, mostBytes = Infinity, dryRun }: PruneRequest,
): Promise<Pruned[]> {
  const { store } = runtime;
  const leftovers = new Leftovers(store);
  const bytesOf = ({ id }: SessionInfo): number =>
    [
      store.bytesOf(id),
      ...leftovers.outputOf(id).map((path) => statOf(path)?.size ?? 0),
      ...store.list({ parentID: id }).map(bytesOf),
    ].reduce((a, b) => a + b);

  let total = 0;
  const chosen: Pruned[] = store
    .list({ ...among, parentID: null })
    .map((info) => ({ info, bytes: bytesOf(info) }))
    .filter(({ info, bytes }) => (total += bytes) > mostBytes || info.updated < before);
  try {
    for (const one of chosen) {
      try {
        runtime.session(one.info.id).requireIdle();
        await (dryRun ? runtime.worktreesToRemove(one.info.id) : runtime.remove(one.info.id, { leftovers }));
      } catch (error) {
        if (!(error instanceof Problem) || error.kind === "storage") throw error;
        one.kept = error.message;
      }
    }
  } finally {
    if (!dryRun) leftovers.erase({ shrink: chosen.length > 0 });
  }
  return chosen;
}
