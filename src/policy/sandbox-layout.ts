// What a sandboxed command may write and read.
import { existsSync, mkdirSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { expandHome, home, isWithin, paths } from "../base/paths.ts";
import { isFolder, realPath } from "../workspace/files.ts";
import { judgeOutside } from "./files.ts";
import { gitPlaces } from "./git-places.ts";
import { CACHES } from "./installed.ts";
import { outwardTargets } from "./outward.ts";
import { placesOf, SECRET_FOLDERS } from "./places.ts";
import { isPlanning, rulesFor } from "./rules.ts";
import type { Layout, Mount } from "./sandbox.ts";
import type { Policy } from "./types.ts";

interface Opening {
  command: string;
  /** Everything is writable that is not protected or denied. */
  wide: boolean;
  /** Folders approved for this command. */
  writable: string[];
}

function make(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch {
    // A folder that is missing is not mounted.
  }
}

/** The one folder that a pattern such as `~/notes/*` stands for, if it is of that form. */
export function folderNamed(pattern: string): string | undefined {
  const path = expandHome(pattern).replace(/\/\*+$/, "");
  return isAbsolute(path) && !/[*?]/.test(path) ? path : undefined;
}

/** The folders that `external_directory` rules and grants name outright, with what is decided for each. */
function ruledFolders(policy: Policy): Mount[] {
  return rulesFor(policy, "external_directory").flatMap(({ pattern }): Mount[] => {
    const path = folderNamed(pattern);
    if (!path) return [];
    const { action } = judgeOutside(policy, join(path, "*"));
    if (action === "allow") return [{ path, access: "write" }];
    const holdsWork = [policy.config.place.root, "/usr", "/etc", "/tmp"].some((needed) => isWithin(path, needed));
    const hides = action === "deny" && !holdsWork && isFolder(path);
    return [{ path, access: hides ? "hidden" : "read" }];
  });
}

export function layoutFor(policy: Policy, { command, wide, writable }: Opening): Layout {
  const { config } = policy;
  const { root, directory } = config.place;
  const planning = isPlanning(policy);
  const places = placesOf(config);
  const mounts = new Map<string, Mount["access"]>([["/", wide ? "write" : "read"]]);
  const mount = (path: string, access: Mount["access"]) => existsSync(path) && mounts.set(realPath(path), access);
  const holder = (path: string): string => (mounts.has(path) ? path : holder(dirname(path)));
  const accessAt = (path: string) => mounts.get(holder(path));

  if (!wide) {
    for (const [folder, zone] of places)
      if (zone === "outside" || zone === "scratch") mount(folder, zone === "scratch" ? "write" : "read");
    for (const [name, makers] of CACHES) {
      const folder = name === ".cache" ? dirname(paths.cache) : join(home, name);
      if (makers?.test(command) && !isWithin(root, folder)) make(folder);
      mount(folder, "write");
    }
  }
  mount("/dev/shm", "write");
  for (const folder of writable) mount(folder, "write");
  for (const { path, access } of ruledFolders(policy)) mount(path, access);

  const git = gitPlaces(root);
  // Only what exists can be made read-only.
  if (!planning) for (const repository of git.repositories) make(join(repository, "hooks"));
  for (const folder of git.data ? [root, git.data] : [root]) {
    for (const path of mounts.keys()) if (path !== "/" && isWithin(folder, path)) mounts.delete(path);
    mount(folder, planning ? "read" : "write");
  }
  const confined = rulesFor(policy, "external_directory").some(({ strict }) => strict);
  if (confined && !planning && directory !== root) {
    mount(root, "read");
    mount(directory, "write");
  }

  const own = places
    .flatMap(([folder, zone]) => (zone === "own" ? realPath(folder) : []))
    .filter((path) => path !== root);
  for (const folder of [paths.config, paths.data])
    if (!existsSync(folder) && accessAt(realPath(folder)) === "write" && !planning) make(folder);
  for (const folder of own)
    for (const path of mounts.keys())
      if (isWithin(folder, path) && !isWithin(root, path) && path !== git.data) mounts.delete(path);
  const guarded = [...own, ...git.guarded, join(home, ".gitconfig"), join(dirname(paths.config), "git")];
  for (const path of guarded.filter((each) => existsSync(each)).map(realPath)) {
    if (accessAt(path) !== "write") continue;
    // A mount point cannot be renamed, so none of the folders above it can be moved aside and replaced.
    const top = holder(path);
    for (let above = dirname(path); above.length > top.length; above = dirname(above)) mounts.set(above, "write");
    mounts.set(path, "read");
  }
  for (const folder of SECRET_FOLDERS) if (realPath(folder) !== root) mount(folder, "hidden");
  for (const target of confined ? outwardTargets(config) : []) mount(target, "hidden");
  mount(paths.toolOutput, "read");
  if (planning && command.includes("plans")) make(paths.plans);
  mount(paths.plans, "write");

  const { sandbox } = config.settings;
  return {
    mounts: Array.from(mounts, ([path, access]) => ({ path, access })).sort((a, b) => a.path.length - b.path.length),
    network: typeof sandbox !== "object" || sandbox.network !== false,
  };
}
