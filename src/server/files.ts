// Reads files for a client: inside the project only, links followed.
import { readdirSync, readFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { isWithin } from "../base/paths.ts";
import { findPlace } from "../config/place.ts";
import { explained, inspect, realPath } from "../workspace/files.ts";
import { Refusal } from "./refusal.ts";

const LARGEST = 32 * 2 ** 20;

/** The real path of `path`, which is absolute or relative to `directory`. It refuses one outside the project. */
export function projectPath(directory: string, path: string): string {
  if (path.includes("\0")) throw new Refusal(400, "A path cannot hold NUL.");
  const [real, { root }] = [realPath(resolve(directory, path)), findPlace(directory)];
  if (!isWithin(root, real)) throw new Refusal(403, `${path} is outside the project ${root}. Name a path inside it.`);
  return real;
}

export function readProjectFile(directory: string, path: string): Buffer {
  const real = projectPath(directory, path);
  const stats = inspect(real);
  if (!stats) throw new Refusal(404, `There is no file ${path}. Check the path.`);
  if (stats.isDirectory()) throw new Refusal(400, `${path} is a folder. Name a file.`);
  if (stats.size > LARGEST) throw new Refusal(413, `${path} is over the limit of 32 MB. Read it from the disk.`);
  try {
    return readFileSync(real);
  } catch (error) {
    throw explained(error, "read", path);
  }
}

/** Folders first, then by name. Each `path` is relative to `directory`. */
export function listProjectFolder(directory: string, path: string): { path: string; folder: boolean }[] {
  const real = projectPath(directory, path);
  if (!inspect(real)?.isDirectory()) throw new Refusal(404, `There is no folder ${path}. Check the path.`);
  return readdirSync(real, { withFileTypes: true })
    .filter(({ name }) => name !== ".git")
    .map((entry) => ({ path: relative(directory, join(real, entry.name)), folder: entry.isDirectory() }))
    .sort((a, b) => Number(b.folder) - Number(a.folder) || (a.path < b.path ? -1 : 1));
}
