// A file's form is what a git tree does not hold of it: its permissions, and its line ending where git converts those.
// Git writes every file and folder in its own default form, so each is given the right one afterwards.
import { chmodSync, lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { type LineEnding, lineEndingOf, restoreLineEnding } from "./line-endings.ts";
import { type Checkout, git, statsWithin } from "./repository.ts";

/** It is stored in facts. */
export interface Form {
  /** Of a file or a folder, relative to the checkout's root. */
  path: string;
  mode: number;
  lineEnding?: LineEnding;
}

/** The forms that go with a change between two trees, as far as they are known. */
export interface FormChange {
  /** A file that still has its mode from here takes the new one whole. Any other becomes no more open than it is. */
  from?: Form[];
  to?: Form[];
}

/** The forms that files are to have once they are written. */
export interface FormPlan {
  files: Form[];
  folders: Form[];
}

const [PLAIN, EXECUTABLE] = ["100644", "100755"];

const foldersOf = (path: string): string[] =>
  dirname(path) === "." ? [] : [...foldersOf(dirname(path)), dirname(path)];

const byPath = (forms: Form[] = []) => new Map(forms.map((form) => [form.path, form]));

/** Of those of these files that exist under `root`, and of their folders. */
export function formsOf(root: string, files: { file: string }[]): Form[] {
  const paths = new Set(files.flatMap(({ file }) => [...foldersOf(file), file]));
  return [...paths].flatMap((path) => {
    const stats = statsWithin(root, path);
    if (stats?.isDirectory()) return { path: `${path}/`, mode: stats.mode & 0o7777 };
    return stats?.isFile() ? { path, mode: stats.mode & 0o777, lineEnding: lineEndingOf(join(root, path)) } : [];
  });
}

/** Takes from `mode` what `limit` withholds from the group and from others. */
const noMoreOpen = (mode: number, limit = 0o777) => mode & (0o700 | limit | ((limit & 0o044) >> 2));

/** The ordinary files that a change writes. `source` is the file that each was before, under whatever name. */
async function filesWritten(at: Checkout, from: string, to: string) {
  const listed = await git(at, ["diff-tree", "-r", "-z", "-M", from, to]);
  return [...listed.matchAll(/:(\d+) (\d+) \w+ \w+ (?:R\d+\0([^\0]+)|\w)\0([^\0]+)\0/g)]
    .map(([, was, is, source, path]) => ({ path: path!, source: source ?? path!, was, is }))
    .filter(({ is }) => is === PLAIN || is === EXECUTABLE);
}

/** `standing` are the forms that the checkout has before the change. */
export async function planForms(
  at: Checkout,
  trees: { from: string; to: string },
  standing: Form[],
  change: FormChange,
): Promise<FormPlan> {
  const [now, from, to] = [byPath(standing), byPath(change.from), byPath(change.to)];
  const usual = 0o777 & ~process.umask();
  const files = (await filesWritten(at, trees.from, trees.to)).map(({ path, source, was, is }): Form => {
    const [old, given] = [now.get(source), to.get(path)];
    const [first, second] = source === path ? [old, given] : [given, old];
    const isUntouched = given && old?.mode === from.get(source)?.mode;
    let mode = isUntouched ? given.mode : noMoreOpen((first ?? second)?.mode ?? usual & 0o666, second?.mode);
    if (is === EXECUTABLE && !(mode & 0o100)) mode |= 0o100 | ((mode & 0o044) >> 2);
    if (is === PLAIN && was === EXECUTABLE) mode &= ~0o111;
    return { path, mode, lineEnding: first?.lineEnding ?? second?.lineEnding };
  });
  // Git removes a folder that it has emptied, even if it then writes another file there.
  const folders = [...new Set(files.flatMap(({ path }) => foldersOf(path)))].map((path) => {
    const given = to.get(`${path}/`);
    // A new folder that its owner cannot write to would stand in the way of an undo.
    return { path, mode: now.get(`${path}/`)?.mode ?? (given?.mode ?? usual) | 0o700 };
  });
  return { files, folders };
}

export const isPrivate = ({ files, folders }: FormPlan): boolean =>
  [...files, ...folders].some(({ mode }) => (mode & 0o044) !== 0o044);

/** For files that were just written from `tree`. */
export async function giveForms(at: Checkout, tree: string, { files, folders }: FormPlan): Promise<void> {
  const setMode = ({ path, mode }: Form) => {
    if ((lstatSync(join(at.root, path)).mode & 0o7777) !== mode) chmodSync(join(at.root, path), mode);
  };
  const written = files.filter(({ path }) => statsWithin(at.root, path)?.isFile());
  for (const folder of folders) if (statsWithin(at.root, folder.path)?.isDirectory()) setMode(folder);
  for (const file of written) {
    if (file.lineEnding) await restoreLineEnding(at, tree, file.path, file.lineEnding);
    if (statsWithin(at.root, file.path)?.isFile()) setMode(file);
  }
}
