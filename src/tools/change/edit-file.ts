import { Problem } from "../../base/errors.ts";
import type { Place } from "../../base/paths.ts";
import { diffFile } from "../../workspace/diff.ts";
import { BOM, inStyleOf, occurrences, displayText, type TextFile } from "../../workspace/encoding.ts";
import { withoutLineMarks } from "../line-marks.ts";
import { fromRoot, locate, notFound } from "../locate.ts";
import { editCells } from "../notebook.ts";
import { shortPath } from "../presentation.ts";
import type { InputOf, Replacement } from "../shapes.ts";
import type { ResultOf, ToolContext } from "../tool.ts";
import { changeFiles, withNote } from "./change-files.ts";
import { LOOSE_NOTE } from "./loose.ts";
import { replaceText } from "./matcher.ts";
import { adviceOnMiss } from "./near-miss.ts";

export async function editFile(input: InputOf<"edit">, context: ToolContext): Promise<ResultOf<"edit">> {
  const replacements = replacementsOf(input);
  const path = locate(context.place, input.filePath);
  const title = fromRoot(context.place, path);
  const done = await changeFiles(context, {
    paths: [path],
    quoted: [path],
    plan(draft) {
      const old = draft.open(path);
      const { file, output } = editedAll(context.place, path, old, replacements);
      draft.update(path, file);
      const diff = diffFile(title, displayText(old), displayText(file));
      return { output, diff, preview: { diff: diff.patch } };
    },
  });
  const { patch, additions, deletions } = done.diff;
  return {
    title,
    output: withNote(done.output, done),
    metadata: { diff: patch, filediff: { file: path, patch, additions, deletions }, diagnostics: done.diagnostics },
  };
}

/** Some models fill in every parameter, so a pair beside a list of `edits` counts only if it is not empty or a copy. */
function replacementsOf({ edits = [], ...single }: InputOf<"edit">): Replacement[] {
  const isCopy = edits.some((edit) => edit.oldString === single.oldString && edit.newString === single.newString);
  const given = !edits.length || ((single.oldString || single.newString) && !isCopy) ? [single, ...edits] : edits;
  return given.map(({ oldString, newString, replaceAll = single.replaceAll }) => {
    if (oldString === undefined || newString === undefined)
      throw new Problem(`${oldString === undefined ? "oldString" : "newString"} is required. Add it and call again.`);
    if (oldString === newString) throw new Problem("oldString and newString are the same. Give the changed text.");
    return { oldString, newString, replaceAll };
  });
}

/** Each replacement applies to the text that those before it have left. */
function editedAll(place: Place, path: string, old: TextFile | null, replacements: Replacement[]) {
  if (!old && replacements[0]!.oldString) throw notFound(place, path);
  const name = shortPath(place.directory, path);
  let file = old;
  let count = 0;
  let loose = false;
  for (const [at, replacement] of replacements.entries()) {
    try {
      const done = edited(name, path, file, replacement);
      file = done.file;
      count += done.count;
      loose ||= done.loose;
    } catch (error) {
      if (replacements.length === 1 || !(error instanceof Problem)) throw error;
      throw new Problem(`No edit was made, because edit ${at + 1} of ${replacements.length} failed: ${error.message}`);
    }
  }
  const output = replacements[0]!.oldString
    ? `Edited ${name}${count > 1 ? ` in ${count} places` : ""}.`
    : `Created ${name}.`;
  return { file: file!, output: loose ? `${output} oldString ${LOOSE_NOTE}.` : output };
}

function edited(name: string, path: string, old: TextFile | null, edit: Replacement) {
  if (!old || edit.oldString === "") {
    if (old?.text) throw new Problem(`oldString is empty, but ${name} has content. Quote the text to replace.`);
    return { file: inStyleOf(old, edit.newString), count: 1, loose: false };
  }
  const { text, encoding } = old;
  // The mark is no part of the text, but a model that has seen the file through a command may quote it.
  const quotesMark = edit.oldString.length > 1 && edit.oldString.startsWith(BOM) && !text.includes(BOM);
  const adopt = (given: string) => encoding.adopt(quotesMark && given.startsWith(BOM) ? given.slice(1) : given);
  const unmarked = withoutLineMarks(edit.oldString, text);
  const quoted = adopt(unmarked);
  const wanted = adopt(unmarked === edit.oldString ? edit.newString : withoutLineMarks(edit.newString, text));
  const inCells = path.endsWith(".ipynb") ? editCells(text, quoted, wanted, edit.replaceAll ?? false) : undefined;
  if (inCells?.kind === "done") return { file: { text: inCells.json, encoding }, count: inCells.count, loose: false };
  if (inCells) {
    const cells = inCells.cells.join(", ");
    throw new Problem(
      `oldString is in ${name} more than once, in cell ${cells}. Quote more around it, or set replaceAll.`,
    );
  }
  const result = replaceText(text, quoted, wanted, edit.replaceAll ?? false);

  if (result.kind === "missing")
    throw new Problem(
      noteIfDone(name, text, quoted, wanted) ?? `oldString is not in ${name}. ${adviceOnMiss(old, quoted)}`,
    );
  if (result.kind === "ambiguous") {
    const lines = new Set(result.starts.map((start) => occurrences(text, "\n", start) + 1));
    throw new Problem(
      `oldString is in ${name} more than once, first at line ${[...lines].join(", ")}. Quote more around it, or set replaceAll.`,
    );
  }
  return { file: { text: result.text, encoding }, count: result.count, loose: Boolean(result.loose) };
}

/** A model that repeats an edit would otherwise take the miss for a failure, and try other ways to make it. */
function noteIfDone(name: string, text: string, quoted: string, wanted: string): string | undefined {
  const at = text.indexOf(wanted);
  // What an edit merely keeps of the old text was there before, too.
  if (at < 0 || at !== text.lastIndexOf(wanted) || quoted.includes(wanted)) return undefined;
  return `Nothing changed: ${name} already has the new text, at line ${occurrences(text, "\n", at) + 1}, and not the old. If that is the place you meant, this edit is done. Go on with the task.`;
}
