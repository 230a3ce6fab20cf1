// What an undo does to the conversation, and what the model is told of it. The reducer calls this, so it uses neither Bun
// nor Node.
import type { SessionState } from "./state.ts";

const MOST_FILES_NAMED = 10;

export const firstSetAside = ({ reverts }: SessionState): string | undefined =>
  reverts.findLast(({ filesOnly }) => !filesOnly)?.entryID;

/** Steps that stay though their changes were taken back no longer count those changes as theirs. */
export function forgetRewoundChanges(state: SessionState): void {
  for (const { entryID, applied } of state.reverts.filter(({ filesOnly }) => filesOnly)) {
    const undone = new Set(applied.map(({ path }) => path));
    for (const entry of state.entries.slice(state.entries.findLastIndex(({ id }) => id === entryID)))
      if (entry.type === "step") entry.changes = entry.changes?.filter(({ path }) => !undone.has(path));
    const files = applied.filter(({ git, path }) => !git && !path.endsWith("/")).map(({ path }) => path);
    if (applied.length) state.filesRewound = [...(state.filesRewound ?? []), ...files];
  }
}

export function rewindNotice(files: string[]): string {
  const more = files.length > MOST_FILES_NAMED ? `, and ${files.length - MOST_FILES_NAMED} more` : "";
  const named = files.length ? ` to ${files.slice(0, MOST_FILES_NAMED).join(", ")}${more}` : "";
  return `The user has undone your changes${named}. Look again before you build on them.`;
}
