// Which session a command means.
import { Problem } from "../base/errors.ts";
import { repositoryOf } from "../base/paths.ts";
import { findPlace } from "../config/place.ts";
import type { Backend } from "../session/backend.ts";
import type { SessionInfo, SessionState } from "../session/state.ts";

export const RESUME_FLAGS = {
  continue: { short: "c", help: "Continue this folder's newest session, or else the project's" },
  session: { short: "s", value: "ID", help: "Continue that session" },
  fork: { help: "With --continue or --session: work in a copy of it" },
} as const;

export const SESSION_FLAG = {
  session: { short: "s", value: "ID", help: "That session, rather than this project's newest" },
} as const;

/** The session with that id, or the newest of the project here. */
export async function chosenSession(backend: Backend, id: string | undefined): Promise<SessionState> {
  if (id) return backend.follow(id);
  const { originsOf } = await import("../workspace/worktrees/record.ts");
  const place = findPlace(process.cwd());
  const sessions = await backend.list({ repository: repositoryOf(place), parentID: null, archived: false });
  const here = sessions.find((info) => info.place.root === place.root || info.landed);
  // A session in a worktree may work on for hours, so it counts from its last prompt, and not from its last step.
  const isLater = ({ busy, created }: SessionInfo) => (busy ?? created) > (here?.updated ?? 0);
  const inProject = sessions.find((info) => isLater(info) && originsOf(info.place.root).includes(place.root)) ?? here;
  // If the agent has deleted or made a `.git`, this folder's project is no longer the one that its session started in.
  const newest = inProject ?? (await backend.list({ directory: place.directory, parentID: null, archived: false }))[0];
  if (!newest) throw new Problem("This project has no session yet. `skiff session list --all` shows those of others.");
  return backend.follow(newest.id);
}
