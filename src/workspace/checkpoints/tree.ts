// A picture of a project, with a copy of all that it shows, which can say what has changed since it was last asked.
// Ignored files, nested repositories and git's own folder are files like any other here.
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compileAsUsual } from "../../base/jit.ts";
import { isWithin } from "../../base/paths.ts";
import type { CommandTarget, FileChange, Kept } from "../types.ts";
import { Baseline, startComparing } from "./baseline.ts";
import { fileChanges, markIgnored } from "./file-changes.ts";
import { inGitsTerms } from "./git-changes.ts";
import { commonFolderOf, gitFolderOf, textOf } from "./git-folder.ts";
import { IgnoreRules } from "./git-queries.ts";
import { Keeper } from "./keeper.ts";
import { ObjectMirror } from "./object-mirror.ts";
import {
  type PictureEntry,
  finishedPicture,
  Folder,
  type PictureLine,
  linesOf,
  rebuild,
  removePicture,
  type SeenFile,
  StoredPicture,
  unfinishedPictures,
} from "./picture.ts";
import { isBefore, isKind, lstatOf, parseVersion, reasonFor, stampOf } from "./version.ts";
import { type WalkContext, Walk } from "./walk.ts";
import { isLocal, Watcher } from "./watcher.ts";

/** What another process needs, besides the stored lines and the index, to take a picture up again. */
interface BaselineNotes {
  git: string;
  modes: [at: number, mode: number][];
}

export class Tree {
  readonly keeper: Keeper;
  /** Counts the turns that have used this picture. */
  turn = 0;
  /** With a final slash. */
  readonly #root: string;
  readonly #local: boolean;
  readonly #walkContext: WalkContext;
  readonly #mirrors = new Map<string, ObjectMirror>();
  #tops: Folder[] = [];
  #baseline: Baseline | undefined;
  #ignoreRules: IgnoreRules | undefined;
  #stored: StoredPicture | undefined;
  /** A time that the file system's clock had reached by the last look. */
  #clock = 0;

  static async open(root: string): Promise<Tree> {
    const tree = new Tree(root, crypto.randomUUID(), true);
    try {
      await tree.#survey();
      return tree;
    } catch (error) {
      tree.close("discard");
      throw error;
    }
  }

  /** Takes up the picture that a killed skiff stored before a command that began at `began`. */
  static resume(root: string, id: string, began: number): Tree {
    const tree = new Tree(root, id, false);
    const notes = textOf(join(tree.keeper.folder, "baseline"));
    if (notes) {
      const { git, modes } = JSON.parse(notes) as BaselineNotes;
      const baseline = tree.#useIndex(readFileSync(join(tree.keeper.folder, "index")), git);
      for (const [at, mode] of modes) baseline.modes.set(at, mode);
    }
    tree.#tops = rebuild(linesOf(id), (path) => new Folder(path, tree.#walkContext.trackedIn(path)));
    tree.#walkContext.common = tree.#tops.find(({ git, path }) => git && git !== path)?.path;
    tree.#baseline?.tracked.clear();
    if (tree.#local) tree.#clock = began;
    return tree;
  }

  private constructor(
    private readonly root: string,
    readonly id: string,
    live: boolean,
  ) {
    this.#root = root.replace(/\/?$/, "/");
    this.#local = lstatOf(root) !== undefined && isLocal(root);
    if (live) this.#stored = new StoredPicture(id, root);
    this.keeper = new Keeper(id);
    this.#walkContext = {
      watcher: new Watcher(live && this.#local),
      skipped: new Set(),
      leavesTrackedToGit: false,
      isClean: (at, stats) => this.#baseline!.isUntouched(at, stats),
      trackedIn: (path) => {
        const inside = path.startsWith(this.#root);
        return inside ? this.#baseline?.tracked.get(path.slice(this.#root.length)) : undefined;
      },
    };
  }

  /** Brings the picture up to date, and returns the changes if they are `wanted`. One call at a time. */
  async refresh(wanted: boolean): Promise<FileChange[]> {
    const lastLook = this.#clock;
    const { watcher } = this.#walkContext;
    const walk = this.#beginWalk();
    const touched = watcher.drain();
    for (const top of this.#tops) walk.top(top, !touched || !watcher.add(top.path, top));
    // Outer folders go first, since a change to one can take the inner ones away.
    for (const [folder, names] of [...(touched ?? [])].sort(([a], [b]) => a.path.length - b.path.length))
      walk.touched(folder, names);
    walk.skippedFolders();
    this.#save(walk, wanted);
    const objects = this.#updateMirrors(walk, wanted ? "report" : "ignore");
    if ([...walk.arrivals, ...walk.departures].some(({ path }) => path.endsWith("/.gitignore")))
      this.#ignoreRules?.close();
    if (!wanted) return [];
    const { keeper, turn } = this;
    const files = await fileChanges(walk, { keeper, baseline: this.#baseline, turn, lastLook });
    if (this.#ignoreRules) await markIgnored(files.untracked, this.#root, this.#ignoreRules);
    return inGitsTerms([...walk.folderChanges, ...files.all, ...objects]);
  }

  /** Saves what a command names from the use that it names it for. Returns what could not be saved. */
  secure(targets: CommandTarget[]): Kept[] {
    const unsaved: Kept[] = [];
    const visit = (path: string, entry: PictureEntry, use: CommandTarget["use"]): void => {
      if (typeof entry === "number") return;
      if (!(entry instanceof Folder)) {
        if (!this.#secureFile(path, entry, use)) unsaved.push({ path, reason: whyUnsaved(entry.version) });
      } else if (entry.skipped) {
        if (!entry.version!.startsWith("none:rebuilt")) unsaved.push({ path, reason: whyUnsaved(entry.version!) });
      } else if (use === "remove") {
        if (this.#mirrors.get(entry.path)?.complete === false) unsaved.push({ path, reason: reasonFor("unstored") });
        for (const [name, inner] of entry.entries) visit(entry.path + name, inner, use);
      }
    };
    const visitTarget = ({ path, use }: CommandTarget) => {
      const entry = this.#entryAt(isWithin(path, this.root) ? this.root : path);
      if (entry !== undefined && lstatOf(path)) visit(path, entry, use);
    };
    for (const target of targets) if (target.use === "mention") visitTarget(target);
    // A program may well only read what it is given, so that is no reason to ask.
    unsaved.length = 0;
    for (const target of targets) if (target.use !== "mention") visitTarget(target);
    return unsaved;
  }

  /** After this, another process can `resume` from the picture as it is now. */
  store(): void {
    this.#stored?.store();
  }

  /** `keep` leaves the picture for the next turn. `leave` is for a resumed one, which others may still need. */
  close(picture: "keep" | "discard" | "leave"): void {
    this.#walkContext.watcher.close();
    this.#ignoreRules?.close();
    this.#baseline?.close();
    if (picture === "leave") return;
    this.keeper.close();
    if (picture === "keep") this.#stored?.finish();
    else removePicture(this.id);
    for (const mirror of this.#mirrors.values())
      if (!lstatOf(mirror.git) && !unfinishedPictures(this.root)) mirror.remove();
  }

  /** The first look. Clean tracked files are left to git, and what the last turn has copied is not copied again. */
  async #survey(): Promise<void> {
    const git = gitFolderOf(this.#root);
    const top = new Folder(this.#root);
    this.#tops = [top, ...this.#gitFoldersOutside(git)];
    const indexStats = git ? statSync(`${git}index`, { throwIfNoEntry: false }) : undefined;
    const index = indexStats && indexStats.size > 32 ? readFileSync(`${git}index`) : undefined;
    const byGit = index !== undefined && Baseline.isTooLargeToCheck(index);
    if (byGit) compileAsUsual();
    const comparing = byGit ? await startComparing(this.root, `${git}index`, indexStats!) : undefined;
    const baseline = index && this.#useIndex(index, git!);

    const walk = this.#beginWalk({
      leavesTrackedToGit: byGit,
      isClean: (at, stats) => baseline!.isClean(at, stats, indexStats!.mtimeMs),
    });
    for (const folder of this.#tops) walk.top(folder, true);
    if (!this.#local) this.#clock = walk.newest;
    this.#updateMirrors(walk, unfinishedPictures(this.root) > 1 ? "ignore" : "drop");
    if (baseline) {
      writeFileSync(join(this.keeper.folder, "index"), index);
      const notes: BaselineNotes = { git: git!, modes: [...baseline.modes] };
      writeFileSync(join(this.keeper.folder, "baseline"), JSON.stringify(notes));
      // Where git's word cannot be had, every file is copied, as if there were no repository.
      const answers = Promise.all([comparing?.changed ?? [], baseline.findConverted(this.#root)]);
      for (const path of (await answers.catch(() => [baseline.paths()])).flat()) {
        const cut = path.lastIndexOf("/") + 1;
        const folder = this.#entryAt(this.#root + path.slice(0, cut));
        if (folder instanceof Folder) walk.touched(folder, new Set([path.slice(cut)]));
      }
      baseline.tracked.clear();
    }
    const earlier = finishedPicture(this.root);
    this.#save(walk, false, new Map(earlier ? linesOf(earlier).map((line) => [line.path, line]) : []));
  }

  /** A linked worktree or a submodule has its git folder elsewhere. */
  #gitFoldersOutside(git: string | undefined): Folder[] {
    if (!git || git.startsWith(this.#root)) return [];
    const common = commonFolderOf(git);
    if (common !== git) this.#walkContext.common = common;
    return [...new Set([git, common])].map((path) => Object.assign(new Folder(path), { git }));
  }

  #useIndex(index: Buffer, git: string): Baseline {
    this.#ignoreRules = new IgnoreRules(this.root);
    return (this.#baseline = new Baseline(index, git, this.#mirrorOf(git).folder, this.keeper.folder));
  }

  #beginWalk(more?: Partial<WalkContext>): Walk {
    const now = this.#stored ? this.keeper.tick() : 0;
    if (this.#local) this.#clock = Math.max(this.#clock, now);
    return new Walk({ ...this.#walkContext, ...more });
  }

  /** Gives each file that the walk found its version, from an `earlier` turn's picture or by saving it. */
  #save(walk: Walk, output: boolean, earlier?: Map<string, PictureLine>): void {
    if (!this.#local) this.#clock = Math.max(this.#clock, walk.newest);
    const unknown = walk.arrivals.filter((arrival) => {
      const { version, stamp } = earlier?.get(arrival.path) ?? {};
      arrival.previous ??= version ?? undefined;
      if (stamp !== stampOf(arrival.stats) || !(isKind("file", version!) || isKind("link", version!))) return true;
      arrival.seen.version = version!;
      this.keeper.alreadyKept(arrival.stats);
      return false;
    });
    const versions = this.keeper.keep(unknown, output);
    for (const line of walk.lines) this.#stored?.note(line);
    for (const arrival of walk.arrivals) {
      const { path, seen, stats } = arrival;
      seen.version ||= versions.get(arrival)!;
      if (isBefore(stats.ctimeMs, this.#clock)) seen.stamp = stampOf(stats);
      this.#stored?.note({ path, ...seen });
    }
  }

  #updateMirrors(walk: Walk, departures: "report" | "ignore" | "drop"): FileChange[] {
    return [...walk.repositories].flatMap((git) => this.#mirrorOf(git).update(departures, this.#clock));
  }

  #mirrorOf(git: string): ObjectMirror {
    if (!this.#mirrors.has(git)) this.#mirrors.set(git, new ObjectMirror(this.root, git));
    return this.#mirrors.get(git)!;
  }

  /** Undo needs only what a path held before the turn, so the turn's own output is not saved again. */
  #secureFile(path: string, seen: SeenFile, use: CommandTarget["use"]): boolean {
    if (seen.writtenIn === this.turn || isKind("file", seen.version) || isKind("link", seen.version)) return true;
    const stats = lstatOf(path);
    const version = stats && this.keeper.secure(path, stats, seen.version, use);
    if (version) this.#stored?.note({ path, ...Object.assign(seen, { version }) });
    return version !== undefined;
  }

  /** The entry for a path in the project, or the skipped folder that the path lies in. */
  #entryAt(path: string): PictureEntry | undefined {
    if (!isWithin(this.root, path)) return undefined;
    let entry: PictureEntry | undefined = this.#tops[0];
    for (const name of path.slice(this.#root.length).split("/").filter(Boolean)) {
      if (!(entry instanceof Folder)) return undefined;
      if (entry.skipped) break;
      entry = entry.entries.get(name);
    }
    return entry;
  }
}

function whyUnsaved(version: string): string {
  const parsed = parseVersion(version);
  return parsed.kind === "none" ? parsed.reason : reasonFor("unstored");
}
