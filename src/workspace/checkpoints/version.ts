// A version is what stood at a path, as the string that a `FileChange` holds: `file:MODE:HASH`, `link:0:HASH`,
// `folder:MODE`, or `none:WHY:STAMP` where there is no copy. A folder's path ends in a slash.
import { lstatSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { codeOf } from "../../base/errors.ts";
import { MEGABYTE } from "../../base/io.ts";
import { hashOf, save } from "./store.ts";

export const LARGEST_COPY = 10 * MEGABYTE;

const WHY_NO_COPY = {
  large: "it is, or was, over 10 MB, so there is no copy of it",
  budget: "too many files were new or changed to copy them all",
  unreadable: "it could not be read, or is not an ordinary file",
  converted: "git does not hold the exact bytes that it had",
  moved: "it was moved here from a place that undo does not cover",
  shared: "it changed while another session was also running a command",
  failed: "git could not be read, so what commands changed here was not recorded",
};

type Keep = (hash: string, content: Uint8Array) => unknown;

export type Version =
  | { kind: "file" | "link"; mode: number; hash: string }
  | { kind: "folder"; mode: number }
  | { kind: "none"; reason: string };

export function parseVersion(version: string): Version {
  const [kind, detail = "", hash = ""] = version.split(":");
  const mode = parseInt(detail, 8);
  if (kind === "folder") return { kind, mode };
  if ((kind === "file" || kind === "link") && /^[0-9a-f]+$/.test(hash)) return { kind, mode, hash };
  const reasons: Record<string, string> = WHY_NO_COPY;
  return { kind: "none", reason: reasons[detail] ?? "its record is not one that this version of skiff reads" };
}

export const noCopy = (why: keyof typeof WHY_NO_COPY, stats?: Stats): string =>
  `none:${why}:${stats ? stampOf(stats) : ""}`;

export const folderVersion = (mode: number): string => `folder:${(mode & 0o7777).toString(8)}`;

/** Differs after any change to the file, once the file system's clock has ticked. */
export const stampOf = ({ ino, size, mtimeMs, ctimeMs }: Stats): string => `${ino}-${size}-${mtimeMs}-${ctimeMs}`;

/** `mode` has the type bits, as in `Stats`. The content is stored, if the store will take it. */
export function contentVersion(content: Uint8Array, mode: number, keep: Keep = save): string {
  const hash = hashOf(content);
  keep(hash, content);
  return isLink(mode) ? `link:0:${hash}` : `file:${(mode & 0o7777).toString(8)}:${hash}`;
}

export const isLink = (mode: number): boolean => mode >> 12 === 0o12;

export function lstatOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** The version of a file or link, whose content goes to `keep`. Links are not followed. */
export function fileVersion(path: string, stats: Stats, keep: Keep = save): string {
  if (stats.size > LARGEST_COPY) return noCopy("large", stats);
  try {
    if (stats.isSymbolicLink()) return contentVersion(readlinkSync(path, "buffer"), stats.mode, keep);
    if (stats.isFile()) return contentVersion(readFileSync(path), stats.mode, keep);
  } catch {
    // Reported when someone asks to undo it.
  }
  return noCopy("unreadable", stats);
}

/** What stands at `path` now. A folder is nothing to a file's path, nor a file to a folder's. */
export function versionAt(path: string, keep: Keep = save): string | null {
  const wantsFolder = path.endsWith("/");
  try {
    const stats = lstatOf(wantsFolder ? path.slice(0, -1) : path);
    if (!stats || stats.isDirectory() !== wantsFolder) return null;
    return wantsFolder ? folderVersion(stats.mode) : fileVersion(path, stats, keep);
  } catch {
    return noCopy("unreadable");
  }
}
