import type { Entry } from "../agent/transcript.ts";
import { newID } from "../base/ids.ts";
import { standingFirstVersions } from "./checks/first-versions.ts";
import type { Session } from "./session.ts";
import { indexOfEntry, standingEntries } from "./state.ts";

/** A new session with copies of the entries before `before`, or of all. It keeps the rules, and not the "always" answers. */
export function fork(source: Session, before?: string): Session {
  const { state } = source;
  const all = before ? state.entries : standingEntries(state);
  const cut = before ? indexOfEntry(state, before) : all.length;
  const finished = all
    .slice(0, cut)
    .filter((entry) => !["step", "compaction", "shell"].includes(entry.type) || ("ended" in entry && entry.ended));
  const ids = new Map(finished.map(({ id }) => [id, newID("msg")]));
  const entries = finished.map((original): Entry => {
    // What a finished entry holds is never changed in place, so the two sessions can share it.
    const entry = { ...original, id: ids.get(original.id)! };
    if (entry.type === "step") entry.promptID = ids.get(entry.promptID) ?? entry.promptID;
    if (entry.type === "compaction") entry.keepFrom &&= ids.get(entry.keepFrom);
    return entry;
  });
  const { place, moved, title, parentID, agent, model, rules, folders, metadata, instructions } = state.info;
  const messageID = before ?? all.at(-1)?.id;
  const point = messageID
    ? ({ sessionID: source.id, boundary: { type: before ? "before" : "through", messageID } } as const)
    : undefined;
  const { beforeWork } = state;
  const checkStart = state.info.check && {
    // A copy that ends before the model was told of the check must run the check first, to tell it again.
    beforeWork: beforeWork && entries.some(({ time }) => time >= beforeWork.time) ? beforeWork : undefined,
    // A fork leaves the files as they are, so the changes of the turns that it leaves out count too.
    firstVersions: standingFirstVersions(state),
  };
  // A whole copy starts its requests as the source does, so the provider's cache serves it.
  const history = { entries, fork: point, checkStart, system: cut === state.entries.length ? state.system : undefined };
  return source.runtime.create({
    directory: place.directory,
    moved,
    check: state.info.check,
    title: title && forkTitle(title),
    parentID,
    agent,
    model,
    rules,
    folders,
    metadata,
    instructions,
    history,
  });
}

function forkTitle(title: string): string {
  const [, stem = title, count = 0] = /^(.*) \(fork #(\d+)\)$/s.exec(title) ?? [];
  return `${stem} (fork #${Number(count) + 1})`;
}
