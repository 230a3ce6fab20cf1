// What a list of changes comes to for each path.
import type { FileChange } from "../types.ts";
import { hashOf, load } from "./store.ts";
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

const EMPTY = hashOf(new Uint8Array());

function contentOf(name: string | null): string | undefined {
  const version = name === null ? undefined : parseVersion(name);
  return version?.kind === "file" && version.hash !== EMPTY ? version.hash : undefined;
}

function linesOf(name: string | null): Set<string> {
  const hash = contentOf(name);
  const lines = (hash && load(hash)?.toString("latin1").split("\n")) || [];
  return new Set(lines.map((line) => line.trim()).filter(Boolean));
}

/**
 * Returns a lookup of the deleted file, among `all`, that a new one is a changed copy of. Much as for git's renames,
 * it has to have at least half of that file's text.
 */
export function likenessFinder(all: History[]): (history: History) => History | undefined {
  const weight = (lines: string[]) => lines.reduce((sum, line) => sum + line.length, 0);
  const deleted = all.flatMap((history) =>
    history.steps.filter(({ after }) => after === null).map(({ before }) => ({ history, lines: [...linesOf(before)] })),
  );
  return ({ before, after }) => {
    const has = deleted.length && before === null ? linesOf(after) : new Set();
    if (!has.size) return undefined;
    return deleted.find(
      ({ lines }) => lines.length && 2 * weight(lines.filter((line) => has.has(line))) >= weight(lines),
    )?.history;
  };
}

interface Origin {
  history: History;
  step: number;
}

/** Returns a lookup of the other paths that gave up a content which this one took on: where it was moved from. */
export function originFinder(all: History[]): (history: History) => Origin[] {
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
