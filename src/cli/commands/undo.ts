// `skiff undo` and `skiff redo`.
import { firstLine } from "../../agent/title.ts";
import { textOf } from "../../agent/transcript.ts";
import { Problem } from "../../base/errors.ts";
import { stdout } from "../../base/output.ts";
import { printable } from "../../base/text.ts";
import { hasFailed, keptLines, previewLabel, restoredLines } from "../../present/restored.ts";
import { localBackend } from "../../session/backend/local.ts";
import { shortPath } from "../../tools/presentation.ts";
import { ownPath } from "../../workspace/files.ts";
import type { Restored, UndoPreview } from "../../workspace/types.ts";
import { defineCommand } from "../command.ts";
import { chosenSession, SESSION_FLAG } from "../resume.ts";

const NO_FILES: UndoPreview = { items: [], kept: [], notes: [] };

export const undo = defineCommand({
  flags: {
    ...SESSION_FLAG,
    "dry-run": { help: "List what would be taken back, and change nothing" },
    keep: { value: "PATH", multiple: true, help: "Leave this file or folder as it is; `.git` keeps git's state" },
    only: { value: "WHAT", choices: ["code", "conversation"], help: "Take back only the code, or the conversation" },
  },
  details:
    "A file that you have changed since is kept as it is. `skiff redo` takes an undo back, until the next prompt. " +
    "It exits 1 if something could not be restored. If it is cut short, running it again finishes the job.",
  async run(_, flags) {
    const backend = localBackend();
    const at = { sessionID: (await chosenSession(backend, flags.session)).info.id };
    const listed = flags.keep ? (await backend.previewUndo(at)).items.map(({ path }) => path) : [];
    const keep = (flags.keep ?? []).flatMap((name) => {
      const inside = listed.filter((path) => `${path}/`.startsWith(`${ownPath(name)}/`));
      if (!inside.length) throw new Problem(`Undo would not change ${name}. \`--dry-run\` lists what it would.`);
      return inside;
    });
    const { only } = flags;
    if (flags["dry-run"])
      return printPreview(only === "conversation" ? NO_FILES : await backend.previewUndo({ ...at, keep }));
    const restored = await backend.undo({ ...at, keep, files: only !== "conversation", conversation: only !== "code" });
    if (restored.landing) return printRestored("Undid", ` the landing of ${at.sessionID}`, restored);
    return printRestored(
      "Undid",
      `${only ? ` the ${only} of` : ""}: ${firstLine(textOf(restored.prompt.parts))}`,
      restored,
    );
  },
});

export const redo = defineCommand({
  flags: SESSION_FLAG,
  async run(_, flags) {
    const backend = localBackend();
    const { info } = await chosenSession(backend, flags.session);
    return printRestored("Redid", " the turn.", await backend.redo({ sessionID: info.id }));
  },
});

/** Returns the exit code. */
function printRestored(verb: "Undid" | "Redid", subject: string, restored: Restored): number {
  const heading = hasFailed(restored) ? `Only partly ${verb.toLowerCase()}${subject}` : verb + subject;
  const lines = restoredLines(restored, process.cwd()).map(({ text }) => text);
  stdout.line([printable(heading), ...(lines.length ? lines : ["No file was changed."])].join("\n  "));
  return hasFailed(restored) ? 1 : 0;
}

function printPreview({ items, kept, notes }: UndoPreview): void {
  const show = (path: string) => shortPath(process.cwd(), path);
  const lines = [...items.map((item) => previewLabel(item, show)), ...keptLines(kept, show), ...notes];
  stdout.line(lines.map(printable).join("\n") || "Undo would change no file.");
}
