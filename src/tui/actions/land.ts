// `/land`: brings the work of the session's worktree into the user's files.
import { basename } from "node:path";
import { Problem } from "../../base/errors.ts";
import { type Place, repositoryOf } from "../../base/paths.ts";
import { landingText } from "../../present/landing.ts";
import type { LandingRequest, LandingResult } from "../../present/work-shapes.ts";
import type { SessionInfo } from "../../session/state.ts";
import type { App } from "../app.ts";
import { clean, hang, wrap } from "../draw/text.ts";
import { theme } from "../draw/theme.ts";
import { currentSession } from "./sessions.ts";

const COMMANDS = { undo: "/undo", resolve: "/land resolve", force: "/land force" };

export async function land(app: App, argument: string): Promise<void> {
  const { resolve, ...request } = parseRequest(argument);
  const { info } = currentSession(app);
  const sessionID = info.id;
  const result = await app.backend.land({ sessionID, ...request });
  if (!resolve || result.status !== "conflict" || result.uncommitted) return report(app, info, result);
  await app.backend.resolveConflicts({ sessionID });
  // It is not awaited, so that the user can steer the agent meanwhile.
  app.attempt(async () => {
    if ((await app.backend.settled(sessionID))?.error) return app.say("warning", "Nothing was landed.");
    await report(app, info, await app.backend.land({ sessionID, ...request }));
  });
}

/** It takes the flags of `skiff land`, with or without their dashes. */
function parseRequest(argument: string): LandingRequest & { resolve?: boolean } {
  const words = argument.split(/\s+/).filter(Boolean);
  const request: ReturnType<typeof parseRequest> = {};
  while (words.length) {
    const word = words.shift()!.replace(/^--/, "");
    if (word === "commit" || word === "resolve" || word === "force") request[word] = true;
    else if (word === "branch" && words.length) request.branch = words.shift();
    else throw new Problem("Write /land, with any of: commit, branch NAME, resolve, force.");
  }
  return request;
}

async function report(app: App, { id, place }: SessionInfo, result: LandingResult): Promise<void> {
  const sign = result.status === "landed" ? theme.success("✓ ") : theme.error("✗ ");
  app.print(hang(wrap(clean(landingText(id, result, COMMANDS)), app.width - 2), sign));
  if (result.status !== "landed" || result.landing.branch) return;
  const target = await worktreeAsTarget(app, result.landing.origin, place);
  if (target) app.say("warning", `The work is now in ${target}`);
}

/**
 * A worktree that was made from another lands in that one. If `root`, in the repository of `place`, is such a target,
 * this names it and says how to go on from there.
 */
export async function worktreeAsTarget({ backend }: App, root: string, place: Place): Promise<string | undefined> {
  if (root === repositoryOf(place)) return undefined;
  const name = (await backend.worktrees({ directory: root, name: basename(root) })).find(
    (one) => one.root === root,
  )?.name;
  if (!name) return undefined;
  const [session] = await backend.list({ root, parentID: null, limit: 1 });
  const how = session ? `with: skiff land ${session.id}` : `with /land in a session of: skiff --worktree ${name}`;
  return `the worktree ${name}. To get it into your files, land that one next, ${how}`;
}
