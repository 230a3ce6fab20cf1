// What skiff knows of each worktree that it made. The record lies beside the folder, where the agent cannot change it, and
// outlasts the folder, so that a session can go on after its worktree has gone.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { replaceFile } from "../../base/io.ts";
import { paths } from "../../base/paths.ts";
import { realPath } from "../../base/real-path.ts";
import type { Resolving } from "./conflicts.ts";
import type { Form } from "./forms.ts";
import type { Checkout } from "./repository.ts";

export interface Worktree extends Checkout {
  name: string;
  /** The checkout that it was copied from, and that it lands in. */
  origin: string;
  /** The tree that it started from. Its work is what differs from this. */
  base: string;
  /** When it was ready for use. Missing while it is being made. */
  ready?: number;
  /** Ignored files and folders that were too large to copy. */
  leftOut: string[];
  /** It was made for its own sake rather than for a session, so it stays until it is removed. */
  kept?: boolean;
  /** It outlasts a landing and the folder, since an undo brings both back. */
  resolving?: Resolving;
  /** The origin's tree before and after a landing, noted first so that one that is cut short can still be undone. */
  landing?: { work: string; before: string; after: string; forms?: Form[] };
  /** The origin's tree after the landing whose undo has begun to write, in case that is cut short. */
  undoing?: string;
}

/** The folder that holds a repository's worktrees. */
export function worktreeFolder(repository: string): string {
  const hash = Bun.CryptoHasher.hash("sha256", repository, "hex").slice(0, 8);
  return join(realPath(paths.worktrees), `${basename(repository)}-${hash}`);
}

export const recordFile = (root: string): string => `${root}.json`;

/** Held while a worktree is made, landed or removed. */
export const worktreeLock = (root: string): string => `${root}.lock`;

export const saveWorktree = (worktree: Worktree): void =>
  replaceFile(recordFile(worktree.root), `${JSON.stringify(worktree, null, 2)}\n`, { flush: false });

/** Undefined for a checkout that skiff did not make. */
export function worktreeAt(root: string): Worktree | undefined {
  if (dirname(dirname(root)) !== realPath(paths.worktrees) || !existsSync(recordFile(root))) return undefined;
  return JSON.parse(readFileSync(recordFile(root), "utf8")) as Worktree;
}

/** The checkout that a worktree was copied from, then the one that this was copied from if skiff made it too, and so on. */
export function originsOf(root: string): string[] {
  const origins = new Set([root]);
  for (const one of origins) origins.add(worktreeAt(one)?.origin ?? one);
  return [...origins].slice(1);
}

export const isPresent = (worktree: Worktree): boolean => worktree.ready !== undefined && existsSync(worktree.root);

export function worktreesOf(repository: string): Worktree[] {
  const folder = worktreeFolder(repository);
  const records = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
  return records.flatMap((name) => worktreeAt(join(folder, name.slice(0, -".json".length))) ?? []);
}
