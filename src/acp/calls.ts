// Tool calls and the todo list as an editor shows them.
import { resolve } from "node:path";
import type { PlanEntry, ToolCall, ToolCallContent } from "@agentclientprotocol/sdk";
import type { Step } from "../agent/transcript.ts";
import { expandHome } from "../base/paths.ts";
import { printable } from "../base/text.ts";
import type { Call } from "../model/types.ts";
import { fenced } from "../present/markdown.ts";
import { presentCall } from "../tools/presentation.ts";
import type { Outcome } from "../tools/run.ts";
import type { Todo } from "../tools/shapes.ts";
import { changesOf, changesOfWrite } from "./diffs.ts";

/** A provider's call ids may repeat between a session and its subagents, which share one view. */
export const toolCallId = (stepID: string, callID: string): string => `${stepID}:${callID}`;

/** Editors read text as Markdown, in which a program's output could pose as anything. */
export function verbatim(text: string): ToolCallContent {
  return { type: "content", content: { type: "text", text: fenced(printable(text)) } };
}

export function describeCall(stepID: string, call: Call, directory: string): ToolCall {
  const { name, input } = call;
  const { kind, subject, command, path, line } = presentCall(call, directory);
  return {
    toolCallId: toolCallId(stepID, call.id),
    name,
    title: printable(command ? subject : `${name} ${subject}`).trim(),
    kind,
    locations: path !== undefined ? [{ path: resolve(directory, expandHome(path)), line }] : [],
    rawInput: input,
  };
}

/** What a finished call adds to its description. */
export function describeOutcome(step: Step, call: Call, outcome: Outcome): Partial<ToolCall> {
  const { status, output, metadata, media = [] } = outcome;
  const rawOutput = { output, metadata };
  if (status === "error") return { status: "failed", content: [verbatim(output)], rawOutput };
  const changes = outcome.wrote && (call.name === "write" ? changesOfWrite(step, call, outcome) : changesOf(metadata));
  if (changes?.content.length) return { status, ...changes, rawOutput };
  const images = media
    .filter(({ mime }) => mime.startsWith("image/"))
    .map(({ mime, data }): ToolCallContent => ({ type: "content", content: { type: "image", mimeType: mime, data } }));
  return { status, content: call.name === "todowrite" ? [] : [verbatim(output), ...images], rawOutput };
}

export const planEntries = (todos: Todo[]): PlanEntry[] =>
  todos
    .filter(({ status }) => status !== "cancelled")
    .map(({ content, status, priority }) => ({
      content,
      status: status === "in_progress" || status === "completed" ? status : "pending",
      priority: priority === "high" || priority === "low" ? priority : "medium",
    }));
