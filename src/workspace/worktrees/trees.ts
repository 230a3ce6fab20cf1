// Compares and merges stored trees with git's own merge, and writes the difference between two into a checkout.
import { accessSync, constants, existsSync, lstatSync, rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { messageOf, Problem } from "../../base/errors.ts";
import { filesUnder } from "./copy-project.ts";
import { type Form, type FormChange, formsOf, giveForms, isPrivate, planForms } from "./forms.ts";
import { type Checkout, firstNonFolder, git, GitFailure, isFileOrLink, items, type Snapshot } from "./repository.ts";

export interface TreeChange {
  /** Relative to the checkout's root. */
  file: string;
  status: "added" | "deleted" | "modified";
}

export interface ChangeSize {
  files: number;
  added: number;
  removed: number;
}

/** The user's files have changed since their snapshot was taken. Nothing was written. */
export class ChangedMeanwhile extends Problem {}

const STATUSES: Record<string, TreeChange["status"]> = { A: "added", D: "deleted" };

/** For commits that exist only to be merged, so that no identity needs to be set up. */
const SKIFF_AS_AUTHOR = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, "skiff"],
    [`GIT_${role}_EMAIL`, "skiff@localhost"],
  ]),
);

export async function changesBetween(at: Checkout, from: string, to: string): Promise<TreeChange[]> {
  const listed = await git(at, ["diff-tree", "-r", "-z", "--no-renames", "--name-status", from, to]);
  return [...listed.matchAll(/(\w)\0([^\0]+)\0/g)].map(([, letter, file]) => ({
    file: file!,
    status: STATUSES[letter!] ?? "modified",
  }));
}

export async function sizeBetween(at: Checkout, from: string, to: string): Promise<ChangeSize> {
  const summary = await git(at, ["diff-tree", "-r", "-M", "--shortstat", from, to]);
  const count = (word: string) => Number(new RegExp(`(\\d+) ${word}`).exec(summary)?.[1] ?? 0);
  return { files: count("file"), added: count("insertion"), removed: count("deletion") };
}

interface TreeEntry {
  mode: string;
  id: string;
}

export interface Merge {
  /** Where there are conflicts, it holds the files with git's markers in them. */
  tree: string;
  conflicts: string[];
  /** What each side has of each conflicted file. */
  sides: { file: string; ours?: TreeEntry; theirs?: TreeEntry }[];
  /** Git's account of the conflicts that are over names or kinds of file, rather than contents. */
  messages: { paths: string[]; text: string }[];
  /** How the markers and the messages name each side. */
  labels: { ours: string; theirs: string };
}

export async function mergeTrees(at: Checkout, trees: { base: string; ours: string; theirs: string }): Promise<Merge> {
  const commit = (tree: string, ...parent: string[]) =>
    git(at, ["commit-tree", "--no-gpg-sign", "-m", "skiff", ...parent, tree], { env: SKIFF_AS_AUTHOR });
  const base = await commit(trees.base);
  const [ours, theirs] = await Promise.all([commit(trees.ours, "-p", base), commit(trees.theirs, "-p", base)]);
  const output = await git(at, ["merge-tree", "--write-tree", "-z", ours, theirs], { alsoFine: 1 });
  // The tree and the conflicted files come first. Only after a conflict do an empty item and git's messages follow.
  const [listing = "", account = ""] = output.split("\0\0");
  const [tree, ...entries] = items(listing);
  if (!tree) throw new GitFailure("git merge-tree failed.");
  const sides = sidesIn(entries);
  const messages = messagesIn(items(account));
  // A conflict over a renamed folder marks no file.
  const conflicts = sides.length ? sides.map(({ file }) => file) : (messages[0]?.paths.slice(0, 1) ?? []);
  return { tree, conflicts, sides, messages, labels: { ours, theirs } };
}

function sidesIn(entries: string[]): Merge["sides"] {
  const sides = new Map<string, Merge["sides"][number]>();
  for (const entry of entries) {
    const [, mode = "", id = "", stage, file = ""] = /^(\d+) (\w+) (\d)\t(.*)$/s.exec(entry)!;
    const found = sides.getOrInsert(file, { file });
    if (stage !== "1") found[stage === "2" ? "ours" : "theirs"] = { mode, id };
  }
  return [...sides.values()];
}

/** Each message is a number of paths, those paths, its kind and its text. */
function messagesIn(fields: string[]): Merge["messages"] {
  const messages: Merge["messages"] = [];
  while (fields.length) {
    const paths = fields.splice(0, Number(fields.shift()));
    const [kind = "", text = ""] = fields.splice(0, 2);
    if (/^CONFLICT(?! \((contents|binary)\))/.test(kind)) messages.push({ paths, text: text.trim() });
  }
  return messages;
}

/**
 * Turns the files of a snapshot into those of `tree`, all or none. One git process does the writing, after it has made sure
 * that none of those files has changed since the snapshot. `forms` come from wherever the change was made.
 */
export async function applyTree(now: Snapshot, tree: string, forms: FormChange = {}): Promise<TreeChange[]> {
  const changes = await changesBetween(now, now.tree, tree);
  for (const { file } of changes) {
    if (now.unreadable.includes(file))
      throw new Problem(`Nothing was changed, since ${join(now.root, file)} cannot be read. Check its permissions.`);
    requireWritable(join(now.root, file));
  }
  const standing = formsOf(now.root, changes);
  const plan = await planForms(now, { from: now.tree, to: tree }, standing, forms);
  const inTheWay = filesInTheWay(now.root, changes);
  if (inTheWay.length)
    throw new ChangedMeanwhile(`These files are in the way, and git does not track them: ${inTheWay.join(", ")}.`);
  try {
    // A private file must not be open to others for a moment, nor stay so if skiff is killed.
    await git(now, ["read-tree", "-m", "-u", now.tree, tree], { privately: isPrivate(plan) });
  } catch (error) {
    if (
      error instanceof GitFailure &&
      /not uptodate|would (be overwritten|be removed|lose untracked)/.test(error.message)
    )
      throw new ChangedMeanwhile(
        `Nothing was changed. ${error.message}\nEither that file keeps changing, or you have edited it while it is marked --skip-worktree or --assume-unchanged.`,
      );
    await putBack(now, changes);
    await restoreForms(now, { from: tree, to: now.tree }, standing);
    throw error;
  }
  await giveForms(now, tree, plan);
  return changes;
}

/** Gives the files that were written for a change the forms that they once had. */
export async function restoreForms(at: Checkout, trees: { from: string; to: string }, forms: Form[]): Promise<void> {
  await giveForms(at, trees.to, await planForms(at, trees, [], { to: forms }));
}

/** What stands where files are to be added and is in no snapshot. Git would write over an ignored file without a word. */
function filesInTheWay(root: string, changes: TreeChange[]): string[] {
  const deleted = new Set(changes.filter(({ status }) => status === "deleted").map(({ file }) => file));
  const occupants = (file: string) =>
    firstNonFolder(root, file)?.file ?? [...filesUnder(join(root, file))].map(({ path }) => relative(root, path));
  const found = changes.filter(({ status }) => status === "added").flatMap(({ file }) => occupants(file));
  return [...new Set(found).difference(deleted)];
}

function requireWritable(path: string): void {
  let folder = dirname(path);
  while (!existsSync(folder)) folder = dirname(folder);
  try {
    if (lstatSync(folder).isDirectory()) accessSync(folder, constants.W_OK);
  } catch (error) {
    throw new Problem(`Nothing was changed, since ${folder} cannot be written to (${messageOf(error)}).`);
  }
}

/** After a write has failed half way, as on a full disk. */
async function putBack(before: Snapshot, changes: TreeChange[]): Promise<void> {
  const added = changes.filter(({ status }) => status === "added");
  const others = changes.filter(({ status }) => status !== "added");
  for (const { file } of added) if (isFileOrLink(before.root, file)) rmSync(join(before.root, file));
  const input = others.map(({ file }) => `${file}\0`).join("");
  if (input) await git(before, ["checkout", before.tree, "--pathspec-from-file=-", "--pathspec-file-nul"], { input });
}
