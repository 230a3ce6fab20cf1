// Reads an export, OpenCode's or our own, into entries.
import * as v from "valibot";
import { optional, string, number, array, object } from "valibot";
import { unfinished } from "../agent/calls.ts";
import type { Failure } from "../agent/failure.ts";
import type { Entry, Part, Step, TimedBlock } from "../agent/transcript.ts";
import { Problem } from "../base/errors.ts";
import type { Media, Usage } from "../model/types.ts";
import type { NewSession } from "../session/backend.ts";

/** Within what a date can hold. */
const moment = v.pipe(number(), v.minValue(-8e15), v.maxValue(8e15));
const count = v.fallback(number(), 0);
const record = optional(v.record(string(), v.unknown()), {});
const span = optional(object({ start: optional(number()), end: optional(number()) }), {});
const File = object({ mime: optional(string(), ""), url: optional(string(), ""), filename: optional(string()) });

const WirePart = object({
  type: string(),
  text: optional(string(), ""),
  synthetic: optional(v.boolean()),
  ignored: optional(v.boolean()),
  time: span,
  ...File.entries,
  auto: optional(v.boolean()),
  tail_start_id: optional(string()),
  carried: optional(string()),
  prompt: optional(string()),
  tool: optional(string(), ""),
  callID: optional(string(), ""),
  state: optional(
    object({
      status: string(),
      input: record,
      output: optional(string()),
      error: optional(string()),
      title: optional(string(), ""),
      metadata: record,
      time: span,
      attachments: optional(array(File), []),
    }),
  ),
});

const common = {
  id: string(),
  agent: optional(string(), "build"),
  time: object({ created: moment, completed: optional(moment) }),
};
const ref = { providerID: string(), modelID: string(), variant: optional(string()) };
const tokens = object({
  input: count,
  output: count,
  reasoning: count,
  cache: optional(object({ read: count, write: count }), { read: 0, write: 0 }),
});

const Message = object({
  info: v.variant("role", [
    object({ role: v.literal("user"), ...common, model: optional(object(ref)), system: optional(string()) }),
    object({
      role: v.literal("assistant"),
      ...common,
      ...ref,
      parentID: optional(string(), ""),
      cost: count,
      tokens: optional(tokens),
      finish: v.fallback(optional(v.picklist(["stop", "tool-calls", "length", "content-filter"])), undefined),
      summary: optional(v.boolean()),
      structured: optional(v.unknown()),
      error: optional(object({ name: string(), data: optional(object({ message: optional(string()) })) })),
    }),
  ]),
  parts: array(WirePart),
});

const Rule = object({ permission: string(), pattern: string(), action: v.picklist(["allow", "ask", "deny"]) });

const Export = object({
  info: object({
    id: v.pipe(string(), v.regex(/^ses_[\w-]+$/, "Expected a session id")),
    title: optional(string()),
    permission: optional(array(Rule), []),
    time: optional(object({ created: moment })),
  }),
  messages: array(Message),
});

type Message = v.InferOutput<typeof Message>;
type Reply = Message["info"] & { role: "assistant" };

export function readExport(data: unknown): Omit<NewSession, "directory"> {
  const parsed = v.safeParse(Export, data, { abortEarly: true });
  if (!parsed.success)
    throw new Problem(
      `It is not a session export: ${v.getDotPath(parsed.issues[0]) ?? "top level"}: ${parsed.issues[0].message}`,
    );
  const { info, messages } = parsed.output;
  const entries: Entry[] = [];
  for (const [at, { info: message, parts }] of messages.entries()) {
    if (message.role === "assistant")
      entries.push(
        message.summary
          ? compaction(message, parts, messages[at - 1])
          : (hiddenCommand(message, parts) ?? step(message, parts)),
      );
    else {
      const { id, agent, model, system, time } = message;
      const said = promptParts(parts);
      if (said.length)
        entries.push({
          type: "prompt",
          id,
          time: time.created,
          agent,
          model: model?.modelID ? model : undefined,
          system,
          parts: said,
        });
    }
  }
  // A file from elsewhere may restrict a session and never free it. OpenCode's `run` denies the asking tools only because nobody is there.
  const rules = info.permission.filter(
    ({ action, permission }) => action === "deny" && !/^(question|plan_enter|plan_exit)$/.test(permission),
  );
  return { id: info.id, title: info.title, rules, history: { entries, created: info.time?.created } };
}

function media({ url, mime, filename: name }: v.InferOutput<typeof File>): Media[] {
  if (!/^data:[^,]*;base64,/.test(url) || mime.startsWith("text/")) return [];
  const data = url.slice(url.indexOf(",") + 1);
  return data ? [{ type: "media", mime, data, name }] : [];
}

function promptParts(parts: Message["parts"]): Part[] {
  return parts.flatMap((part): Part[] => {
    if (part.type === "file") return media(part);
    const text = part.type === "text" && !part.ignored ? part.text : part.prompt;
    return text ? [{ type: "text", text, synthetic: part.synthetic || undefined }] : [];
  });
}

function shared({ time, agent, providerID, modelID, variant, cost, tokens: used, error }: Reply) {
  const { input = 0, output = 0, reasoning = 0, cache } = used ?? {};
  const usage: Usage = { input, output, reasoning, cacheRead: cache?.read ?? 0, cacheWrite: cache?.write ?? 0 };
  const failure: Failure | undefined = error && {
    kind: error.name === "MessageAbortedError" ? "aborted" : "internal",
    message: error.data?.message ?? error.name,
  };
  return {
    time: time.created,
    ended: time.completed ?? time.created,
    agent,
    model: { providerID, modelID, variant },
    cost,
    usage,
    error: failure,
  };
}

function compaction(reply: Reply, parts: Message["parts"], request?: Message): Entry {
  const summary = parts.flatMap(({ type, text }) => (type === "text" ? text : [])).join("\n");
  const { auto, tail_start_id: keepFrom, carried } = request?.parts.find(({ type }) => type === "compaction") ?? {};
  const reason = auto ? "auto" : "manual";
  const id = reply.parentID || reply.id;
  const entry = { type: "compaction", id, reason, summary, keepFrom, carried, ...shared(reply) } as const;
  // An unfinished summary must not stand in for the history.
  return summary
    ? entry
    : { ...entry, error: entry.error ?? { kind: "aborted", message: "The summary was not finished." } };
}

/** A command that the user ran with `!!`, which the model must not see here either. */
function hiddenCommand(reply: Reply, [part]: Message["parts"]): Entry | undefined {
  if (!part?.ignored || !part.state) return undefined;
  const { input, output = "", metadata } = part.state;
  const { time, ended, agent } = shared(reply);
  const ran = {
    command: String(input.command),
    output,
    exit: typeof metadata.exit === "number" ? metadata.exit : null,
  };
  return { type: "shell", id: reply.parentID, hidden: true, time, ended, agent, ...ran };
}

function step(reply: Reply, parts: Message["parts"]): Step {
  const { time: start, ...rest } = shared(reply);
  const blocks: TimedBlock[] = [];
  const outcomes: Step["outcomes"] = {};
  for (const { type, text, time, tool, callID, state } of parts) {
    if (type === "text" || type === "reasoning")
      blocks.push({ type, text, start: time.start ?? start, end: time.end ?? start });
    if (type !== "tool" || !state) continue;
    const id = callID && !Object.hasOwn(outcomes, callID) ? callID : `call_${reply.id.slice(-12)}${blocks.length}`;
    const { status, title, metadata, attachments } = state;
    const times = { start: state.time.start ?? start, end: state.time.end ?? start };
    const files = attachments.flatMap(media);
    blocks.push({ type: "call", id, name: tool, input: state.input, ...times });
    outcomes[id] =
      status === "completed" || status === "error"
        ? {
            status,
            title,
            metadata,
            output: state.output ?? state.error ?? "",
            media: files.length ? files : undefined,
            ...times,
          }
        : unfinished(true, "The session was exported before it ended.");
  }
  const finish = reply.finish ?? (reply.error ? undefined : "unknown");
  return {
    type: "step",
    id: reply.id,
    promptID: reply.parentID,
    time: start,
    ...rest,
    blocks,
    outcomes,
    finish,
    structured: reply.structured,
  };
}
