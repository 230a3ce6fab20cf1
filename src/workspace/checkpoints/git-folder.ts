// Reads a git folder's files directly (gitrepository-layout). That needs no process, and works on a broken repository.
// A folder's path ends in a slash here.
import { readdirSync } from "node:fs";
import { attempt } from "../../base/attempt.ts";
import { realPath } from "../../base/real-path.ts";
import { textOrEmpty } from "../../config/disk.ts";
import { pointedAt } from "../../config/place.ts";
import { GitIndex } from "./git-index.ts";
import { lstatOf } from "./version.ts";

const OBJECT_ID = /^[0-9a-f]{40,64}$/;

/** Packed refs can be far larger than any config file. */
export const textOf = (path: string): string => textOrEmpty(path, Infinity);

export const namesIn = (folder: string, recursive = false): string[] =>
  attempt(() => readdirSync(folder, { recursive, encoding: "utf8" })) ?? [];

/** In a linked worktree or a submodule, `.git` is a file that names the folder. */
export function gitFolderOf(root: string): string | undefined {
  const own = `${root}.git`;
  const stats = lstatOf(own);
  const folder = stats?.isFile() ? pointedAt(own) : stats && realPath(own);
  return folder && `${folder}/`;
}

/**
 * The folder with the objects and refs, which a linked worktree shares with the rest of its repository. That of a
 * worktree that has been removed is known by where its own folder lay.
 */
export function commonFolderOf(git: string): string {
  const common = pointedAt(`${git}commondir`);
  if (common) return `${common}/`;
  return lstatOf(git) ? git : git.replace(/worktrees\/[^/]+\/$/, "");
}

export const objectIdLength = (git: string): number =>
  /^\s*objectformat\s*=\s*sha256/im.test(textOf(`${commonFolderOf(git)}config`)) ? 32 : 20;

/** An index's version, with the hash of its entries added. */
export function indexVersion(version: string, content: Buffer | undefined, git: string): string {
  try {
    const digest = content && new GitIndex(content, objectIdLength(git)).digest();
    return digest ? `${version}:${digest}` : version;
  } catch {
    return version;
  }
}

/** The commit that a ref's file names. A ref that names another ref is treated as any other file. */
export const idIn = (text: string): string | undefined => OBJECT_ID.exec(text.trim())?.[0];

/** The ref or the commit that a HEAD file names. */
export const headIn = (text: string): string | undefined => /^ref: (refs\/[^\s:]+)\n?$/.exec(text)?.[1] ?? idIn(text);

export const headText = (value: string): string => `${value.startsWith("refs/") ? "ref: " : ""}${value}\n`;

export const refVersion = (value: string | undefined): string | null => (value ? `ref:${value}` : null);

export const packedRefsIn = (text: string): Map<string, string> =>
  new Map(Array.from(text.matchAll(/^([0-9a-f]{40,64}) (refs\/.+)$/gm), ([, id, name]) => [name!, id!]));

/** A repository's refs as they are now. It is meant to be used at once and dropped. */
export class Refs {
  readonly common: string;
  #packed: Map<string, string> | undefined;

  constructor(readonly git: string) {
    this.common = commonFolderOf(git);
  }

  get packed(): Map<string, string> {
    return (this.#packed ??= packedRefsIn(textOf(`${this.common}packed-refs`)));
  }

  head(): string | undefined {
    return headIn(textOf(`${this.git}HEAD`));
  }

  loose(name: string): string | undefined {
    return idIn(textOf(this.common + name));
  }

  get(name: string): string | undefined {
    return this.loose(name) ?? this.packed.get(name);
  }

  names(): string[] {
    const loose = namesIn(`${this.common}refs`, true).map((name) => `refs/${name}`);
    return [...this.packed.keys(), ...loose.filter((name) => this.loose(name))];
  }

  /** The branches that the repository's other worktrees have checked out, or are rebasing. */
  checkedOutElsewhere(): Set<string> {
    const linked = namesIn(`${this.common}worktrees`).map((name) => `${this.common}worktrees/${name}/`);
    const others = [this.common, ...linked].filter((folder) => folder !== this.git);
    return new Set(others.flatMap((folder) => [headIn(textOf(`${folder}HEAD`)) ?? "", rebasedBranch(folder)]));
  }
}

const rebasedBranch = (git: string) =>
  (textOf(`${git}rebase-merge/head-name`) || textOf(`${git}rebase-apply/head-name`)).trim();
