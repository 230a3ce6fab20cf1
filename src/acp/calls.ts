// Tool calls and the todo list as an editor shows them.
import { resolve } from "node:path";
import type { PlanEntry, ToolCall, ToolCallContent, ToolCallLocation, ToolKind } from "@agentclientprotocol/sdk";
import type { Step } from "../agent/transcript.ts";
import { expandHome } from "../base/paths.ts";
import { mask } from "../base/secrets.ts";
import { printable } from "../base/text.ts";
import { subjectOf } from "../cli/describe.ts";
import type { Call } from "../model/types.ts";
import type { Outcome } from "../tools/run.ts";
import type { Todo } from "../tools/todowrite.ts";
import { load } from "../workspace/checkpoints/store.ts";
import { parseVersion } from "../workspace/checkpoints/version.ts";

const KINDS = new Map<string, ToolKind>([
  ["read", "read"],
  ["skill", "read"],
  ["edit", "edit"],
  ["write", "edit"],
  ["apply_patch", "edit"],
  ["glob", "search"],
  ["grep", "search"],
  ["lsp", "search"],
  ["bash", "execute"],
  ["webfetch", "fetch"],
  ["websearch", "fetch"],
  ["task", "think"],
  ["todowrite", "think"],
  ["plan_exit", "switch_mode"],
]);

/** A provider's call ids may repeat between a session and its subagents, which share one view. */
export const toolCallId = (stepID: string, callID: string): string => `${stepID}:${callID}`;

/** Editors read text as Markdown, in which a program's output could pose as anything. */
export function verbatim(text: string): ToolCallContent {
  const plain = printable(text).trimEnd();
  const fence = "`".repeat((plain.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), 3));
  return { type: "content", content: { type: "text", text: `${fence}\n${plain}\n${fence}` } };
}

export function describeCall(stepID: string, call: Call, directory: string): ToolCall {
  const { name, input } = call;
  const subject = subjectOf(call, directory);
  const path = name === "glob" || name === "grep" ? input.path : input.filePath;
  const line = typeof input.offset === "number" && input.offset >= 1 ? Math.floor(input.offset) : undefined;
  return {
    toolCallId: toolCallId(stepID, call.id),
    name,
    title: (name === "bash" && subject) || printable(`${name} ${subject}`).trim(),
    kind: KINDS.get(name) ?? "other",
    locations: typeof path === "string" ? [{ path: resolve(directory, expandHome(path)), line }] : [],
    rawInput: input,
  };
}

interface Changes {
  content: ToolCallContent[];
  locations: ToolCallLocation[];
}

/** A diff for each hunk of the patches in an edit's result, or in its ask. */
export function changesOf(metadata: Record<string, unknown>): Changes {
  const { files, filediff, filepath, diff } = metadata as {
    files?: { filePath: string; movePath?: string; patch: string }[];
    filediff?: { file: string };
    filepath?: string;
    diff?: string;
  };
  const single = filediff?.file ?? filepath;
  const patches = files ?? (single && diff ? [{ filePath: single, movePath: undefined, patch: diff }] : []);
  const changes: Changes = { content: [], locations: [] };
  for (const { filePath, movePath: path = filePath, patch } of patches) {
    const [head = "", ...hunks] = patch.split(/\n(?=@@ )/);
    changes.locations.push({ path, line: Number(/\+(\d+)/.exec(hunks[0] ?? "")?.[1]) || undefined });
    for (const hunk of hunks) {
      const oldText = head.startsWith("--- /dev/null") ? null : side(hunk, "-");
      changes.content.push({ type: "diff", path, oldText, newText: side(hunk, "+") });
    }
  }
  return changes;
}

function side(hunk: string, sign: "-" | "+"): string {
  const lines = hunk.split("\n");
  const text = (line: string, at: number) => line.slice(1) + (lines[at + 1]?.startsWith("\\") ? "" : "\n");
  return lines.map((line, at) => (line[0] === sign || line[0] === " " ? text(line, at) : "")).join("");
}

/** What a finished call adds to its description. */
export function describeOutcome(step: Step, call: Call, outcome: Outcome): Partial<ToolCall> {
  const { status, output, metadata, media = [] } = outcome;
  const rawOutput = { output, metadata };
  if (status === "error") return { status: "failed", content: [verbatim(output)], rawOutput };
  const changes = outcome.wrote && (call.name === "write" ? written(step, call, outcome) : changesOf(metadata));
  if (changes?.content.length) return { status, ...changes, rawOutput };
  const images = media
    .filter(({ mime }) => mime.startsWith("image/"))
    .map(({ mime, data }): ToolCallContent => ({ type: "content", content: { type: "image", mimeType: mime, data } }));
  return { status, content: call.name === "todowrite" ? [] : [verbatim(output), ...images], rawOutput };
}

/** What `write` replaced is in the checkpoint store, and is known once the step has ended. */
function written({ changes = [] }: Step, { input }: Call, { metadata, wrote }: Outcome): Changes | undefined {
  const path = String(metadata.filepath);
  const own = changes.filter((change) => wrote?.includes(change.path));
  const version = own.length === 1 && own[0]!.before ? parseVersion(own[0]!.before) : undefined;
  const before = version?.kind === "file" ? load(version.hash)?.toString() : undefined;
  if (metadata.exists && before === undefined) return undefined;
  const oldText = metadata.exists ? mask(before!) : null;
  return { content: [{ type: "diff", path, oldText, newText: String(input.content) }], locations: [{ path }] };
}

export const planEntries = (todos: Todo[]): PlanEntry[] =>
  todos
    .filter(({ status }) => status !== "cancelled")
    .map(({ content, status, priority }) => ({
      content,
      status: status === "in_progress" || status === "completed" ? status : "pending",
      priority: priority === "high" || priority === "low" ? priority : "medium",
    }));
