// What a list of changes comes to for each path.
import type { FileChange } from "../types.ts";
import { hashOf } from "./store.ts";
import { parseVersion } from "./version.ts";

export interface History extends FileChange {
  /** Oldest first. `before` is the first one's, and `after` the last one's. */
  steps: FileChange[];
  /** The step from which the rest run unbroken. If it is not 0, someone else changed the file just before it. */
  unbrokenFrom: number;
}

/** Sorted by path, so a folder comes before what is in it. */
export function histories(changes: FileChange[]): History[] {
  return Array.from(
    Map.groupBy(changes, ({ path }) => path),
    ([path, steps]) => ({
      path,
      steps,
      before: steps[0]!.before,
      after: steps.at(-1)!.after,
      unbrokenFrom: steps.findLastIndex(({ before }, at) => at === 0 || before !== steps[at - 1]!.after),
    }),
  ).sort((a, b) => (a.path < b.path ? -1 : 1));
}

export interface Origin {
  history: History;
  step: number;
}

/** Returns a lookup of the other paths that gave up a content which this one took on: where it was moved from. */
export function originFinder(all: History[]): (history: History) => Origin[] {
  const empty = hashOf(new Uint8Array());
  const contentOf = (name: string | null) => {
    const version = name === null ? undefined : parseVersion(name);
    return version?.kind === "file" && version.hash !== empty ? version.hash : undefined;
  };
  const givers = Map.groupBy(
    all.flatMap((history) => history.steps.map((_, step) => ({ history, step }))),
    ({ history, step }) => contentOf(history.steps[step]!.before),
  );
  givers.delete(undefined);
  return (taker) =>
    taker.steps
      .filter(({ before, after }) => contentOf(before) !== contentOf(after))
      .flatMap(({ after }) => givers.get(contentOf(after)) ?? [])
      .filter(({ history }) => history !== taker);
}
