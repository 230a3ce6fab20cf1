// A conversation that lasts across turns, servers and restarts of the host.
import { resolve } from "node:path";
import type { Callbacks } from "./asks.ts";
import { refuseMisplaced } from "./bounds.ts";
import { type CheckOptions, requireCheckOptions } from "./checked.ts";
import { aborted, SkiffError } from "./errors.ts";
import { isMode, type Mode, rulesOf } from "./modes.ts";
import type { Server } from "./server.ts";
import { Turn } from "./turn.ts";
import type { Answer, JsonSchema, Launch, Verdict } from "./types.ts";

/** Plain JSON with no secrets. The history itself is in skiff's store. */
export interface ThreadState extends CheckOptions {
  directory: string;
  /** Set at the first turn. */
  sessionID?: string;
  /** `provider/model` */
  model?: string;
  effort?: string;
  agent?: string;
  /** `default` unless given. */
  mode?: Mode;
  /** Plan mode changes nothing in the project, whatever `mode` says. */
  plan?: boolean;
}

export type ThreadOptions = ThreadState & Launch & Callbacks;

export interface TurnOptions<S extends JsonSchema | undefined = undefined> extends Callbacks {
  schema?: S;
  signal?: AbortSignal;
}

/** Runs a turn on the server for a configuration. */
type Lender = <T>(launch: Launch, sessionID: string | undefined, turn: (server: Server) => Promise<T>) => Promise<T>;

export class Thread {
  private options: ThreadOptions;
  private last: Promise<unknown> = Promise.resolve();

  /** Use `pool.thread`. */
  constructor(
    options: ThreadOptions,
    private readonly lend: Lender,
  ) {
    if (!options.directory) throw new SkiffError("invalid-config", "A thread needs a directory.");
    this.options = { ...options, directory: resolve(options.directory) };
  }

  /** Save this, and give it to `pool.thread` to go on later. */
  get state(): ThreadState {
    const { directory, sessionID, model, effort, agent, mode, plan, until, maxRounds, worktree } = this.options;
    return {
      directory,
      sessionID,
      model,
      effort,
      agent,
      mode,
      plan,
      until,
      maxRounds,
      worktree,
    };
  }

  /** Applies from the next `send`. */
  update(changes: Partial<Omit<ThreadOptions, "directory" | "sessionID" | "worktree">>): void {
    this.options = { ...this.options, ...changes };
  }

  /** Resolves only with a whole answer, and otherwise rejects with a `SkiffError`. Turns run in the order they were sent. */
  send<const S extends JsonSchema | undefined = undefined>(
    prompt: string,
    given: TurnOptions<S> = {},
  ): Promise<Answer<S>> {
    const options = { ...this.options, ...given };
    const answer = untilAborted(this.last, options.signal).then(() =>
      this.lend(options, this.options.sessionID, (server) => this.take(server, prompt, options)),
    );
    this.last = Promise.allSettled([this.last, answer]).then(() => {});
    return answer as Promise<Answer<S>>;
  }

  private async take(
    server: Server,
    prompt: string,
    options: ThreadOptions & TurnOptions<JsonSchema | undefined>,
  ): Promise<Answer<JsonSchema>> {
    const { model, effort, agent, mode = "default", plan, schema, until, maxRounds } = options;
    const [, providerID, modelID] = /^([^/]+)\/(.+)$/.exec(model ?? "") ?? [];
    if (model !== undefined && !modelID)
      throw new SkiffError("invalid-config", `"${model}" is not a model name. Write provider/model.`);
    if (!isMode(mode)) throw new SkiffError("invalid-config", "The mode must be default, accept-edits or full.");
    if (typeof prompt !== "string") throw new SkiffError("invalid-config", "The prompt must be a string.");
    refuseMisplaced(
      options,
      ["tools", "limits", "identity", "clean", "tries"],
      "Use attempt, or set permissions in config.",
    );
    requireCheckOptions(options);

    const known = this.options.sessionID;
    const permission = rulesOf(mode);
    type Session = { id: string; directory: string };
    // A title spares the model request that would make one.
    const title = titleOf(prompt);
    const directory = await folderToWorkIn(server, { ...options, sessionID: known });
    const session = await (known
      ? server.call<Session>("PATCH", `/session/${encodeURIComponent(known)}`, {
          permission,
        })
      : server.call<Session>("POST", `/session?directory=${encodeURIComponent(directory)}`, { permission, title }));
    this.options.sessionID = session.id;
    if (until !== undefined)
      await server.callSkiff("update", { sessionID: session.id, check: { command: until, maxRounds } });

    const answer = await new Turn(server, session, options).run({
      parts: [{ type: "text", text: prompt }],
      model: modelID && { providerID, modelID },
      variant: effort,
      agent: plan ? "plan" : agent,
      format: schema && { type: "json_schema", schema },
    });
    if (!until && !options.worktree) return answer;
    const { verdict, worktree, place } = (await surveyOf(server, session.id))!;
    return {
      ...answer,
      ...(verdict && { check: verdict }),
      ...(worktree && { worktree: place.root }),
    };
  }
}

type Survey = {
  verdict?: Verdict;
  worktree?: string;
  place: { root: string };
};

const surveyOf = async (server: Server, id: string) => (await server.callSkiff<Survey[]>("survey", { id }))[0];

async function folderToWorkIn(server: Server, { directory, worktree, sessionID }: ThreadState): Promise<string> {
  if (!worktree) return directory;
  const wanted = worktree === true ? undefined : worktree;
  // A worktree goes once its work has landed, and is then made again under its name.
  const name = sessionID ? (await surveyOf(server, sessionID))?.worktree : wanted;
  return sessionID && !name ? directory : server.callSkiff("openWorktree", { directory, name });
}

const TITLE_LENGTH = 80;

/** Its first line, cut between characters, each of which may take two units. */
function titleOf(prompt: string): string {
  const [line = ""] = prompt
    .trim()
    .slice(0, TITLE_LENGTH * 2)
    .split("\n");
  return Array.from(line).slice(0, TITLE_LENGTH).join("");
}

function untilAborted(wait: Promise<unknown>, signal?: AbortSignal): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const leave = () => reject(aborted());
    if (signal?.aborted) return leave();
    signal?.addEventListener("abort", leave);
    void wait.then(resolve).finally(() => signal?.removeEventListener("abort", leave));
  });
}
