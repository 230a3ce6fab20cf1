// What a project's files and folders held at the last look. It is stored before each command, so that the command can be
// undone even if skiff is killed, and it is left for the next turn, which then copies only what has changed.
import { atomically, database } from "./database.ts";
import { thisProcess } from "./process-name.ts";
import { isKind } from "./version.ts";

export class Folder {
  /** A `none` version means that its contents are not looked at. */
  version: string | null = null;
  gone = false;
  /** The git folder that it is, or is a part of. */
  git: string | undefined;
  /** How many ways the path to it branches. Output comes in crowds, so few ways suggest someone's own work. */
  rank = 1;

  constructor(
    /** Absolute, with a final slash. */
    readonly path: string,
    public entries = new Map<string, PictureEntry>(),
  ) {}

  get skipped(): boolean {
    return isKind("none", this.version);
  }
}

export interface SeenFile {
  version: string;
  ino: number;
  /** Missing while the file is too fresh for its times to show a further change. */
  stamp?: string;
  /** The turn whose command wrote it, by the tree's count of turns. */
  writtenIn?: number;
  /** Git tracked it when the picture was made. */
  tracked?: true;
}

/** A number is a clean tracked file's place in git's index. */
export type PictureEntry = Folder | SeenFile | number;

export const isTracked = (entry: SeenFile | number | undefined): boolean =>
  typeof entry === "number" || entry?.tracked === true;

/** One path as stored. A later line for a path replaces an earlier one, and a null version removes it. */
export interface PictureLine extends Partial<Pick<SeenFile, "ino" | "stamp">> {
  path: string;
  version: string | null;
  git?: string;
}

const LINES_PER_PART = 5000;

export class StoredPicture {
  #unstored: PictureLine[] = [];

  constructor(
    readonly id: string,
    private readonly root: string,
  ) {
    database().query("INSERT INTO pictures VALUES (?, ?, ?, ?)").run(id, root, thisProcess(), Date.now());
  }

  note(line: PictureLine): void {
    this.#unstored.push(line);
  }

  store(): void {
    if (!this.#unstored.length) return;
    const insert = database().query("INSERT INTO parts VALUES (?, ?)");
    atomically(() => {
      for (let at = 0; at < this.#unstored.length; at += LINES_PER_PART)
        insert.run(this.id, JSON.stringify(this.#unstored.slice(at, at + LINES_PER_PART)));
    });
    this.#unstored = [];
  }

  /** Makes this the picture that the project's next turn starts from. */
  finish(): void {
    atomically(() => {
      this.store();
      const earlier = finishedPicture(this.root);
      if (earlier) removePicture(earlier);
      database().query("UPDATE pictures SET process = NULL WHERE id = ?").run(this.id);
    });
  }
}

interface PictureRow {
  id: string;
  root: string;
  /** Null once its turn has ended. */
  process: string | null;
  began: number;
}

export const pictures = (): PictureRow[] => database().query<PictureRow, []>("SELECT * FROM pictures").all();

export const finishedPicture = (root: string): string | undefined =>
  pictures().find((picture) => picture.root === root && !picture.process)?.id;

/** How many turns are using a project's pictures, or were when their skiff was killed. */
export const unfinishedPictures = (root: string): number =>
  pictures().filter((picture) => picture.root === root && picture.process).length;

export function removePicture(id: string): void {
  database().query("DELETE FROM parts WHERE picture = ?").run(id);
  database().query("DELETE FROM pictures WHERE id = ?").run(id);
}

export function linesOf(id: string): PictureLine[] {
  const select = database().query<{ data: string }, [string]>(
    "SELECT data FROM parts WHERE picture = ? ORDER BY rowid",
  );
  return select.all(id).flatMap(({ data }) => JSON.parse(data) as PictureLine[]);
}

/** Builds the folders that stored lines describe, and returns the outermost. `make` may give one its clean files. */
export function rebuild(lines: PictureLine[], make: (path: string) => Folder): Folder[] {
  const folders = new Map<string, Folder>();
  const tops: Folder[] = [];
  for (const { path, version, ino = 0, stamp, git } of lines) {
    const cut = path.lastIndexOf("/", path.length - 2) + 1;
    const parent = folders.get(path.slice(0, cut));
    const name = path.slice(cut).replace(/\/$/, "");
    if (version === null) {
      parent?.entries.delete(name);
      folders.delete(path);
    } else if (!path.endsWith("/")) parent?.entries.set(name, { version, ino, stamp });
    else {
      const folder = folders.get(path) ?? make(path);
      if (parent) parent.entries.set(name, folder);
      else if (!folders.has(path)) tops.push(folder);
      folders.set(path, Object.assign(folder, { version, git }));
    }
  }
  return tops;
}
