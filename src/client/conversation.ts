// The session in view, its subagents, and the choices that its next prompt will carry. There is no session until it is needed.
import { addCharges, NO_CHARGE } from "../agent/transcript.ts";
import { countedTokens, historyTokens } from "../agent/token-count.ts";
import { messageOf, Problem } from "../base/errors.ts";
import type { Charge, ModelRef } from "../model/types.ts";
import { modeOf, modeRules } from "../policy/builtin.ts";
import type { Mode } from "../policy/types.ts";
import type { Check } from "../present/work-shapes.ts";
import type { Backend, Calls, ModelChoice, NewSession, Overview, PromptRequest, Scope } from "../session/backend.ts";
import type { Ask, SessionEvent } from "../session/events.ts";
import { lastStep, type SessionInfo, type SessionState, standingEntries } from "../session/state.ts";
import { slashCommand } from "../session/typed.ts";

export interface Waiting {
  ask: Ask;
  state: SessionState;
}

export class Conversation {
  state?: SessionState;
  readonly subagents = new Map<string, SessionState>();
  overview?: Overview;
  sandbox?: Awaited<ReturnType<Calls["sandbox"]>>;
  /** The model that the next prompt would get, or else why there is none. */
  choice?: ModelChoice;
  noModel?: string;
  /** How full the context is. */
  tokens = 0;
  private wantedAgent?: string;
  private wantedMode?: Mode;
  /** Those of the session that has yet to begin. */
  private wantedFolders?: string[];
  /** Those that every new session starts with. */
  private launchFolders?: string[];
  /** The overview's folder, and the one that it was asked about. */
  private located?: { asked: string; found: string };
  private wantedCheck?: Check;
  /** By the agent that was in use. The last one also serves agents that have no model of their own. */
  private readonly picked = new Map<string, ModelRef>();
  private lastPicked?: ModelRef;
  private readonly subagentCharges = new Map<string, Charge>();
  private refreshes = 0;

  constructor(
    private readonly backend: Backend,
    private readonly home: string,
    { agent, mode }: { agent?: string; mode?: Mode } = {},
  ) {
    [this.wantedAgent, this.wantedMode] = [agent, mode];
  }

  /** Where the session works, which its paths are shown against. */
  get directory(): string {
    return this.state?.info.place.directory ?? this.overview?.place.directory ?? this.home;
  }

  /** The folder to act in. After a landing the session's worktree is gone, and this is the folder that it came from. */
  get existingDirectory(): string {
    const { directory, located } = this;
    return located?.asked === directory ? located.found : directory;
  }

  get scope(): Scope {
    return { directory: this.directory, sessionID: this.state?.info.id };
  }

  get busy(): boolean {
    return this.state?.run !== undefined;
  }

  /** Whether a command is running that a call, or the user, is waiting for. */
  get awaitsCommand(): boolean {
    const last = this.state?.entries.findLast((entry) => entry.type === "step" || entry.type === "shell");
    if (!last || last.ended) return false;
    return last.type === "shell" || Object.values(last.running ?? {}).some(({ metadata }) => metadata?.jobID);
  }

  get agent(): string {
    return this.wantedAgent ?? this.overview?.agents[0]?.name ?? "";
  }

  /** The model that the user has picked, if any. */
  get model(): ModelRef | undefined {
    return this.picked.get(this.agent) ?? (this.agentModel ? undefined : this.lastPicked);
  }

  /** The choice of model, unless it is only a guess. */
  get chosen(): ModelChoice | undefined {
    return this.choice?.guessed ? undefined : this.choice;
  }

  /** What every prompt that a person sends from here carries. */
  get promptOptions(): Pick<PromptRequest, "agent" | "model" | "terms"> {
    return { agent: this.agent, model: this.model, terms: { planExit: true } };
  }

  /** Whether the user, config or the session says which model to use. */
  get modelNamed(): boolean {
    return Boolean(this.model ?? this.agentModel ?? this.overview?.model ?? this.state?.info.model);
  }

  private get agentModel(): string | undefined {
    return this.overview?.agents.find(({ name }) => name === this.agent)?.model;
  }

  /** Undefined means the rules of config. */
  get mode(): Mode | undefined {
    const rules = this.state?.info.rules;
    return rules ? modeOf(rules) : this.wantedMode;
  }

  /** The folders that the user has opened beside the project. */
  get folders(): string[] {
    return (this.state ? this.state.info.folders : this.wantedFolders) ?? [];
  }

  get check(): Check | undefined {
    return this.state ? this.state.info.check : this.wantedCheck;
  }

  /** What the session and its subagents have used. */
  get charge(): Charge {
    return [...this.subagentCharges.values()].reduce(addCharges, this.state?.info ?? NO_CHARGE);
  }

  /** The requests and questions that wait, here or in a subagent. */
  get waiting(): Waiting[] {
    return [this.state ?? [], ...this.subagents.values()]
      .flat()
      .flatMap((state) => state.asks.map((ask) => ({ ask, state })));
  }

  /** With no id, the next prompt starts a new session, with the same agent and model, and any mode or check that was chosen here. */
  async open(sessionID?: string): Promise<void> {
    const state = sessionID === undefined ? undefined : await this.backend.follow(sessionID);
    if (state?.info.model) this.forgetPicks();
    else if (this.chosen) this.pick(this.chosen.ref);
    this.wantedAgent = state?.info.agent ?? this.wantedAgent;
    this.wantedFolders = this.launchFolders;
    this.state = state;
    this.subagents.clear();
    this.subagentCharges.clear();
    this.count();
    if (!state) return;
    for (const info of await this.backend.list({ parentID: sessionID })) {
      this.subagentCharges.set(info.id, info);
      // One that works in the background belongs to no running call, and may be waiting for an approval.
      const mayBeJob = state.jobs?.some(({ kind }) => kind === "subagent") && (info.busy ?? 0) > (info.idle ?? 0);
      if (mayBeJob) this.subagents.set(info.id, await this.backend.follow(info.id));
    }
    for (const { metadata } of Object.values(lastStep(state)?.running ?? {}))
      if (typeof metadata?.sessionId === "string")
        this.subagents.set(metadata.sessionId, await this.backend.follow(metadata.sessionId));
  }

  /** Makes the session, if there is none yet. */
  async begin(setup?: Partial<NewSession>): Promise<SessionState> {
    return (this.state ??= await this.backend.follow((await this.create(setup)).id));
  }

  /** Makes a session with the choices that were made here, and leaves the one in view as it is. */
  create(setup?: Partial<NewSession>): Promise<SessionInfo> {
    const rules = this.wantedMode && modeRules(this.wantedMode);
    const { directory, wantedFolders: folders, wantedCheck: check } = this;
    return this.backend.create({ directory, rules, folders, check, ...setup });
  }

  /** Asks again what config, trust and the user's choices add up to. */
  async refresh(): Promise<void> {
    const turn = ++this.refreshes;
    const { scope } = this;
    this.overview = await this.backend.overview(scope);
    this.located = { asked: scope.directory, found: this.overview.place.directory };
    const prompt = { ...this.scope, agent: this.wantedAgent, model: this.model };
    const found = await this.backend.chooseModel(prompt).catch(messageOf);
    if (turn !== this.refreshes && this.choice) return;
    [this.choice, this.noModel] = typeof found === "string" ? [undefined, found] : [found, undefined];
  }

  setAgent(name: string): void {
    this.wantedAgent = name;
  }

  pick(model: ModelRef): void {
    this.picked.set(this.agent, (this.lastPicked = model));
  }

  /** A model that cannot be used is refused here, and the choice stays as it was. */
  async useModel(model: ModelRef): Promise<void> {
    await this.backend.chooseModel({ ...this.scope, model });
    this.pick(model);
    await this.refresh();
  }

  /** What typed text means as a prompt: one of the project's commands, or else itself. */
  async contentOf(text: string): Promise<Pick<PromptRequest, "command" | "text" | "mentions">> {
    const command = slashCommand(text);
    if (command && (await this.backend.commands(this.scope)).some(({ name }) => name === command.name))
      return { command };
    // A path may start a prompt too.
    if (command && /^[\w-]+$/.test(command.name))
      throw new Problem(
        `There is no command /${command.name}. Type / for a list, or start with a space to send it as text.`,
      );
    return { text, mentions: true };
  }

  async setMode(mode: Mode | undefined): Promise<void> {
    this.wantedMode = mode;
    if (this.state) await this.backend.update({ sessionID: this.state.info.id, rules: mode ? modeRules(mode) : [] });
  }

  /** An empty command clears it. */
  async setCheck(check: Check): Promise<void> {
    this.wantedCheck = check.command ? check : undefined;
    if (this.state) await this.backend.update({ sessionID: this.state.info.id, check });
  }

  /** Resolves with their real paths. */
  async addFolders(paths: string[]): Promise<string[]> {
    const found = await this.backend.findFolders({ directory: this.existingDirectory, paths });
    await this.setFolders([...this.folders, ...found]);
    return found;
  }

  /** Opens them to this session, and to each new one until they are revoked. */
  async addLaunchFolders(paths: string[]): Promise<void> {
    this.launchFolders = await this.addFolders(paths);
  }

  async revokeFolder(folder: string): Promise<void> {
    const isOther = (one: string) => one !== folder;
    this.launchFolders = this.launchFolders?.filter(isOther);
    await this.setFolders(this.folders.filter(isOther));
  }

  private async setFolders(folders: string[]): Promise<void> {
    this.wantedFolders = [...new Set(folders)];
    if (this.state) await this.backend.update({ sessionID: this.state.info.id, folders: this.wantedFolders });
  }

  /** Returns whether the event is of this conversation. */
  hear(event: SessionEvent, state: SessionState): boolean {
    const { id, parentID } = state.info;
    if (id === this.state?.info.id) {
      if (/^(step|compaction)\.ended|^revert|^folded/.test(event.type)) this.count();
      // An accepted plan goes on with another agent.
      const last = event.type === "input.delivered" && state.entries.at(-1);
      if (last && last.type === "prompt" && last.synthetic && !last.metadata?.jobID) this.wantedAgent = last.agent;
      return true;
    }
    if (!parentID || (parentID !== this.state?.info.id && !this.subagents.has(parentID))) return false;
    this.subagentCharges.set(id, state.info);
    if (event.type === "run.ended") this.subagents.delete(id);
    else if (state.run) this.subagents.set(id, state);
    return true;
  }

  private forgetPicks(): void {
    this.picked.clear();
    this.lastPicked = undefined;
  }

  private count(): void {
    const transcript = this.state && { ...this.state, entries: standingEntries(this.state) };
    this.tokens = transcript ? (countedTokens(transcript) ?? historyTokens(transcript)) : 0;
  }
}
