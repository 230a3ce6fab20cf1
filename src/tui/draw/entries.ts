// The entries of a conversation, but for the model's text and calls.
import { type Compaction, type Entry, type Prompt, textOf, type TimedBlock } from "../../agent/transcript.ts";
import { clip, plural } from "../../base/text.ts";
import { formatModelRef } from "../../model/ref.ts";
import { causeText } from "../../present/failures.ts";
import { duration } from "../../present/figures.ts";
import { HANDED_OVER } from "../../present/status.ts";
import { typedText } from "../../session/typed.ts";
import { type Look, userCommandLines } from "./calls.ts";
import { markdown } from "./markdown.ts";
import { clean, fit, hang, indent, MEASURE, oneLine, wrap } from "./text.ts";
import { bold, italic, muted, type Paint, theme } from "./theme.ts";

const PROMPT_ROWS = 16;

const ADVICE = new Map([
  ["auth", "/connect takes another key."],
  ["unavailable", "/models picks another model."],
  ["overflow", "/new starts afresh, and /models picks a model with a larger context."],
]);

export const BAR = "┃ ";

export const agentPaint = (agent: string): Paint => (agent === "plan" ? theme.secondary : theme.primary);

export function noteLines(kind: "info" | "warning" | "error", text: string, width: number): string[] {
  const lines = wrap(clean(clip(text, 8000)), Math.min(width, MEASURE) - 2);
  if (kind === "info") return hang(lines.map(muted), muted("· "));
  return kind === "error" ? hang(lines.map(theme.error), theme.error("✗ ")) : hang(lines, theme.warning("! "));
}

export function entryLines(entry: Exclude<Entry, { type: "step" }>, look: Look): string[] {
  switch (entry.type) {
    case "prompt":
      return entry.synthetic ? ownMessageLines(entry, look) : promptLines(entry, look);
    case "shell":
      return userCommandLines(entry, look);
    case "compaction":
      return compactionLines(entry, look);
    case "agent-switched":
      return noteLines("info", `Switched to the ${entry.agent} agent`, look.width);
    case "model-switched":
      return noteLines("info", `Switched to ${formatModelRef(entry.model)}`, look.width);
    case "idle": {
      if (!entry.error) return [];
      const { kind, message } = entry.error;
      if (message === HANDED_OVER) return noteLines("info", message, look.width);
      if (entry.outcome === "interrupted") return noteLines("info", "Stopped", look.width);
      return noteLines("error", [causeText(entry.error), ADVICE.get(kind)].filter(Boolean).join("\n"), look.width);
    }
  }
}

/** What skiff itself has told the model. A job's end is shown when it happens, and not again here. */
function ownMessageLines({ parts, metadata }: Prompt, { width, expanded }: Look): string[] {
  const text = textOf(parts).trim();
  if (!text || metadata?.jobID) return [];
  if (expanded) return noteLines("info", `skiff to the model: ${text}`, width);
  return [muted(fit(`· skiff to the model: ${oneLine(clip(text, 400))}`, Math.min(width, MEASURE)))];
}

function promptLines(prompt: Prompt, { width, expanded }: Look): string[] {
  const typed = typedText(prompt).split("\n");
  const rowsOf = (lines: string[]) =>
    lines.flatMap((line) => wrap(clean(expanded ? line : clip(line, 1500)), Math.min(width, MEASURE) - 2)).map(bold);
  const hidden = expanded || typed.length <= PROMPT_ROWS ? 0 : typed.length - PROMPT_ROWS / 2;
  const rows = hidden
    ? [...rowsOf(typed.slice(0, 5)), muted(`… ${plural(hidden, "more line")}`), ...rowsOf(typed.slice(5 + hidden))]
    : rowsOf(typed);
  const names = prompt.parts.flatMap((part) => (part.type === "text" ? [] : (part.name ?? part.mime)));
  if (names.length) rows.push(...wrap(oneLine(`attached: ${names.join(", ")}`), width - 2).map(muted));
  return indent(rows, agentPaint(prompt.agent)(BAR));
}

function compactionLines({ ended, error, summary }: Compaction, look: Look): string[] {
  if (!ended || error) return [];
  const note = noteLines("info", "Summarized the conversation to make room", look.width);
  return look.expanded ? [...note, ...indent(markdown(summary, look.width - 2))] : note;
}

export function thoughtLine({ start, end = start }: TimedBlock): string {
  return muted(`· ${italic(end - start < 100 ? "Thought" : `Thought for ${duration(end - start)}`)}`);
}

/** The last line of a thought that is still coming. */
export function thinkingLine(recent: string, width: number): string {
  return muted(fit(`· ${italic(oneLine(recent.trimEnd().split("\n").at(-1)!))}`, width));
}
