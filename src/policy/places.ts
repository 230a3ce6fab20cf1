// What kind of place a path is in. The guard and the sandbox share this one map.
import { tmpdir } from "node:os";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { expandHome, home, isWithin, paths } from "../base/paths.ts";
import type { Config } from "../config/types.ts";
import { realPath } from "../workspace/files.ts";

export type Zone =
  | "project"
  /** Tool output and skills. */
  | "reference"
  | "plans"
  /** skiff's config, data and logins. */
  | "own"
  | "scratch"
  | "outside";

/** Folders with their zones. The deepest that holds a path decides, and of equals the last. */
export type Places = [folder: string, zone: Zone][];

/** Where logins are stored. */
export const SECRET_FOLDERS = [paths.data, paths.opencodeData];

const known = new WeakMap<Config, Places>();

export function placesOf(config: Config): Places {
  let places = known.get(config);
  if (!places) known.set(config, (places = survey(config)));
  return places;
}

function survey({ place, skills, settings }: Config): Places {
  const { OPENCODE_CONFIG, OPENCODE_CONFIG_DIR } = process.env;
  const both = (folders: string[]) => [...new Set(folders.flatMap((folder) => [folder, realPath(folder)]))];
  const zone = (name: Zone, folders: string[]): Places => both(folders).map((folder) => [folder, name]);

  const temps = both(["/tmp", "/var/tmp", "/dev/shm", resolve(tmpdir())]);
  // A project or home that is kept in a temp folder has neighbours there, and they are no more scratch than it is.
  const settled = both([place.root, home]).flatMap((folder) =>
    temps
      .filter((temp) => temp !== folder && isWithin(temp, folder))
      .map((temp) => join(temp, relative(temp, folder).split("/")[0]!)),
  );
  const named = [OPENCODE_CONFIG, OPENCODE_CONFIG_DIR].flatMap((path) => (path ? resolve(path) : []));
  const own = [paths.config, paths.cache, join(home, ".opencode"), "/etc/opencode", ...SECRET_FOLDERS, ...named];
  const skillFolders = [...skills.values()].map(({ location }) => dirname(location)).filter(isAbsolute);
  const writable = (typeof settings.sandbox === "object" && settings.sandbox.writable) || [];
  return [
    ...zone("outside", settled),
    ...zone("scratch", [...temps, ...writable.map((folder) => resolve(place.root, expandHome(folder)))]),
    // A project's skill that is a link must not open up the folder that it leads to.
    ...zone(
      "reference",
      skillFolders.filter((folder) => !isWithin(place.root, folder)),
    ),
    ...zone("own", own),
    ...zone("reference", [paths.toolOutput]),
    ...zone("plans", [paths.plans]),
    [place.root, "project"],
  ];
}

export function placeOf(places: Places, path: string): Places[number] {
  let best: Places[number] = ["/", "outside"];
  for (const place of places) if (place[0].length >= best[0].length && isWithin(place[0], path)) best = place;
  return best;
}

export const zoneOf = (config: Config, path: string): Zone => placeOf(placesOf(config), path)[1];

/** Whether changing this file could make git run a program later, outside any sandbox. */
export const steersGit = (path: string): boolean =>
  /\/\.git(\/(modules\/.+|worktrees\/[^/]+))?(\/(hooks(\/.*)?|config(\.worktree)?|commondir|gitdir))$|\/\.git$/i.test(
    path,
  );
