// One session in memory: its inbox, its run and the changes that may be made to it. Only a backend hands it commands.
import { existsSync } from "node:fs";
import { Stop } from "../agent/failure.ts";
import { Problem } from "../base/errors.ts";
import { newID } from "../base/ids.ts";
import type { Place } from "../base/paths.ts";
import { keepSecretsOfCommand } from "../base/secret-commands.ts";
import { Asks } from "./asks.ts";
import type { Admission, Loan, SetupChange } from "./backend.ts";
import type { Answer, Delivery, Input, RunResult, Terms, Work } from "./events.ts";
import { factsOfLostJobs } from "./job-notices.ts";
import type { Log } from "./log.ts";
import { forgetOwner, isAlive } from "./owner.ts";
import type { Project } from "./projects.ts";
import { closingFacts } from "./run/closing.ts";
import { Run, type Supervision } from "./run/run.ts";
import type { Runtime } from "./runtime.ts";
import { holderOf, idClashes, NoSuchSession, type SessionState } from "./state.ts";

const worktrees = () => import("./worktrees/lifecycle.ts");

export class Session {
  readonly id: string;
  readonly state: SessionState;
  readonly asks: Asks;
  run?: Run;
  /** The terms that came with the input in the inbox, by its id. */
  readonly inboxTerms = new Map<string, Terms>();
  /** Set from the start of its deletion, after which it takes no more changes. */
  removed = false;
  private restoring = false;
  private lent = false;
  private admitting?: Promise<unknown>;
  /** The owner of a run that was found dead, until its lock file has been removed. */
  private deadOwner?: string;

  constructor(
    readonly runtime: Runtime,
    readonly log: Log,
  ) {
    this.state = log.state;
    this.id = log.state.info.id;
    this.asks = new Asks(log);
  }

  get parent(): Session | undefined {
    const { parentID } = this.state.info;
    return this.run?.supervision?.parent ?? (parentID ? this.runtime.session(parentID) : undefined);
  }

  /** Those of the run under way or of the one that left subagents working, or else the process's own. */
  get terms(): Terms {
    return this.run?.terms ?? this.runtime.jobs.termsOfSubagents(this.id) ?? this.runtime.termsWith();
  }

  /** Its directory's project, with as much trust as the session has, or would have under `terms`. It never asks. */
  async project(terms = this.terms): Promise<Project> {
    const { projects } = this.runtime;
    const { place, rules } = this.state.info;
    // A worktree goes once it holds no work. Until a run makes it again, the folder that it came from stands in.
    const origin = place.repository && !existsSync(place.root) && (await worktrees()).originOf(place);
    const directory = origin || place.directory;
    const parent = this.parent;
    if (parent?.state.info.place.directory === directory) return parent.project();
    if (this.runtime.trusts(terms, rules)) return projects.get(directory, true);
    const project = await projects.get(directory);
    const { trust } = this.state;
    return trust?.granted && trust.hash === project.config.trust.hash ? projects.get(directory, true) : project;
  }

  /** Makes the session's worktree again, if it had one and that has gone. */
  async enterWorktree(): Promise<void> {
    const { place } = this.state.info;
    if (place.repository)
      await (await worktrees()).reenterWorktree(this.runtime, place, async () => (await this.project()).config);
  }

  /** For work that prepares input and submits it. Input then enters the inbox in the order it came, and before a later interrupt. */
  inOrder<T>(work: () => Promise<T>): Promise<T> {
    const done = this.admitting?.then(work) ?? work();
    this.admitting = Promise.allSettled([done]).then(() => {});
    return done;
  }

  /** Puts work in the inbox, unchecked. A prompt from outside comes through `admitPrompt`. */
  submit(work: Work, { id, delivery = "steer", start = true, terms }: Admission = {}): Input {
    // The asks and rules of a run under way belong to whoever started it.
    if (terms?.unattended || terms?.rules?.length) this.requireIdle();
    else this.claim();
    if (this.restoring) throw this.busy();
    if (this.runtime.closing) throw new Problem("skiff is shutting down.", "busy");
    const input: Input = { ...work, id: id ?? newID("msg"), time: Date.now(), delivery };
    if (idClashes(this.state, id, work.type))
      throw new Problem(`The id ${id} belongs to another kind of message. Choose a new one.`);
    const repeated = id ? holderOf(this.state, id) : undefined;
    if (repeated) {
      if (start && "delivery" in repeated) this.start();
      return repeated.type === "prompt" ? { delivery, ...repeated } : input;
    }
    if (work.type !== "move") this.commitRevert();
    if (work.type === "shell") keepSecretsOfCommand(work.command);
    this.log.record({ type: "input.queued", input });
    if (terms) this.inboxTerms.set(input.id, terms);
    if (start) this.start();
    return input;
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
    if (!this.state.inbox.some((input) => input.id === id))
      throw new Problem(`Input ${id} is not waiting in the inbox.`, "not-found");
    if (this.run?.delivering === id)
      throw new Problem(`Input ${id} is being delivered. Interrupt the session instead.`, "busy");
    if (!delivery) this.inboxTerms.delete(id);
    this.log.record(delivery ? { type: "input.changed", id, delivery } : { type: "input.cancelled", id });
  }

  answer(id: string, answer: Answer): void {
    this.claim();
    this.asks.answer(id, answer);
    if (answer.type === "reject" && !answer.message) this.run?.decline();
    if (answer.type === "always") for (const session of this.runtime.active) session.asks.review();
  }

  /** `rules` replaces the list, and applies at once. An agent or a model applies from the next prompt. */
  update({ agent, model, ...setup }: SetupChange): void {
    this.claim();
    if (setup.check) keepSecretsOfCommand(setup.check.command);
    const given = Object.entries(setup).filter(([, value]) => value !== undefined);
    if (given.length) this.log.record({ type: "updated", setup: Object.fromEntries(given) });
    if (agent) this.log.record({ type: "updated", setup: { agent }, markID: newID("msg") });
    if (model) this.log.record({ type: "updated", setup: { model }, markID: newID("msg") });
  }

  /** The one way to another directory. The reducer forgets what tools noted about the old one, and the trust given there. */
  async moveTo(place: Place): Promise<void> {
    await this.runtime.jobs.close(this.id);
    this.log.record({ type: "updated", setup: { place } });
  }

  /** Drops the entries that a staged revert has set aside. New input does so too. */
  commitRevert(): void {
    // Dropping them now would leave no way to bring back the rest of their files.
    if (this.state.reverts.at(-1)?.unfinished)
      throw new Problem("An undo or a redo was cut short. Run undo or redo again first, to finish it.");
    if (this.state.reverts.length) this.log.record({ type: "revert.committed" });
  }

  /** Takes in what other processes have done, and shows a run or a job whose process has died as ended. It writes nothing. */
  refresh(): void {
    if (this.run || this.lent) return;
    this.log.catchUp();
    this.closeDeadRun();
    if (!this.state.run) for (const fact of factsOfLostJobs(this.state)) this.log.assume(fact);
  }

  /** While another process runs the session, the borrower keeps its state current in place of the store. */
  lend(): Loan {
    this.lent = true;
    return {
      state: this.state,
      announce: (event) => this.runtime.announce(event, this.state),
      giveBack: () => {
        this.lent = false;
        this.refresh();
      },
    };
  }

  private closeDeadRun(): void {
    const owner = this.state.run?.owner;
    if (owner === undefined || isAlive(owner)) return;
    // The owner may have ended its run in good order since the log was read.
    this.log.catchUp();
    if (this.state.run?.owner !== owner) return;
    const error = { kind: "aborted", message: "skiff was stopped before it had finished." } as const;
    for (const fact of closingFacts(this.state, { outcome: "interrupted", error })) this.log.assume(fact);
    this.deadOwner = owner;
  }

  /** To be called before any change: refuses while another process is running the session. */
  claim(): void {
    if (this.removed) throw new NoSuchSession(`Session ${this.id} has been deleted.`);
    this.refresh();
    if (this.deadOwner) forgetOwner(this.deadOwner);
    this.deadOwner = undefined;
    if (this.run || !this.state.run) return;
    const pid = Number.parseInt(this.state.run.owner);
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
    return new Problem(`Session ${this.id} is busy. Wait for it, interrupt it, or fork it.`, "busy");
  }
}
