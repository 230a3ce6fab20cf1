// One look at a project: it brings the picture's folders up to date with the disk, and lists the differences.
// It reads no file's content, and never waits.
import { readdirSync, type Stats } from "node:fs";
import { basename } from "node:path";
import { attempt } from "../../base/attempt.ts";
import { paths } from "../../base/paths.ts";
import { realPath } from "../../base/real-path.ts";
import type { FileToKeep } from "./keeper.ts";
import { OBJECT_FOLDER } from "./object-mirror.ts";
import { type PictureEntry, Folder, isTracked, type PictureLine, type SeenFile } from "./picture.ts";
import { isRebuilt } from "./rebuilt.ts";
import { folderVersion, isKind, lstatOf, noCopy, parseVersion, stampOf, stillHolds } from "./version.ts";
import type { Watcher } from "./watcher.ts";

/** The most new names that one look takes in. The walk goes level by level, so the deepest folders are left out. */
const MOST_NEW_NAMES = 200_000;
/** The rank of git's own files and of tracked ones, which are saved before all others. */
const FIRST_RANK = 1e-6;
/** What is covered in the git folder that a linked worktree shares, with the folders that lead there. */
const SHARED = /^(refs(\/.*)?|packed-refs|logs(\/refs(\/stash)?)?)$(?<!\.lock)/s;
const OWN_DATA = `${realPath(paths.data)}/`;

/** What a walk needs from the tree that it belongs to. */
export interface WalkContext {
  watcher: Watcher<Folder>;
  /** The folders whose contents are not looked at. The walk adds to them. */
  skipped: Set<Folder>;
  /** A linked worktree's common git folder, of which only the refs and the list of stashes are looked at. */
  common?: string;
  /** The files that git tracks in a folder, or undefined if it tracks nothing anywhere under it. */
  trackedIn(path: string): Map<string, PictureEntry> | undefined;
  /** True if git is being asked which tracked files have changed, so that the walk need not look at them. */
  leavesTrackedToGit: boolean;
  isClean(at: number, stats: Stats): boolean;
}

/** A file that is new, or may have changed. `seen` is in the picture already, and still needs its version. */
export interface Arrival extends FileToKeep {
  seen: SeenFile;
  was: SeenFile | number | undefined;
  git?: string;
}

export class Walk {
  readonly arrivals: Arrival[] = [];
  readonly departures: { path: string; was: SeenFile | number; git?: string }[] = [];
  readonly folderChanges: { path: string; before: string | null; after: string | null; git?: string }[] = [];
  /** Folders and removals, in the order in which they were found. */
  readonly lines: PictureLine[] = [];
  /** The git folders in which anything was looked at. */
  readonly repositories = new Set<string>();
  /** The latest change time met. The file system's clock has reached it, however wrong that clock is. */
  newest = 0;
  readonly #queue: { folder: Folder; parent?: Folder; stats: Stats }[] = [];
  #newNames = 0;

  constructor(private readonly context: WalkContext) {}

  /** Looks at an outermost folder, and with `inside` at all that is in it. */
  top(folder: Folder, inside: boolean): void {
    const stats = lstatOf(folder.path);
    if (!stats) return this.#empty(folder);
    if (inside) this.#queue.push({ folder, stats });
    else this.#setVersion(folder, folderVersion(stats.mode));
    this.#readQueued();
  }

  /** Looks at names that are known to have been touched. */
  touched(folder: Folder, names: Set<string>): void {
    if (folder.gone || folder.skipped) return;
    // On a disk that ignores case, only the listing tells which spelling exists. The same goes for a name that is not UTF-8.
    const spellings = new Set(Array.from(names, (name) => name.toLowerCase()));
    const needsListing = spellings.size < names.size || [...names].some(isUnspellable);
    const listed = needsListing ? new Set(listing(folder.path)) : undefined;
    for (const name of names) this.#look(folder, name, listed?.has(name) ?? true, true);
    this.#readQueued();
  }

  /** Nothing in a skipped folder is watched, but the folder's own times show when a tool has been at work there. */
  skippedFolders(): void {
    for (const folder of this.context.skipped) {
      const stats = folder.gone ? undefined : statsIfReachable(folder.path);
      if (stats) this.#restamp(folder, stats);
      else this.context.skipped.delete(folder);
    }
  }

  #readQueued(): void {
    for (const { folder, parent, stats } of this.#queue) if (!folder.gone) this.#read(folder, parent, stats);
    this.#queue.length = 0;
  }

  #read(folder: Folder, parent: Folder | undefined, stats: Stats): void {
    const isNew = folder.version === null;
    const tracked = isNew ? this.context.trackedIn(folder.path) : undefined;
    const maySkip = isNew && parent && !tracked && !folder.git;
    if (maySkip && this.#newNames > MOST_NEW_NAMES) return this.#skip(folder, noCopy("budget", stats));
    // The watch comes first, so that nothing slips in between.
    this.context.watcher.add(folder.path, folder);
    const names = listing(folder.path);
    if (!names) return isNew ? this.#skip(folder, noCopy("unreadable", stats)) : undefined;
    if (
      maySkip &&
      isRebuilt(basename(folder.path), names, (name) => statsIfReachable(parent.path + name) !== undefined)
    )
      return this.#skip(folder, noCopy("rebuilt", stats));

    if (isNew) {
      // A submodule's git folder lies inside its parent's.
      if (folder.git && parent && names.includes("HEAD") && names.includes("objects")) folder.git = folder.path;
      if (tracked) folder.entries = tracked;
      folder.rank = (parent?.rank ?? 1) * Math.max(names.length, 1);
    }
    this.#setVersion(folder, folderVersion(stats.mode));
    const known = folder.entries.size;
    let found = 0;
    for (const name of names) {
      const entry = folder.entries.get(name);
      if (entry !== undefined) found++;
      if (typeof entry !== "number" || !this.context.leavesTrackedToGit) this.#look(folder, name, true, false);
    }
    if (found === known) return;
    const listed = new Set(names);
    for (const name of folder.entries.keys()) if (!listed.has(name)) this.#remove(folder, name);
  }

  #look(folder: Folder, name: string, listed: boolean, touched: boolean): void {
    if (folder.git) this.repositories.add(folder.git);
    if (!this.#isCovered(folder, name)) return;
    const path = folder.path + name;
    if (isUnspellable(name)) return this.#lookAtUnspellable(folder, name, listed);
    let stats: Stats | undefined;
    try {
      stats = listed ? lstatOf(path) : undefined;
    } catch {
      // Out of reach is not deleted.
      return;
    }
    let entry = folder.entries.get(name);
    if (entry !== undefined && stats?.isDirectory() !== entry instanceof Folder) {
      this.#remove(folder, name);
      entry = undefined;
    }
    if (!stats) return;
    if (entry === undefined) this.#newNames++;
    this.newest = Math.max(this.newest, stats.ctimeMs);

    if (entry instanceof Folder) {
      if (entry.skipped) this.#restamp(entry, stats);
      else this.#queue.push({ folder: entry, parent: folder, stats });
    } else if (stats.isDirectory()) {
      if (`${path}/` === OWN_DATA) return;
      const inner = new Folder(`${path}/`);
      inner.git = name === ".git" ? inner.path : folder.git;
      folder.entries.set(name, inner);
      this.#queue.push({ folder: inner, parent: folder, stats });
    } else if (!this.#isUnchanged(path, entry, stats, touched)) {
      const seen: SeenFile = { version: "", ino: stats.ino, ...(isTracked(entry) && { tracked: true }) };
      const first = typeof entry === "number" || (folder.git && !path.startsWith(`${folder.git}lfs/`));
      const previous = typeof entry === "object" ? entry.version : undefined;
      const rank = first ? FIRST_RANK : folder.rank;
      folder.entries.set(name, seen);
      this.arrivals.push({ path, stats, previous, rank, seen, was: entry, git: folder.git });
    }
  }

  /** A file that is known to have been touched is read again, whatever its times say. */
  #isUnchanged(path: string, entry: SeenFile | number | undefined, stats: Stats, touched: boolean): boolean {
    if (entry === undefined) return false;
    if (typeof entry === "number") return !touched && this.context.isClean(entry, stats);
    const arrivedInThisWalk = entry.version === "";
    return arrivedInThisWalk || (!touched && entry.stamp === stampOf(stats)) || stillHolds(path, stats, entry.version);
  }

  /** Such a file cannot be opened by its name, so only its removal can be noticed. */
  #lookAtUnspellable(folder: Folder, name: string, listed: boolean): void {
    if (listed) folder.entries.set(name, { version: noCopy("unreadable"), ino: 0 });
    else this.#remove(folder, name);
  }

  /** Git's objects are the mirror's business, and its lock files nobody's. */
  #isCovered({ git, path }: Folder, name: string): boolean {
    if (!git) return true;
    const { common } = this.context;
    if (common && path.startsWith(common) && !path.startsWith(git))
      return SHARED.test(path.slice(common.length) + name);
    return !name.endsWith(".lock") && !(path === `${git}objects/` && OBJECT_FOLDER.test(name));
  }

  #remove(folder: Folder, name: string): void {
    const entry = folder.entries.get(name);
    if (entry === undefined) return;
    folder.entries.delete(name);
    if (entry instanceof Folder) {
      entry.gone = true;
      return this.#empty(entry);
    }
    this.departures.push({ path: folder.path + name, was: entry, git: folder.git });
    this.lines.push({ path: folder.path + name, version: null });
  }

  #empty(folder: Folder): void {
    for (const name of folder.entries.keys()) this.#remove(folder, name);
    this.#setVersion(folder, null);
  }

  #skip(folder: Folder, version: string): void {
    this.#setVersion(folder, version);
    this.context.skipped.add(folder);
  }

  #restamp(folder: Folder, stats: Stats): void {
    const version = parseVersion(folder.version!);
    if (version.kind === "none") this.#setVersion(folder, `none:${version.why}:${stampOf(stats)}`);
  }

  #setVersion(folder: Folder, version: string | null): void {
    const { path, git, version: before } = folder;
    if (git) this.repositories.add(git);
    if (before === version) return;
    folder.version = version;
    this.lines.push({ path, version, git });
    if (!git || !isKind("none", version)) this.folderChanges.push({ path, before, after: version, git });
  }
}

const isUnspellable = (name: string) => name.includes("\ufffd");

const listing = (folder: string) => attempt(() => readdirSync(folder));
const statsIfReachable = (path: string) => attempt(() => lstatOf(path));
