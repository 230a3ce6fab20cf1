import { existsSync } from "node:fs";
import { dirname } from "node:path";
import type { Place } from "../../base/paths.ts";
import { ownPath, realPath } from "../files.ts";
import type { FileChange, Tracker } from "../types.ts";
import { Observer } from "./observer.ts";
import { tidyStore } from "./store.ts";
import { versionAt } from "./version.ts";

/** One for each turn. `finish` must be called, however the turn ends. */
export function createTracker(place: Place): Tracker {
  const changes: FileChange[] = [];
  let observer: Observer | undefined;
  const observe = () => (place.git ? (observer ??= Observer.join(place.root, changes)) : undefined);

  async function record<T>(paths: string[], change: () => Promise<T>): Promise<T> {
    const befores = paths.map((path) => ({ path, before: versionAt(path) }));
    try {
      return await change();
    } finally {
      for (const { path, before } of befores) {
        const after = versionAt(path);
        if (after !== before) changes.push({ path, before, after });
      }
    }
  }

  return {
    files(named, change) {
      const paths = [...new Set(named.flatMap(affectedBy))];
      return observe()?.writing(paths, () => record(paths, change)) ?? record(paths, change);
    },
    command: (run) => observe()?.command(changes, run) ?? run(),
    take: () => changes.splice(0),
    async finish() {
      await observer?.leave(changes);
      observer = undefined;
      tidyStore();
      return changes.splice(0);
    },
  };
}

/** Deleting a link changes the link, writing to it changes its target, and a new file may need new folders. */
function affectedBy(path: string): string[] {
  const target = realPath(path);
  const affected = [ownPath(path), target];
  for (let folder = dirname(target); !existsSync(folder); folder = dirname(folder)) affected.unshift(`${folder}/`);
  return affected;
}
