// The commands that a front end can give one session. What follows from them comes as events.
import { Stop } from "../agent/failure.ts";
import type { Entry } from "../agent/transcript.ts";
import { Problem } from "../base/errors.ts";
import { newID } from "../base/ids.ts";
import { findPlace } from "../config/place.ts";
import type { Rule } from "../config/types.ts";
import { isFullMode } from "../policy/rules.ts";
import { Asks } from "./asks.ts";
import { agentNamed } from "./choice.ts";
import type { Answer, Delivery, Input, PromptInput, RunResult, Setup, Work } from "./events.ts";
import type { Log } from "./log.ts";
import { otherOwner } from "./owner.ts";
import type { Project } from "./projects.ts";
import { checkPromptSize } from "./prompt-size.ts";
import { closingFacts } from "./run/closing.ts";
import { Run, type Supervision } from "./run/run.ts";
import type { Runtime } from "./runtime.ts";
import type { SessionState } from "./state.ts";

interface Admission {
  /** Chosen by a host. One that was used before adds nothing. */
  id?: string;
  delivery?: Delivery;
  /** false only stores it, for the next run. */
  start?: boolean;
}

export class Session {
  readonly id: string;
  readonly state: SessionState;
  readonly asks: Asks;
  run?: Run;
  /** Whether the front end can offer to start building when a plan is ready. */
  planExit: boolean;
  /** Rules that hold until the run under way ends, and are never stored. */
  runRules: Rule[] = [];
  /** Set from the start of its deletion, after which it takes no more changes. */
  removed = false;
  private restoring = false;
  private admitting?: Promise<unknown>;

  constructor(
    readonly runtime: Runtime,
    readonly log: Log,
  ) {
    this.state = log.state;
    this.id = log.state.info.id;
    this.asks = new Asks(log, runtime.options);
    this.planExit = runtime.options.planExit ?? false;
  }

  get parent(): Session | undefined {
    const { parentID } = this.state.info;
    return this.run?.supervision?.parent ?? (parentID ? this.runtime.session(parentID) : undefined);
  }

  /** The session's own rules, then those of the run and of the process. */
  get rules() {
    return [...this.state.info.rules, ...this.runRules, ...(this.runtime.options.rules ?? [])];
  }

  /** Its directory's project, with as much trust as the session has. It never asks. */
  async project(): Promise<Project> {
    const { projects, options } = this.runtime;
    const { directory } = this.state.info.place;
    const parent = this.parent;
    if (parent?.state.info.place.directory === directory) return parent.project();
    if (options.auto || isFullMode(this.rules)) return projects.get(directory, true);
    const project = await projects.get(directory);
    const { trust } = this.state;
    return trust?.granted && trust.hash === project.config.trust.hash ? projects.get(directory, true) : project;
  }

  /** For work that prepares input and submits it. Input then enters the inbox in the order it came, and before a later interrupt. */
  inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.admitting?.then(work) ?? work();
    this.admitting = Promise.allSettled([done]).then(() => {});
    return done;
  }

  /** Stores a prompt and, unless told not to, starts a run. An unknown agent or command is refused here. */
  async prompt(prompt: Omit<PromptInput, "type">, admission?: Admission): Promise<Input> {
    checkPromptSize(prompt);
    const project = await this.project();
    if (prompt.agent) agentNamed(project.config, prompt.agent);
    if (prompt.command) await (await import("./commands.ts")).commandNamed(project, prompt.command.name);
    return this.submit({ type: "prompt", ...prompt }, admission);
  }

  /** Puts work in the inbox, unchecked: `{type: "compact"}`, `{type: "shell", command}` or a prompt. */
  submit(work: Work, { id, delivery = "steer", start = true }: Admission = {}): Input {
    this.claim();
    if (this.restoring) throw this.busy();
    if (this.runtime.closing) throw new Problem("skiff is shutting down.", "busy");
    const input: Input = { ...work, id: id ?? newID("msg"), time: Date.now(), delivery };
    if (this.clashes(id, work.type))
      throw new Problem(`The id ${id} belongs to another kind of message. Choose a new one.`);
    const repeated = id ? this.holderOf(id) : undefined;
    if (repeated) {
      if (start && "delivery" in repeated) this.start();
      return repeated.type === "prompt" ? { delivery, ...repeated } : input;
    }
    if (work.type !== "move") this.commitRevert();
    this.log.record({ type: "input.queued", input });
    if (start) this.start();
    return input;
  }

  /** Whether an id is taken by something other than this type of work. */
  clashes(id: string | undefined, type: Work["type"]): boolean {
    const holder = id ? this.holderOf(id) : undefined;
    return holder !== undefined && (holder.type === "compaction" ? "compact" : holder.type) !== type;
  }

  /** Works through the inbox, unless that is already under way. */
  start(supervision?: Supervision): void {
    this.claim();
    if (this.run) this.run.wanted();
    else if (this.state.inbox.length) new Run(this, supervision).begin();
  }

  /** Resolves when no run is under way, with how the last one ended if there was one to wait for. */
  async settled(): Promise<RunResult | undefined> {
    let result: RunResult | undefined;
    while (this.run) result = await this.run.done;
    return result;
  }

  /** Stops the run, and resolves with whether there was one. What is in the inbox stays there. */
  async interrupt(reason = new Stop("aborted", "The user interrupted the run.")): Promise<boolean> {
    if (!this.run) await this.admitting;
    const { run } = this;
    run?.stop(reason);
    await run?.done;
    return run !== undefined;
  }

  /** Takes input back from the inbox, or with `delivery` changes when it is due. */
  reconsider(id: string, delivery?: Delivery): void {
    this.claim();
    if (!this.state.inbox.some((input) => input.id === id) || this.run?.delivering === id) {
      throw new Problem(`Input ${id} is not waiting in the inbox.`, "not-found");
    }
    this.log.record(delivery ? { type: "input.changed", id, delivery } : { type: "input.cancelled", id });
  }

  answer(id: string, answer: Answer): void {
    this.claim();
    this.asks.answer(id, answer);
    if (answer.type === "reject" && !answer.message) this.run?.decline();
    if (answer.type === "always") for (const session of this.runtime.active) session.asks.review();
  }

  /** `rules` replaces the list, and applies at once. An agent or a model applies from the next prompt. */
  update({ directory, agent, model, ...rest }: Partial<Omit<Setup, "place">> & { directory?: string }): void {
    if (directory) this.requireIdle();
    else this.claim();
    const setup = { ...rest, place: directory && findPlace(directory) };
    const given = Object.entries(setup).filter(([, value]) => value !== undefined);
    if (given.length) this.log.record({ type: "updated", setup: Object.fromEntries(given) });
    if (agent) this.log.record({ type: "updated", setup: { agent }, markID: newID("msg") });
    if (model) this.log.record({ type: "updated", setup: { model }, markID: newID("msg") });
  }

  /** Drops the entries that a staged revert has set aside. New input does so too. */
  commitRevert(): void {
    if (this.state.reverts.length) this.log.record({ type: "revert.committed" });
  }

  /** Takes in what other processes have done, and closes a run whose process has died. */
  refresh(): void {
    if (this.run) return;
    this.log.catchUp();
    if (!this.state.run || otherOwner(this.state)) return;
    const error = { kind: "aborted", message: "skiff was stopped before it had finished." } as const;
    for (const fact of closingFacts(this.state, { outcome: "interrupted", error })) this.log.record(fact);
  }

  /** To be called before any change: refuses while another process is running the session. */
  claim(): void {
    if (this.removed) throw new Problem(`Session ${this.id} has been deleted.`, "not-found");
    this.refresh();
    const pid = otherOwner(this.state);
    if (pid)
      throw new Problem(
        `Session ${this.id} is being run by another skiff (process ${pid}). Wait for it, stop it, or fork the session.`,
        "busy",
      );
  }

  requireIdle(): void {
    this.claim();
    if (this.run || this.restoring) throw this.busy();
  }

  /** Runs work on the session's files, which no run and no other such work may overlap. */
  async exclusively<T>(work: () => Promise<T>): Promise<T> {
    this.requireIdle();
    this.restoring = true;
    try {
      return await work();
    } finally {
      this.restoring = false;
    }
  }

  private busy(): Problem {
    return new Problem(`Session ${this.id} is busy. Wait for it, or interrupt it.`, "busy");
  }

  private holderOf(id: string): Input | Entry | undefined {
    return this.state.inbox.find((input) => input.id === id) ?? this.state.entries.findLast((entry) => entry.id === id);
  }
}
