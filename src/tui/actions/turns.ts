// Going back and forth between turns. Printed lines cannot be taken back, so each move says what it did.
import type { Prompt } from "../../agent/transcript.ts";
import { clip } from "../../base/text.ts";
import { ago } from "../../present/figures.ts";
import { changesLine } from "../../present/changes.ts";
import { hasFailed, restoredLines } from "../../present/restored.ts";
import type { RevertOptions } from "../../session/events.ts";
import { landingToUndo, type SessionState, turnsOf } from "../../session/state.ts";
import { typedText } from "../../session/typed.ts";
import type { Restored } from "../../workspace/types.ts";
import type { App } from "../app.ts";
import { fit, indent, oneLine, wrap } from "../draw/text.ts";
import { bold, muted, theme } from "../draw/theme.ts";
import { pick, pickWithKey } from "../panels/picker.ts";
import { chooseWhatToUndo } from "../panels/undo.ts";
import { interrupt } from "../sending.ts";
import { currentSession } from "./sessions.ts";

const refill = ({ draft }: App, prompt?: Prompt) => draft.refill(prompt ? typedText(prompt) : "");

function report(app: App, heading: string, subject: string, restored: Restored): void {
  const lines = restoredLines(restored, app.conversation.directory, true).flatMap(({ text, warning }) =>
    wrap(oneLine(text), app.width - 2).map(warning ? theme.warning : muted),
  );
  const title = theme.secondary(bold(hasFailed(restored) ? `${heading}, but only in part:` : heading));
  app.print([fit(`${title} ${oneLine(subject)}`.trimEnd(), app.width), ...indent(lines)]);
}

/** Lists what going back to before `prompt` would change, and lets the user choose. With no files at stake it asks nothing. */
async function choose(app: App, prompt: Prompt | undefined, entryID?: string): Promise<RevertOptions | undefined> {
  await interrupt(app);
  const preview = await app.backend.previewUndo({ sessionID: currentSession(app).info.id, entryID });
  return preview.items.length ? chooseWhatToUndo(app, prompt ? typedText(prompt) : "", preview) : {};
}

function scopeOf({ files, conversation }: RevertOptions): string {
  if (conversation === false) return " (code only)";
  return files === false ? " (conversation only)" : "";
}

export async function undo(app: App): Promise<void> {
  const state = currentSession(app);
  if (!state.run && landingToUndo(state)) return undoLanding(app, state.info.id);
  const options = await choose(app, turnsOf(state).at(-1));
  if (!options) return;
  const undone = await app.backend.undo({ sessionID: state.info.id, ...options });
  report(app, `↶ Undid${scopeOf(options)}`, typedText(undone.prompt), undone);
  if (options.conversation !== false) refill(app, undone.prompt);
}

async function undoLanding(app: App, sessionID: string): Promise<void> {
  const { notes } = await app.backend.previewUndo({ sessionID });
  const items = [
    { label: "Take it back", value: true },
    { label: "Keep it", value: false },
  ];
  if (await pick(app, { title: "Undo the landing?", note: notes.join("\n"), items }))
    report(app, "↶ Undid the landing", "", await app.backend.undo({ sessionID }));
}

export async function redo(app: App): Promise<void> {
  const state = currentSession(app);
  const prompt = state.entries.find(({ id }) => id === state.reverts.at(-1)?.entryID);
  const restored = await app.backend.redo({ sessionID: state.info.id });
  report(app, "↷ Redid", prompt?.type === "prompt" ? typedText(prompt) : "", restored);
  refill(app);
}

export async function timeline(app: App, query: string): Promise<void> {
  const state = currentSession(app);
  const sessionID = state.info.id;
  const items = turnsOf(state)
    .reverse()
    .map((value) => ({ label: clip(typedText(value), 300), aside: ago(value.time), value }));
  const note = "That turn and all after it are undone: the code, the conversation or both. /redo brings them back.";
  const keys = { "ctrl+f": "forks there instead" };
  const picked = await pickWithKey(app, { title: "Go back to before a prompt", note, items, query, keys });
  if (!picked) return;
  const { key, value: prompt } = picked;
  if (key === "ctrl+f") {
    await app.open((await app.backend.fork({ sessionID, before: prompt.id })).id);
    return refill(app, prompt);
  }
  const options = await choose(app, prompt, prompt.id);
  if (!options) return;
  const restored = await app.backend.revert({ sessionID, entryID: prompt.id, ...options });
  report(app, `↶ Went back${scopeOf(options)} to before`, typedText(prompt), restored);
  if (options.conversation !== false) refill(app, prompt);
}

/** Prints what has changed from an entry on, if anything has. */
export async function sayChanges(app: App, state: SessionState, entryID: string): Promise<void> {
  const summary = await app.backend.summarizeChanges({ sessionID: state.info.id, entryID });
  if (summary) app.print(wrap(changesLine(summary), app.width).map(muted));
}
