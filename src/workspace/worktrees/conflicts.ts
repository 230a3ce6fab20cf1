// Conflicts that are handed to the agent: the tree that it is given, and what it has left unsettled.
import { type Checkout, git, items, temporaryIndex } from "./repository.ts";
import { changesBetween, type Merge } from "./trees.ts";

/** A conflict that git could not mark, with the id of each side's content if that side has the file. */
export interface UnmarkedConflict {
  file: string;
  users?: string;
  agents?: string;
}

/** What a worktree remembers of the conflicts that its agent was given. */
export interface Resolving {
  /** Those of every merge so far, since an undo can bring back markers that were once settled. */
  labels: string[];
  /** The worktree's base after the last merge. `unmarked` concerns only work that starts from it. */
  base: string;
  unmarked: UnmarkedConflict[];
}

/** The files of `tree` that hold a conflict marker with one of these labels, which are object ids. */
export async function filesWithMarkers(at: Checkout, tree: string, labels: string[]): Promise<string[]> {
  if (!labels.length) return [];
  const marker = `^(<{7,}|>{7,}) (${labels.join("|")})`;
  const found = await git(at, ["grep", "--no-color", "-lzE", marker, tree], { alsoFine: 1 });
  return items(found).map((name) => name.slice(tree.length + 1));
}

/** The changed files that hold markers, or that git has set aside under a name with a label in it. */
export async function unsettledFiles(at: Checkout, from: string, to: string, labels: string[]): Promise<string[]> {
  if (!labels.length) return [];
  const marked = new Set(await filesWithMarkers(at, to, labels));
  const setAside = new RegExp(`~(${labels.join("|")})`);
  return (await changesBetween(at, from, to))
    .filter(({ file, status }) => status !== "deleted" && (marked.has(file) || setAside.test(file)))
    .map(({ file }) => file);
}

/**
 * Where git cannot merge two versions of a file, it keeps the user's. The tree from here has the agent's instead, since the
 * worktree may hold the only copy of that.
 */
export async function withAgentsVersions(at: Checkout, merge: Merge) {
  const marked = await filesWithMarkers(at, merge.tree, [merge.labels.ours, merge.labels.theirs]);
  const others = merge.sides.filter(({ file, ours, theirs }) => (ours ?? theirs) && !marked.includes(file));
  const entries = others.map(({ file, ours, theirs }) =>
    ours && theirs ? `${theirs.mode} ${theirs.id}\t${file}\0` : "",
  );
  using draft = temporaryIndex(at);
  await git(draft, ["read-tree", merge.tree]);
  await git(draft, ["update-index", "-z", "--index-info"], { input: entries.join("") });
  const unmarked = others.map(({ file, ours, theirs }): UnmarkedConflict => ({
    file,
    users: ours?.id,
    agents: theirs?.id,
  }));
  return { tree: await git(draft, ["write-tree"]), unmarked };
}
