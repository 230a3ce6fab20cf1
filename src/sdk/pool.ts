// Servers, by configuration. Each starts at its first turn.
import { statSync } from "node:fs";
import { aborted, SkiffError } from "./errors.ts";
import { executableOf } from "./process.ts";
import { Server } from "./server.ts";
import { Thread, type ThreadOptions } from "./thread.ts";
import type { Launch } from "./types.ts";

const IDLE_MS = 15 * 60_000;
const LONGEST_TIMER = 2 ** 31 - 1;

export interface PoolOptions extends Launch {
  /** How long a server with no turn is kept. 15 minutes unless given. */
  idleMs?: number;
}

interface Member {
  server: Server;
  key: string;
  /** Tells one build of the executable from the next. */
  stamp: string;
  /** The threads whose last turn was here. */
  users: Set<number>;
  turns: number;
  /** It takes no new turn, and stops after its last. */
  retired?: true;
  idle?: ReturnType<typeof setTimeout>;
}

/** An idle pool does not keep the host alive, and its servers end with the host. */
export class Pool {
  private readonly members = new Set<Member>();
  private readonly busy = new Set<string | undefined>();
  private threads = 0;
  private closed = false;

  /** The launch options are the defaults of its threads. */
  constructor(private readonly options: PoolOptions = {}) {}

  /** The process ids of the running servers. */
  get pids(): number[] {
    return [...this.members].flatMap(({ server }) => server.pid ?? []);
  }

  /** A new thread, or given a saved `thread.state` the same one again. Nothing starts before its first `send`. */
  thread(options: ThreadOptions): Thread {
    const user = this.threads++;
    return new Thread(options, async (launch, sessionID, turn) => {
      // The server would fold the two prompts into one turn, under the mode of the later.
      if (sessionID && this.busy.has(sessionID))
        throw new SkiffError("transient", `Another thread has a turn under way in ${sessionID}. Send this after it.`);
      const member = this.memberFor(user, launch);
      this.busy.add(sessionID);
      member.turns++;
      this.review(member);
      try {
        return await turn(member.server);
      } catch (error) {
        const isCut = this.closed && error instanceof SkiffError && error.kind === "transient";
        throw isCut ? aborted(error.spent) : error;
      } finally {
        this.busy.delete(sessionID);
        member.turns--;
        if (member.server.broken) member.retired = true;
        this.review(member);
      }
    });
  }

  /** Stops every server. Turns that are under way fail. */
  async close(): Promise<void> {
    this.closed = true;
    for (const member of this.members) member.retired = true;
    await Promise.all([...this.members].map(({ server }) => server.stop()));
  }

  private memberFor(user: number, own: Launch): Member {
    if (this.closed) throw new SkiffError("aborted", "The pool is closed.");
    const { executable, config, auth, environment } = this.options;
    const launch: Launch = {
      executable: own.executable ?? executable,
      config: own.config ?? config,
      auth: own.auth ?? auth,
      environment: own.environment ?? environment,
    };
    // JSON would drop a variable that is to be removed.
    const key = JSON.stringify(launch, (_, value: unknown) => value ?? null);
    const stamp = stampOf(executableOf(launch));
    for (const member of this.members) {
      const isOutdated = member.key === key && member.stamp !== stamp;
      const isDeserted = member.key !== key && member.users.delete(user) && !member.users.size;
      if (isOutdated || isDeserted) this.retire(member);
    }
    const member =
      [...this.members].find((one) => one.key === key && !one.retired && !one.server.broken) ??
      this.add(launch, key, stamp);
    member.users.add(user);
    return member;
  }

  private add(launch: Launch, key: string, stamp: string): Member {
    const member: Member = { server: new Server(launch), key, stamp, users: new Set(), turns: 0 };
    this.members.add(member);
    void member.server.ended.then(() => {
      clearTimeout(member.idle);
      member.retired = true;
      this.members.delete(member);
    });
    return member;
  }

  private review(member: Member): void {
    clearTimeout(member.idle);
    if (member.retired && !member.turns) return void member.server.stop();
    member.server.hold(member.turns > 0);
    if (member.turns) return;
    const idleMs = Math.min(this.options.idleMs ?? IDLE_MS, LONGEST_TIMER);
    member.idle = setTimeout(() => this.retire(member), idleMs).unref();
  }

  private retire(member: Member): void {
    member.retired = true;
    this.review(member);
  }
}

/** A bare name is looked for on PATH, as `spawn` does. */
function stampOf(executable: string): string {
  const places = executable.includes("/")
    ? [executable]
    : (process.env.PATH ?? "").split(":").map((folder) => `${folder}/${executable}`);
  for (const place of places) {
    try {
      const { ino, size, mtimeMs } = statSync(place);
      return `${ino}:${size}:${mtimeMs}`;
    } catch {
      // If it is nowhere, starting it will say so.
    }
  }
  return "";
}
