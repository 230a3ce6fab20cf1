// What a worktree holds that would be lost with it, and its removal.
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { pointedAt } from "../../config/place.ts";
import { isByProduct, isRebuilt } from "../checkpoints/rebuilt.ts";
import { filesUnder, ignoredEntries, readableEntries } from "./copy-project.ts";
import { isPresent, recordFile, saveWorktree, type Worktree, worktreeLock } from "./record.ts";
import { removeTree } from "./remove-tree.ts";
import { git, readableStats, type Snapshot, snapshot } from "./repository.ts";
import { changesBetween } from "./trees.ts";

/** A build can be made again from sources that have landed. Where none have, it may be all that the task was for. */
const BUILD_OUTPUT = /(^|\/)(dist|build)\/$/;

export const refOf = ({ name }: Worktree) => `refs/skiff/${name}`;

/** Where a worktree waits while it is made afresh. */
export const asideFolder = (root: string): string => `${root}.earlier`;

/** Keeps these trees from git's garbage collection. The ref names a tree, so no log of commits shows it. */
export async function keepTrees(worktree: Worktree, trees: Record<string, string>): Promise<void> {
  const input = Object.entries(trees).map(([name, id]) => `040000 tree ${id}\t${name}\n`);
  await git(worktree, ["update-ref", refOf(worktree), await git(worktree, ["mktree"], { input: input.join("") })]);
}

/** The ignored files that were written since the worktree was ready. Landing cannot carry them. */
async function ignoredWork({ root, ready = 0, landing }: Worktree, now: Snapshot, edited: string[]): Promise<string[]> {
  const isNew = (path: string) => (readableStats(path)?.ctimeMs ?? -1) >= ready;
  const isMadeByTool = (path: string) => {
    const names = readableStats(path)?.isDirectory() ? readableEntries(path).map(({ name }) => name) : [];
    return isRebuilt(basename(path), names, (name) => existsSync(join(dirname(path), name)));
  };
  const entries = await ignoredEntries(now);
  const folders = entries.map((entry) => join(root, entry).replace(/\/$/, ""));
  const byModel = edited.filter((path) => folders.some((folder) => isWithin(folder, path)) && isNew(path));
  const others = entries
    .filter((entry) => !isByProduct(entry) && !(landing && BUILD_OUTPUT.test(entry)))
    .map((entry) => join(root, entry).replace(/\/$/, ""))
    .filter((path) => !isMadeByTool(path))
    .flatMap((path) => filesUnder(path).find((file) => isNew(file.path))?.path ?? []);
  return [...new Set([...byModel, ...others])].map((path) => relative(root, path));
}

/**
 * Names what holds work that has not landed: files, or else a commit. `edited` are paths that the model wrote itself,
 * which no build makes again, wherever they lie.
 */
export async function unlandedFiles(worktree: Worktree, edited: string[]): Promise<string[]> {
  if (!isPresent(worktree)) return [];
  using now = await snapshot(worktree);
  const changes = await changesBetween(worktree, worktree.base, now.tree);
  const files = [
    ...changes.map(({ file }) => file),
    ...now.repositories,
    ...now.unreadable,
    ...(await ignoredWork(worktree, now, edited)),
  ];
  return files.length || worktree.landing ? files : strayCommit(worktree);
}

/** A commit that was made in the worktree and then left behind, as by a checkout. Only the worktree's reflog leads to it. */
async function strayCommit(worktree: Worktree): Promise<string[]> {
  const made = await git(worktree, ["rev-list", "--walk-reflogs", "--grep-reflog=^commit", "HEAD"]);
  const onNoBranch = ["rev-list", "-1", "--abbrev-commit", "--stdin", "--not", "--branches", "--tags", "--remotes"];
  const stray = made && (await git(worktree, onNoBranch, { input: made }));
  return stray ? [`commit ${stray}`] : [];
}

/**
 * The caller holds the worktree's lock. With `forget` its record goes too, and no session can go on in it. The trees of a
 * landing stay until then, so that it can be undone.
 */
export async function removeFolder(worktree: Worktree, { forget = false } = {}): Promise<void> {
  const { root, origin, gitDir } = worktree;
  const doomed = `${root}.removed`;
  const existed = existsSync(root);
  if (existed) mkdirSync(doomed, { recursive: true });
  // A rename first, so that a kill never leaves half a worktree, whose missing files would look like work.
  if (existed) renameSync(root, join(doomed, crypto.randomUUID()));
  saveWorktree({ ...worktree, ready: undefined, gitDir: "" });
  // If git has removed this worktree meanwhile, its name in the repository may now belong to one of the user's.
  if (gitDir && pointedAt(join(gitDir, "gitdir")) === join(root, ".git"))
    rmSync(gitDir, { recursive: true, force: true });
  if ((forget || !worktree.landing) && existsSync(join(origin, ".git")))
    await git({ root: origin }, ["update-ref", "-d", refOf(worktree)]);
  if (forget) await removeTree(asideFolder(root));
  try {
    await removeTree(doomed);
  } catch (error) {
    // What an earlier removal could not delete was reported then, and is in nobody's way.
    if (existed) throw error;
  } finally {
    if (forget) for (const file of [recordFile(root), worktreeLock(root)]) rmSync(file, { force: true });
  }
}
