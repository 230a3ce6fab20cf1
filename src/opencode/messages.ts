// Sessions and entries as OpenCode 1.x's sessions and messages.
import { relative } from "node:path";
import {
  type Compaction,
  type Entry,
  NO_USAGE,
  type Prompt,
  type Step,
  type UserCommand,
} from "../agent/transcript.ts";
import { type Place, repositoryOf } from "../base/paths.ts";
import type { SessionInfo } from "../session/state.ts";
import { wireError } from "./errors.ts";
import { promptParts, stepParts, stepTokens, type WirePart, wirePart, wireTokens } from "./parts.ts";
import { servedVersion } from "./version.ts";

export interface WireMessage {
  info: { id: string; sessionID: string; role: "user" | "assistant" } & Record<string, unknown>;
  parts: WirePart[];
}

export type Reply = Step & { summary?: true };

const NO_MODEL = { providerID: "", modelID: "" };

/** A repository and its worktrees are one project. */
export const projectID = (place: Place): string => (place.git ? Bun.SHA1.hash(repositoryOf(place), "hex") : "global");

export const slugOf = (sessionID: string): string => sessionID.slice(-8).toLowerCase();

export const shownTitle = ({ title, created }: SessionInfo): string =>
  title || `New session - ${new Date(created).toISOString()}`;

export function wireSession(info: SessionInfo) {
  const { id, place, parentID, agent, model, cost, usage, rules, metadata, created, updated, archived, revertedFrom } =
    info;
  return {
    id,
    slug: slugOf(id),
    projectID: projectID(place),
    directory: place.directory,
    path: relative(place.root, place.directory),
    parentID,
    title: shownTitle(info),
    agent,
    model: model && { id: model.modelID, providerID: model.providerID, variant: model.variant ?? "default" },
    version: servedVersion,
    cost,
    tokens: wireTokens(usage),
    permission: rules.length ? rules : undefined,
    metadata,
    revert: revertedFrom ? { messageID: revertedFrom } : undefined,
    time: { created, updated, archived: archived || undefined },
  };
}

export function userInfo(
  sessionID: string,
  prompt: Pick<Prompt, "id" | "time" | "agent" | "model" | "system" | "tools" | "format">,
): WireMessage["info"] {
  const { id, time, agent, model = NO_MODEL, system, tools } = prompt;
  const format = prompt.format && {
    type: "json_schema",
    schema: prompt.format.schema,
    retryCount: prompt.format.retries,
  };
  return {
    id,
    sessionID,
    role: "user",
    time: { created: time },
    agent,
    model,
    system,
    tools,
    format,
    summary: { diffs: [] },
  };
}

export function assistantInfo({ id: sessionID, place }: SessionInfo, step: Reply): WireMessage["info"] {
  const { id, promptID, time, ended, agent, model, cost, usage, finish, error, structured, summary } = step;
  return {
    id,
    sessionID,
    role: "assistant",
    parentID: promptID,
    time: { created: time, completed: ended },
    ...model,
    agent,
    mode: agent,
    path: { cwd: place.directory, root: place.root },
    cost,
    tokens: stepTokens(usage),
    finish,
    // A declined call says so itself, and its message is no error.
    error: error && error.kind !== "declined" ? wireError(error, model.providerID) : undefined,
    structured,
    summary,
  };
}

export const stepMessage = (info: SessionInfo, step: Reply): WireMessage => ({
  info: assistantInfo(info, step),
  parts: stepParts(info.id, step),
});

/** A compaction or a user's command is a pair of messages. The entry's id goes to the request, and this to the reply. */
export const replyID = (entryID: string): string => `${entryID}r`;

/** A compaction as the reply that holds its summary. */
export function summaryStep(entry: Compaction): Reply {
  const { id, time, ended, summary } = entry;
  return {
    ...entry,
    type: "step",
    id: replyID(id),
    promptID: id,
    agent: "compaction",
    summary: true,
    blocks: summary ? [{ type: "text", text: summary, start: time, end: ended }] : [],
    outcomes: {},
    finish: ended && !entry.error ? "stop" : undefined,
  };
}

function compactionMessages(info: SessionInfo, entry: Compaction): WireMessage[] {
  const request = wirePart(info.id, entry.id, 0, "compaction", {
    auto: entry.reason !== "manual",
    overflow: entry.reason === "manual" ? undefined : entry.reason === "overflow",
  });
  return [{ info: userInfo(info.id, entry), parts: [request] }, stepMessage(info, summaryStep(entry))];
}

function commandMessages(info: SessionInfo, entry: UserCommand): WireMessage[] {
  const { id, time, ended, command, output, exit, agent = "build", model = NO_MODEL } = entry;
  const metadata = { output, exit };
  const reply = stepMessage(info, {
    type: "step",
    id: replyID(id),
    promptID: id,
    time,
    ended,
    agent,
    model,
    blocks: [{ type: "call", id, name: "bash", input: { command }, start: time }],
    running: { [id]: { start: time, metadata } },
    outcomes: ended ? { [id]: { status: "completed", title: command, output, metadata, start: time, end: ended } } : {},
    usage: NO_USAGE,
    cost: 0,
  });
  const request = promptParts(info.id, id, [{ type: "text", text: "The user ran a command.", synthetic: true }]);
  return [
    { info: userInfo(info.id, { id, time, agent, model }), parts: request },
    { ...reply, parts: reply.parts.slice(-1) },
  ];
}

export function wireMessages(info: SessionInfo, entry: Entry): WireMessage[] {
  switch (entry.type) {
    case "prompt":
      return [{ info: userInfo(info.id, entry), parts: promptParts(info.id, entry.id, entry.parts) }];
    case "step":
      return [stepMessage(info, entry)];
    case "compaction":
      return compactionMessages(info, entry);
    case "shell":
      return commandMessages(info, entry);
    case "agent-switched":
    case "model-switched":
    case "idle":
      return [];
  }
}

/** The messages of an export. They also say what the model is shown of the history, so that an import shows it the same. */
export function exportedMessages(info: SessionInfo, entries: Entry[]): WireMessage[] {
  return entries.flatMap((entry) => {
    const messages = wireMessages(info, entry);
    const [request, reply] = messages.map(({ parts }) => parts[0]);
    if (entry.type === "compaction") {
      // What is kept may start at an entry that has no message, such as the end of a run.
      const from = entries.findIndex(({ id }) => id === entry.keepFrom);
      const first = from < 0 ? undefined : entries.slice(from).find((kept) => wireMessages(info, kept).length);
      Object.assign(request!, { tail_start_id: first?.id, carried: entry.carried });
    }
    if (entry.type === "shell" && entry.hidden) for (const part of [request!, reply!]) part.ignored = true;
    return messages;
  });
}
