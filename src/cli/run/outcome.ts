// What `run` says at its end about a check, a worktree or several tries.
import { stderr, stdout } from "../../base/output.ts";
import { printable } from "../../base/text.ts";
import { failureText } from "../../present/failures.ts";
import { nothingToLand } from "../../present/landing.ts";
import { bestTry, verdictText } from "../../present/status.ts";
import type { Backend, SessionSurvey } from "../../session/backend.ts";
import { sessionTable } from "../session-table.ts";
import type { RunFlags } from "./flags.ts";
import type { SessionEnding } from "./headless.ts";
import { note } from "./notes.ts";

/** Resolves with the ending that counts: the only one, or the best of several tries. */
export async function reportOutcome(
  backend: Backend,
  endings: SessionEnding[],
  { format }: RunFlags,
): Promise<SessionEnding> {
  const sessions = (await Promise.all(endings.map(({ sessionID: id }) => backend.survey({ id })))).flat();
  const best = bestTry(sessions)!;
  if (endings.length > 1) {
    for (const { sessionID, failure } of endings)
      if (failure && sessionID !== best.id) note(`${sessionID}: ${failureText(failure)}`);
    const table = sessionTable(sessions, ["Session", "Model", "State", "Rounds", "Lines", "Cost"]);
    (format === "json" ? stderr : stdout).line(table);
  }
  const say = endings.length > 1 && format !== "json" ? stdout : stderr;
  if (best.verdict) say.line(printable(verdictText(best.verdict)));
  if (best.worktree) say.line(printable(await landingAdvice(backend, best, endings.length > 1)));
  return endings.find(({ sessionID }) => sessionID === best.id)!;
}

async function landingAdvice(backend: Backend, session: SessionSurvey, amongTries: boolean): Promise<string> {
  const { id, place, lines } = session;
  if (!lines?.files) {
    const [worktree] = await backend.worktrees({ directory: place.repository!, name: session.worktree });
    return nothingToLand(id, place.root, worktree?.unlanded ?? []);
  }
  if (!amongTries) return `The work is in ${place.root}\nTo bring it into your files: skiff land ${id}`;
  if ((session.verdict?.status ?? "failed") === "failed")
    return "No try passed. `skiff diff --session ID` shows what each did.";
  return `The smallest change that passes is in ${place.root}\nTo bring it into your files: skiff land ${id}`;
}
