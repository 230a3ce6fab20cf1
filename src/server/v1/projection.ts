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
  waitingPrompt,
  type WireMessage,
  wireMessages,
  wireSession,
} from "../../opencode/messages.ts";
import { blockPart, patchPart, partID } from "../../opencode/parts.ts";
import type { Answer, SessionEvent } from "../../session/events.ts";
import { apply, initialState } from "../../session/reducer.ts";
import { entryOf, lastStep, type SessionState } from "../../session/state.ts";
import type { Store } from "../../session/store.ts";
import { type Emit, emitPart, ReplyEvents } from "./reply-events.ts";
import { detailedSession, wireAsk, wireStatus } from "./shapes.ts";

type Event<T> = Extract<SessionEvent, { type: T }>;

/** It may begin at any event, since it keeps only what it has sent. */
export class Projection {
  private writing?: ReplyEvents;
  private retrying = false;
  /** The number of parts that each waiting prompt was shown with. */
  private readonly waiting = new Map<string, number>();

  constructor(
    private readonly store: Store,
    private readonly state: SessionState,
    private readonly emit: Emit,
  ) {}

  take(event: SessionEvent): void {
    const { state, emit } = this;
    switch (event.type) {
      case "created":
      case "deleted":
        return this.session(event.type);
      case "updated":
        return this.session("updated");
      case "warning":
        return emit("tui.toast.show", { message: event.message, variant: "warning" });

      case "input.queued":
        if (event.input.type !== "prompt") return;
        return void this.waiting.set(event.input.id, this.show(waitingPrompt(state.info, event.input)));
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
        return this.replyEnded(this.step(event.id));
      case "files.changed": {
        const step = lastStep(state);
        return step && emitPart(emit, patchPart(state.info.id, step)!);
      }

      case "compaction.started": {
        const overflow = event.reason === "overflow" && lastStep(state)?.error;
        if (overflow) emit("session.error", { error: wireError(overflow) });
        this.show(entryOf(state, "compaction", event.id)!);
        return this.status();
      }
      case "compaction.delta":
        return event.text ? this.reply(replyID(event.id)).grew(this.summary(event.id), 0, event.text) : undefined;
      case "compaction.ended":
        this.replyEnded(this.summary(event.id));
        return event.error ? undefined : emit("session.compacted");

      case "ask.opened":
        return emit(`${event.ask.type}.asked`, wireAsk(state.info.id, event.ask));
      case "ask.settled":
        return this.settled(event.id, event.answer);

      case "revert.staged":
      case "revert.lifted":
        this.session("updated");
        return this.diffLater();
      case "revert.committed":
        for (const { info } of this.dropped(event.seq!)) emit("message.removed", { messageID: info.id });
        emit("todo.updated", { todos: state.todos });
        return this.session("updated");
      default:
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

  /** Returns how many parts it sent. */
  private show(entry: Entry, withParts = true): number {
    const messages = wireMessages(this.state.info, entry);
    for (const { info, parts } of messages) {
      this.emit("message.updated", { info });
      if (withParts) for (const part of parts) emitPart(this.emit, part);
    }
    return messages.flatMap(({ parts }) => parts).length;
  }

  private delivered({ id, prompt }: Event<"input.delivered">): void {
    const [entry, shown] = [this.state.entries.at(-1), this.waiting.get(id) ?? 0];
    this.waiting.delete(id);
    if (entry?.id !== id) return;
    const count = this.show(entry, !prompt || prompt.parts !== undefined);
    for (let place = count; place < shown; place++)
      this.emit("message.part.removed", { messageID: id, partID: partID(id, place) });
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

  private call(event: Event<"call.started" | "call.progress" | "call.ended">): void {
    const step = this.step(event.id);
    const index = step.blocks.findIndex((block) => block.type === "call" && block.id === event.callID);
    const part = blockPart(this.state.info.id, step, index);
    emitPart(this.emit, part);
    if (event.type !== "call.ended") return;
    for (const file of event.outcome.wrote ?? []) this.emit("file.edited", { file, sessionID: undefined });
    if (part.tool === "todowrite" && event.outcome.status === "completed")
      this.emit("todo.updated", { todos: this.state.todos });
  }

  private settled(requestID: string, answer: Answer): void {
    if (answer.type === "answers") return this.emit("question.replied", { requestID, answers: answer.answers });
    if (requestID.startsWith("que_")) return this.emit("question.rejected", { requestID });
    this.emit("permission.replied", { requestID, reply: answer.type === "cancelled" ? "reject" : answer.type });
  }

  /** Every message is final by now, so idle is the last word, and is said once. */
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
    if (run.some((entry) => entry.type === "step" && entry.changes)) this.diffLater();
  }

  /** A diff is read from the disk, and no other event waits for it. */
  private diffLater(): void {
    const send = async () => {
      const diff = await (await import("../../session/revert.ts")).diff(this.state);
      this.emit("session.diff", { diff });
      if (this.state.info.revertedFrom) this.emit("session.updated", { info: await detailedSession(this.state) });
    };
    send().catch((error: unknown) => log("WARN", `No diff for session.diff: ${messageOf(error)}`));
  }

  /** The messages that a revert has just dropped, which only the log still knows. */
  private dropped(seq: number): WireMessage[] {
    let before: SessionState | undefined;
    this.store.read(this.state.info.id, 0, (fact) => {
      if (fact.type === "created") before = initialState(fact);
      else if (fact.seq! < seq) apply(before!, fact);
    });
    return before!.entries.slice(this.state.entries.length).flatMap((entry) => wireMessages(before!.info, entry));
  }
}
