// A conversation as Markdown, for people to read.
import type { Entry, Part, Step, TimedBlock } from "../../agent/transcript.ts";
import { formatModelRef } from "../../model/ref.ts";
import { fenced } from "../../present/markdown.ts";
import { type SessionState, standingEntries } from "../state.ts";

export function toMarkdown(state: SessionState): string {
  const entries = standingEntries(state);
  const sections = entries.flatMap((entry, at) => sectionsOf(entry, entries[at - 1]));
  return `${[`# ${state.info.title || state.info.id}`, ...sections].filter(Boolean).join("\n\n")}\n`;
}

function sectionsOf(entry: Entry, previous: Entry | undefined): string[] {
  if (entry.type === "prompt") return ["## User", ...entry.parts.map(partText)];
  if (entry.type === "shell") return ["## User", fenced(`$ ${entry.command}\n${entry.output}`)];
  if (entry.type === "compaction") return entry.error ? [] : ["## Summary", entry.summary];
  if (entry.type === "idle" && entry.error) return [`*${entry.error.message}*`];
  if (entry.type !== "step") return [];
  const heading = previous?.type === "step" ? "" : `## ${entry.agent} (${formatModelRef(entry.model)})`;
  return [heading, ...entry.blocks.flatMap((block) => blockSections(block, entry))];
}

const partText = (part: Part) => (part.type === "text" ? part.text : `*Attached: ${part.name ?? part.mime}*`);

function blockSections(block: TimedBlock, { outcomes }: Step): string[] {
  if (block.type !== "call") return [block.type === "text" ? block.text : block.text.trim().replace(/^/gm, "> ")];
  const outcome = outcomes[block.id];
  const input = fenced(JSON.stringify(block.input, null, 2), "json");
  return [`**${block.name}**`, input, outcome ? fenced(outcome.output) : ""];
}
