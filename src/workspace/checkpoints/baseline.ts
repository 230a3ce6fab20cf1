// What git already holds. A tracked file that is clean needs no copy until it changes: its blob is its content.
import { readFileSync, type Stats, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { filterNames, git, withoutFilters } from "../git.ts";
import { GitIndex } from "./git-index.ts";
import { Blobs } from "./git-queries.ts";
import { contentVersion, isLink, LARGEST_COPY, noCopy, stampOf, lstatOf } from "./version.ts";

/** Git records only whether a file is executable. Up to this many files, full modes are cheap enough to note. */
const FEW_FILES = 5000;
const CONVERSIONS = /\b(filter=(?!lfs\b)|ident\b|working-tree-encoding=)/;
/** Files whose blobs differ from them by more than line endings. Those of Git LFS are too much to copy in advance. */
const CONVERTED = [".", ":(exclude,attr:!filter !ident !working-tree-encoding)", ":(exclude,attr:filter=lfs)"];
const LFS_POINTER = "version https://git-lfs";

/** By folder, relative to the root and ending in a slash, then by name: a place in the index, or null if it is no use. */
type Tracked = Map<string, Map<string, number | null>>;

export class Baseline {
  readonly tracked: Tracked = new Map();
  /** Every clean file was as git has it at this time or later. */
  readonly since = Date.now();
  readonly #blobs: Blobs;
  readonly #facts = new Map<number, { mode: number; size: number; ino: number }>();
  readonly #attributeFiles: string[] = [];
  readonly #index: GitIndex;
  readonly #indexStamp: string | undefined;
  readonly #status: Promise<string[]>;
  #count = 0;

  static async read(root: string): Promise<Baseline> {
    const [answer, filters] = await Promise.all([
      git(root, ["rev-parse", "--show-object-format", "--git-path", "index"]),
      filterNames(root),
    ]);
    const file = resolve(root, answer.slice(answer.indexOf("\n") + 1, -1));
    return new Baseline(root, file, answer.startsWith("sha256") ? 32 : 20, filters);
  }

  private constructor(
    private readonly root: string,
    private readonly indexFile: string,
    oidLength: number,
    private readonly filters: string[],
  ) {
    this.#blobs = new Blobs(root);
    this.#indexStamp = this.#stampIndex();
    this.#index = new GitIndex(this.#indexStamp ? readFileSync(indexFile) : Buffer.alloc(0), oidLength);
    this.#status = this.#list(["status", "--porcelain", "-z", "-uno", "--ignore-submodules=all", "--no-renames"]);
    // Git runs while the caller reads folders, and `findChanged` reports its failure.
    this.#status.catch(() => {});

    const whole = this.#index.each((folder, name, at, plain) => {
      if (!this.tracked.has(folder)) this.tracked.set(folder, new Map());
      this.tracked.get(folder)!.set(name, plain ? at : null);
      if (name === ".gitattributes") this.#attributeFiles.push(folder + name);
      this.#count++;
    });
    if (!whole) this.tracked.clear();
  }

  /** Notes what git does not record about a clean file. */
  note(folder: string, name: string, at: number): void {
    const stats = this.#count <= FEW_FILES ? lstatOf(folder + name) : undefined;
    if (stats) this.#facts.set(at, { mode: stats.mode, size: stats.size, ino: stats.ino });
  }

  /** The tracked files, relative to the root, whose blobs cannot stand for them. */
  async findChanged(): Promise<string[]> {
    const converted = this.#hasConversions() ? await this.#list(["ls-files", "-z", "--", ...CONVERTED]) : [];
    const lines = await this.#status;
    // If the index was replaced meanwhile, git may have answered about another one: what is staged is then suspect too.
    const replaced = this.#stampIndex() !== this.#indexStamp;
    return [...converted, ...lines.filter((line) => replaced || line[1] !== " ").map((line) => line.slice(3))];
  }

  inodeAt(at: number): number {
    return (this.#facts.get(at) ?? this.#index.entry(at)).ino;
  }

  /** Copies a clean file's content out of git. `now` is what has taken its place. */
  async versionAt(at: number, now: Stats | undefined): Promise<string> {
    const entry = this.#index.entry(at);
    const { size, mode } = this.#facts.get(at) ?? { size: entry.size, mode: likelyMode(entry.mode, now) };
    if (size > LARGEST_COPY) return noCopy("large");
    const blob = await this.#blobs.read(entry.oid);
    if (!blob || blob.toString("latin1", 0, LFS_POINTER.length) === LFS_POINTER) return noCopy("converted");
    // Converting line endings changes the size, so the size tells which form the file had, if it had either.
    const content = blob.length === size ? blob : withCRLF(blob);
    return content.length === size ? contentVersion(content, mode) : noCopy("converted");
  }

  close(): void {
    this.#blobs.close();
  }

  async #list(args: string[]): Promise<string[]> {
    return (await git(this.root, [...withoutFilters(this.filters), ...args])).split("\0").slice(0, -1);
  }

  #stampIndex(): string | undefined {
    const stats = statSync(this.indexFile, { throwIfNoEntry: false });
    return stats && stampOf(stats);
  }

  #hasConversions(): boolean {
    const converts = (path: string) => lstatOf(path)?.isFile() && CONVERSIONS.test(readFileSync(path, "latin1"));
    return (
      this.filters.some((name) => name !== "lfs") ||
      this.#attributeFiles.some((path) => converts(join(this.root, path)))
    );
  }
}

const withCRLF = (blob: Buffer) => Buffer.from(blob.toString("latin1").replace(/(?<!\r)\n/g, "\r\n"), "latin1");

function likelyMode(recorded: number, now: Stats | undefined): number {
  if (isLink(recorded)) return recorded;
  const executable = recorded & 0o100;
  if (!now?.isFile()) return (executable ? 0o777 : 0o666) & ~process.umask();
  if ((now.mode & 0o100) === executable) return now.mode;
  return executable ? now.mode | ((now.mode & 0o444) >> 2) : now.mode & ~0o111;
}
