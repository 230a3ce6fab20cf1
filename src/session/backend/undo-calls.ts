// The calls that show a session's changes and take them back.
import type { Prompt } from "../../agent/transcript.ts";
import { Problem } from "../../base/errors.ts";
import type { Restored, UndoPreview } from "../../workspace/types.ts";
import type { InSession } from "../backend.ts";
import type { RevertOptions } from "../events.ts";
import type { Runtime } from "../runtime.ts";
import { landingToUndo, lastPrompt } from "../state.ts";

const reverting = () => import("../revert.ts");
const unlanding = () => import("../worktrees/unland.ts");
const diffing = () => import("../diffs.ts");

export function undoCalls(runtime: Runtime) {
  const session = ({ sessionID }: InSession) => runtime.session(sessionID);
  async function measured<T>(at: InSession, restoring: Promise<T>): Promise<T> {
    const restored = await restoring;
    if (session(at).state.info.lines) await (await import("../change-size.ts")).recordChangeSize(session(at));
    return restored;
  }
  return {
    /** What `undo`, or `revert` to that entry, would do to the files. It changes none. */
    async previewUndo(at: InSession & { entryID?: string; keep?: string[] }): Promise<UndoPreview> {
      const landing = at.entryID ? undefined : landingToUndo(session(at).state);
      if (!landing) return (await reverting()).preview(session(at), at.entryID, at.keep);
      return { items: [], kept: [], notes: [`Undo takes the session's landing back out of ${landing.origin}.`] };
    },
    /** Takes back the last turn or landing, or finishes an undo that was cut short. */
    async undo(at: InSession & RevertOptions): Promise<Restored & { prompt: Prompt; landing?: true }> {
      const { state } = session(at);
      const landing = landingToUndo(state);
      if (!landing) return measured(at, (await reverting()).undo(session(at), at));
      if (at.files === false || at.keep?.length) throw new Problem("A landing is taken back whole, or not at all.");
      const restored = await (await unlanding()).undoLanding(session(at), landing);
      return { ...restored, prompt: lastPrompt(state)!, landing: true };
    },
    async redo(at: InSession): Promise<Restored> {
      const { undoneLanding, reverts } = session(at).state;
      if (undoneLanding && !reverts.length) return (await unlanding()).redoLanding(session(at), undoneLanding);
      return measured(at, (await reverting()).redo(session(at)));
    },
    /** Goes back to before an entry. */
    revert: async (at: InSession & RevertOptions & { entryID: string }) =>
      measured(at, (await reverting()).revertTo(session(at), at.entryID, at)),
    /** Takes back every staged revert. */
    unrevert: async (at: InSession) => measured(at, (await reverting()).unrevert(session(at))),
    /** Of the turn that `promptID` began, or of all. Unless `whole`, a very long patch is cut, and says so. */
    diff: async (at: InSession & { promptID?: string; whole?: boolean }) =>
      (await diffing()).diff(session(at).state, at.promptID, at),
    /** What changed from an entry on, if anything did. */
    summarizeChanges: async (at: InSession & { entryID: string }) =>
      (await diffing()).summarizeFrom(session(at).state, at.entryID),
  };
}
