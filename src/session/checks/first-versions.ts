// Keeps the versions that files had before a session changed them under its check. They are held apart from the entries,
// since a fork, a rewind or a move can leave a change in the files and lose the step that made it. The reducer calls this,
// so it uses neither Bun nor Node.
import type { FileChange } from "../../workspace/types.ts";
import type { FirstVersions } from "../events.ts";
import type { SessionState } from "../state.ts";

/** A check that is set during a turn holds for the whole of that turn. */
export function startCheck(state: SessionState): void {
  Object.assign(state, { beforeWork: undefined, firstVersions: undefined });
  const turnStart = state.entries.findLastIndex(({ type }) => type === "prompt" || type === "idle");
  for (const entry of state.run ? state.entries.slice(turnStart + 1) : [])
    if (entry.type === "step" && entry.changes) noteFirstVersions(state, entry.changes);
}

export function noteFirstVersions(state: SessionState, changes: FileChange[]): void {
  if (!state.info.check?.command) return;
  const versions = (state.firstVersions ??= {});
  for (const [file, { before }] of byFile(state, changes)) if (!Object.hasOwn(versions, file)) versions[file] = before;
}

/** Without the files that a staged undo has put back, since what happens to those next may be the user's doing. */
export function standingFirstVersions(state: SessionState): FirstVersions | undefined {
  if (!state.firstVersions) return undefined;
  const versions = { ...state.firstVersions };
  for (const { applied } of state.reverts)
    for (const [file, { after }] of byFile(state, applied)) if (versions[file] === after) delete versions[file];
  return versions;
}

/** The changes to the project's own files, each with its path from the root. */
function byFile({ info }: SessionState, changes: FileChange[]): [string, FileChange][] {
  const root = info.place.root.replace(/\/?$/, "/");
  return changes
    .filter(({ path, git }) => path.startsWith(root) && !path.endsWith("/") && !git)
    .map((change) => [change.path.slice(root.length), change]);
}
