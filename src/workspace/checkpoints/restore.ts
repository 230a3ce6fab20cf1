// Takes recorded changes back, and shows them. It needs only the changes and the store, so any process can do it.
import * as fs from "node:fs";
import { dirname, relative } from "node:path";
import { codeOf, messageOf } from "../../base/errors.ts";
import { causeOf, realPath } from "../files.ts";
import type { FileChange, FileDiff, Restored } from "../types.ts";
import { writeAtomic } from "../write-atomic.ts";
import { histories, type History, likenessFinder, originFinder } from "./history.ts";
import { load, save, tidyStore } from "./store.ts";
import { parseVersion, lstatOf, versionAt } from "./version.ts";

const PRUNED = "the checkpoint store no longer has its content";

/** `changes` are oldest first. Passing the result's `applied` back in is a redo. A folder's path ends in a slash. */
export async function undoChanges(changes: FileChange[]): Promise<Restored> {
  const restored: Restored = { applied: [], kept: [] };
  const all = histories(changes);
  const obstacles = findObstacles(all);
  // Whatever goes makes room first, from the inside out; then the rest comes back, from the outside in.
  const leaving = all.filter((history) => targetOf(history) === null).reverse();
  for (const [index, history] of [...leaving, ...all.filter((one) => targetOf(one) !== null)].entries()) {
    const { path, after } = history;
    // A long restore must not stall a server.
    if (index % 256 === 255) await Bun.sleep(0);
    try {
      if (obstacles.has(history)) throw new Error(obstacles.get(history));
      if (revert(history)) restored.applied.push({ path, before: after, after: targetOf(history) });
    } catch (error) {
      restored.kept.push({ path, reason: causeOf(error) ?? messageOf(error) });
    }
  }
  tidyStore();
  return restored;
}

/** There is nothing to keep of a file that the agent went on to delete or move: it comes back as the user left it. */
const targetOf = ({ steps, before, after, unbrokenFrom }: History) =>
  after === null ? steps[unbrokenFrom]!.before : before;

function whyUncopied(version: string | null): string | undefined {
  const parsed = version === null ? undefined : parseVersion(version);
  return parsed?.kind === "none" ? parsed.reason : undefined;
}

/** Why a path that now holds `current` must be left as it is, if it must. */
function obstacleTo(history: History, current: string | null): string | undefined {
  const { path, steps, after, unbrokenFrom } = history;
  if (current === targetOf(history) || (unbrokenFrom === 0 && history.before === after)) return undefined;
  const uncopied = [...steps.map(({ before }) => before), after].map(whyUncopied).find(Boolean);
  if (uncopied) return uncopied;
  if (current !== after) return "it has been changed since";
  if (unbrokenFrom > 0 && after !== null) return "it was also changed by someone else, between the agent's changes";
  return realPath(dirname(path)) === dirname(path) ? undefined : "its folder has since become a link";
}

/** A moved file stays where it is if it cannot go back, for that would leave its content nowhere. */
function findObstacles(all: History[]): Map<History, string> {
  const originsOf = originFinder(all);
  const obstacles = new Map<History, string>();
  const storeNothing = () => {};
  const stuck = new Set(all.filter((history) => obstacleTo(history, versionAt(history.path, storeNothing))));
  if (!stuck.size && all.every(({ unbrokenFrom }) => unbrokenFrom === 0)) return obstacles;
  const likenessOf = likenessFinder([...stuck]);
  const keep = (history: History, origin: History) => {
    obstacles.set(history, `its content came from ${origin.path}, and cannot go back there`);
    stuck.add(history);
  };
  for (const history of all) {
    const origin = !stuck.has(history) && likenessOf(history);
    if (origin) keep(history, origin);
  }
  for (let count = -1; count < obstacles.size;) {
    count = obstacles.size;
    for (const history of all) {
      if (stuck.has(history) || history.after === null) continue;
      const origin = originsOf(history).find(
        (from) => stuck.has(from.history) || from.step < from.history.unbrokenFrom,
      );
      if (origin) keep(history, origin.history);
    }
  }
  return obstacles;
}

/** Returns whether anything had to be done. Throws the reason for leaving the path as it is. */
function revert(history: History): boolean {
  const { path, after } = history;
  const target = targetOf(history);
  let present: [hash: string, content: Uint8Array] | undefined;
  const current = versionAt(path, (...read) => (present = read));
  const obstacle = obstacleTo(history, current);
  if (obstacle) throw new Error(obstacle);
  if (current === target || after === target) return false;
  if (present && !save(...present)) throw new Error("it could not be stored for a redo. Free some disk space");

  if (path.endsWith("/")) return revertFolder(path, target);
  if (target === null) fs.unlinkSync(path);
  else putBack(path, target);
  return true;
}

function revertFolder(path: string, before: string | null): boolean {
  const version = before === null ? undefined : parseVersion(before);
  if (version?.kind === "folder") {
    fs.mkdirSync(path, { recursive: true });
    fs.chmodSync(path, version.mode);
    return true;
  }
  try {
    fs.rmdirSync(path);
    return true;
  } catch (error) {
    // What is still in it was kept, or is not the agent's.
    if (codeOf(error) === "ENOTEMPTY") return false;
    throw error;
  }
}

function putBack(path: string, before: string): void {
  const version = parseVersion(before);
  const content = "hash" in version && load(version.hash);
  if (!content) throw new Error(PRUNED);
  const present = lstatOf(path);
  if (present?.isDirectory()) throw new Error("a folder now stands in its place");
  if (version.kind === "file" && (!present || (present.isFile() && present.mode & 0o200))) {
    return writeAtomic(path, content, { mode: version.mode });
  }
  // A link or a read-only file is replaced, never written through.
  const temporary = `${dirname(path)}/.skiff-${Math.random().toString(36).slice(2)}.tmp`;
  fs.mkdirSync(dirname(path), { recursive: true });
  try {
    if (version.kind === "link") fs.symlinkSync(content, temporary);
    else writeAtomic(temporary, content, { mode: version.mode });
    fs.renameSync(temporary, path);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}

/** The net change to each file. One that is binary, or has no copy, gets a line saying so in place of hunks. */
export async function diffChanges(root: string, changes: FileChange[]): Promise<FileDiff[]> {
  const { diffFile } = await import("../diff.ts");
  return histories(changes)
    .filter(({ path, before, after }) => !path.endsWith("/") && before !== after)
    .map(({ path, before, after }) => {
      const file = relative(root, path);
      const old = sideOf(before);
      const fresh = sideOf(after);
      const obstacle = old?.obstacle ?? fresh?.obstacle;
      const [from, to] = [old, fresh].map((side) => side && (obstacle ? "" : side.text));
      const diff = diffFile(file, from ?? null, to ?? null);
      const modes = old?.mode && fresh?.mode && old.mode !== fresh.mode;
      const header = modes ? `old mode ${old.mode}\nnew mode ${fresh.mode}\n` : "";
      return { ...diff, patch: header + diff.patch + (obstacle ? `No diff: ${obstacle}.\n` : "") };
    });
}

function sideOf(name: string | null): { text?: string; mode?: string; obstacle?: string } | undefined {
  if (name === null) return undefined;
  const version = parseVersion(name);
  const content = "hash" in version && load(version.hash);
  if (!content) return { obstacle: whyUncopied(name) ?? PRUNED };
  if (content.includes(0)) return { obstacle: "it is binary" };
  const mode = version.kind === "link" ? 0o120000 : 0o100000 | version.mode;
  return { text: content.toString(), mode: mode.toString(8) };
}
