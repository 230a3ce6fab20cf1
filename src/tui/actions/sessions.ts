// Listing, naming, copying and deleting sessions.
import { Problem } from "../../base/errors.ts";
import { repositoryOf } from "../../base/paths.ts";
import { ago, totalCostText } from "../../present/figures.ts";
import { byUrgency, changedLines, statusText, tryOf } from "../../present/status.ts";
import type { SessionSurvey } from "../../session/backend.ts";
import type { SessionInfo, SessionState } from "../../session/state.ts";
import type { App } from "../app.ts";
import { askLine } from "../panels/field.ts";
import { pick, pickWithKey } from "../panels/picker.ts";

const LISTED = 2000;

export function currentSession({ conversation: { state } }: App): SessionState {
  if (!state) throw new Problem("Nothing has been sent in this session yet.");
  return state;
}

export async function listSessions(app: App, query: string): Promise<void> {
  const { backend, conversation } = app;
  const repository = repositoryOf((await backend.overview(conversation.scope)).place);
  for (;;) {
    const sessions = await backend.survey({
      parentID: null,
      repository,
      archived: false,
      limit: LISTED,
      freshness: true,
    });
    if (!sessions.length) return app.flash("This project has no sessions");
    const items = sessions.sort(byUrgency).map((value) => ({
      label: value.title || "Untitled",
      detail: particulars(value),
      aside: `${statusText(value)} · ${ago(value.updated)}`,
      current: value.id === conversation.state?.info.id,
      value,
    }));
    const keys = { "ctrl+r": "renames", "ctrl+d": "deletes", "ctrl+f": "forks" };
    const picked = await pickWithKey(app, { title: "Sessions", items, query, keys });
    if (!picked) return;
    const { key, value: session } = picked;
    if (key === "enter") return app.open(session.id);
    if (key === "ctrl+f") return app.open((await backend.fork({ sessionID: session.id })).id);
    await (key === "ctrl+r" ? retitle(app, session, "") : remove(app, session));
  }
}

function particulars(session: SessionSurvey): string {
  const { worktree, lines, totalCost: cost } = session;
  const mark = tryOf(session);
  const place = mark ? `try ${mark.number}` : worktree && `worktree ${worktree}`;
  return [changedLines(lines), cost > 0 && totalCostText(session), place].filter(Boolean).join(" · ");
}

async function remove(app: App, { id, title }: SessionInfo): Promise<void> {
  const items = [
    { label: "Keep it", value: false },
    { label: "Delete it for good", value: true },
  ];
  if (await pick(app, { title: `Delete "${title}"?`, items })) await app.backend.remove({ sessionID: id });
}

async function retitle(app: App, session: SessionInfo, given: string): Promise<void> {
  const title = given || (await askLine(app, { title: "Rename the session", initial: session.title }));
  if (!title) return;
  await app.backend.update({ sessionID: session.id, title });
  app.flash(`Renamed to "${title}"`);
}

export const rename = (app: App, title: string): Promise<void> => retitle(app, currentSession(app).info, title);

export async function fork(app: App): Promise<void> {
  await app.open((await app.backend.fork({ sessionID: currentSession(app).info.id })).id);
}

export async function compact(app: App, instructions: string): Promise<void> {
  const work = { type: "compact", model: app.conversation.model, instructions: instructions || undefined } as const;
  await app.backend.submit({ sessionID: currentSession(app).info.id, work });
}
