// The paths that the model names.
import { readdirSync } from "node:fs";
import { basename, dirname, join, parse, relative, resolve } from "node:path";
import { Problem } from "../base/errors.ts";
import { expandHome, type Place } from "../base/paths.ts";

export function locate(place: Place, path: string): string {
  if (path.includes("\0")) throw new Problem("A path cannot hold a NUL character. Correct it and call again.");
  return resolve(place.directory, expandHome(path));
}

/** A path as titles and permission rules have it. */
export const fromRoot = (place: Place, path: string): string => relative(place.root, path);

export function notFound(path: string): Problem {
  const similar = similarNames(path).map((name) => join(dirname(path), name));
  const advice = similar.length > 0 ? `Did you mean ${similar.join(" or ")}?` : "Look for it with glob.";
  return new Problem(`${path} does not exist. ${advice}`, "not-found");
}

function similarNames(path: string): string[] {
  const stem = (name: string) => parse(name).name.toLowerCase().replace(/[-_]/g, "");
  const wanted = stem(basename(path));
  const isAlike = (other: string) =>
    other === wanted ||
    (Math.min(other.length, wanted.length) > 2 && (other.includes(wanted) || wanted.includes(other)));
  try {
    return readdirSync(dirname(path))
      .filter((name) => name !== basename(path) && isAlike(stem(name)))
      .sort((a, b) => a.length - b.length)
      .slice(0, 3);
  } catch {
    return [];
  }
}
