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
import { describeAsk } from "../policy/wording.ts";
import type { Answer, Ask } from "../session/events.ts";
import type { Question } from "../tools/question.ts";
import { verbatim } from "./calls.ts";
import { changesOf } from "./diffs.ts";

interface Asking {
  client: AgentContext;
  sessionId: string;
  /** The call that the ask belongs to. The editor has been told of it. */
  toolCall: ToolCallUpdate;
  /** Aborted once the ask has been settled some other way. */
  signal: AbortSignal;
}

/** `cancelled` is how an editor answers a permission request when the user has cancelled the whole turn. */
export type EditorReply = Answer | { type: "cancelled" };

export function putAsk(ask: Ask, asking: Asking): Promise<EditorReply> {
  if (ask.type === "permission") return permission(ask.access, asking);
  return asking.toolCall.kind === "switch_mode" ? planExit(ask.questions[0]!, asking) : form(ask.questions, asking);
}

/** Each choice is an option, and the answer that picking it gives. Any option that was not offered is a no. */
async function pick(
  { client, sessionId, signal }: Asking,
  toolCall: ToolCallUpdate,
  choices: { option: PermissionOption; answer: Answer }[],
): Promise<EditorReply> {
  const options = choices.map(({ option }) => option);
  const { outcome } = await client.request(
    methods.client.session.requestPermission,
    { sessionId, toolCall, options },
    { cancellationSignal: signal },
  );
  if (outcome.outcome === "cancelled") return { type: "cancelled" };
  const picked = choices.find(({ option }) => outcome.outcome === "selected" && outcome.optionId === option.optionId);
  return picked?.answer ?? { type: "reject" };
}

export const titleOf = (access: Access): string => clip(printable(describeAsk(access).title), 300);

/** What is at stake, in full: a title is cut short, and does not say why the call is asked about. */
function details(access: Access): ToolCallContent[] {
  const { permission: name, patterns, metadata } = access;
  const why: ToolCallContent = {
    type: "content",
    content: { type: "text", text: printable(describeAsk(access).explanation) },
  };
  const diffs = name === "edit" ? changesOf(metadata).content : [];
  if (diffs.length) return [...diffs, why];
  const command = typeof metadata.command === "string" ? [verbatim(metadata.command)] : [];
  const heading = name === "trust" ? "This would enable:\n" : "";
  return [...command, ...(name === "bash" ? [] : [verbatim(heading + patterns.join("\n"))]), why];
}

function permission(access: Access, asking: Asking): Promise<EditorReply> {
  const trust = access.permission === "trust";
  const scope = clip(printable(describeAsk(access).always ?? ""), 80);
  const choice = (optionId: string, kind: PermissionOption["kind"], name: string, answer: Answer) => ({
    option: { optionId, kind, name },
    answer,
  });
  const lasting = trust
    ? [choice("always", "allow_always", "Always trust", { type: "always" })]
    : [
        choice("always", "allow_always", `Allow ${scope} for this session`, { type: "always" }),
        choice("project", "allow_always", `Allow ${scope} in this project`, { type: "always", scope: "project" }),
      ];
  return pick(asking, { ...asking.toolCall, content: details(access) }, [
    choice("once", "allow_once", trust ? "Trust for this session" : "Allow once", { type: "once" }),
    ...(access.always.length ? lasting : []),
    choice("reject", "reject_once", trust ? "Go on without" : "Reject", { type: "reject" }),
  ]);
}

/** The protocol has a way to leave plan mode that every editor shows: a permission request, whose first option accepts. */
function planExit({ question, options }: Question, asking: Asking): Promise<EditorReply> {
  return pick(
    asking,
    { ...asking.toolCall, title: question },
    options.map(({ label, description }, at) => ({
      option: { optionId: label, name: description, kind: at ? "reject_once" : "allow_once" },
      answer: { type: "answers", answers: [[label]] },
    })),
  );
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
