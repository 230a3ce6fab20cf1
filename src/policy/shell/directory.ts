// Follows the working directory through a line.
import { dirname, isAbsolute, join, resolve } from "node:path";
import { realPath } from "../../workspace/files.ts";
import { statOf } from "../files.ts";
import { parseOptions } from "./options.ts";
import type { Arg } from "./words.ts";

/** Every directory that the shell may be in at some point. `undefined` is one that cannot be told. */
export type Directories = (string | undefined)[];

const MOST = 8;

export function either(...lists: Directories[]): Directories {
  const all = [...new Set(lists.flat())];
  return all.length > MOST ? [...all.slice(0, MOST - 1), undefined] : all;
}

/** Where the system takes `path`: unlike `resolve`, a `..` after a link leaves the link's target. */
export function locate(directory: string | undefined, path: string): string | undefined {
  const start = isAbsolute(path) ? "/" : directory;
  if (start === undefined) return undefined;
  if (!path.includes("..")) return resolve(start, path);
  return path
    .split("/")
    .reduce((reached, name) => (name === ".." ? dirname(realPath(reached)) : join(reached, name)), start);
}

export function entering(from: Directories, target: Arg | undefined): Directories {
  if (target?.kind !== "literal") return [undefined];
  // `cd` goes by the path as written, and other programs by where it leads.
  const written = from.map((directory) =>
    directory || isAbsolute(target.value) ? resolve(directory ?? "/", target.value) : undefined,
  );
  return either(written);
}

export interface Trail {
  directories: Directories;
  previous: Directories;
  stack: Directories[];
}

export const MOVES = new Set(["cd", "pushd", "popd"]);

/** Applies `cd`, `pushd` or `popd`. Returns whether it is sure to succeed. */
export function move(trail: Trail, name: string, args: Arg[], home: Arg | undefined): boolean {
  const { operands, options } = parseOptions(args, "", true);
  const [target = name === "cd" ? home : undefined] = operands;
  const from = trail.directories;
  if (name !== "cd" && (options.length || target?.value.startsWith("+"))) trail.directories = either(from, [undefined]);
  else if (name === "popd") trail.directories = trail.stack.at(-1) ?? from;
  else if (target?.value === "-") trail.directories = trail.previous;
  else if (options.length && target?.kind === "literal")
    trail.directories = either(
      entering(from, target),
      from.map((directory) => locate(directory, target.value)),
    );
  else trail.directories = entering(from, target);
  trail.stack =
    name === "pushd" ? [...trail.stack.slice(-MOST), from] : name === "popd" ? trail.stack.slice(0, -1) : trail.stack;
  trail.previous = from;
  return trail.directories.every((directory) => directory === undefined || statOf(directory)?.isDirectory());
}
