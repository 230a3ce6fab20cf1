// Which session a command means.
import { Problem } from "../base/errors.ts";
import { findPlace } from "../config/place.ts";
import type { Runtime } from "../session/runtime.ts";
import type { Session } from "../session/session.ts";

export const RESUME_FLAGS = {
  continue: { short: "c", help: "Continue this project's newest session" },
  session: { short: "s", value: "ID", help: "Continue that session" },
  fork: { help: "With --continue or --session: work in a copy of it" },
} as const;

export function newestSession(runtime: Runtime, directory: string): Session | undefined {
  const [newest] = runtime.store.list({ parentID: null, root: findPlace(directory).root, archived: false, limit: 1 });
  return newest && runtime.session(newest.id);
}

/** The session with that id, or the newest of the project here. */
export function chosenSession(runtime: Runtime, id: string | undefined): Session {
  const session = id ? runtime.session(id) : newestSession(runtime, process.cwd());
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
  return flags.continue ? newestSession(runtime, directory) : undefined;
}
