// What a sandboxed command may write and read.
import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { home, isWithin, paths } from "../../base/paths.ts";
import { realPath } from "../../base/real-path.ts";
import type { Config } from "../../config/types.ts";
import { isFolder } from "../../workspace/files.ts";
import { attempt } from "../../base/attempt.ts";
import { confinement, folderNamed } from "../confinement.ts";
import { judgeOutside } from "../files.ts";
import { CACHES } from "../installed.ts";
import { changesOrigin, originsFor } from "../origins.ts";
import { placesOf, realHome, SECRET_FOLDERS, zoneOf } from "../places.ts";
import { rulesAbout } from "../rules.ts";
import type { Policy } from "../types.ts";
import { controlFiles, type GitPlaces } from "./git-places.ts";
import { outwardTargets } from "./outward.ts";
import type { Layout, Mount } from "./types.ts";

export interface LayoutRequest {
  command: string;
  /** Folders approved for this command. */
  writable: string[];
  git: GitPlaces;
  gitConfig: "read" | "write";
}

/** A folder that cannot be made is simply not mounted. */
const makeFolder = (folder: string) => attempt(() => mkdirSync(folder, { recursive: true, mode: 0o700 }));

/** The folders that `external_directory` rules and grants name outright, with what is decided for each. */
export function ruledFolders(policy: Policy): Mount[] {
  return rulesAbout(policy, "external_directory").flatMap(({ pattern }): Mount[] => {
    const path = folderNamed(pattern);
    if (!path) return [];
    const { action } = judgeOutside(policy, join(path, "*"), true);
    if (action === "allow") return [{ path, access: "write" }];
    const holdsWork = [policy.config.place.root, "/usr", "/etc", "/tmp"].some((needed) => isWithin(path, needed));
    const hides = action === "deny" && !holdsWork && isFolder(path);
    return [{ path, access: hides ? "hidden" : "read" }];
  });
}

/** The deepest mount that holds a path decides for it. */
class Mounts {
  readonly #byPath = new Map<string, Mount>();

  add(path: string, access: Mount["access"], optional?: boolean): void {
    const real = this.#existing(path);
    if (real) this.#byPath.set(real, { path: real, access, ...(optional && { optional }) });
  }

  removeWhere(chosen: (path: string) => boolean): void {
    for (const path of this.#byPath.keys()) if (chosen(path)) this.#byPath.delete(path);
  }

  isWritable(real: string): boolean {
    return this.#holder(real).access === "write";
  }

  /** Makes a path read-only. The folders above it become mount points, which a command cannot rename and replace. */
  protect(path: string, optional?: boolean): void {
    const real = this.#existing(path);
    if (!real || !this.isWritable(real)) return;
    const top = this.#holder(real).path;
    for (let above = dirname(real); above.length > top.length; above = dirname(above)) this.add(above, "write");
    this.add(real, "read", optional);
  }

  outermostFirst(): Mount[] {
    return [...this.#byPath.values()].sort((a, b) => a.path.length - b.path.length);
  }

  /** The real path of something that exists. A layout is built for every command, and names many paths twice. */
  #existing(path: string): string | undefined {
    if (this.#byPath.has(path)) return path;
    return existsSync(path) ? realPath(path) : undefined;
  }

  #holder(path: string): Mount {
    return this.#byPath.get(path) ?? this.#holder(dirname(path));
  }
}

function openScratch(mounts: Mounts, config: Config, command: string): void {
  for (const [folder, zone] of placesOf(config)) {
    if (zone === "scratch") mounts.add(folder, "write");
    if (zone === "outside") mounts.add(folder, "read", true);
  }
  // A home that is kept in a temp folder is closed by every sandbox, whatever that costs.
  if (placesOf(config).some(([folder, zone]) => zone === "outside" && isWithin(folder, realHome)))
    mounts.add(home, "read");
  for (const { folder, madeBy } of CACHES) {
    if (madeBy?.test(command) && zoneOf(config, folder) !== "project") makeFolder(folder);
    if (existsSync(folder) && !mounts.isWritable(realPath(folder))) mounts.add(folder, "write");
  }
}

/** A worktree's origin may lie in a folder that is open, such as a temp folder. */
function protectOrigins(mounts: Mounts, policy: Policy, approved: string[]): void {
  for (const origin of originsFor(policy.config)) {
    const isOpen = approved.includes(origin) || judgeOutside(policy, origin, true).action === "allow";
    if (!isOpen && changesOrigin(policy.config, origin)) mounts.protect(origin, true);
  }
}

function openProject(mounts: Mounts, policy: Policy, git: GitPlaces, planning: boolean): void {
  const { root, directory } = policy.config.place;
  // Started in the home folder or above it, a command writes there only where the user has approved that.
  const holdsHome = isWithin(root, realHome);
  const homeAccess = mounts.isWritable(realHome) && !planning ? "write" : "read";
  for (const folder of git.data ? [root, git.data] : [root]) {
    if (planning || !holdsHome) mounts.removeWhere((path) => path !== "/" && isWithin(folder, path));
    mounts.add(folder, planning ? "read" : "write");
  }
  if (holdsHome) mounts.add(home, homeAccess);
  if (isConfined(policy) && !planning && directory !== root) {
    mounts.add(root, "read");
    mounts.add(directory, "write");
  }
}

/** Closes what decides which programs git runs later, outside the sandbox. A watch covers what no mount can. */
function protectGit(mounts: Mounts, git: GitPlaces, gitConfig: LayoutRequest["gitConfig"]): void {
  const { hooks, configs, pointers } = controlFiles(git);
  // Only what exists can be made read-only.
  for (const folder of hooks) if (!existsSync(folder) && mounts.isWritable(folder)) makeFolder(folder);
  for (const path of [...hooks, ...pointers, ...(gitConfig === "read" ? configs : [])]) mounts.protect(path, true);
  for (const path of [join(home, ".gitconfig"), join(dirname(paths.config), "git")]) mounts.protect(path);
}

function protectSkiff(mounts: Mounts, config: Config, git: GitPlaces): void {
  const { root } = config.place;
  const isInProject = (path: string) => isWithin(root, path) && !isWithin(root, realHome);
  for (const folder of [paths.config, paths.data])
    if (!existsSync(folder) && mounts.isWritable(realPath(folder))) makeFolder(folder);
  for (const [folder, zone] of placesOf(config)) {
    if (zone !== "own" || folder === root) continue;
    // A worktree in the data folder stays open, and so does its repository.
    mounts.removeWhere((path) => isWithin(folder, path) && !isInProject(path) && path !== git.data);
    mounts.protect(folder, isInProject(folder));
  }
  for (const folder of SECRET_FOLDERS.filter(existsSync).map(realPath))
    if (folder !== root) mounts.add(folder, "hidden", isInProject(folder));
  mounts.add(paths.toolOutput, "read");
  // git would take a worktree that it cannot see for deleted, and prune its records.
  mounts.add(paths.worktrees, "read");
}

/** Whether `--confine` holds the session to its directory. */
const isConfined = (policy: Policy) => rulesAbout(policy, "external_directory").some(({ strict }) => strict);

/** Builds the layout for one command. A later step overrides what the earlier ones say about the same path. */
export function layoutFor(policy: Policy, { command, writable, git, gitConfig }: LayoutRequest): Layout {
  const { config } = policy;
  const { planning, wide } = confinement(policy);
  const mounts = new Mounts();

  mounts.add("/", wide ? "write" : "read");
  if (!wide) openScratch(mounts, config, command);
  for (const { path, access } of ruledFolders(policy)) mounts.add(path, access);
  // These come after the rules, since a folder that is granted for reading may be approved for one command to write.
  for (const folder of ["/dev/shm", ...writable]) mounts.add(folder, "write");
  protectOrigins(mounts, policy, writable);
  openProject(mounts, policy, git, planning);
  protectSkiff(mounts, config, git);
  protectGit(mounts, git, gitConfig);
  for (const target of isConfined(policy) ? outwardTargets(config) : []) mounts.add(target, "hidden");
  if (planning && command.includes("plans")) makeFolder(paths.plans);
  mounts.add(paths.plans, "write");

  const { sandbox } = config.settings;
  return { mounts: mounts.outermostFirst(), network: typeof sandbox !== "object" || sandbox.network !== false };
}
