// What lies behind a local backend: the store, the projects, and the sessions that are in memory.
import { Budget } from "../agent/budget.ts";
import { Stop } from "../agent/failure.ts";
import { messageOf, Problem } from "../base/errors.ts";
import { newID } from "../base/ids.ts";
import { log } from "../base/log.ts";
import { paths } from "../base/paths.ts";
import { keepSecretsOfCommand } from "../base/secret-commands.ts";
import { findPlace } from "../config/place.ts";
import type { Config, Rule } from "../config/types.ts";
import type { Extension } from "../extensions/extension.ts";
import { isFullMode } from "../policy/rules.ts";
import type { BackendOptions, NewSession, NoticeListener } from "./backend.ts";
import type { Fact, SessionEvent, Terms } from "./events.ts";
import { collectBetweenSteps } from "./garbage.ts";
import type { RuntimeHooks } from "./hook-host.ts";
import type { Leftovers } from "./leftovers.ts";
import { SessionJobs } from "./jobs.ts";
import { Log } from "./log.ts";
import { type LoadPlugins, Projects } from "./projects.ts";
import { Session } from "./session.ts";
import { type Listener, NoSuchSession, type SessionState } from "./state.ts";
import { Store } from "./store.ts";

/** Idle sessions beyond these are read from the store again when they are next wanted. */
const KEPT_WARM = 8;

export class Runtime {
  readonly projects: Projects;
  readonly jobs = new SessionJobs(this);
  readonly budget: Budget;
  /** The sessions that this process is running. */
  readonly active = new Set<Session>();
  /** Those in which a client has opened an ask. With no run, nothing else would keep them in memory. */
  readonly asking = new Set<Session>();
  /** The roots of the worktrees that this process has worked in. Those that hold no work go when it closes. */
  readonly usedWorktrees = new Set<string>();
  private opened?: Store;
  private hooks?: RuntimeHooks;
  private readonly listeners = new Set<Listener>();
  private readonly noticeListeners = new Set<NoticeListener>();
  /** Weak, so that a session lives just as long as something uses it, and never twice. */
  private readonly sessions = new Map<string, WeakRef<Session>>();
  private readonly collected = new FinalizationRegistry<string>(
    (id) => this.sessions.get(id)?.deref() ?? this.sessions.delete(id),
  );
  private readonly warm = new Set<Session>();
  closing = false;

  constructor(
    readonly options: BackendOptions,
    loadPlugins?: LoadPlugins,
  ) {
    this.projects = new Projects(
      options,
      (directory, message) => this.notify(directory, message),
      (config) => this.loadHooks(config),
      loadPlugins,
    );
    this.budget = options.budget ?? new Budget();
  }

  get store(): Store {
    return (this.opened ??= new Store(paths.store));
  }

  /** A request's terms, over the process's own. */
  termsWith(given?: Terms): Terms {
    return { ...this.options.terms, ...given };
  }

  /** Full mode brings trust in a project with it, and so does `--auto` of this process, but not that of a client. */
  trusts(terms?: Terms, sessionRules: Rule[] = []): boolean {
    return Boolean(this.options.terms?.auto) || isFullMode([...sessionRules, ...(this.termsWith(terms).rules ?? [])]);
  }

  /** Hears every session's events. Returns a function that ends the subscription. */
  subscribe(listener: Listener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  onNotice(listener: NoticeListener): () => void {
    this.noticeListeners.add(listener);
    return () => this.noticeListeners.delete(listener);
  }

  notify(directory: string, message: string): void {
    log("WARN", message);
    for (const listener of this.noticeListeners) listener({ directory, message });
  }

  create({ directory, id = newID("ses"), parentID, history, ...given }: NewSession): Session {
    if (this.store.info(id))
      throw new Problem(
        `Session ${id} already exists. Continue it with --session, or remove it with \`skiff session delete\`.`,
      );
    if (parentID && this.session(parentID).removed) throw new NoSuchSession(`Session ${parentID} has been deleted.`);
    if (given.check) keepSecretsOfCommand(given.check.command);
    const setup = { ...given, place: findPlace(directory), title: given.title ?? "", rules: given.rules ?? [] };
    const facts = (history?.entries ?? []).map((entry): Fact => ({ type: "copied", entry }));
    if (history?.system) {
      const { key, fixed, known } = history.system;
      facts.push({ type: "system.fixed", key, sections: fixed }, { type: "system.amended", sections: known });
    }
    const { created, fork, checkStart } = history ?? {};
    const first = { type: "created", id, parentID, setup, created, fork, checkStart } as const;
    return this.adopt(Log.create(this.store, this.announce, first, facts));
  }

  /** The session as it stands, whichever process last worked on it. */
  session(id: string): Session {
    const known = this.sessions.get(id)?.deref();
    if (known && this.active.has(known)) return known;
    const loaded = this.store.info(id) && (known?.log ?? Log.load(this.store, this.announce, id));
    if (!loaded) throw new NoSuchSession(`There is no session ${id}. \`skiff session list\` shows them.`);
    const session = known ? this.keepWarm(known) : this.adopt(loaded);
    session.refresh();
    return session;
  }

  /**
   * Deletes a session and its children from the disk, with the worktrees that only they use. One that holds work refuses
   * that, unless `force`. Whoever passes `leftovers` erases those, once for many sessions.
   */
  async remove(id: string, { leftovers, force }: { leftovers?: Leftovers; force?: boolean } = {}): Promise<void> {
    const own = leftovers ?? new (await import("./leftovers.ts")).Leftovers(this.store);
    const roots = await this.worktreesToRemove(id, force);
    await this.removeFamily(id, own);
    if (!leftovers) own.erase();
    for (const root of roots) await (await import("./worktrees/lifecycle.ts")).discardWorktree(this, root, force);
  }

  /** The roots of the worktrees that would go with a session. Unless `force`, it throws if one holds work. */
  async worktreesToRemove(id: string, force = false): Promise<string[]> {
    const family = this.store.family(this.session(id).state.info);
    if (!family.some(({ place }) => place.repository)) return [];
    const { requireLanded, worktreesOnlyOf } = await import("./worktrees/lifecycle.ts");
    const roots = worktreesOnlyOf(this, family);
    for (const root of force ? [] : roots)
      await requireLanded(this, root, `Land it, or throw it away with: skiff session delete --force ${id}`);
    return roots;
  }

  private async removeFamily(id: string, leftovers: Leftovers): Promise<void> {
    const session = this.session(id);
    session.claim();
    session.removed = true;
    try {
      await session.interrupt();
      session.asks.cancel();
      await this.jobs.endJobs(id);
      for (const child of this.store.list({ parentID: id })) await this.removeFamily(child.id, leftovers);
      await this.jobs.forget(id);
      await this.hooks?.sessions.end(id, "clear");
      leftovers.note(id);
      this.store.remove(id);
    } catch (error) {
      session.removed = false;
      throw error;
    }
    this.sessions.delete(id);
    this.warm.delete(session);
    session.log.show({ type: "deleted" });
  }

  /** Settles every run, and ends every program that skiff has started. */
  async close(reason: Stop = new Stop("aborted", "skiff was stopped.")): Promise<void> {
    this.closing = true;
    await Promise.all([...this.active].map((session) => session.interrupt(reason)));
    await this.hooks?.sessions.close();
    await Promise.all([this.projects.close(), this.jobs.closeAll()]);
    if (!this.usedWorktrees.size) return;
    const { leaveWorktree } = await import("./worktrees/lifecycle.ts");
    for (const root of this.usedWorktrees)
      await leaveWorktree(this, root).catch((error: unknown) => this.notify(root, messageOf(error)));
  }

  readonly announce = (event: SessionEvent, state: SessionState): void => {
    this.jobs.hear(event, state);
    collectBetweenSteps(event, this.active.size || 1);
    for (const listener of this.listeners) {
      try {
        listener(event, state);
      } catch (error) {
        // One front end's fault must not cost the run its work.
        log("ERROR", `A listener failed on ${event.type}: ${(error as Error).stack ?? messageOf(error)}`);
      }
    }
  };

  private async loadHooks(config: Config): Promise<Extension> {
    const { RuntimeHooks } = await import("./hook-host.ts");
    return (this.hooks ??= new RuntimeHooks(this)).extension(config);
  }

  private adopt(sessionLog: Log): Session {
    const session = new Session(this, sessionLog);
    this.sessions.set(session.id, new WeakRef(session));
    this.collected.register(session, session.id);
    return this.keepWarm(session);
  }

  private keepWarm(session: Session): Session {
    this.warm.delete(session);
    this.warm.add(session);
    if (this.warm.size > KEPT_WARM) this.warm.delete(this.warm.values().next().value!);
    return session;
  }
}
