// The one place where stored entries become messages for a model.
import { CHARS_PER_TOKEN, estimateMessage, estimateText } from "../model/billing.ts";
import type { CallResult, Media, Message, Text } from "../model/types.ts";
import { foldedRunEndingAt, foldedRunLength, foldedRuns, forgetFoldedRun } from "./folded-runs.ts";
import {
  callsOf,
  type Compaction,
  type Entry,
  type Folded,
  type Part,
  saysSomething,
  type Step,
  type Transcript,
} from "./transcript.ts";

export const CONTINUE =
  "Your reply was cut off by the output limit. Go on from the exact point where it stopped, repeating nothing.";
const HANDED_OVER = "That request went to a subagent. Tell me what came of it, and go on from there. Its result:";

interface Rendered {
  /** Those of the step when it was rendered, since either changes its messages. */
  folded?: Folded;
  prefixChanged?: true;
  messages: Message[];
  tokens: number;
}

/** Wires cache by a message's identity, so a finished entry is rendered once. */
const rendered = new WeakMap<Entry, Rendered>();

/** What the model is shown: the last summary, if any, and the entries from index `from` on. */
export function activeRange({ entries }: Transcript): { summary?: Compaction; summaryAt: number; from: number } {
  // Each step asks this several times, so it is a plain loop that leaps over folded steps.
  let summaryAt = entries.length - 1;
  for (; summaryAt >= 0; summaryAt--) {
    const entry = entries[summaryAt]!;
    if (entry.type === "compaction" && entry.ended && !entry.error) break;
    if (entry.type === "step" && entry.folded) summaryAt -= foldedRunLength(entries, summaryAt) - 1;
  }
  const summary = entries[summaryAt] as Compaction | undefined;
  const kept = summary?.keepFrom ? entries.findLastIndex(({ id }) => id === summary.keepFrom) : -1;
  return { summary, summaryAt, from: kept >= 0 ? kept : summaryAt + 1 };
}

/** An entry and its messages. Neighbouring folded steps share one message, which is listed with the last of them. */
export interface EntryMessages {
  entry: Entry;
  messages: Message[];
}

export function historyByEntry(transcript: Transcript): EntryMessages[] {
  const { summary, from } = activeRange(transcript);
  const { entries } = transcript;
  const listed: EntryMessages[] = [];
  for (let at = entries.length - 1; at >= from;) {
    const run = (entries[at] as Partial<Step>).folded && foldedRunEndingAt(entries, at, from);
    const messages = run?.messages ?? renderAt(transcript, at).messages;
    if (messages.length) listed.push({ entry: entries[at]!, messages });
    at -= run?.length ?? 1;
  }
  if (summary) listed.push({ entry: summary, messages: render(summary).messages });
  return listed.reverse();
}

export const history = (transcript: Transcript): Message[] =>
  historyByEntry(transcript).flatMap(({ messages }) => messages);

/** Lets go of an entry's messages. They are made again if a request needs them. */
export function forgetMessages(entry: Entry): void {
  rendered.delete(entry);
  forgetFoldedRun(entry);
}

/** An estimate of the tokens that folding keeps out of the next request. */
export function foldedTokens(transcript: Transcript): number {
  const runs = foldedRuns(transcript.entries, activeRange(transcript).from);
  return runs.reduce((sum, { saved }) => sum + saved, 0);
}

export const charsFor = (tokens: number): number => Math.floor(tokens * CHARS_PER_TOKEN);

/** A guess at the tokens of the entries from index `from` up to `to`. */
export function estimate(transcript: Transcript, from: number, to = transcript.entries.length): number {
  let tokens = 0;
  for (let at = from; at < to; at++) tokens += renderAt(transcript, at).tokens;
  return tokens;
}

export const estimateSummary = (summary: Compaction | undefined): number => (summary ? render(summary).tokens : 0);

export const estimateResults = (step: Step): number =>
  render(step).messages.reduce((sum, message) => sum + (message.role === "tool" ? estimateMessage(message) : 0), 0);

const SILENT: Rendered = { messages: [], tokens: 0 };

function renderAt({ entries }: Transcript, at: number): Rendered {
  const entry = entries[at]!;
  const silent = entry.type === "compaction" || ((entry.type === "step" || entry.type === "shell") && !entry.ended);
  return silent ? SILENT : render(entry);
}

function render(entry: Entry): Rendered {
  const { folded, prefixChanged }: Partial<Step> = entry.type === "step" ? entry : {};
  let known = rendered.get(entry);
  if (!known || known.folded !== folded || known.prefixChanged !== prefixChanged) {
    const messages = folded?.note ? [] : messagesOf(entry);
    const tokens = messages.reduce((sum, message) => sum + estimateMessage(message), estimateText(folded?.note ?? ""));
    rendered.set(entry, (known = { folded, prefixChanged, messages, tokens }));
  }
  return known;
}

const text = (words: string): Text => ({ type: "text", text: words });
const said = (words: string): Message => ({ role: "user", parts: [text(words)] });
const tagged = (notice: string) => `<system-reminder>\n${notice}\n</system-reminder>`;
const shown = (part: Part): Text | Media => (part.type === "media" ? part : text(part.text));

function messagesOf(entry: Entry): Message[] {
  switch (entry.type) {
    case "prompt": {
      const given = entry.parts.filter((part) => part.type === "media" || part.text);
      const parts = [...(entry.notices ?? []).map(tagged).map(text), ...given.map(shown)];
      return parts.length ? [{ role: "user", parts }] : [];
    }
    case "step":
      return stepMessages(entry);
    case "compaction": {
      const opening = "The earlier part of this conversation was replaced by these notes. Carry on from them.";
      return [said([opening, `<summary>\n${entry.summary}\n</summary>`, entry.carried].filter(Boolean).join("\n\n"))];
    }
    case "shell": {
      const ending = entry.exit === null ? "was stopped" : `exited with ${entry.exit}`;
      return entry.hidden ? [] : [said(`I ran this command, which ${ending}:\n$ ${entry.command}\n${entry.output}`)];
    }
    case "agent-switched":
    case "model-switched":
    case "idle":
      return [];
  }
}

function stepMessages(step: Step): Message[] {
  const { model, folded, prefixChanged } = step;
  const kept = step.blocks.filter(({ type, removed }) => !removed && !(folded && type === "reasoning"));
  const whole = (!folded && step.pieces) || [kept];
  const replies = whole.filter((blocks) => blocks.some(saysSomething));
  const messages = replies.flatMap((blocks, at): Message[] => [
    ...(at ? [said(CONTINUE)] : []),
    { role: "assistant", model, blocks, prefixChanged },
  ]);
  const results = callsOf(step.blocks).map(({ id, name }): CallResult => {
    const { output, modelOutput = output, media, status } = step.outcomes[id]!;
    return { callID: id, name, failed: status === "error", text: modelOutput, media };
  });
  const last = results.at(-1);
  if (!last) return messages;
  // A call that the model did not make has no signed reasoning, without which some APIs refuse it.
  if (callsOf(step.blocks)[0]!.commanded) return [said(`${HANDED_OVER}\n${last.text}`)];
  for (const notice of step.notices ?? []) last.text += `\n\n${tagged(notice)}`;
  return [...messages, { role: "tool", results }];
}
