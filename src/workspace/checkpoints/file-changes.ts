// Turns what a walk found into changes, and sees to it that the store has what each file held before.
import type { FileChange } from "../types.ts";
import type { Baseline } from "./baseline.ts";
import { atomically } from "./database.ts";
import type { IgnoreRules } from "./git-queries.ts";
import type { Keeper } from "./keeper.ts";
import { isTracked } from "./picture.ts";
import { hashIn, isBefore, isKind, noCopy } from "./version.ts";
import type { Arrival, Walk } from "./walk.ts";

interface Look {
  keeper: Keeper;
  baseline: Baseline | undefined;
  turn: number;
  /** A time that the file system's clock had reached by the look before. */
  lastLook: number;
}

/** `untracked` are those among `all` that git may be ignoring. */
export async function fileChanges(walk: Walk, { keeper, baseline, turn, lastLook }: Look) {
  const all: FileChange[] = [];
  const untracked: FileChange[] = [];
  /** The inodes and contents that have left their place, and can be put back. */
  const departed = new Set<number | string | undefined>();
  const older: { change: FileChange; ino: number }[] = [];
  const files: (Pick<Arrival, "path" | "was" | "git"> & Partial<Arrival>)[] = [...walk.departures, ...walk.arrivals];
  for (const { path, was, git, seen, stats } of files) {
    const after = seen?.version ?? null;
    const before = typeof was === "number" ? await baseline!.versionAt(was, stats, after) : (was?.version ?? null);
    if (before === after) continue;
    const change: FileChange = { path, before, after, git };
    all.push(change);
    if (seen) seen.writtenIn = turn;
    if (!git && !isTracked(was)) untracked.push(change);
    if (before && !isKind("none", before))
      departed.add(hashIn(before)).add(typeof was === "number" ? baseline!.inodeAt(was) : was!.ino);
    if (!git && !before && stats!.birthtimeMs > 0 && isBefore(stats!.birthtimeMs, lastLook))
      older.push({ change, ino: stats!.ino });
  }
  // A new file that is older than the last look was moved here. Removing it is safe only if its origin comes back.
  for (const { change, ino } of older)
    if (!departed.has(ino) && !departed.has(hashIn(change.after) ?? "")) change.before = noCopy("moved");
  if (all.length) atomically(() => all.forEach((change) => retain(change, keeper)));
  return { all, untracked };
}

/** A large file's new content is kept only if an undo replaces it. Git's own files have to be read to be compared. */
function retain(change: FileChange, keeper: Keeper): void {
  change.before &&= keeper.retain(change.before);
  if (change.git) change.after &&= keeper.retain(change.after);
}

export async function markIgnored(changes: FileChange[], root: string, rules: IgnoreRules): Promise<void> {
  // Git cannot answer once its folder is gone.
  const ignored = await rules.match(changes.map(({ path }) => path.slice(root.length))).catch(() => rules.close());
  for (const [at, change] of changes.entries()) if (ignored?.[at]) change.ignored = true;
}
