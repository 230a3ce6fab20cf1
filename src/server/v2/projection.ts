// One session's events as OpenCode 2.x's.
import { slugOf } from "../../opencode/messages.ts";
import { wireTokens } from "../../opencode/parts.ts";
import { servedVersion } from "../../opencode/version.ts";
import type { LocalBackend } from "../../session/backend.ts";
import type { Answer, Ask, SessionEvent } from "../../session/events.ts";
import { isSkiffsOwn } from "../../session/own-events.ts";
import { entryOf, type SessionState } from "../../session/state.ts";
import { verdictToast } from "../toasts.ts";
import { formID, isQuestionID, pastQuestion, wireAnswer, wireForm, wirePermission } from "./asks.ts";
import { runError, wireModelRef, wireRules } from "./names.ts";
import { compactionReason, inboxItem, wirePlace, wireSetup } from "./shapes.ts";
import { userShell, wholeOutput } from "./shells.ts";
import { type Emit, type StepEvent, StepEvents } from "./step-events.ts";

type Event<T> = Extract<SessionEvent, { type: T }>;

interface ProjectionContext {
  backend: LocalBackend;
  state: SessionState;
  /** Holds the step that is under way from one of the session's events to the next. */
  progress: { step?: StepEvents };
  /** The user's commands that were announced here, so that their jobs do not announce them again. */
  announcedShells: Set<string>;
  emit: Emit;
  toast: (toast: object) => void;
}

export function projectEvent(event: SessionEvent, context: ProjectionContext): void {
  if (isSkiffsOwn(event)) return;
  const { backend, state, emit, toast, announcedShells } = context;
  const { info } = state;
  switch (event.type) {
    case "created":
      // Clients take a session that is `created` to have no messages.
      if (info.fork) return emit("session.forked", { parentID: info.fork.sessionID, boundary: info.fork.boundary });
      return emit("session.created", {
        ...wireSetup(info),
        slug: slugOf(info.id),
        version: servedVersion,
      });
    case "updated":
      return updated(event, state, emit);
    case "deleted":
      return emit("session.deleted");

    case "input.queued": {
      const item = inboxItem(event.input);
      return item && emit("session.inbox.enqueued", { inboxID: event.input.id, item });
    }
    case "input.changed":
      return emit("session.inbox.delivery.changed", { inboxID: event.id, delivery: event.delivery });
    case "input.cancelled":
      return emit("session.inbox.cancelled", { inboxID: event.id });
    case "input.delivered": {
      const entry = state.entries.at(-1);
      if (entry?.type !== "shell" || entry.id !== event.id)
        return emit("session.inbox.delivered", { inboxID: event.id });
      const shell = userShell(info, entry);
      announcedShells.add(shell.id);
      emit("shell.created", { info: shell });
      return emit("session.shell.started", { shell }, entry.id);
    }
    case "shell.ended": {
      const shell = userShell(info, entryOf(state, "shell", event.id)!);
      if (announcedShells.delete(shell.id))
        emit("shell.exited", { id: shell.id, exit: shell.exit, status: shell.status });
      return emit("session.shell.ended", { shell, output: wholeOutput(event.output) });
    }

    case "run.started":
      return emit("session.execution.started");
    case "run.ended": {
      const { outcome, error, id } = event;
      const reason = backend.closing ? "shutdown" : "user";
      const data = outcome === "interrupted" ? { reason } : { error: error && runError(error) };
      return emit(`session.execution.${outcome}`, data, id);
    }

    case "step.started":
    case "step.delta":
    case "step.replied":
    case "step.ended":
    case "retry":
    case "call.progress":
    case "call.ended":
      return inStep(event, context);

    case "compaction.started": {
      const inputID = event.reason === "manual" ? event.id : undefined;
      return emit("session.compaction.started", { reason: compactionReason(event), inputID }, event.id);
    }
    case "compaction.delta":
      return emit("session.compaction.delta", { text: event.text });
    case "compaction.ended":
      return compacted(event, state, emit);

    case "ask.opened":
      return askOpened(event.ask, state, emit);
    case "ask.settled":
      return askSettled(event.id, event.answer, context);

    case "revert.staged":
    case "revert.lifted":
      if (!info.revertedFrom) return emit("session.revert.cleared");
      return emit("session.revert.staged", { revert: { messageID: info.revertedFrom } });
    case "revert.committed":
      return emit("session.revert.committed", { to: lastRevert(backend, info.id) });

    case "warning":
      return toast({ message: event.message, variant: "warning" });
    case "request.billed":
    case "cache.warmed":
      // During a run, the totals are sent at the end of each step.
      return state.run ? undefined : reportUsage(state, emit);
    case "check.ran":
      return event.verdict && toast(verdictToast(event.verdict));

    // 2.x has no events for these. Commands and their output are announced as jobs, and a step's end lists its files.
    case "call.started":
    case "files.changed":
    case "part.removed":
    case "revert.finished":
    case "shell.progress":
      return;
  }
}

/** A permission request that the run's end cancels is reported as rejected, so that no client goes on showing it. */
function askSettled(id: string, answer: Answer, { backend, state, emit }: ProjectionContext): void {
  if (!isQuestionID(id))
    return emit("permission.replied", { requestID: id, reply: answer.type === "cancelled" ? "reject" : answer.type });
  if (answer.type !== "answers") return emit("form.cancelled", { id: formID(id) });
  const { questions } = pastQuestion(backend, state.info.id, id)!.ask;
  emit("form.replied", { id: formID(id), answer: wireAnswer(questions, answer.answers) });
}

/** The first entry that was dropped, which by now only the log knows. */
function lastRevert(backend: LocalBackend, sessionID: string): string | undefined {
  const staged: string[] = [];
  for (const fact of backend.factsOf(sessionID, "revert.staged", "revert.lifted")) {
    if (fact.type === "revert.staged") staged.push(fact.entryID);
    else staged.pop();
  }
  return staged.at(-1);
}

const reportUsage = ({ info }: SessionState, emit: Emit) =>
  emit("session.usage.updated", { cost: info.cost, tokens: wireTokens(info.usage) });

function updated({ setup, markID }: Event<"updated">, { entries }: SessionState, emit: Emit): void {
  const { title, metadata, rules, archived, place } = setup;
  if (title !== undefined) emit("session.renamed", { title });
  if (metadata) emit("session.metadata.updated", { metadata });
  if (rules) emit("session.permissions", { permissions: wireRules(rules) });
  if (archived !== undefined) emit(archived ? "session.archived" : "session.unarchived");
  if (place) emit("session.moved", wirePlace(place));
  const mark = markID ? entries.at(-1) : undefined;
  if (mark?.type === "agent-switched")
    emit("session.agent.selected", { agent: mark.agent, previous: mark.previous }, mark.id);
  if (mark?.type === "model-switched") {
    const previous = mark.previous && wireModelRef(mark.previous);
    emit("session.model.selected", { model: wireModelRef(mark.model), previous }, mark.id);
  }
}

function inStep(event: StepEvent, { state, progress, emit }: ProjectionContext): void {
  if (progress.step?.step.id !== event.id) {
    const step = entryOf(state, "step", event.id);
    // A summary's retry names no step, and 2.x has no event for it.
    if (!step) return;
    progress.step = new StepEvents(state, step, emit);
  }
  progress.step.take(event);
  if (event.type !== "step.ended") return;
  if (progress.step.step.finish) reportUsage(state, emit);
  progress.step = undefined;
}

function compacted({ id, error, summary, cost, usage }: Event<"compaction.ended">, state: SessionState, emit: Emit) {
  const entry = entryOf(state, "compaction", id)!;
  const reason = compactionReason(entry);
  if (error) return emit("session.compaction.failed", { reason, error: runError(error) });
  reportUsage(state, emit);
  const model = wireModelRef(entry.model);
  emit("session.compaction.ended", { reason, text: summary, model, cost, tokens: wireTokens(usage) });
}

function askOpened(ask: Ask, { info }: SessionState, emit: Emit): void {
  if (ask.type === "permission") emit("permission.asked", wirePermission(info, ask));
  else emit("form.created", { form: wireForm(info.id, ask) });
}
