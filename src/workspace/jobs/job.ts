// Something that runs, has output, and can be waited for, typed into and ended.
import { Problem } from "../../base/errors.ts";
import { MEGABYTE } from "../../base/io.ts";
import { LONGEST_TIMER } from "../../base/waiting.ts";
import { type Display, PipeDisplay } from "./display.ts";
import { RawOutput, RenderedOutput } from "./output.ts";
import { jobs } from "./registry.ts";
import type { BackgroundReason, JobInfo, OutputPage, OutputRequest, TerminalSize } from "./types.ts";

/** How a job acts on whatever it stands for. */
export interface JobControls {
  /** Must lead to a call of the job's `finish`. */
  kill(): void;
  write?(text: string): void;
  /** Whether its terminal, as the program has set it, shows what is typed. */
  echoes?(): boolean;
  resize?(size: TerminalSize): void;
  /** The processes that belong to it. */
  pids?(): number[];
}

export type JobSetup = Omit<JobInfo, "id" | "status" | "started" | "acceptsInput"> & { id?: string };

/** Who or what ends a job. */
export type KillCause = "model" | "user" | "timeout" | "interrupt" | "session";

const LONGEST_FOLLOW_MS = 60_000;

export class Job {
  readonly info: JobInfo;
  readonly output: RenderedOutput;
  readonly ended: Promise<void>;
  killedBy: KillCause | undefined;
  /** The exit code of a command that has returned and left a process running. */
  commandExit: number | undefined;
  /** Advice for the model on how it ended, such as that the sandbox stood in its way. */
  advice: string | undefined;
  /** How many of the model's calls are waiting for it. */
  waitingCalls = 0;
  /** How often the program has written, and how often the calls that wait for it have been told to return. */
  writes = 0;
  releases = 0;
  /** What the model has typed since its last Enter, so that a line sent in pieces is judged whole. */
  typedLine = "";
  readonly #raw: RawOutput | undefined;
  readonly #watchers = new Set<() => void>();
  readonly #settle: () => void;
  #controls: JobControls | undefined;
  #timeLimit: Timer | undefined;

  constructor(setup: JobSetup, controls: JobControls, display: Display = new PipeDisplay()) {
    const id = setup.id ?? jobs.newID(setup.callID ?? crypto.randomUUID(), setup.kind === "terminal" ? "pty" : "sh");
    this.info = { ...setup, id, status: "running", started: Date.now(), acceptsInput: controls.write !== undefined };
    this.#controls = controls;
    // Deleting a session finds its logs by this prefix. An id alone may come again after a restart.
    const logName = `${setup.sessionID ?? id}-${crypto.randomUUID().slice(0, 8)}`;
    this.output = new RenderedOutput(logName, display, this.#changed);
    const render = (text: string) => (setup.kind === "terminal" ? this.#changed() : this.output.write(text));
    this.#raw = setup.size && new RawOutput(render);
    ({ promise: this.ended, resolve: this.#settle } = Promise.withResolvers<void>());
    if (setup.background && setup.kind === "command") this.info.file = this.output.log.save();
    jobs.add(this);
  }

  get running(): boolean {
    return this.info.status === "running";
  }

  /** Takes what the program wrote. */
  print(text: string): void {
    this.writes++;
    (this.#raw ?? this.output).write(text);
  }

  finish({ exit, signal }: Pick<JobInfo, "exit" | "signal">): void {
    clearTimeout(this.#timeLimit);
    this.#controls = undefined;
    this.#raw?.end();
    this.output.end();
    const stopped = this.killedBy === "timeout" ? "timeout" : "killed";
    const ending = this.killedBy ? { status: stopped } : { status: "exited", exit, signal };
    Object.assign(this.info, ending, { ended: Date.now(), file: this.output.log.path });
    this.#changed();
    this.#settle();
    jobs.announce("ended", this);
  }

  /** Ends it with all that it started, and resolves when that is done. */
  kill(cause: KillCause): Promise<void> {
    if (this.running && !this.killedBy) {
      this.killedBy = cause;
      this.#controls?.kill();
    }
    return this.ended;
  }

  /** Kills it after `ms`. Without `ms`, it lifts the limit. */
  limitTime(ms?: number): void {
    clearTimeout(this.#timeLimit);
    if (ms && this.running) this.#timeLimit = setTimeout(() => void this.kill("timeout"), Math.min(ms, LONGEST_TIMER));
  }

  /** Lets it run on without the call that started it, which then returns. */
  toBackground(reason: BackgroundReason): void {
    if (!this.running || this.killedBy || this.info.background) return;
    Object.assign(this.info, { background: reason, file: this.output.log.save() });
    jobs.announce("backgrounded", this);
    this.#changed();
  }

  /** Makes every call that waits for it return, and lets it run on. */
  release(): void {
    this.releases++;
    this.toBackground("user");
    this.#changed();
  }

  write(text: string): void {
    this.requireInput();
    this.#controls!.write!(text);
  }

  requireInput(): void {
    const { id } = this.info;
    if (!this.#controls) throw new Problem(`Job ${id} has ended, so it takes no input.`);
    if (!this.#controls.write) throw new Problem(`Job ${id} has no stdin. Kill it, and start it with tty: true.`);
  }

  update({ title, size }: Pick<JobInfo, "title" | "size">): void {
    if (size && !this.info.size) throw new Problem(`Job ${this.info.id} is not on a terminal, so it has no size.`);
    if (size) {
      this.output.resize(size.cols, size.rows);
      this.#controls?.resize?.(size);
    }
    Object.assign(this.info, size && { size }, title !== undefined && { title });
    jobs.announce("updated", this);
  }

  echoes(): boolean {
    return this.#controls?.echoes?.() ?? false;
  }

  pids(): number[] {
    return this.#controls?.pids?.() ?? [];
  }

  /** Calls `watcher` after each change of its output or state, until the returned function is called. */
  watch(watcher: () => void): () => void {
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }

  /** Resolves with true once it has ended or `isDone` holds, and with false once `ms` pass or `signal` fires. */
  waitFor(isDone: () => boolean, ms: number, signal?: AbortSignal): Promise<boolean> {
    if (!this.running || isDone()) return Promise.resolve(true);
    if (ms <= 0 || signal?.aborted) return Promise.resolve(false);
    return new Promise((resolve) => {
      const stop = (done: boolean) => {
        unwatch();
        clearTimeout(timer);
        signal?.removeEventListener("abort", giveUp);
        resolve(done);
      };
      const giveUp = () => stop(false);
      const unwatch = this.watch(() => (!this.running || isDone()) && stop(true));
      const timer = setTimeout(giveUp, Math.min(ms, LONGEST_TIMER));
      signal?.addEventListener("abort", giveUp);
    });
  }

  /** A page of output for a front end. It does not count as read by the model. */
  async readOutput(request: OutputRequest): Promise<OutputPage> {
    const { cursor = 0, limit = MEGABYTE, wait = 0 } = request;
    const raw = request.raw || this.info.kind === "terminal" ? this.#raw : undefined;
    const source = raw ?? this.output.log;
    const screen = () => (raw ? "" : this.output.screen());
    this.output.flush();
    const from = cursor < 0 ? Math.max(0, source.size + cursor) : Math.min(cursor, source.size);
    const hasNews = () => source.size > from || (request.screen !== undefined && screen() !== request.screen);
    await this.waitFor(hasNews, Math.min(wait, LONGEST_FOLLOW_MS));
    const page = source.read(from, Math.min(limit, MEGABYTE));
    return { ...page, screen: screen(), size: source.size, job: { ...this.info } };
  }

  readonly #changed = (): void => {
    for (const watcher of this.#watchers) watcher();
  };
}
