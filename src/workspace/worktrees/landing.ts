// The git side of landing: commits that hold one change alone, and taking a landing back.
import { join } from "node:path";
import { Problem } from "../../base/errors.ts";
import { announceWrites } from "../checkpoints/tracker.ts";
import type { FormChange } from "./forms.ts";
import { type Checkout, git, resolveName, snapshot } from "./repository.ts";
import { applyTree, ChangedMeanwhile, changesBetween, mergeTrees, type TreeChange } from "./trees.ts";

/** A change, as the trees before and after it. */
export interface Change {
  from: string;
  to: string;
}

const ATTEMPTS = 5;

/** What `tree` becomes with the change. */
export const withChange = (at: Checkout, tree: string, { from, to }: Change) =>
  mergeTrees(at, { base: from, ours: tree, theirs: to });

/**
 * Merges a change into a checkout's files as they stand, unless it conflicts. `beforeWriting` hears what is about to happen.
 * If the user saves one of those files at that very moment, it starts again.
 */
export async function mergeIntoFiles(
  at: Checkout,
  change: Change,
  forms: FormChange,
  beforeWriting?: (planned: Change, files: TreeChange[]) => void,
): Promise<{ conflicts: string[]; files: TreeChange[] }> {
  for (let attempt = 1; ; attempt++) {
    using now = await snapshot({ ...at, base: change.from });
    const { tree, conflicts } = await withChange(at, now.tree, change);
    if (conflicts.length) return { conflicts, files: [] };
    const files = await changesBetween(now, now.tree, tree);
    beforeWriting?.({ from: now.tree, to: tree }, files);
    try {
      const paths = files.map(({ file }) => join(at.root, file));
      return { conflicts, files: await announceWrites(paths, () => applyTree(now, tree, forms)) };
    } catch (error) {
      if (!(error instanceof ChangedMeanwhile) || attempt === ATTEMPTS) throw error;
    }
  }
}

/** A commit on top of HEAD that holds this change and nothing else. No ref names it yet. */
export async function prepareCommit(at: Checkout, change: Change, message: string) {
  const parent = (await resolveName(at, "HEAD"))!;
  const { tree, conflicts } = await withChange(at, `${parent}^{tree}`, change);
  if (conflicts.length) return { conflicts };
  const signs = await git(at, ["config", "--type=bool", "commit.gpgSign"], { alsoFine: 1 });
  const args = ["commit-tree", ...(signs === "true" ? ["-S"] : []), "-p", parent, tree];
  const isCommitted = tree === (await resolveName(at, `${parent}^{tree}`));
  return { conflicts, parent, commit: isCommitted ? undefined : await git(at, args, { input: message }) };
}

/** What the index must become for HEAD to make this move, with whatever the user has staged still staged. */
export async function prepareIndex(at: Checkout, move: Change) {
  const staged = await git(at, ["write-tree"]);
  const { tree, conflicts } = await withChange(at, staged, { from: `${move.from}^{tree}`, to: `${move.to}^{tree}` });
  return { conflicts, from: staged, to: tree };
}

/** Moves HEAD from one commit to another, and the index with it. The files stay as they are. */
export async function moveHead(at: Checkout, move: Change, index: Change, reason: string): Promise<void> {
  await git(at, ["read-tree", "-i", "-m", index.from, index.to]);
  await git(at, ["update-ref", "-m", reason, "HEAD", move.to, move.from]);
  await git(at, ["update-index", "-q", "--refresh"], { alsoFine: 1 });
}

/** Undefined if HEAD is detached. */
export const currentBranch = async (at: Checkout): Promise<string | undefined> =>
  (await git(at, ["branch", "--show-current"])) || undefined;

/** `filters` are those of `git for-each-ref`. */
export async function branchesOf(at: Checkout, ...filters: string[]): Promise<string[]> {
  const listed = await git(at, ["for-each-ref", "--format=%(refname:lstrip=2)", ...filters, "refs/heads"]);
  return listed.split("\n").filter(Boolean);
}

export async function requireNewBranch(at: Checkout, name: string): Promise<void> {
  // Git answers with another name for a shorthand such as `@{-1}`, and `@` always means HEAD.
  const accepted = await git(at, ["check-ref-format", "--branch", name], { alsoFine: 128 });
  if (!name || accepted !== name || name === "@") throw new Problem(`"${name}" cannot name a branch.`);
  const isInside = (inner: string, outer: string) => `${inner}/`.startsWith(`${outer}/`);
  const taken = (await branchesOf(at)).find((branch) => isInside(branch, name) || isInside(name, branch));
  if (taken === name) throw new Problem(`The branch ${name} exists. Choose a new name.`);
  if (taken) throw new Problem(`Git cannot have a branch ${name} beside the branch ${taken}. Choose another name.`);
}
