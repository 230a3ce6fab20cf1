// A picture of a git work tree that can say what has changed since it was last asked.
import { readdirSync, type Stats } from "node:fs";
import { MEGABYTE } from "../../base/io.ts";
import type { FileChange } from "../types.ts";
import { Baseline } from "./baseline.ts";
import { IgnoreRules } from "./git-queries.ts";
import { fileVersion, folderVersion, LARGEST_COPY, noCopy, stampOf, lstatOf } from "./version.ts";
import { Watcher } from "./watcher.ts";

/** The most that one look at the tree copies. */
const BUDGET = { files: 10_000, bytes: 128 * MEGABYTE };
/** File times come from a coarse clock, which lags the real one by up to this much. */
const CLOCK_LAG_MS = 25;

class Folder {
  version: string | null = null;
  ino = 0;
  gone = false;

  constructor(
    /** Absolute, with a final slash. */
    readonly path: string,
    public entries = new Map<string, Entry>(),
  ) {}

  note({ mode, ino }: Stats): this {
    this.version = folderVersion(mode);
    this.ino = ino;
    return this;
  }
}

interface Seen {
  version: string;
  ino: number;
  /** Missing while the file is too fresh for its times to show a further change. */
  stamp?: string;
}

/**
 * A number is a clean tracked file's place in git's index, and null a tracked file not yet looked at. What was once
 * ignored stays so: if the rules change, it must not pass for a new file, which undo would delete.
 */
type Entry = Folder | Seen | number | null | "ignored";

/** One look at the tree. */
interface Pass {
  /** Whether to report changes, or only take them in. */
  wanted: boolean;
  changes: FileChange[];
  /** Names seen for the first time, which git must be asked about. */
  strangers: [Folder, string][];
  /** New files that are older than the last look, and so were moved here. */
  arrivals: { change: FileChange; ino: number }[];
  /** The inodes and versions of files that have left their place, and can be put back. */
  departures: Set<number | string>;
  files: number;
  bytes: number;
}

const newPass = (wanted: boolean): Pass => ({
  wanted,
  changes: [],
  strangers: [],
  arrivals: [],
  departures: new Set(),
  ...BUDGET,
});

export class Tree {
  readonly #top: Folder;
  readonly #watcher: Watcher<Folder>;
  readonly #ignoreRules: IgnoreRules;
  #lastLook = Date.now();

  static async open(root: string): Promise<Tree> {
    const tree = new Tree(root, await Baseline.read(root));
    try {
      await tree.#survey();
      return tree;
    } catch (error) {
      tree.close();
      throw error;
    }
  }

  private constructor(
    root: string,
    private readonly baseline: Baseline,
  ) {
    this.#top = new Folder(root.replace(/\/?$/, "/"));
    this.#watcher = new Watcher(root);
    this.#ignoreRules = new IgnoreRules(root);
  }

  /** Brings the picture up to date, and returns the changes if they are `wanted`. One call at a time. */
  async refresh(wanted: boolean): Promise<FileChange[]> {
    const pass = newPass(wanted);
    const began = Date.now();
    const touched = this.#watcher.drain();
    if (!touched) await this.#lookInside(this.#top, true, pass);
    // Outer folders go first, since a change to one can take the inner ones away.
    for (const [folder, names] of [...(touched ?? [])].sort(([a], [b]) => a.path.length - b.path.length)) {
      for (const name of names) if (!folder.gone) await this.#look(folder, name, true, pass);
    }
    await this.#meetStrangers(pass);
    for (const { change, ino } of pass.arrivals) {
      if (!pass.departures.has(ino) && !pass.departures.has(change.after!)) change.before = noCopy("moved");
    }
    this.#lastLook = began;
    return pass.changes;
  }

  close(): void {
    this.#watcher.close();
    this.#ignoreRules.close();
    this.baseline.close();
  }

  /** The first look: git says which tracked files are clean, and the rest are copied. */
  async #survey(): Promise<void> {
    const { tracked } = this.baseline;
    const pass = newPass(false);
    const folders = new Map([["", this.#top]]);
    const unread: [Folder, string][] = [];
    const known = new Set<string>();
    for (const path of tracked.keys()) {
      for (let at = path.length; at > 0; at = path.lastIndexOf("/", at - 2) + 1) known.add(path.slice(0, at));
    }

    for (const [relative, folder] of folders) {
      const recorded = tracked.get(relative) ?? new Map<string, number | null>();
      const names = this.#watchAndList(folder) ?? [];
      let found = 0;
      folder.entries = recorded;
      for (const name of names) {
        const at = recorded.get(name);
        if (at !== undefined) {
          found++;
          if (at === null) unread.push([folder, name]);
          else this.baseline.note(folder.path, name, at);
          continue;
        }
        const stats = known.has(`${relative}${name}/`) ? lstatOf(folder.path + name) : undefined;
        if (stats?.isDirectory()) {
          const inner = new Folder(`${folder.path}${name}/`).note(stats);
          folders.set(`${relative}${name}/`, inner);
          folder.entries.set(name, inner);
          found++;
        } else pass.strangers.push([folder, name]);
      }
      if (found === recorded.size) continue;
      const present = new Set(names);
      for (const name of recorded.keys()) if (!present.has(name)) recorded.delete(name);
    }
    tracked.clear();

    for (const path of await this.baseline.findChanged()) {
      const cut = path.lastIndexOf("/") + 1;
      const folder = folders.get(path.slice(0, cut));
      const name = path.slice(cut);
      if (typeof folder?.entries.get(name) !== "number") continue;
      folder.entries.set(name, null);
      unread.push([folder, name]);
    }
    for (const [folder, name] of unread) await this.#look(folder, name, true, pass);
    await this.#meetStrangers(pass);
  }

  /** The watch comes first, so that nothing slips in between. Undefined if the folder cannot be read. */
  #watchAndList(folder: Folder): string[] | undefined {
    this.#watcher.add(folder.path, folder);
    try {
      return readdirSync(folder.path).filter(isCovered);
    } catch {
      return undefined;
    }
  }

  async #lookInside(folder: Folder, sameFolder: boolean, pass: Pass): Promise<void> {
    const names = this.#watchAndList(folder);
    if (!names) return;
    for (const name of new Set([...folder.entries.keys(), ...names])) await this.#look(folder, name, sameFolder, pass);
  }

  /** `sameFolder` is false if another folder now has this one's path: its files can be old, and yet not the same. */
  async #look(folder: Folder, name: string, sameFolder: boolean, pass: Pass): Promise<void> {
    const entry = folder.entries.get(name);
    if (entry === "ignored" || !isCovered(name)) return;
    const path = folder.path + name;
    let stats: Stats | undefined;
    try {
      stats = lstatOf(path);
    } catch {
      // Out of reach is not deleted.
      return;
    }

    if (entry instanceof Folder && stats?.isDirectory()) {
      const before = entry.version;
      const same = entry.ino === stats.ino;
      report(pass, entry.path, before, entry.note(stats).version);
      return this.#lookInside(entry, same, pass);
    }
    if (entry !== undefined && !(entry instanceof Folder) && stats && !stats.isDirectory()) {
      const unchanged =
        typeof entry === "number"
          ? sameFolder && isOlder(stats.ctimeMs, this.baseline.since)
          : entry?.stamp === stampOf(stats);
      if (unchanged) return;
      const before = await this.#departed(entry, stats, pass);
      report(pass, path, before, this.#copy(folder, name, stats, pass));
    } else {
      if (entry !== undefined) await this.#remove(folder, name, pass);
      if (stats) pass.strangers.push([folder, name]);
    }
    if (name === ".gitignore") this.#ignoreRules.close();
  }

  async #remove(folder: Folder, name: string, pass: Pass): Promise<void> {
    const entry = folder.entries.get(name);
    if (entry === undefined || entry === "ignored") return;
    folder.entries.delete(name);
    if (entry instanceof Folder) {
      entry.gone = true;
      for (const inner of entry.entries.keys()) await this.#remove(entry, inner, pass);
      report(pass, entry.path, entry.version, null);
    } else report(pass, folder.path + name, await this.#departed(entry, undefined, pass), null);
  }

  /** The version of a file that has been changed or removed. */
  async #departed(entry: Seen | number | null, now: Stats | undefined, pass: Pass): Promise<string> {
    if (!pass.wanted || entry === null) return noCopy("unreadable");
    const { version, ino } =
      typeof entry === "number"
        ? { version: await this.baseline.versionAt(entry, now), ino: this.baseline.inodeAt(entry) }
        : entry;
    if (!version.startsWith("none:")) pass.departures.add(version).add(ino);
    return version;
  }

  /** Takes in new names, a level of folders at a time, so that an ignored folder is never entered. */
  async #meetStrangers(pass: Pass): Promise<void> {
    while (pass.strangers.length) {
      const strangers = pass.strangers.splice(0);
      if (strangers.some(([, name]) => name === ".gitignore")) this.#ignoreRules.close();
      const relative = strangers.map(([folder, name]) => folder.path.slice(this.#top.path.length) + name);
      const ignored = await this.#ignoreRules.match(relative);
      for (const [index, [folder, name]] of strangers.entries()) {
        if (folder.entries.has(name)) continue;
        if (ignored[index]) folder.entries.set(name, "ignored");
        else this.#add(folder, name, pass);
      }
    }
  }

  #add(folder: Folder, name: string, pass: Pass): void {
    const path = folder.path + name;
    let stats: Stats | undefined;
    try {
      stats = lstatOf(path);
      // Another repository, or a submodule.
      if (stats?.isDirectory() && lstatOf(`${path}/.git`)) return void folder.entries.set(name, "ignored");
    } catch {
      return void folder.entries.set(name, "ignored");
    }
    if (stats?.isDirectory()) {
      const inner = new Folder(`${path}/`).note(stats);
      const names = this.#watchAndList(inner);
      folder.entries.set(name, names ? inner : "ignored");
      if (names) report(pass, inner.path, null, inner.version);
      for (const found of names ?? []) pass.strangers.push([inner, found]);
    } else if (stats) {
      const change = report(pass, path, null, this.#copy(folder, name, stats, pass));
      if (change && stats.birthtimeMs > 0 && isOlder(stats.birthtimeMs, this.#lastLook)) {
        pass.arrivals.push({ change, ino: stats.ino });
      }
    }
  }

  #copy(folder: Folder, name: string, stats: Stats, pass: Pass): string {
    const affordable = stats.size > LARGEST_COPY || spend(pass, stats.size);
    const stamp = isOlder(stats.ctimeMs, Date.now()) ? stampOf(stats) : undefined;
    const version = affordable ? fileVersion(folder.path + name, stats) : noCopy("budget", stats);
    folder.entries.set(name, { version, ino: stats.ino, stamp });
    return version;
  }
}

/** Takes one file out of the budget, and returns whether there was room for it. */
function spend(pass: Pass, bytes: number): boolean {
  if (pass.files === 0) return false;
  pass.files--;
  pass.bytes -= bytes;
  return pass.bytes >= 0;
}

function report(pass: Pass, path: string, before: string | null, after: string | null): FileChange | undefined {
  if (!pass.wanted || before === after) return undefined;
  pass.changes.push({ path, before, after });
  return pass.changes.at(-1);
}

/** A name that is not UTF-8 cannot be written back. */
const isCovered = (name: string) => name !== ".git" && !name.includes("\ufffd");

/** Some file systems keep only whole seconds, or even ones. */
const isOlder = (fileTime: number, time: number) => fileTime + (fileTime % 1000 ? CLOCK_LAG_MS : 2000) < time;
