// What write, edit and apply_patch do.
import { Problem } from "../base/errors.ts";
import { diffFile } from "../workspace/diff.ts";
import { BOM, inStyleOf, occurrences, shown, type TextFile } from "../workspace/encoding.ts";
import { linkTarget } from "../workspace/files.ts";
import { changeFiles, withNote } from "./change.ts";
import type { Draft } from "./draft.ts";
import { fromRoot, locate, notFound } from "./locate.ts";
import { replaceText } from "./matcher.ts";
import { adviceOnMiss } from "./near-miss.ts";
import { applyHunks } from "./patch-hunks.ts";
import { type Operation, parsePatch } from "./patch-parser.ts";
import type { ToolContext, ToolResult } from "./tool.ts";

const LOOSE = "matched only with whitespace ignored, and the new text was indented to fit";

export async function writeFile(
  input: { filePath: string; content: string },
  context: ToolContext,
): Promise<ToolResult> {
  if (input.filePath.endsWith("/")) throw new Problem(`${input.filePath} names a folder. Name a file in it.`);
  const path = locate(context.place, input.filePath);
  const title = fromRoot(context.place, path);
  const done = await changeFiles(context, {
    paths: [path],
    quoted: [],
    plan(draft) {
      const old = draft.open(path);
      const file = inStyleOf(old, input.content);
      draft.replace(path, file);
      const recoded = old?.encoding.unicode === false;
      return { exists: old !== null, recoded, preview: { diff: diffFile(title, shown(old), file.text).patch } };
    },
  });
  const output = `${done.exists ? "Replaced" : "Created"} ${input.filePath}.${done.recoded ? " It is now UTF-8." : ""}`;
  // The old lines of a file that may not be read stay out of the log.
  const diff = context.guard.mayShow(path) ? done.preview.diff : undefined;
  return {
    title,
    output: withNote(output, done),
    metadata: { filepath: path, exists: done.exists, diff, diagnostics: done.diagnostics },
  };
}

interface Edit {
  filePath: string;
  oldString: string;
  newString: string;
  replaceAll?: boolean;
}

export async function editFile(input: Edit, context: ToolContext): Promise<ToolResult> {
  if (input.oldString === input.newString)
    throw new Problem("oldString and newString are the same. Give the changed text.");
  const path = locate(context.place, input.filePath);
  const title = fromRoot(context.place, path);
  const done = await changeFiles(context, {
    paths: [path],
    quoted: [path],
    plan(draft) {
      const old = draft.open(path);
      const { file, output } = edited(path, old, input);
      draft.update(path, file);
      const diff = diffFile(title, shown(old), shown(file));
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

function edited(path: string, old: TextFile | null, edit: Edit): { file: TextFile; output: string } {
  if (edit.oldString === "") {
    if (old?.text) throw new Problem(`oldString is empty, but ${path} has content. Quote the text to replace.`);
    return { file: inStyleOf(old, edit.newString), output: `Created ${edit.filePath}.` };
  }
  if (!old) throw notFound(path);
  const { text, encoding } = old;
  // The mark is no part of the text, but a model that has seen the file through a command may quote it.
  const quotesMark = edit.oldString.length > 1 && edit.oldString.startsWith(BOM) && !text.includes(BOM);
  const adopt = (given: string) => encoding.adopt(quotesMark && given.startsWith(BOM) ? given.slice(1) : given);
  const quoted = adopt(edit.oldString);
  const result = replaceText(text, quoted, adopt(edit.newString), edit.replaceAll ?? false);

  if (result.kind === "missing") throw new Problem(`oldString is not in ${path}. ${adviceOnMiss(old, quoted)}`);
  if (result.kind === "ambiguous") {
    const lines = new Set(result.starts.map((start) => occurrences(text, "\n", start) + 1));
    throw new Problem(
      `oldString is in ${path} more than once, first at line ${[...lines].join(", ")}. Quote more around it, or set replaceAll.`,
    );
  }
  const places = result.count > 1 ? ` in ${result.count} places` : "";
  return {
    file: { text: result.text, encoding },
    output: `Edited ${edit.filePath}${places}.${result.loose ? ` oldString ${LOOSE}.` : ""}`,
  };
}

export async function patchFiles(patchText: string, context: ToolContext): Promise<ToolResult> {
  const { place } = context;
  const operations = parsePatch(patchText).map((operation) => ({
    ...operation,
    path: locate(place, operation.path),
    moveTo: operation.type === "update" && operation.moveTo ? locate(place, operation.moveTo) : undefined,
  }));
  const done = await changeFiles(context, {
    paths: [...new Set(operations.flatMap(({ path, moveTo }) => (moveTo ? [path, moveTo] : [path])))],
    quoted: operations.filter(({ type }) => type === "update").map(({ path }) => path),
    plan(draft) {
      const summary: string[] = [];
      const files = operations.map((operation) => {
        const { path, moveTo } = operation;
        const { before, after, loose } = perform(operation, draft);
        const relativePath = fromRoot(place, moveTo ?? path);
        const { patch, additions, deletions } = diffFile(relativePath, before, after);
        const letter = after === null ? "D" : before === null ? "A" : "M";
        summary.push(`${letter} ${relativePath}${loose ? ` (a hunk ${LOOSE})` : ""}`);
        const type = moveTo ? "move" : operation.type;
        return { filePath: path, relativePath, type, patch, additions, deletions, movePath: moveTo };
      });
      return { summary, preview: { diff: files.map(({ patch }) => patch).join(""), files } };
    },
  });
  const title = `Applied the patch:\n${done.summary.join("\n")}`;
  return { title, output: withNote(title, done), metadata: { ...done.preview, diagnostics: done.diagnostics } };
}

function perform(operation: Operation, draft: Draft): { before: string | null; after: string | null; loose?: boolean } {
  const { path } = operation;
  const link = operation.type === "delete" ? linkTarget(path) : undefined;
  if (link !== undefined) {
    draft.remove(path);
    return { before: link, after: null };
  }
  const old = draft.open(path);
  const before = shown(old);
  if (operation.type === "add") {
    const file = inStyleOf(old, operation.content);
    draft.replace(path, file);
    return { before, after: file.text };
  }
  if (!old) throw notFound(path);
  if (operation.type === "delete") {
    draft.remove(path);
    return { before, after: null };
  }
  const { text, loose } = applyHunks(path, old, operation.hunks);
  const file = { text, encoding: old.encoding };
  draft.update(path, file);
  if (operation.moveTo) draft.move(path, operation.moveTo);
  return { before, after: shown(file), loose };
}
