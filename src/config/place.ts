import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { codeOf, messageOf, Problem } from "../base/errors.ts";
import type { Place } from "../base/paths.ts";

/** A folder and all those above it, nearest first, up to `top` or else the root of the file system. */
export function ancestors(folder: string, top?: string): string[] {
  const parent = dirname(folder);
  return folder === top || parent === folder ? [folder] : [folder, ...ancestors(parent, top)];
}

export function findPlace(path: string): Place {
  const directory = realFolder(resolve(path));
  const root = ancestors(directory).find(isWorkTree);
  return { directory, root: root ?? directory, git: root !== undefined };
}

function realFolder(path: string): string {
  try {
    if (statSync(path).isDirectory()) return realpathSync(path);
  } catch (error) {
    const cause = codeOf(error) === "ENOENT" ? "does not exist" : `cannot be opened (${messageOf(error)})`;
    throw new Problem(`The directory ${path} ${cause}. Check the path.`, "not-found");
  }
  throw new Problem(`${path} is not a directory. Name the folder to work in.`, "not-found");
}

/** In a linked worktree or a submodule, `.git` is a file that points at the repository. */
function isWorkTree(folder: string): boolean {
  const git = join(folder, ".git");
  return existsSync(git) && (statSync(git).isFile() || existsSync(join(git, "HEAD")));
}
