// The live region, from top to bottom: what is streaming, the work under way, the draft or a panel, and the status line.
import type { App } from "./app.ts";
import { agentPaint, BAR } from "./draw/entries.ts";
import { CURSOR, fit, indent, MEASURE, oneLine } from "./draw/text.ts";
import { muted, theme } from "./draw/theme.ts";
import { hintLine } from "./panels/panel.ts";
import { activityLines, statusLine } from "./status.ts";

const MOST_ABOVE_CURSOR = 5;

export function liveRegion(app: App, streaming: string[], width: number, height: number): string[] {
  const { panel } = app;
  const foot = `  ${app.notice ? muted(fit(oneLine(app.notice), width - 2)) : statusLine(app, Math.min(width, MEASURE) - 2)}`;
  const gap = height >= 20 ? [""] : [];
  const bottom = panel
    ? [...panel.render(width, height - 2 - gap.length), ...gap, foot]
    : composer(app, width, height, [...gap, foot]);
  const activity = panel && panel === app.asks.panel ? [] : activityLines(app, width);
  const fixed = ["", ...(activity.length ? [...activity, ...gap] : []), ...bottom];
  const room = Math.max(height - fixed.length, 0);
  const end = streaming.slice(Math.max(streaming.length - room, 0));
  if (streaming.length > room && room > 2) end[0] = muted("  …");
  const lines = [...end, ...fixed];
  // A window that shrinks drops lines below the cursor, but moves those above it to scrollback, where they would stay.
  const parked = !panel && app.draft.empty && lines.length - bottom.length > MOST_ABOVE_CURSOR;
  return parked ? lines.map((line) => line.replace(CURSOR, "")) : lines;
}

function composer(app: App, width: number, height: number, foot: string[]): string[] {
  const { draft, conversation, completion } = app;
  const paint = draft.getLines()[0]!.startsWith("!") ? theme.warning : agentPaint(conversation.agent);
  const lines = draft.empty ? [CURSOR + placeholder(app, width - 2)] : draft.lines(width - 2);
  const offers = completion.lines(width, height - lines.length - 4);
  return [...indent(lines, paint(BAR)), ...(offers.length ? offers : foot)];
}

function placeholder({ conversation: { state, busy, agent } }: App, width: number): string {
  if (busy) return muted("Type to steer it");
  const ask = agent === "plan" ? "Plan without changing anything" : state ? "Reply" : "Ask for anything";
  return hintLine(state ? [ask] : [ask, "/ commands", "@ files", "! shell"], width);
}
