// What can be done to a whole session.
import type { Prompt } from "../../agent/transcript.ts";
import { printable } from "../../base/text.ts";
import type { SessionInfo } from "../../session/state.ts";
import { typedText } from "../../session/typed.ts";
import { backend } from "../state/connection.ts";
import { forgetDraft, restoreDraft } from "../state/drafts.ts";
import { goTo } from "../state/route.ts";
import { refreshSessions, surveyOf, titleOf } from "../state/sessions.ts";
import { Field, openForm } from "../ui/dialog.tsx";

export function renameSession({ id: sessionID, title: old }: SessionInfo, given?: string): Promise<unknown> {
  const rename = ({ title = "" }) => backend.update({ sessionID, title: title.trim() || old });
  if (given) return rename({ title: given });
  const children = <Field label="Title" name="title" defaultValue={old} required />;
  return openForm("Rename the session", { verb: "Rename", onSubmit: rename, children });
}

export function setCheck({ id: sessionID, check }: SessionInfo, given?: string): Promise<unknown> {
  const set = ({ command = "" }) => backend.update({ sessionID, check: { ...check, command: command.trim() } });
  if (given) return set({ command: given });
  const hint = "skiff runs it after each answer, and sends a failure back. Leave it empty for no check.";
  const children = (
    <Field label="Command" name="command" defaultValue={check?.command} placeholder="npm test" hint={hint} />
  );
  return openForm("Set the check", { verb: "Save", onSubmit: set, children });
}

/** A fork from before a prompt starts with that prompt as its draft. */
export async function forkSession(sessionID: string, before?: Prompt): Promise<void> {
  const fork = await backend.fork({ sessionID, before: before?.id });
  if (before) restoreDraft(fork.id, typedText(before));
  goTo({ sessionID: fork.id });
  await refreshSessions();
}

export async function deleteSession(info: SessionInfo): Promise<unknown> {
  const doomed = await backend.previewRemove({ sessionID: info.id });
  const losses = doomed.flatMap(({ loss }) => loss ?? []);
  const { worktree, status } = surveyOf(info.id) ?? {};
  const isKept = worktree && status !== "landed" && !doomed.some(({ name }) => name === worktree);
  async function onSubmit({ discard }: Record<string, string | undefined>) {
    await backend.remove({ sessionID: info.id, force: Boolean(discard) });
    forgetDraft(info.id);
    await refreshSessions();
  }
  const children = (
    <>
      <p>
        <strong>{titleOf(info)}</strong> and its history will be deleted for good. Your files stay as they are.
        {isKept && ` Work that has not landed stays in the worktree ${worktree}.`}
      </p>
      {losses.length > 0 && (
        <>
          <p>{printable(losses.join(" "))} To keep it, cancel and land it first.</p>
          <label class="choice">
            <input type="checkbox" name="discard" required /> Discard that work for good
          </label>
        </>
      )}
    </>
  );
  return openForm("Delete this session?", { verb: "Delete", danger: true, onSubmit, children });
}

export async function exportSession({ id: sessionID }: SessionInfo): Promise<void> {
  const href = URL.createObjectURL(new Blob([await backend.export({ sessionID })], { type: "text/markdown" }));
  Object.assign(document.createElement("a"), { href, download: `${sessionID}.md` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
