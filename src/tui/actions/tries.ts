// `/tries`: gives one prompt to several sessions at once, each in a worktree, and opens the best.
import { firstLine } from "../../agent/title.ts";
import { Problem } from "../../base/errors.ts";
import { newID } from "../../base/ids.ts";
import { columns } from "../../base/output.ts";
import type { Place } from "../../base/paths.ts";
import { mask } from "../../base/secrets.ts";
import { totalCostText } from "../../present/figures.ts";
import { bestTry, changedLines, exitCodeOf, MOST_TRIES, statusText } from "../../present/status.ts";
import type { TryMark } from "../../present/work-shapes.ts";
import type { SessionState } from "../../session/state.ts";
import type { App } from "../app.ts";
import { fit, indent } from "../draw/text.ts";
import { promptOptions } from "../sending.ts";
import { ensureModel } from "./connect.ts";
import { worktreeAsTarget } from "./land.ts";

export async function tries(app: App, argument: string): Promise<void> {
  if (argument === "stop") return stopTries(app);
  try {
    await startTries(app, argument);
  } catch (error) {
    app.draft.restore(`/tries ${argument}`);
    throw error;
  }
}

async function stopTries({ backend, tries: running }: App): Promise<void> {
  if (!running.length) throw new Problem("No tries are running.");
  await Promise.all(running.map(({ info }) => backend.interrupt({ sessionID: info.id })));
}

async function startTries(app: App, argument: string): Promise<void> {
  const { backend, conversation } = app;
  const [, digits, text] = /^(\d+)\s+(\S[^]*)$/.exec(argument) ?? [];
  const count = Number(digits);
  if (!text || count < 2 || count > MOST_TRIES)
    throw new Problem(`Give a number from 2 to ${MOST_TRIES} and a prompt, as in: /tries 3 make the importer stream`);
  if (!conversation.check?.command) throw new Problem("Tries need a check to judge them. Set one with /until first.");
  if (conversation.agent === "plan") throw new Problem("The plan agent changes nothing. Switch to another first.");
  if (conversation.busy || app.tries.length) throw new Problem("Wait for the work that is under way, or stop it.");
  if (!app.hasModel && !(await ensureModel(app))) throw new Problem("Tries need a model. /connect sets one up.");

  const content = { ...promptOptions(app, text), ...(await conversation.contentOf(text)) };
  const { place } = await backend.overview(conversation.scope);
  const group = newID("ses");
  const started = await Promise.all(
    Array.from({ length: count }, (_, at) => openTry(app, firstLine(mask(text)), { group, number: at + 1 })),
  );
  await Promise.all(started.map(({ info }) => backend.prompt({ sessionID: info.id, ...content })));
  app.tries = started;
  app.say(
    "info",
    `Started ${count} tries, each in a worktree: ${text}\n/sessions shows them, and /tries stop ends them.`,
  );
  const origin = conversation.state;
  app.attempt(() => finishTries(app, started, place, origin).finally(() => (app.tries = [])));
}

/** A try goes on from the conversation so far. */
async function openTry({ backend, conversation }: App, title: string, mark: TryMark): Promise<SessionState> {
  const { state, scope } = conversation;
  const directory = await backend.openWorktree(scope);
  const { id } = await (state
    ? backend.resume({ sessionID: state.info.id, fork: true, directory })
    : conversation.create({ directory }));
  await backend.update({ sessionID: id, title, metadata: { tries: mark } });
  return backend.follow(id);
}

/** `from` is where the tries were copied from, and so where they land. */
async function finishTries(app: App, started: SessionState[], from: Place, origin?: SessionState): Promise<void> {
  const { backend, conversation } = app;
  const ended = started.map(({ info: { id } }) => backend.settled(id).then(() => backend.survey({ id })));
  const sessions = (await Promise.all(ended)).flat();
  const rows = sessions.map((session, at) => [
    String(at + 1),
    statusText(session),
    String(session.verdict?.rounds ?? ""),
    changedLines(session.lines),
    totalCostText(session),
  ]);
  const table = columns([["Try", "State", "Rounds", "Lines", "Cost"], ...rows]);
  app.print(indent(table.split("\n").map((line) => fit(line, app.width - 2))));
  app.alert("has finished its tries");
  const best = bestTry(sessions);
  if (!best || exitCodeOf(best) === 1) return app.say("warning", "No try passed. /sessions opens each of them.");
  app.inTurn(async () => {
    // A user who has turned to something else is not pulled away from it.
    const opens = conversation.state === origin && !conversation.busy && app.draft.empty;
    if (opens) await app.open(best.id);
    const next = opens ? "This is its session: /diff shows the change" : "/sessions opens it";
    const target = (await worktreeAsTarget(app, from.root, from)) ?? "your files.";
    app.say("info", `Try ${sessions.indexOf(best) + 1} is the best. ${next}, and /land brings it into ${target}`);
  });
}
