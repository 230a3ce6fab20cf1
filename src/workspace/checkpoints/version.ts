// A version is what stood at a path, as the string that a `FileChange` holds. A folder's path ends in a slash.
//
//   file:MODE:HASH      A file, by the hash of its content. Git's index has a fourth field: the hash of its entries.
//   link:0:HASH         A symbolic link, by the hash of its target.
//   sampled:MODE:HASH   A file that was too costly to read whole, by its size, its time and samples of its content.
//   object:MODE:HASH    One of git's objects or packs, by its name.
//   ref:VALUE           A ref or HEAD: a commit's id, or the name of another ref.
//   folder:MODE
//   none:WHY:STAMP      Something of which there is no copy.
import { closeSync, lstatSync, openSync, readFileSync, readlinkSync, readSync, type Stats } from "node:fs";
import { codeOf } from "../../base/errors.ts";
import { MEGABYTE } from "../../base/io.ts";
import { hashOf } from "./store.ts";

export const LARGEST_HASHED = 10 * MEGABYTE;
const SAMPLES = { count: 32, bytes: 4096 };

const WHY_NO_COPY = {
  large: "it is too large to copy, and was not simply deleted or renamed",
  budget: "too many files were new or changed to save them all",
  unreadable: "it could not be read, or is not an ordinary file",
  unstored: "there was no room to save it, or the store is damaged (`skiff doctor` tells)",
  converted: "git does not hold the exact bytes that it had",
  moved: "it was moved here from a place that undo does not cover",
  rebuilt: "a package manager or a build makes it again, so it is not saved",
  home: "commands are not recorded in the home folder itself",
  shared: "the change may be someone else's: another session or a background job was at work, or skiff had been killed",
  failed:
    "the folder could not be examined, so what commands changed here was not recorded (`skiff doctor` may tell why)",
};

export type WhyNoCopy = keyof typeof WHY_NO_COPY;

export type Version =
  | { kind: "file" | "link" | "sampled" | "object"; mode: number; hash: string }
  | { kind: "ref"; value: string }
  | { kind: "folder"; mode: number }
  | { kind: "none"; why: string; reason: string; stamp: string };

export function parseVersion(version: string): Version {
  const [kind, detail = "", hash = ""] = version.split(":");
  const mode = parseInt(detail, 8);
  if (kind === "folder") return { kind, mode };
  if (kind === "ref") return { kind, value: detail };
  if ((kind === "file" || kind === "link" || kind === "sampled" || kind === "object") && /^[0-9a-f]+$/.test(hash))
    return { kind, mode, hash };
  const reasons: Record<string, string> = WHY_NO_COPY;
  const reason = reasons[detail] ?? "its record is not one that this version of skiff reads";
  return { kind: "none", why: detail, reason, stamp: hash };
}

export const isKind = (kind: Version["kind"], version: string | null): boolean =>
  version?.startsWith(`${kind}:`) ?? false;

/** The name of a version's content in the store. */
export function hashIn(version: string | null | undefined): string | undefined {
  const parsed = version ? parseVersion(version) : undefined;
  return parsed && "hash" in parsed ? parsed.hash : undefined;
}

/** Git rewrites its index whenever it looks at the files, so two indexes are the same if their entries are. */
export function sameVersion(a: string | null, b: string | null): boolean {
  if (a === b) return true;
  const entries = a?.split(":")[3];
  return entries !== undefined && entries === b?.split(":")[3];
}

export const reasonFor = (why: WhyNoCopy): string => WHY_NO_COPY[why];

export const noCopy = (why: WhyNoCopy, stats?: Stats): string => `none:${why}:${stats ? stampOf(stats) : ""}`;

const permissions = (mode: number) => (mode & 0o7777).toString(8);

export const folderVersion = (mode: number): string => `folder:${permissions(mode)}`;

/** Differs after any change to the file, once the file system's clock has ticked. */
export const stampOf = ({ ino, size, mtimeMs, ctimeMs }: Stats): string => `${ino}-${size}-${mtimeMs}-${ctimeMs}`;

/** Whether a file's time is in a tick that `clock` has passed. Some file systems keep only whole seconds, or even ones. */
export const isBefore = (fileTime: number, clock: number): boolean => fileTime + (fileTime % 1000 ? 0 : 2000) < clock;

export const isLink = (mode: number): boolean => mode >> 12 === 0o12;

/** `mode` has the type bits, as in `Stats`. */
export const contentVersion = (content: Uint8Array, mode: number): string =>
  isLink(mode) ? `link:0:${hashOf(content)}` : `file:${permissions(mode)}:${hashOf(content)}`;

/** What a file holds, or where a link points. */
export function contentAt(path: string, stats: Stats): Buffer {
  if (stats.isSymbolicLink()) return readlinkSync(path, "buffer");
  if (stats.isFile()) return readFileSync(path);
  throw new Error(`${path} is not an ordinary file.`);
}

/** A copy has the same version as its original, provided that it was given the same time. */
export function sampledVersion(path: string, { size, mtimeMs, mode }: Stats): string {
  const hasher = new Bun.CryptoHasher("sha256").update(`${size} ${Math.round(mtimeMs)}`);
  const count = Math.min(SAMPLES.count, Math.ceil(size / SAMPLES.bytes));
  const stride = count > 1 ? (size - SAMPLES.bytes) / (count - 1) : 0;
  const sample = Buffer.allocUnsafe(SAMPLES.bytes);
  const fd = openSync(path, "r");
  try {
    for (let at = 0; at < count; at++)
      hasher.update(sample.subarray(0, readSync(fd, sample, 0, sample.length, Math.round(at * stride))));
  } finally {
    closeSync(fd);
  }
  return `sampled:${permissions(mode)}:${hasher.digest("hex").slice(0, 40)}`;
}

export function lstatOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** What stands at `path` now. It stores nothing. A folder is nothing to a file's path, nor a file to a folder's. */
export function versionAt(path: string): string | null {
  const wantsFolder = path.endsWith("/");
  let stats: Stats | undefined;
  try {
    stats = lstatOf(wantsFolder ? path.slice(0, -1) : path);
    if (!stats || stats.isDirectory() !== wantsFolder) return null;
    if (wantsFolder) return folderVersion(stats.mode);
    if (stats.size > LARGEST_HASHED) return sampledVersion(path, stats);
    return contentVersion(contentAt(path, stats), stats.mode);
  } catch {
    return noCopy("unreadable", stats);
  }
}

/** Whether a file is still at a version that was taken without hashing all of it. */
export function stillHolds(path: string, stats: Stats, version: string): boolean {
  const parsed = parseVersion(version);
  if (parsed.kind === "none") return parsed.stamp === stampOf(stats);
  try {
    return parsed.kind === "sampled" && stats.isFile() && sampledVersion(path, stats) === version;
  } catch {
    return false;
  }
}
