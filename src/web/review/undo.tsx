// Going back and forth between turns. What will happen to the files is shown first, and each can be left out.
import type { Prompt } from "../../agent/transcript.ts";
import { hasFailed, keptLines, restoredLines } from "../../present/restored.ts";
import { type SessionState, turnsOf } from "../../session/state.ts";
import { typedText } from "../../session/typed.ts";
import { shortPath } from "../../tools/presentation.ts";
import type { Restored } from "../../workspace/types.ts";
import { Output } from "../conversation/row.tsx";
import { backend } from "../state/connection.ts";
import { draftOf, restoreDraft } from "../state/drafts.ts";
import { projectOf, refreshSessions } from "../state/sessions.ts";
import { showToast } from "../state/toasts.ts";
import { openDialog, openForm } from "../ui/dialog.tsx";

const ACTIONS = { restore: "Restore", remove: "Remove", git: "Put back in git:" };

/** Without a prompt, it takes back the last turn. */
export async function undo(state: SessionState, before?: Prompt): Promise<void> {
  const { id: sessionID, place } = state.info;
  const show = (path: string) => shortPath(place.directory, path);
  const prompt = before ?? turnsOf(state).at(-1);
  if (state.run) {
    const children = <p>The session is still at work. It has to stop before anything can be undone.</p>;
    const onSubmit = () => backend.interrupt({ sessionID });
    if ((await openForm("Stop the run?", { verb: "Stop it", onSubmit, children })) === undefined) return;
  }
  if (state.info.landed && !before) return undoLanding(state);
  const { items, kept, notes } = await backend.previewUndo({ sessionID, entryID: before?.id });

  async function onSubmit(ticked: Record<string, string | undefined>) {
    const keep = items.filter((_, at) => !ticked[`item-${at}`]).map(({ path }) => path);
    const options = { sessionID, keep, conversation: Boolean(ticked.conversation) };
    const restored = await (before ? backend.revert({ ...options, entryID: before.id }) : backend.undo(options));
    if (options.conversation && prompt && state.info.revertedFrom === prompt.id)
      restoreDraft(sessionID, typedText(prompt));
    return restored;
  }
  const children = (
    <>
      <div class="choice-list">
        <label class="choice">
          <input type="checkbox" name="conversation" defaultChecked /> Take back the conversation
        </label>
        {items.map(({ path, action, detail }, at) => (
          <label class="choice">
            <input type="checkbox" name={`item-${at}`} defaultChecked />
            <span>
              {ACTIONS[action]} <code>{detail ?? show(path)}</code>
            </span>
          </label>
        ))}
      </div>
      {[...keptLines(kept, show), ...notes].map((line) => (
        <p class="note warn">{line}</p>
      ))}
    </>
  );
  const title = before ? "Go back to before this prompt?" : "Undo the last turn?";
  const restored = await openForm(title, { verb: "Undo", onSubmit, children });
  if (restored) await report("Undone", restored, place.directory);
}

async function undoLanding({ info }: SessionState): Promise<void> {
  const onSubmit = () => backend.undo({ sessionID: info.id });
  const children = <p>The session’s work leaves your files again, and stays in its worktree.</p>;
  const restored = await openForm("Take the landing back?", { verb: "Undo", onSubmit, children });
  if (restored) await report("The landing is undone", restored, projectOf(info));
}

export async function redo({ info, entries }: SessionState): Promise<void> {
  const prompt = entries.find(({ id }) => id === info.revertedFrom);
  const restored = await backend.redo({ sessionID: info.id });
  // What the undo put in the prompt box goes again, unless the user has changed it.
  const { text } = draftOf(info.id);
  if (prompt?.type === "prompt" && text.value === typedText(prompt)) text.value = "";
  await report("Redone", restored, info.place.directory);
}

/** Whatever stayed as it was gets a dialog, which does not go away by itself. */
async function report(title: string, restored: Restored, directory: string): Promise<void> {
  void refreshSessions();
  const lines = restoredLines(restored, directory, true);
  if (!lines.some(({ warning }) => warning)) return showToast(`${title}. ${lines.at(-1)?.text ?? ""}`);
  await openDialog(hasFailed(restored) ? `${title}, but only in part` : title, () => (
    <div class="form">
      <Output text={lines.map(({ text }) => text).join("\n")} />
    </div>
  ));
}
