// A session in one of skiff's worktrees leaves alone the checkout that the worktree was copied from, which is its origin.
import { join, relative } from "node:path";
import { isWithin } from "../base/paths.ts";
import type { Config } from "../config/types.ts";
import { originsOf } from "../workspace/worktrees/record.ts";
import { placesOf } from "./places.ts";
import { Refusal } from "./types.ts";

const known = new WeakMap<Config, string[]>();

export const originsFor = (config: Config): string[] =>
  config.place.repository ? known.getOrInsertComputed(config, ({ place }) => originsOf(place.root)) : [];

/**
 * The origin that holds a path. Git's data is shared with the worktree, so it is no part of one. Nor is a folder in it that
 * has a zone of its own, such as one that `sandbox.writable` names.
 */
function originHolding(config: Config, path: string): string | undefined {
  const origin = originsFor(config).find((one) => isWithin(one, path));
  if (!origin || path.startsWith(join(origin, ".git/"))) return undefined;
  const isSetApart = placesOf(config).some(
    ([folder, zone]) =>
      zone !== "outside" && zone !== "reference" && isWithin(origin, folder) && isWithin(folder, path),
  );
  return isSetApart ? undefined : origin;
}

/** Whether changing this path would change an origin. With `deleting`, so would a folder above one. */
export const changesOrigin = (config: Config, path: string, deleting = false): boolean =>
  !!originHolding(config, path) || (deleting && originsFor(config).some((origin) => isWithin(path, origin)));

/** Makes the handler for a failed ask about `path`. If that is in an origin, a refusal names the worktree's own path. */
export const pointingToWorktree =
  (config: Config, path: string | undefined) =>
  (error: unknown): never => {
    const origin = path && originHolding(config, path);
    if (!origin || !(error instanceof Refusal)) throw error;
    const own = join(config.place.root, relative(origin, path));
    const advice = `${origin} is the user's own checkout, and you work in a copy of it: use ${own} instead.`;
    throw new Refusal(`${error.message} ${advice}`, error.reason, error.endsRun);
  };
