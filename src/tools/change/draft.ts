// Changes to files, held in memory until all of them are known to be good and then written together.
import { closeSync, existsSync, openSync, readFileSync, rmdirSync, rmSync, symlinkSync, unlinkSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf, Problem } from "../../base/errors.ts";
import { MEGABYTE } from "../../base/io.ts";
import { compileAsUsualIfLarge } from "../../base/jit.ts";
import { parseJSON } from "../../base/json.ts";
import { linkTarget, realPath } from "../../base/real-path.ts";
import { decode, displayText, type TextFile } from "../../workspace/encoding.ts";
import { explainFileError, ownPath } from "../../workspace/files.ts";
import { chunkAt } from "../../workspace/read-lines.ts";
import { inspectForWrite, writeAtomic } from "../../workspace/write-atomic.ts";
import { changedSinceSeen } from "../seen.ts";
import type { ToolContext } from "../tool.ts";

const LARGEST_MB = 64;

interface DraftFile {
  /** As the model wrote it. */
  path: string;
  real: string;
  before: Buffer | null;
  after: Buffer | null;
  /** `after`, decoded. */
  file: TextFile | null;
  mode: number | undefined;
  /** `before`, decoded. */
  original: TextFile | null;
  /** It has changed since the model last saw it. */
  stale: boolean;
}

const isJSON = (text: string) => parseJSON(text) !== undefined;

export class Draft {
  private readonly entries = new Map<string, DraftFile>();
  /** Links to remove, with their targets. */
  private readonly links = new Map<string, string>();

  constructor(private readonly memory: ToolContext["memory"]) {}

  /** The file as the changes so far leave it. */
  open(path: string): TextFile | null {
    return this.entry(path).file;
  }

  /** Stores a file that was made from what `open` gave. */
  update(path: string, file: TextFile): void {
    const entry = this.entry(path);
    if (path.endsWith(".ipynb") && entry.file && isJSON(entry.file.text) && !isJSON(file.text)) {
      throw new Problem(
        `Nothing was changed: ${path} would no longer be valid JSON, so the notebook would not open. Quote text from within one cell, or change the notebook with a script.`,
      );
    }
    entry.after = file.encoding.encode(file.text);
    entry.file = file;
  }

  /** Stores a whole new content, which is refused if it would overwrite a change that the model has not seen. */
  replace(path: string, file: TextFile): void {
    const entry = this.entry(path);
    if (entry.file?.encoding.unicode === false && file.text.includes("\ufffd")) {
      throw new Problem(
        `${path} is not UTF-8, and "\ufffd" would destroy the characters it stands for. Edit around them.`,
      );
    }
    if (displayText(entry.file) !== file.text) refuseStale(entry);
    this.update(path, file);
  }

  remove(path: string): void {
    if (this.removeLink(path)) return;
    const entry = this.entry(path);
    refuseStale(entry);
    clear(entry);
  }

  move(from: string, to: string): void {
    const source = this.entry(from);
    const target = this.entry(to);
    if (source === target) return;
    if (target.file) throw new Problem(`${to} already exists. Delete it first, or move the file elsewhere.`);
    Object.assign(target, { after: source.after, file: source.file, mode: source.mode });
    if (!this.removeLink(from)) clear(source);
  }

  /** The real paths that `commit` writes or removes. */
  targets(): string[] {
    return [...this.changed().map(({ real }) => real), ...this.links.keys()];
  }

  /** The text of each file that `commit` writes, as it is and as it will be. */
  texts(): { path: string; before: string; after: string }[] {
    return this.changed().flatMap(({ real, original, file }) =>
      file ? { path: real, before: displayText(original) ?? "", after: displayText(file) ?? "" } : [],
    );
  }

  /** The files that exist afterwards. `known` if the model can tell what they hold. */
  results(): { path: string; real: string; known: boolean; before?: string; after: string }[] {
    return [...this.entries.values()]
      .filter(({ after }) => after)
      .map(({ path, real, stale, original, file }) => ({
        path,
        real,
        known: !stale,
        before: original?.text,
        after: file!.text,
      }));
  }

  /** A file that is no longer what the draft was made from. */
  outdated(): string | undefined {
    const entries = [...this.entries.values()];
    return entries.find(({ path, real, before }) => realPath(path) !== real || !holds(real, before))?.path;
  }

  /** Makes every change, or throws having made none. */
  commit(): void {
    // Removals go last, so that a crash halfway loses no content.
    const { writes = [], removals = [] } = Object.groupBy(this.changed(), ({ after }) =>
      after ? "writes" : "removals",
    );
    const undo: (() => void)[] = [];
    let current = "";
    try {
      for (const { real, before, after, mode } of [...writes, ...removals]) {
        current = real;
        if (!before) undo.push(folderRemover(dirname(real)));
        if (after) writeAtomic(real, after, { mode });
        else unlinkSync(real);
        undo.push(() => (before ? writeAtomic(real, before, { mode }) : rmSync(real)));
      }
      for (const [link, target] of this.links) {
        current = link;
        unlinkSync(link);
        undo.push(() => symlinkSync(target, link));
      }
    } catch (error) {
      const failures = undo.reverse().flatMap(failuresOf);
      const outcome = failures.length > 0 ? `Undoing the rest failed: ${failures.join(" ")}` : "Nothing was changed.";
      throw new Problem(`${messageOf(explainFileError(error, "change", current))} ${outcome}`, "storage");
    }
  }

  private changed(): DraftFile[] {
    return [...this.entries.values()].filter(({ before, after }) => !equal(before, after));
  }

  private removeLink(path: string): boolean {
    const target = linkTarget(path);
    if (target !== undefined) this.links.set(ownPath(path), target);
    return target !== undefined;
  }

  private entry(path: string): DraftFile {
    if (this.links.size > 0 && this.links.has(ownPath(path))) {
      throw new Problem(`${path} is a link that this patch removes. Write the new file with a second patch.`);
    }
    const real = realPath(path);
    let entry = this.entries.get(real);
    if (entry) return entry;
    const { bytes, mode } = load(real);
    const stale = bytes !== null && changedSinceSeen(this.memory, real);
    const file = bytes && decode(bytes);
    entry = { path, real, before: bytes, after: bytes, file, original: file, mode, stale };
    this.entries.set(real, entry);
    return entry;
  }
}

function clear(entry: DraftFile): void {
  entry.after = null;
  entry.file = null;
}

const equal = (a: Buffer | null, b: Buffer | null) => a === b || (a !== null && b !== null && a.equals(b));

function load(real: string): { bytes: Buffer | null; mode: number | undefined } {
  const stats = inspectForWrite(real);
  if (stats && stats.size > LARGEST_MB * MEGABYTE) {
    throw new Problem(`${real} is over the ${LARGEST_MB} MB limit for edits. Change it with a command such as sed.`);
  }
  compileAsUsualIfLarge(stats?.size ?? 0);
  try {
    return { bytes: stats ? readFileSync(real) : null, mode: stats?.mode };
  } catch (error) {
    throw explainFileError(error, "read", real);
  }
}

/** Compares a piece at a time, so that a large file is not in memory once more. */
function holds(real: string, bytes: Buffer | null): boolean {
  const size = inspectForWrite(real)?.size;
  if (!bytes) return size === undefined;
  if (size !== bytes.length) return false;
  const fd = openSync(real, "r");
  try {
    for (let at = 0; at < size;) {
      const chunk = chunkAt(fd, at);
      if (!chunk.length || !chunk.equals(bytes.subarray(at, at + chunk.length))) return false;
      at += chunk.length;
    }
    return true;
  } finally {
    closeSync(fd);
  }
}

function refuseStale(entry: DraftFile): void {
  if (!entry.stale) return;
  throw new Problem(`${entry.path} has changed since you last saw it. Read it again, so as not to lose that change.`);
}

/** Returns a function that removes those folders on the way to `folder` that do not exist yet. */
function folderRemover(folder: string): () => void {
  const missing: string[] = [];
  for (let at = folder; !existsSync(at); at = dirname(at)) missing.push(at);
  return () => missing.filter((made) => existsSync(made)).forEach((made) => rmdirSync(made));
}

function failuresOf(action: () => void): string[] {
  try {
    action();
    return [];
  } catch (error) {
    return [messageOf(error)];
  }
}
