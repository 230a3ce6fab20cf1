// One session's events as OpenCode 1.x's.
import type { Entry } from "../../agent/transcript.ts";
import { messageOf } from "../../base/errors.ts";
import { log } from "../../base/log.ts";
import { wireError } from "../../opencode/errors.ts";
import {
  assistantInfo,
  type Reply,
  replyID,
  summaryStep,
  type WireMessage,
  wireMessages,
  wireSession,
} from "../../opencode/messages.ts";
import { blockPart, partIDsOf, patchPart } from "../../opencode/parts.ts";
import { withDiffs } from "../../opencode/summaries.ts";
import type { Answer, Ask, Origin, SessionEvent } from "../../session/events.ts";
import { revertedDiff } from "../../session/diffs.ts";
import { isSkiffsOwn } from "../../session/own-events.ts";
import { entryOf, indexOfEntry, lastStep, type SessionState, waitingPrompt } from "../../session/state.ts";
import type { LocalBackend } from "../../session/backend.ts";
import { verdictToast } from "../toasts.ts";
import { type Emit, emitPart, ReplyEvents } from "./reply-events.ts";
import { continuation, detailedSession, listedMessages, wireAsk, wireStatus } from "./shapes.ts";

type Event<T> = Extract<SessionEvent, { type: T }>;

/** These calls are shown as running only once their question or their subagent has been announced. */
const ANNOUNCED_LATE = ["question", "task"];

/** A diff is read from the disk, and no other event waits for it. */
const later = (work: Promise<unknown>): void =>
  void work.catch((error: unknown) => log("WARN", `No diff for an event: ${messageOf(error)}`));

/** It may begin at any event, since it keeps only what it has sent. */
export class Projection {
  private writing?: ReplyEvents;
  private retrying = false;
  /** The ids of the parts that each waiting prompt was shown with. */
  private readonly waiting = new Map<string, string[]>();

  constructor(
    private readonly backend: LocalBackend,
    private readonly state: SessionState,
    private readonly emit: Emit,
  ) {}

  take(event: SessionEvent): void {
    // A job shows as the call that started it, and as the prompt that its end sends.
    if (isSkiffsOwn(event)) return;
    const { state, emit } = this;
    switch (event.type) {
      case "created":
        this.session("created");
        for (const entry of state.entries) this.show(listedMessages(state.info, entry));
        return this.diffsLater(state.entries);
      case "deleted":
        return this.session(event.type);
      case "updated":
        return this.session("updated");
      case "warning":
        return emit("tui.toast.show", { message: event.message, variant: "warning" });

      case "input.queued": {
        const { input } = event;
        // A command that starts at once is first shown with its template filled in.
        if (input.type !== "prompt" || (input.command && !state.run)) return;
        this.waiting.set(input.id, this.show(wireMessages(state.info, waitingPrompt(state.info, input))));
        return this.session("updated");
      }
      case "input.cancelled":
        this.waiting.delete(event.id);
        return emit("message.removed", { messageID: event.id });
      case "input.delivered":
        return this.delivered(event);
      case "shell.progress":
      case "shell.ended": {
        const reply = wireMessages(state.info, entryOf(state, "shell", event.id)!)[1]!;
        emitPart(emit, reply.parts.at(-1)!);
        return event.type === "shell.ended" ? emit("message.updated", { info: reply.info }) : undefined;
      }

      case "run.started":
        return this.status();
      case "run.ended":
        return this.runEnded(event);
      case "step.started":
        emit("message.updated", { info: assistantInfo(state.info, this.step(event.id)) });
        return this.status();
      case "step.delta": {
        const { index, ...delta } = event.delta;
        return this.reply(event.id).grew(this.step(event.id), index, "text" in delta ? delta.text : "");
      }
      case "retry": {
        const entry = state.entries.findLast(({ id }) => id === event.id)!;
        const step = entry.type === "compaction" ? summaryStep(entry) : this.step(event.id);
        if (this.writing?.id === step.id) this.writing.settle(step);
        return this.status();
      }
      case "step.replied":
        return this.reply(event.id).settle(this.step(event.id));
      case "call.started":
      case "call.progress":
      case "call.ended":
        return this.call(event);
      case "step.ended":
        this.replyEnded(this.step(event.id));
        return event.error ? undefined : this.status();
      case "files.changed": {
        const step = lastStep(state);
        // A step that is still open sends its patch as it ends.
        const patch = step?.ended && patchPart(state.info.id, step);
        return patch ? emitPart(emit, patch) : undefined;
      }

      case "compaction.started": {
        const overflow = event.reason === "overflow" && lastStep(state)?.error;
        if (overflow) emit("session.error", { error: wireError(overflow) });
        for (const message of wireMessages(state.info, entryOf(state, "compaction", event.id)!)) {
          this.show([message]);
          this.status();
        }
        return;
      }
      case "compaction.delta":
        return event.text ? this.reply(replyID(event.id)).grew(this.summary(event.id), 0, event.text) : undefined;
      case "compaction.ended":
        this.replyEnded(this.summary(event.id));
        if (event.error) return;
        this.show(continuation(state.info, entryOf(state, "compaction", event.id)!));
        emit("session.compacted");
        return this.status();

      case "ask.opened":
        return this.asked(event.ask);
      case "ask.settled":
        return this.settled(event.id, event.answer);

      case "revert.staged":
      case "revert.lifted":
        return later(this.reverted());
      case "revert.committed":
        for (const { info } of this.dropped(event.seq!)) emit("message.removed", { messageID: info.id });
        emit("todo.updated", { todos: state.todos });
        emit("session.diff", { diff: [] });
        return this.session("updated");
      case "revert.finished":
        return event.kept.length ? later(this.reverted()) : undefined;
      case "part.removed": {
        const before = this.backend.pastState(state.info.id, event.seq!);
        const ids = partIDsOf(state.info.id, before.entries[indexOfEntry(before, event.entryID)]!)[event.index]!;
        for (const partID of ids) emit("message.part.removed", { messageID: event.entryID, partID });
        return;
      }

      case "request.billed":
      case "cache.warmed":
        // During a run, the session's cost is sent at its end.
        return state.run ? undefined : this.session("updated");
      case "check.ran":
        return event.verdict && emit("tui.toast.show", verdictToast(event.verdict));

      // 1.x has no inbox.
      case "input.changed":
        return;
    }
  }

  private readonly step = (id: string) => entryOf(this.state, "step", id)!;
  private readonly summary = (id: string) => summaryStep(entryOf(this.state, "compaction", id)!);

  private session(change: "created" | "updated" | "deleted"): void {
    this.emit(`session.${change}`, { info: wireSession(this.state.info) });
  }

  private status(): void {
    this.retrying = this.state.retry !== undefined;
    this.emit("session.status", { status: wireStatus(this.state) });
  }

  /** Returns the ids of their parts. */
  private show(messages: WireMessage[], withParts = true): string[] {
    for (const { info, parts } of messages) {
      this.emit("message.updated", { info });
      if (withParts) for (const part of parts) emitPart(this.emit, part);
    }
    return messages.flatMap(({ parts }) => parts.map(({ id }) => id));
  }

  private delivered({ id, prompt }: Event<"input.delivered">): void {
    const entry = this.state.entries.at(-1);
    const shown = this.waiting.get(id);
    this.waiting.delete(id);
    if (entry?.id !== id) return;
    const kept = this.show(wireMessages(this.state.info, entry), !shown || prompt?.parts !== undefined);
    for (const partID of shown ?? [])
      if (!kept.includes(partID)) this.emit("message.part.removed", { messageID: id, partID });
    if (!shown && prompt && this.state.run) this.status();
    this.session("updated");
  }

  private reply(id: string): ReplyEvents {
    if (this.retrying) this.status();
    if (this.writing?.id !== id) this.writing = new ReplyEvents(this.state.info.id, id, this.emit);
    return this.writing;
  }

  private replyEnded(step: Reply): void {
    this.reply(step.id).ended(this.state.info, step);
    this.writing = undefined;
  }

  private callPart({ stepID, callID }: Origin) {
    const step = entryOf(this.state, "step", stepID);
    const index = step?.blocks.findIndex((block) => block.type === "call" && block.id === callID) ?? -1;
    return index < 0 ? undefined : blockPart(this.state.info.id, step!, index);
  }

  private call(event: Event<"call.started" | "call.progress" | "call.ended">): void {
    const part = this.callPart({ stepID: event.id, callID: event.callID })!;
    if (event.type === "call.started" && ANNOUNCED_LATE.includes(part.tool as string)) return;
    if (event.type === "call.ended") {
      for (const file of event.outcome.wrote ?? []) this.emit("file.edited", { file, sessionID: undefined });
      if (part.tool === "todowrite" && event.outcome.status === "completed")
        this.emit("todo.updated", { todos: this.state.todos });
    }
    emitPart(this.emit, part);
  }

  private asked(ask: Ask): void {
    this.emit(`${ask.type}.asked`, wireAsk(this.state.info.id, ask));
    const part = ask.origin && this.callPart(ask.origin);
    if (part && ANNOUNCED_LATE.includes(part.tool as string)) emitPart(this.emit, part);
  }

  private settled(requestID: string, answer: Answer): void {
    if (answer.type === "answers") return this.emit("question.replied", { requestID, answers: answer.answers });
    if (requestID.startsWith("que_")) return this.emit("question.rejected", { requestID });
    this.emit("permission.replied", { requestID, reply: answer.type === "cancelled" ? "reject" : answer.type });
  }

  /** Every reply is final by now, and idle is sent once. As in OpenCode, user messages are repeated after it with their diffs. */
  private runEnded({ error }: Event<"run.ended">): void {
    const { entries, info } = this.state;
    const before = entries.findLastIndex(({ type }, at) => type === "idle" && at < entries.length - 1);
    const run = entries.slice(before + 1);
    this.session("updated");
    if (error && error.kind !== "declined")
      this.emit("session.error", { error: wireError(error, info.model?.providerID) });
    this.status();
    this.emit("session.idle");
    const messageID = run.findLast(({ type }) => type === "step")?.id;
    for (const entry of run)
      if (entry.type === "prompt" && entry.command && messageID)
        this.emit("command.executed", { ...entry.command, messageID });
    this.diffsLater(run);
  }

  /** Sends again the user messages of the turns that changed files, with their diffs. */
  private diffsLater(entries: Entry[]): void {
    if (!entries.some((entry) => entry.type === "step" && entry.changes)) return;
    const { state } = this;
    const bare = entries.flatMap((entry) => (entry.type === "prompt" ? wireMessages(state.info, entry) : []));
    const send = (messages: WireMessage[]) =>
      this.show(
        messages.filter((message, at) => message !== bare[at] && entryOf(state, "prompt", message.info.id)),
        false,
      );
    later(withDiffs(state, bare).then(send));
  }

  private async reverted(): Promise<void> {
    const diff = await revertedDiff(this.state);
    this.emit("session.diff", { diff });
    this.emit("session.updated", { info: await detailedSession(this.state, diff) });
  }

  /** The messages that a revert has just dropped, which only the log still knows. */
  private dropped(seq: number): WireMessage[] {
    const { entries, info } = this.backend.pastState(this.state.info.id, seq);
    return entries.slice(this.state.entries.length).flatMap((entry) => listedMessages(info, entry));
  }
}
