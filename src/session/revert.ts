// Undo and redo by turn. A revert is staged: its entries are set aside and its files restored, until new input commits it.
// What it will do is stored before any file is touched, so one that is cut short can be finished or taken back.
import type { Prompt } from "../agent/transcript.ts";
import { Problem } from "../base/errors.ts";
import { previewOf } from "../workspace/checkpoints/preview.ts";
import { finishUndo, prepareUndo } from "../workspace/checkpoints/restore.ts";
import { announced } from "../workspace/checkpoints/tracker.ts";
import type { FileChange, Kept, Restored, UndoPreview } from "../workspace/types.ts";
import { recover } from "./copies.ts";
import { changesIn } from "./diffs.ts";
import type { Revert, RevertOptions } from "./events.ts";
import type { Session } from "./session.ts";
import { indexOfEntry, type SessionState, standingEntries, turnsOf } from "./state.ts";

const merged = (results: Restored[]): Restored => ({
  ...results.at(-1),
  applied: results.flatMap(({ applied }) => applied),
  kept: results.flatMap(({ kept }) => kept),
});

function lastTurn(state: SessionState): Prompt {
  const prompt = turnsOf(state).at(-1);
  if (!prompt) throw new Problem("There is nothing to undo in this session.");
  return prompt;
}

const unfinishedRevert = ({ reverts }: SessionState) => (reverts.at(-1)?.unfinished ? reverts.at(-1) : undefined);

const changesFrom = (state: SessionState, entryID: string): FileChange[] =>
  changesIn(standingEntries(state).slice(indexOfEntry(state, entryID)));

function exclusively<T>(session: Session, work: () => Promise<T>): Promise<T> {
  return session.exclusively(async () => {
    await recover(session);
    return announced(session.id, [], work);
  });
}

/** What going back to before an entry would do to the files. With no entry, it is what `undo` would do. */
export function preview(session: Session, entryID?: string, keep?: string[]): Promise<UndoPreview> {
  return exclusively(session, async () => {
    const { state } = session;
    if (!entryID && unfinishedRevert(state)) return { items: [], kept: [], notes: [] };
    return previewOf(state.info.place.root, changesFrom(state, entryID ?? lastTurn(state).id), keep);
  });
}

/** Sets aside the last standing turn, or finishes an undo that was cut short. */
export function undo(session: Session, options: RevertOptions = {}): Promise<Restored & { prompt: Prompt }> {
  return exclusively(session, async () => {
    const { state } = session;
    const unfinished = unfinishedRevert(state);
    if (!unfinished) {
      const prompt = lastTurn(state);
      return { ...(await stage(session, prompt.id, options)), prompt };
    }
    const upTo = state.entries.slice(0, indexOfEntry(state, unfinished.entryID) + 1);
    const prompt = upTo.findLast((entry) => entry.type === "prompt")!;
    return { ...(await finish(session, unfinished, true)), prompt };
  });
}

/** Takes back the last undo. */
export function redo(session: Session): Promise<Restored> {
  return exclusively(session, () => {
    if (!session.state.reverts.length) throw new Problem("There is nothing to redo.");
    return lift(session);
  });
}

/** Sets aside an entry and all after it. */
export function revertTo(session: Session, entryID: string, options: RevertOptions = {}): Promise<Restored> {
  return exclusively(session, async () => {
    const { state } = session;
    const at = indexOfEntry(state, entryID);
    const unfinished = unfinishedRevert(state);
    if (unfinished?.entryID === entryID) return finish(session, unfinished, true);
    const results: Restored[] = [];
    while (unfinishedRevert(state) || standingEntries(state).length <= at) results.push(await lift(session, true));
    return merged([...results, await stage(session, entryID, options)]);
  });
}

/** Takes back every staged revert. */
export function unrevert(session: Session): Promise<Restored> {
  return exclusively(session, async () => {
    const results: Restored[] = [];
    while (session.state.reverts.length) results.push(await lift(session, true));
    return merged(results);
  });
}

async function stage(session: Session, entryID: string, options: RevertOptions): Promise<Restored> {
  const { state, log } = session;
  const { files = true, conversation = true, keep } = options;
  const changes = files ? changesFrom(state, entryID) : [];
  const planned = await prepareUndo(changes, { sessionID: session.id, root: state.info.place.root, keep });
  const unfinished = planned.applied.length > 0 || undefined;
  log.record({ type: "revert.staged", entryID, ...planned, unfinished, filesOnly: !conversation || undefined });
  return unfinished ? finish(session, state.reverts.at(-1)!, false) : planned;
}

/** A failure leaves the revert unfinished, so that the next undo tries again. Only a full disk does so twice. */
async function finish({ id, log }: Session, revert: Revert, again: boolean): Promise<Restored> {
  const { applied, kept, notes, replaced } = revert;
  const left = await finishUndo(applied, id);
  const tryAgain = left.some(again ? isDiskFull : ({ failed }) => failed);
  if (!tryAgain) log.record({ type: "revert.finished", kept: left });
  return afterWriting({ applied, kept, notes, replaced }, left, tryAgain && "undo");
}

/** Unless `regardless`, a failure leaves the revert staged, as `finish` leaves it unfinished. */
async function lift({ id, state, log }: Session, regardless = false): Promise<Restored> {
  const { applied, unfinished } = state.reverts.at(-1)!;
  const planned = await prepareUndo(applied, { sessionID: id, root: state.info.place.root });
  if (planned.applied.length) log.record({ type: "revert.lifting" });
  const left = await finishUndo(planned.applied, id);
  const tryAgain = !regardless && left.some(unfinished ? isDiskFull : ({ failed }) => failed);
  if (!tryAgain) log.record({ type: "revert.lifted" });
  return afterWriting(planned, left, tryAgain && "redo");
}

const isDiskFull = ({ reason }: Kept) => /the disk (is full|quota)/.test(reason);

function afterWriting(planned: Restored, left: Kept[], toRepeat: "undo" | "redo" | false): Restored {
  const paths = new Set(left.map(({ path }) => path));
  const applied = planned.applied.filter(({ path, before, after }) => before !== after && !paths.has(path));
  const notes = toRepeat
    ? [...(planned.notes ?? []), `Mend the cause, and ${toRepeat} again to finish.`]
    : planned.notes;
  return { ...planned, applied, kept: [...planned.kept, ...left], notes };
}
