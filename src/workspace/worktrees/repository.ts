// Runs git to change a repository. The user's own config applies, such as filters and merge drivers, but no hook runs.
import {
  accessSync,
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  rmSync,
  type Stats,
  statSync,
  utimesSync,
} from "node:fs";
import { join } from "node:path";
import { codeOf, Problem } from "../../base/errors.ts";
import { CAUTIOUS_OPTIONS, gitEnv } from "../git.ts";

/** The git folder is always named, since the agent can rewrite a worktree's `.git` file to point at config of its own. */
export interface Checkout {
  root: string;
  gitDir: string;
  /** Stands in for the checkout's own index. */
  index?: string;
  /** A tree whose files belong to a snapshot for as long as they exist, even once `.gitignore` names them. */
  base?: string;
}

interface GitOptions {
  input?: string | Buffer;
  env?: Record<string, string>;
  /** An exit code besides 0 that is an answer rather than a failure. */
  alsoFine?: number;
  /** Of the output. `latin1` keeps every byte. */
  encoding?: "utf8" | "latin1";
  /** The files and folders that it makes are open to their owner alone. */
  privately?: boolean;
  /** Hears what it wrote to stderr, if it succeeds. */
  onWarnings?: (text: string) => void;
}

const OPTIONS = [...CAUTIOUS_OPTIONS, "--literal-pathspecs", "-c", "core.splitIndex=false", "-c", "gc.auto=0"];

const PRIVATELY = ["sh", "-c", 'umask 077 && exec "$@"', "sh"];

export class GitFailure extends Problem {}

/** Git runs in a session of its own, so that it finishes what it has begun even if skiff is killed. */
export async function git(at: Partial<Checkout> & { root: string }, args: string[], options: GitOptions = {}) {
  const place = at.gitDir && { GIT_DIR: at.gitDir, GIT_WORK_TREE: at.root };
  const env = { ...gitEnv({ LC_ALL: "C" }), ...place, GIT_INDEX_FILE: at.index, ...options.env };
  const argv = [...(options.privately ? PRIVATELY : []), "git", ...OPTIONS, ...args];
  const stdin = options.input === undefined ? "ignore" : Buffer.from(options.input);
  const child = Bun.spawn(argv, { cwd: at.root, env, stdin, stderr: "pipe", detached: true });
  const [output, errors, code] = await Promise.all([child.stdout.bytes(), child.stderr.text(), child.exited]);
  if (code !== 0 && code !== options.alsoFine) throw new GitFailure(`git ${args[0]} failed: ${errors.trim()}`);
  options.onWarnings?.(errors);
  return Buffer.from(output).toString(options.encoding).replace(/\n$/, "");
}

/** The items of output that git wrote with `-z`. */
export const items = (output: string): string[] => output.split("\0").filter(Boolean);

export async function checkoutAt(root: string): Promise<Checkout> {
  return { root, gitDir: await git({ root }, ["rev-parse", "--absolute-git-dir"]) };
}

/** The id of a commit or tree, or undefined if there is none of that name. */
export const resolveName = async (at: Checkout, name: string): Promise<string | undefined> =>
  (await git(at, ["rev-parse", "--verify", "--quiet", name], { alsoFine: 1 })) || undefined;

/** A checkout's files as they stand, stored as a tree. `index` knows them, so git can tell what has changed since. */
export interface Snapshot extends Checkout, Disposable {
  index: string;
  tree: string;
  /** Untracked repositories inside this one, whose files git leaves out. Each name ends in a slash. */
  repositories: string[];
  /** Files and folders that may not be read. The tree has of them only what git's index had. */
  unreadable: string[];
}

/** The checkout with an index of its own, which starts empty. */
export function temporaryIndex(checkout: Checkout): Checkout & Disposable & { index: string } {
  const index = join(checkout.gitDir, `skiff-index-${crypto.randomUUID()}`);
  return { ...checkout, index, [Symbol.dispose]: () => rmSync(index, { force: true }) };
}

/** It covers untracked files but not ignored ones, and leaves the checkout's own index as it is. */
export async function snapshot(checkout: Checkout): Promise<Snapshot> {
  if (!existsSync(checkout.gitDir))
    throw new Problem(
      `The repository of ${checkout.root} has been moved or deleted, since ${checkout.gitDir} is gone. Move it back to use that folder.`,
    );
  const own = join(checkout.gitDir, "index");
  const at = temporaryIndex(checkout);
  try {
    if (existsSync(own)) {
      // Git trusts only entries that are older than the index, so the copy must not seem newer.
      const { atime, mtime } = statSync(own);
      copyFileSync(own, at.index);
      utimesSync(at.index, atime, mtime);
    }
    const leftOut = await addAll(at);
    return { ...at, ...leftOut, tree: await git(at, ["write-tree"]) };
  } catch (error) {
    at[Symbol.dispose]();
    throw error;
  }
}

/** Brings the index up to date with the files. Resolves with what it had to leave out. */
async function addAll(at: Checkout): Promise<Pick<Snapshot, "repositories" | "unreadable">> {
  const unreadable = await updateTracked(at);
  const onWarnings = (text: string) => {
    for (const [, folder] of text.matchAll(/could not open directory '(.+)': Permission denied/g))
      unreadable.push(folder!);
  };
  // The names go back to git byte for byte, since one need not be valid UTF-8.
  const list = (...args: string[]) => git(at, args, { encoding: "latin1", onWarnings }).then(items);
  const decoded = (name: string) => Buffer.from(name, "latin1").toString();
  const [untracked, missing] = await Promise.all([
    // Running Python's tests rewrites its caches in both checkouts, where they would always conflict.
    list("ls-files", "-z", "--others", "--exclude-standard", "--exclude=__pycache__/"),
    at.base ? list("diff-index", "-z", "--cached", "--name-only", "--diff-filter=D", at.base) : [],
  ]);
  // Without these, a file that has only been added to `.gitignore` would look deleted, and landing would delete it.
  const ignoredSince = missing.filter((name) => isFileOrLink(at.root, decoded(name)));
  const found = new Set([...untracked.filter((name) => !name.endsWith("/")), ...ignoredSince]);
  const { added = [], closed = [] } = Object.groupBy(found, (name) =>
    isUnreadable(join(at.root, decoded(name))) ? "closed" : "added",
  );
  const input = Buffer.from(added.map((name) => `${name}\0`).join(""), "latin1");
  if (added.length) await git(at, ["update-index", "--add", "--remove", "-z", "--stdin"], { input });
  return {
    repositories: untracked.filter((name) => name.endsWith("/")).map(decoded),
    unreadable: [...unreadable, ...closed.map(decoded)],
  };
}

/** Resolves with the tracked files that may not be read. */
async function updateTracked(at: Checkout): Promise<string[]> {
  const update = ["add", "--update", "--sparse"];
  try {
    await git(at, update);
    return [];
  } catch (error) {
    await git(at, [...update, "--ignore-errors"], { alsoFine: 1 });
    const left = items(await git(at, ["diff-files", "-z", "--name-only"]));
    if (left.every((file) => isUnreadable(join(at.root, file)))) return left;
    throw error;
  }
}

/** A link is always readable, wherever it leads. */
export function isUnreadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return false;
  } catch (error) {
    return codeOf(error) === "EACCES" && !readableStats(path)?.isSymbolicLink();
  }
}

export function readableStats(path: string): Stats | undefined {
  try {
    return lstatSync(path);
  } catch (error) {
    return passOver(error, undefined);
  }
}

/** Gives `instead` for what has gone or may not be read, and throws any other error. */
export function passOver<T>(error: unknown, instead: T): T {
  if (["ENOENT", "ENOTDIR", "EACCES"].includes(codeOf(error) ?? "")) return instead;
  throw error;
}

/** Of what stands at this relative path, unless a link leads there. */
export function statsWithin(root: string, path: string): Stats | undefined {
  const found = firstNonFolder(root, path);
  if (!found) return readableStats(join(root, path));
  return found.file === path ? found.stats : undefined;
}

export const isFileOrLink = (root: string, path: string): boolean => firstNonFolder(root, path)?.file === path;

/** The file or link at this relative path, or the one that stands in place of one of its folders. No link is followed. */
export function firstNonFolder(root: string, path: string): { file: string; stats: Stats } | undefined {
  let file = "";
  for (const name of path.split("/")) {
    file = join(file, name);
    const stats = readableStats(join(root, file));
    if (!stats?.isDirectory()) return stats && { file, stats };
  }
  return undefined;
}

export async function treeOf(checkout: Checkout): Promise<string> {
  using now = await snapshot(checkout);
  return now.tree;
}
