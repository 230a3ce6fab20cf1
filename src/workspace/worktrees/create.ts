// Makes a worktree from a checkout as it stands.
import { cpSync, existsSync, mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { childEnv } from "../../base/env.ts";
import { Problem } from "../../base/errors.ts";
import { isLocked, withLock } from "../../base/file-lock.ts";
import { type Place, repositoryOf } from "../../base/paths.ts";
import { start } from "../processes.ts";
import { copyProject } from "./copy-project.ts";
import {
  isPresent,
  saveWorktree,
  type Worktree,
  worktreeAt,
  worktreeFolder,
  worktreeLock,
  worktreesOf,
} from "./record.ts";
import { relocatedEnv } from "./relocate.ts";
import { removeTree } from "./remove-tree.ts";
import { asideFolder, keepTrees, refOf, removeFolder } from "./remove.ts";
import { type Checkout, checkoutAt, git, items, resolveName, treeOf } from "./repository.ts";

/** The first with a merge that needs no work tree. */
const OLDEST_GIT = "2.38.0";
const NAME = /^[\w][\w-]{0,63}$/;

/** Files in the git folder, each with what it shows to be under way. */
const UNFINISHED = {
  MERGE_HEAD: "merge",
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
};

export interface WorktreeRequest {
  /** One that exists is used as it is. Without a name, a new one gets a random one. */
  name?: string;
  /** A shell line that installs the dependencies, which are then not copied. */
  setup?: string;
  kept?: boolean;
}

export async function openWorktree(from: Place, { name, setup, kept }: WorktreeRequest): Promise<Worktree> {
  if (!from.git)
    throw new Problem(
      `A worktree needs a git repository, and ${from.directory} is not in one. Run \`git init\` and commit first.`,
    );
  name ??= crypto.randomUUID().slice(0, 8);
  if (!NAME.test(name)) throw new Problem(`"${name}" cannot name a worktree. Use up to 64 letters, digits, - and _.`);
  const root = join(worktreeFolder(repositoryOf(from)), name);
  const known = worktreeAt(root);
  if (known && isPresent(known)) return known;
  const origin = await copyableCheckout(from.root);
  await clearHalfMade(repositoryOf(from));
  return withLock(worktreeLock(root), async () => {
    const made = worktreeAt(root);
    if (made && isPresent(made)) return made;
    const draft = draftOf({ ...made, name, root, kept }, origin);
    await removeFolder(draft);
    return fill(draft, origin, setup).catch(async (error: unknown) => {
      await removeFolder(draft, { forget: !made });
      throw error;
    });
  });
}

/** Makes a worktree afresh from its origin, or else leaves it as it was. The caller holds its lock. */
export async function remakeWorktree(old: Worktree, setup: string | undefined): Promise<Worktree> {
  const origin = await copyableCheckout(old.origin);
  const aside = asideFolder(old.root);
  const trees = await resolveName(origin, refOf(old));
  await removeTree(aside);
  mkdirSync(aside);
  cpSync(old.gitDir, join(aside, "git"), { recursive: true, preserveTimestamps: true });
  renameSync(old.root, join(aside, "files"));
  const draft = draftOf({ ...old, kept: true }, origin);
  try {
    await removeFolder(draft);
    return await fill(draft, origin, setup);
  } catch (error) {
    // The old one comes back even if some of the new one cannot be deleted.
    await Promise.allSettled([removeFolder(draft)]);
    cpSync(join(aside, "git"), old.gitDir, { recursive: true, preserveTimestamps: true });
    renameSync(join(aside, "files"), old.root);
    saveWorktree(old);
    if (trees) await git(origin, ["update-ref", refOf(old), trees]);
    throw error;
  } finally {
    if (existsSync(old.root)) await removeTree(aside);
  }
}

/** The record of a worktree that is yet to be filled, with what outlasts an earlier folder of that name. */
function draftOf(known: Partial<Worktree> & Pick<Worktree, "name" | "root">, origin: Checkout): Worktree {
  const { name, root, gitDir = "", kept, resolving } = known;
  return { name, root, gitDir, origin: origin.root, base: "", leftOut: [], kept, resolving };
}

async function copyableCheckout(root: string): Promise<Checkout> {
  const origin = await checkoutAt(root);
  await requireSettled(origin);
  await requireCopyable(origin);
  return origin;
}

async function fill(draft: Worktree, origin: Checkout, setup: string | undefined): Promise<Worktree> {
  const { root } = draft;
  saveWorktree(draft);
  // Two at once would read one another's half-made entries in the repository.
  await withLock(join(dirname(root), ".adding"), () =>
    git({ root: origin.root }, ["worktree", "add", "--quiet", "--force", "--no-checkout", "--detach", root, "HEAD"]),
  );
  Object.assign(draft, await checkoutAt(root));
  saveWorktree(draft);
  const [leftOut] = await Promise.all([
    copyProject(origin, root, { dependencies: !setup }),
    git(draft, ["read-tree", "HEAD"]),
  ]);
  await git(draft, ["update-index", "-q", "--refresh"], { alsoFine: 1 });
  if (setup) await runSetup(setup, draft);
  // The base is read from the copy, so an edit that the user saved during the copying never counts as the session's.
  const worktree = { ...draft, leftOut, base: await treeOf(draft), ready: Date.now() };
  await keepTrees(worktree, { base: worktree.base });
  saveWorktree(worktree);
  return worktree;
}

async function runSetup(line: string, { root, origin }: Worktree): Promise<void> {
  const env = childEnv({ ...relocatedEnv(root), SKIFF_ORIGIN: origin });
  const child = start(["sh", "-c", `exec 2>&1\n${line}`], { cwd: root, env });
  const [output, code] = await Promise.all([child.stdout.text(), child.exited]);
  if (code) throw new Problem(`worktree.setup (${line}) ended with ${code}:\n${output.slice(-2000).trim()}`, "config");
}

/** Refuses a checkout in which git waits for the user to finish something. */
export async function requireSettled({ root, gitDir }: Checkout): Promise<void> {
  const unfinished = Object.entries(UNFINISHED).find(([file]) => existsSync(join(gitDir, file)))?.[1];
  if (unfinished) throw new Problem(`${root} is in the middle of a ${unfinished}. Finish it or abort it first.`);
  if (await git({ root, gitDir }, ["ls-files", "--unmerged"]))
    throw new Problem(`${root} has unresolved conflicts, which \`git status\` lists. Resolve them first.`);
}

async function requireCopyable(origin: Checkout): Promise<void> {
  const [version, head, tracked, untracked] = await Promise.all([
    git(origin, ["version"]),
    resolveName(origin, "HEAD"),
    git(origin, ["ls-files", "-z", "--stage"]),
    git(origin, ["ls-files", "-z", "--others", "--exclude-standard"]),
  ]);
  if (Bun.semver.order(/\d+\.\d+\.\d+/.exec(version)?.[0] ?? OLDEST_GIT, OLDEST_GIT) < 0)
    throw new Problem(`Worktrees need git ${OLDEST_GIT} or later, and this is ${version}.`);
  if (!head) throw new Problem(`A worktree needs a commit to start from, and ${origin.root} has none. Commit first.`);
  const submodule = /(?:^|\0)160000 [^\t]+\t([^\0]+)/.exec(tracked)?.[1];
  if (submodule)
    throw new Problem(`Worktrees do not support submodules, and ${submodule} is one. Work without a worktree.`);
  // Git lists a repository inside this one as a folder, and every other untracked path as a file.
  const nested = items(untracked).find((path) => path.endsWith("/"));
  if (nested)
    throw new Problem(`${nested} is a repository of its own, whose changes could not be landed. Add it to .gitignore.`);
}

/** Removes what a skiff left behind that was killed while it made a worktree. Nobody has worked in those. */
async function clearHalfMade(repository: string): Promise<void> {
  for (const { root, ready } of worktreesOf(repository)) {
    if (ready !== undefined || !existsSync(root) || isLocked(worktreeLock(root))) continue;
    await withLock(worktreeLock(root), async () => {
      const found = worktreeAt(root);
      if (found && found.ready === undefined) await removeFolder(found);
    });
  }
}
