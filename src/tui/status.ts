// What surrounds the draft: above it the work under way, and below it the status line.
import { cacheShare } from "../agent/transcript.ts";
import { clip, plural } from "../base/text.ts";
import type { Conversation } from "../client/conversation.ts";
import { formatModelRef } from "../model/ref.ts";
import { causeText, retryText } from "../present/failures.ts";
import { costText, count, percent, timeSince } from "../present/figures.ts";
import { CHECK_WORDS } from "../present/status.ts";
import type { Input } from "../session/events.ts";
import type { SessionState } from "../session/state.ts";
import { inputText, isUsers } from "../session/typed.ts";
import type { Todo } from "../tools/shapes.ts";
import type { App } from "./app.ts";
import { todoLines } from "./draw/calls.ts";
import { verdictBadge } from "./draw/checks.ts";
import { agentPaint } from "./draw/entries.ts";
import { fit, fitEnd, indent, oneLine, pad, tilde, widthOf, wrap } from "./draw/text.ts";
import { bold, dotted, muted, spinner, theme } from "./draw/theme.ts";

const [TODO_ROWS, QUEUE_ROWS] = [5, 3];

export function activityLines(app: App, width: number): string[] {
  const { state } = app.conversation;
  if (!state) return triesLines(app.tries, width);
  const open = state.todos.some(({ status }) => status === "pending" || status === "in_progress");
  const todos = (app.showTodos ?? (state.run && open)) ? todoWindow(state.todos, width, app.terminal.rows) : [];
  return [
    ...triesLines(app.tries, width),
    ...working(app, state, width),
    ...indent(todos),
    ...queued(app, state.inbox, width),
  ];
}

function triesLines(tries: SessionState[], width: number): string[] {
  if (!tries.length) return [];
  const running = tries.filter(({ run }) => run).length;
  const asks = tries.some((state) => state.asks.length) && theme.warning("a request waits for you in /sessions");
  return [fit(`${muted("·")} ${dotted(`${running} of ${tries.length} tries at work`, asks)}`, width)];
}

function working(
  { keymap, conversation }: App,
  { run, retry, entries, checking }: SessionState,
  width: number,
): string[] {
  // A landing's check runs with no run under way.
  const started = checking?.started ?? run?.started;
  if (started === undefined) return [];
  const stop = run && keymap.label("session_interrupt");
  const hint = stop && muted(`${stop} stops`);
  if (conversation.waiting.length)
    return [`${theme.warning("?")} ${dotted(theme.warning("A request waits for you"), hint)}`];
  if (retry) {
    const reason = wrap(oneLine(clip(causeText(retry.error), (width - 2) * 3)), width - 2);
    return [`${spinner()} ${dotted(theme.warning(oneLine(retryText(retry))), hint)}`, ...indent(reason.map(muted))];
  }
  const last = entries.at(-1);
  const thinks = last?.type === "step" && !last.finish && last.blocks.at(-1)?.type === "reasoning";
  const usual = last?.type === "compaction" && !last.ended ? "Summarizing" : thinks ? "Thinking" : "Working";
  const doing = checking ? `${CHECK_WORDS[checking.purpose]}: ${oneLine(clip(checking.command, 40))}` : usual;
  const key = conversation.awaitsCommand && keymap.label("session_background");
  return [
    fit(`${spinner()} ${dotted(doing, muted(timeSince(started)), hint, key && muted(`${key} backgrounds`))}`, width),
  ];
}

/** The part of the todo list around the first item that is not done. */
function todoWindow(todos: Todo[], width: number, rows: number): string[] {
  const most = rows < 24 ? 2 : TODO_ROWS;
  const next = todos.findIndex(({ status }) => status === "in_progress" || status === "pending");
  const from = Math.max(Math.min(next - (most > 2 ? 1 : 0), todos.length - most), 0);
  const lines = todos.slice(from, from + most).map((todo) => fit(todoLines(todo, Infinity)[0]!, width - 2));
  const rest = todos.length - from - most;
  return rest > 0 && most > 2 ? [...lines, muted(`  and ${rest} more`)] : lines;
}

function queued({ keymap }: App, inbox: Input[], width: number): string[] {
  const waiting = inbox.filter(isUsers);
  const lines = waiting.slice(-QUEUE_ROWS).map((input) => {
    const label = input.delivery === "steer" ? "next step:" : "queued:";
    return fit(`  ${muted(label)} ${oneLine(inputText(input))}`, width);
  });
  const key = keymap.label("input_recall");
  const earlier = waiting.length > QUEUE_ROWS && muted(`${waiting.length - QUEUE_ROWS} more`);
  return lines.length ? [...lines, `  ${dotted(earlier, key && muted(`${key} takes the last back`))}`] : [];
}

/** Full mode lifts the sandbox, though not for planning. */
export function sandboxed({ sandbox, mode, agent }: Conversation): boolean {
  return sandbox?.active === true && (agent === "plan" || mode !== "full");
}

/** Items are dropped, the highest rank first, until the rest fit the width. */
export function statusLine({ conversation, workStatus }: App, width: number): string {
  const { agent, mode, choice, tokens, state, overview, sandbox, charge } = conversation;
  if (!overview) return "";
  const limit = choice?.info.limit.context;
  const full = limit ? tokens / limit : 0;
  const used = limit ? `${count(tokens)} (${percent(full)})` : `${count(tokens)} tokens`;
  const usage = state?.info.usage;
  const ref = conversation.chosen?.ref;
  const model = ref && oneLine(width < 70 ? ref.modelID : formatModelRef(ref));
  const free = overview.auto ? "auto" : mode === "full" && "full access";
  const { worktree, verdict } = workStatus;
  const until = conversation.check?.command && muted(fit(`until ${oneLine(conversation.check.command)}`, 28));
  const outcome = verdict ? verdictBadge(verdict, workStatus.stale) : until;
  const items = [
    { rank: 0, text: agentPaint(agent)(bold(oneLine(agent))) },
    { rank: 1, text: free ? theme.warning(free) : mode && (mode === "default" ? "asks first" : "accepts edits") },
    { rank: 2, text: model ? fit(model, Math.max(width - 24, 12)) : theme.warning("no model") },
    { rank: 5, text: ref?.variant && oneLine(ref.variant) },
    { rank: 1, text: worktree && theme.secondary(fit(`worktree ${worktree}`, 24)) },
    { rank: 8, text: !worktree && muted(fitEnd(tilde(conversation.directory), 32)) },
    { rank: 2, right: true, text: state?.info.landed && !state.run ? theme.success("landed") : outcome },
    { rank: 2, right: true, text: state?.jobs?.length ? theme.secondary(plural(state.jobs.length, "job")) : "" },
    { rank: 3, right: true, text: tokens > 0 && (full > 0.8 ? theme.warning(used) : muted(used)) },
    { rank: 7, right: true, text: usage?.cacheRead ? muted(`${percent(cacheShare(usage))} cached`) : "" },
    { rank: 4, right: true, text: charge.cost > 0 && muted(costText(charge)) },
    { rank: 6, right: true, text: sandboxed(conversation) && muted("sandbox") },
    { rank: 2, right: true, text: sandbox && !sandboxed(conversation) && theme.warning("no sandbox") },
  ];
  for (let rank = items.length; ; rank--) {
    const side = (right?: boolean) =>
      dotted(...items.filter((item) => item.rank <= rank && item.right === right).map(({ text }) => text));
    const [left, right] = [side(), side(true)];
    if (!rank || widthOf(left) + widthOf(right) + 2 <= width)
      return (pad(left, width - widthOf(right)) + right).trimEnd();
  }
}
