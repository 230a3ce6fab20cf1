// Which session a command means.
import { Problem } from "../base/errors.ts";
import { findPlace } from "../config/place.ts";
import type { Runtime } from "../session/runtime.ts";
import type { Session } from "../session/session.ts";
import type { SessionQuery } from "../session/store.ts";

export const RESUME_FLAGS = {
  continue: { short: "c", help: "Continue this folder's newest session, or else the project's" },
  session: { short: "s", value: "ID", help: "Continue that session" },
  fork: { help: "With --continue or --session: work in a copy of it" },
} as const;

function newestSession(runtime: Runtime, where: Pick<SessionQuery, "root" | "directory">): Session | undefined {
  const [newest] = runtime.store.list({ ...where, parentID: null, archived: false, limit: 1 });
  return newest && runtime.session(newest.id);
}

/** The session with that id, or the newest of the project here. */
export function chosenSession(runtime: Runtime, id: string | undefined): Session {
  const session = id ? runtime.session(id) : newestSession(runtime, { root: findPlace(process.cwd()).root });
  if (!session) throw new Problem("This project has no session yet. `skiff session list --all` shows those of others.");
  return session;
}

/** The session that `RESUME_FLAGS` name, before any fork. Undefined means a new one. */
export function sessionToResume(
  runtime: Runtime,
  directory: string,
  flags: { continue?: boolean; session?: string; fork?: boolean },
): Session | undefined {
  if (flags.session !== undefined) return runtime.session(flags.session);
  if (flags.fork && !flags.continue) throw new Problem("--fork needs --continue or --session.");
  if (!flags.continue) return undefined;
  const place = findPlace(directory);
  return newestSession(runtime, { directory: place.directory }) ?? newestSession(runtime, { root: place.root });
}
