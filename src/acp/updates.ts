// A session's events, and its stored history, as the protocol's updates.
import type { SessionUpdate } from "@agentclientprotocol/sdk";
import { callsOf, type Entry, type Step } from "../agent/transcript.ts";
import type { Call } from "../model/types.ts";
import type { SessionEvent } from "../session/events.ts";
import { isSkiffsOwn } from "../session/own-events.ts";
import { entryOf, type SessionState, standingEntries } from "../session/state.ts";
import { describeCall, describeOutcome, planEntries, toolCallId, verbatim } from "./calls.ts";
import { blocksOf } from "./content.ts";

export const chunk = (type: "text" | "reasoning", messageId: string, text: string): SessionUpdate => ({
  sessionUpdate: type === "text" ? "agent_message_chunk" : "agent_thought_chunk",
  messageId: type === "text" ? messageId : `${messageId}:thought`,
  content: { type: "text", text },
});

const plan = ({ todos }: SessionState): SessionUpdate => ({ sessionUpdate: "plan", entries: planEntries(todos) });

/** Follows one session's steps, and those of its subagents, of which only the calls are shown. */
export class Projection {
  /** The calls that the editor has been told of and that have not ended, each with its step. */
  private readonly open = new Map<string, string>();
  /** Streamed text cannot be taken back, so a retry starts a new message. */
  private retries = 0;

  constructor(private readonly sessionID: string) {}

  of(event: SessionEvent, state: SessionState): SessionUpdate[] {
    if (isSkiffsOwn(event)) return [];
    const own = event.sessionID === this.sessionID;
    const { directory } = state.info.place;
    const step = (id: string) => entryOf(state, "step", id)!;
    switch (event.type) {
      case "step.delta": {
        const { id, delta } = event;
        if (delta.type === "call") return [this.announce(id, { ...delta, input: {} }, directory)];
        return own && delta.text ? [chunk(delta.type, this.retries ? `${id}:${this.retries}` : id, delta.text)] : [];
      }
      case "retry":
        if (own) this.retries++;
        return this.abandon(event.id);
      case "step.replied":
        return callsOf(event.blocks).map((call) => this.announce(event.id, call, directory));
      case "call.started":
        return [
          { sessionUpdate: "tool_call_update", toolCallId: toolCallId(event.id, event.callID), status: "in_progress" },
        ];
      case "call.progress": {
        const { output } = event.metadata;
        if (typeof output !== "string") return [];
        return [
          {
            sessionUpdate: "tool_call_update",
            toolCallId: toolCallId(event.id, event.callID),
            content: [verbatim(output)],
          },
        ];
      }
      case "call.ended": {
        const call = callsOf(step(event.id).blocks).find(({ id }) => id === event.callID)!;
        return [this.result(step(event.id), call), ...(own && call.name === "todowrite" ? [plan(state)] : [])];
      }
      case "step.ended": {
        const ended = step(event.id);
        const replaced = callsOf(ended.blocks).filter(
          ({ id, name }) => name === "write" && ended.outcomes[id]?.metadata.exists,
        );
        if (own) this.retries = 0;
        return [...replaced.map((call) => this.result(ended, call)), ...this.abandon(event.id)];
      }
      // The view turns these into requests and notices.
      case "ask.opened":
      case "ask.settled":
      case "compaction.ended":
      case "warning":
        return [];
      // The protocol has no updates for these.
      case "cache.warmed":
      case "check.ran":
      case "compaction.delta":
      case "compaction.started":
      case "created":
      case "deleted":
      case "files.changed":
      case "input.cancelled":
      case "input.changed":
      case "input.delivered":
      case "input.queued":
      case "part.removed":
      case "request.billed":
      case "revert.committed":
      case "revert.finished":
      case "revert.lifted":
      case "revert.staged":
      case "run.ended":
      case "run.started":
      case "shell.ended":
      case "shell.progress":
      case "step.started":
      case "updated":
        return [];
    }
  }

  private announce(stepID: string, call: Call, directory: string): SessionUpdate {
    const described = describeCall(stepID, call, directory);
    if (this.open.has(described.toolCallId)) return { sessionUpdate: "tool_call_update", ...described };
    this.open.set(described.toolCallId, stepID);
    return { sessionUpdate: "tool_call", status: "pending", ...described };
  }

  private result(step: Step, call: Call): SessionUpdate {
    const id = toolCallId(step.id, call.id);
    this.open.delete(id);
    return {
      sessionUpdate: "tool_call_update",
      toolCallId: id,
      ...describeOutcome(step, call, step.outcomes[call.id]!),
    };
  }

  /** Calls of a reply that never became whole would otherwise spin for ever. */
  private abandon(stepID: string): SessionUpdate[] {
    const ids = [...this.open].flatMap(([id, step]) => (step === stepID ? id : []));
    for (const id of ids) this.open.delete(id);
    return ids.map((id) => ({ sessionUpdate: "tool_call_update", toolCallId: id, status: "failed" }));
  }
}

export function* history(state: SessionState): Generator<SessionUpdate> {
  for (const entry of standingEntries(state)) yield* replayed(entry, state.info.place.directory);
  if (state.todos.length) yield plan(state);
}

function replayed(entry: Entry, directory: string): SessionUpdate[] {
  const { id } = entry;
  if (entry.type === "prompt")
    return blocksOf(entry).map((content) => ({ sessionUpdate: "user_message_chunk", messageId: id, content }));
  if (entry.type === "shell") {
    const call = describeCall(id, { type: "call", id, name: "bash", input: { command: entry.command } }, directory);
    return [{ sessionUpdate: "tool_call", ...call, status: "completed", content: [verbatim(entry.output)] }];
  }
  if (entry.type !== "step") return [];
  return entry.blocks.flatMap((block): SessionUpdate[] => {
    if (block.type !== "call") return block.text ? [chunk(block.type, id, block.text)] : [];
    const outcome = entry.outcomes[block.id];
    const end = outcome ? describeOutcome(entry, block, outcome) : { status: "failed" as const };
    return [{ sessionUpdate: "tool_call", ...describeCall(id, block, directory), ...end }];
  });
}
