// Undo and redo by turn. A revert is staged: its entries are set aside and its files restored, until new input commits it.
import type { Entry, Prompt } from "../agent/transcript.ts";
import { Problem } from "../base/errors.ts";
import { diffChanges, undoChanges } from "../workspace/checkpoints/restore.ts";
import type { FileChange, FileDiff, Restored } from "../workspace/types.ts";
import type { Session } from "./session.ts";
import { type SessionState, standingEntries } from "./state.ts";

export const changesIn = (entries: Entry[]): FileChange[] =>
  entries.flatMap((entry) => (entry.type === "step" && entry.changes) || []);

const startsTurn = (entry: Entry): entry is Prompt => entry.type === "prompt" && !entry.synthetic;

/** The prompts of the turns that stand. */
export const turnsOf = (state: SessionState): Prompt[] => standingEntries(state).filter(startsTurn);

function indexOf({ entries, info }: SessionState, id: string): number {
  const at = entries.findLastIndex((entry) => entry.id === id);
  if (at < 0) throw new Problem(`Session ${info.id} has no message ${id}.`, "not-found");
  return at;
}

const merged = (results: Restored[]): Restored => ({
  applied: results.flatMap(({ applied }) => applied),
  kept: results.flatMap(({ kept }) => kept),
});

/** Sets aside the last standing turn. */
export function undo(session: Session): Promise<Restored & { prompt: Prompt }> {
  return session.exclusively(async () => {
    const prompt = turnsOf(session.state).at(-1);
    if (!prompt) throw new Problem("There is nothing to undo.");
    return { ...(await stage(session, prompt.id, true)), prompt };
  });
}

/** Takes back the last undo. */
export function redo(session: Session): Promise<Restored> {
  return session.exclusively(() => {
    if (!session.state.reverts.length) throw new Problem("There is nothing to redo.");
    return lift(session);
  });
}

/** Sets aside an entry and all after it. With `files: false` the files stay as they are. */
export function revertTo(session: Session, entryID: string, files = true): Promise<Restored> {
  return session.exclusively(async () => {
    const { state } = session;
    const at = indexOf(state, entryID);
    const results: Restored[] = [];
    while (standingEntries(state).length <= at) results.push(await lift(session));
    return merged([...results, await stage(session, entryID, files)]);
  });
}

/** Takes back every staged revert. */
export function unrevert(session: Session): Promise<Restored> {
  return session.exclusively(async () => {
    const results: Restored[] = [];
    while (session.state.reverts.length) results.push(await lift(session));
    return merged(results);
  });
}

async function stage({ state, log }: Session, entryID: string, files: boolean): Promise<Restored> {
  const { applied, kept } = await undoChanges(
    files ? changesIn(standingEntries(state).slice(indexOf(state, entryID))) : [],
  );
  log.record({ type: "revert.staged", entryID, applied, kept });
  return { applied, kept };
}

async function lift({ state, log }: Session): Promise<Restored> {
  const restored = await undoChanges(state.reverts.at(-1)!.applied);
  log.record({ type: "revert.lifted" });
  return restored;
}

/** What the agent changed in the turn that a prompt began, or with no prompt in all standing turns. */
export function diff(state: SessionState, promptID?: string): Promise<FileDiff[]> {
  const from = promptID ? state.entries.slice(indexOf(state, promptID) + 1) : standingEntries(state);
  const next = promptID ? from.findIndex(startsTurn) : -1;
  return diffChanges(state.info.place.root, changesIn(next < 0 ? from : from.slice(0, next)));
}

/** The diffs of these prompts' turns, for those in which the agent changed a file. */
export async function turnDiffs({ entries, info }: SessionState, ids: Set<string>): Promise<Map<string, FileDiff[]>> {
  const turns = new Map<string, FileChange[]>();
  let turn = "";
  for (const entry of entries) {
    if (startsTurn(entry)) turn = entry.id;
    if (entry.type === "step" && entry.changes && ids.has(turn))
      turns.set(turn, (turns.get(turn) ?? []).concat(entry.changes));
  }
  const diffs = new Map<string, FileDiff[]>();
  for (const [id, changes] of turns) diffs.set(id, await diffChanges(info.place.root, changes));
  return diffs;
}

/** What the agent had changed in the turns that are set aside. */
export const revertedDiff = (state: SessionState): Promise<FileDiff[]> =>
  diffChanges(state.info.place.root, changesIn(state.entries.slice(standingEntries(state).length)));
