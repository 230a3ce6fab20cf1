// Puts a session's asks to the person at the editor.
import {
  type AgentContext,
  type ElicitationPropertySchema,
  methods,
  type PermissionOption,
  type ToolCallContent,
  type ToolCallUpdate,
} from "@agentclientprotocol/sdk";
import { clip, printable } from "../base/text.ts";
import type { Access } from "../policy/types.ts";
import type { Answer, Ask } from "../session/events.ts";
import type { Question } from "../tools/question.ts";
import { changesOf, verbatim } from "./calls.ts";

export interface Asking {
  client: AgentContext;
  sessionId: string;
  /** The call that the ask belongs to. The editor has been told of it. */
  toolCall: ToolCallUpdate;
  /** Aborted once the ask has been settled some other way. */
  signal: AbortSignal;
}

export function putAsk(ask: Ask, asking: Asking): Promise<Answer> {
  if (ask.type === "permission") return permission(ask.access, asking);
  return asking.toolCall.kind === "switch_mode" ? planExit(ask.questions[0]!, asking) : form(ask.questions, asking);
}

/** The id of the option that was picked, if it is one of those offered. */
async function pick({ client, sessionId, signal }: Asking, toolCall: ToolCallUpdate, options: PermissionOption[]) {
  const { outcome } = await client.request(
    methods.client.session.requestPermission,
    { sessionId, toolCall, options },
    { cancellationSignal: signal },
  );
  return options.find(({ optionId }) => outcome.outcome === "selected" && outcome.optionId === optionId)?.optionId;
}

export function titleOf({ permission: name, patterns }: Access): string {
  return name === "trust" ? "Trust this project's config?" : clip(printable(`${name} ${patterns.join(", ")}`), 300);
}

/** What is at stake, in full: a title is cut short, and may not show why the call needs asking about. */
function details({ permission: name, patterns, metadata }: Access): ToolCallContent[] {
  const diffs = name === "edit" ? changesOf(metadata).content : [];
  if (diffs.length) return diffs;
  const command = typeof metadata.command === "string" ? [verbatim(metadata.command)] : [];
  if (name === "bash") return command;
  const reasons: Record<string, string> = {
    trust: "This would enable",
    external_directory: "This reaches outside the project",
    doom_loop: "The same call keeps being repeated",
  };
  return [...command, verbatim(`${reasons[name] ?? `Permission ${name}`}:\n${patterns.join("\n")}`)];
}

async function permission(access: Access, asking: Asking): Promise<Answer> {
  const trust = access.permission === "trust";
  const scope = access.always.includes("*") ? access.permission : clip(printable(access.always.join(", ")), 80);
  const always = trust ? "Always trust" : `Allow ${scope} for this session`;
  const chosen = await pick(asking, { ...asking.toolCall, content: details(access) }, [
    { optionId: "once", kind: "allow_once", name: trust ? "Trust for this session" : "Allow once" },
    ...(access.always.length ? [{ optionId: "always", kind: "allow_always", name: always } as const] : []),
    { optionId: "reject", kind: "reject_once", name: trust ? "Go on without" : "Reject" },
  ]);
  return { type: chosen === "once" || chosen === "always" ? chosen : "reject" };
}

/** The protocol has a way to leave plan mode that every editor shows: a permission request, whose first option accepts. */
async function planExit({ question, options }: Question, asking: Asking): Promise<Answer> {
  const choices = options.map(({ label, description }, at): PermissionOption => ({
    optionId: label,
    name: description,
    kind: at ? "reject_once" : "allow_once",
  }));
  const chosen = await pick(asking, { ...asking.toolCall, title: question }, choices);
  return chosen ? { type: "answers", answers: [[chosen]] } : { type: "reject" };
}

function fieldsOf(
  { question, header, options, multiple }: Question,
  at: number,
): [string, ElicitationPropertySchema][] {
  const words = { title: header, description: question };
  if (!options.length) return [[`own${at}`, { type: "string", ...words }]];
  const choices = options.map(({ label, description }) => ({ const: label, title: label, description }));
  return [
    [
      `choice${at}`,
      multiple ? { type: "array", ...words, items: { anyOf: choices } } : { type: "string", ...words, oneOf: choices },
    ],
    [`own${at}`, { type: "string", title: `${header}: your own answer` }],
  ];
}

async function form(questions: Question[], { client, sessionId, toolCall, signal }: Asking): Promise<Answer> {
  const reply = await client.request(
    methods.client.elicitation.create,
    {
      mode: "form",
      sessionId,
      toolCallId: toolCall.toolCallId,
      message: questions.map(({ question }) => question).join("\n"),
      requestedSchema: { type: "object", properties: Object.fromEntries(questions.flatMap(fieldsOf)) },
    },
    { cancellationSignal: signal },
  );
  if (reply.action === "decline") return { type: "reject", message: "I would rather not answer. Decide for yourself." };
  if (reply.action !== "accept") return { type: "reject" };
  const content = (reply.content ?? {}) as Record<string, string | string[] | undefined>;
  const given = (at: number) => [content[`choice${at}`] ?? [], content[`own${at}`] ?? []].flat().map(String);
  return { type: "answers", answers: questions.map((_, at) => given(at).filter(Boolean)) };
}
