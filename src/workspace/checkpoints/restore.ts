// Takes recorded changes back, and shows them. It needs only the changes and the store, so any process can do it.
import * as fs from "node:fs";
import { dirname, relative } from "node:path";
import { codeOf, messageOf } from "../../base/errors.ts";
import { realPath, writeAtomic } from "../files.ts";
import type { FileChange, FileDiff, Restored } from "../types.ts";
import { load, save, tidyStore } from "./store.ts";
import { parseVersion, statOf, versionAt } from "./version.ts";

export { checkpointStoreSize } from "./store.ts";

const PRUNED = "the checkpoint store no longer has its content";

interface Net extends FileChange {
  /** Someone else changed the file between two of these changes. */
  interrupted: boolean;
  /** The version from which the changes run unbroken to the last. */
  resumed: string | null;
  /** Why one of its versions has no copy. */
  uncopied?: string;
}

function netChanges(changes: FileChange[]): Net[] {
  const nets = new Map<string, Net>();
  for (const { path, before, after } of changes) {
    const net = nets.get(path) ?? { path, before, after: before, interrupted: false, resumed: before };
    if (net.after !== before) Object.assign(net, { interrupted: true, resumed: before });
    net.uncopied ??= whyUncopied(before);
    nets.set(path, Object.assign(net, { after }));
  }
  return [...nets.values()]
    .filter(({ before, after, interrupted }) => interrupted || before !== after)
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}

function whyUncopied(version: string | null): string | undefined {
  const parsed = version === null ? undefined : parseVersion(version);
  return parsed?.kind === "none" ? parsed.reason : undefined;
}

/** `changes` are oldest first. Passing the result's `applied` back in is a redo. A folder's path ends in a slash. */
export async function undoChanges(changes: FileChange[]): Promise<Restored> {
  const restored: Restored = { applied: [], kept: [] };
  // There is nothing to keep of a file that the agent went on to delete or move: it comes back as the user left it.
  const nets = netChanges(changes).map((net) =>
    net.interrupted && net.after === null && net.resumed !== null
      ? { ...net, before: net.resumed, interrupted: false }
      : net,
  );
  const origins = new Map(nets.filter(({ path }) => !path.endsWith("/")).map((net) => [net.before, net]));
  // Whatever goes makes room first, from the inside out; then the rest comes back, from the outside in.
  const leaving = nets.filter(({ before }) => before === null).reverse();
  for (const [index, net] of [...leaving, ...nets.filter(({ before }) => before !== null)].entries()) {
    const { path, before, after } = net;
    // A long restore must not stall a server.
    if (index % 256 === 255) await Bun.sleep(0);
    try {
      const origin = before === null && after !== null ? origins.get(after) : undefined;
      if (origin && isTaken(origin)) throw new Error(`it was moved from ${origin.path}, which has been changed since`);
      if (revert(net)) restored.applied.push({ path, before: after, after: before });
    } catch (error) {
      restored.kept.push({ path, reason: messageOf(error) });
    }
  }
  tidyStore();
  return restored;
}

const isTaken = ({ path, before, after }: Net) => ![before, after].includes(versionAt(path, () => {}));

/** Returns whether anything had to be done. Throws the reason for leaving the path as it is. */
function revert({ path, before, after, interrupted, uncopied }: Net): boolean {
  let present: [hash: string, content: Uint8Array] | undefined;
  const current = versionAt(path, (...read) => (present = read));
  if (current === before) return false;
  const reason = uncopied ?? whyUncopied(after);
  if (reason) throw new Error(reason);
  if (current !== after) throw new Error("it has been changed since");
  if (interrupted) throw new Error("it was also changed by someone else, between the agent's changes");
  if (realPath(dirname(path)) !== dirname(path)) throw new Error("its folder has since become a link");
  if (present && !save(...present)) throw new Error("it could not be stored for a redo. Free some disk space");

  if (path.endsWith("/")) return revertFolder(path, before);
  if (before === null) fs.unlinkSync(path);
  else putBack(path, before);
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
  const present = statOf(path);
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
  return netChanges(changes)
    .filter(({ path, before, after }) => !path.endsWith("/") && before !== after)
    .map(({ path, before, after }) => {
      const file = relative(root, path);
      const [old, fresh] = [sideOf(before), sideOf(after)];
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
