// The one door: all that a front end may ask of a skiff, whether that is this process or a server.
// The calls about a session's life are here. Each other group is in `backend/`, where the code that answers a call also declares it.
import type { Budget } from "../agent/budget.ts";
import type { Failure } from "../agent/failure.ts";
import type { Entry, Part } from "../agent/transcript.ts";
import type { Place } from "../base/paths.ts";
import type { Agent, Config, Rule } from "../config/types.ts";
import type { ExtensionChange } from "../extensions/controls.ts";
import type { ModelInfo, ModelRef } from "../model/types.ts";
import type { JobChange } from "../workspace/jobs/registry.ts";
import type { JobInfo } from "../workspace/jobs/types.ts";
import type { OutputLimits } from "../workspace/types.ts";
import type { SessionStatus } from "../present/status.ts";
import type { Attachment } from "./attachments.ts";
import type { browseCalls } from "./backend/browse-calls.ts";
import type { jobCalls } from "./backend/job-calls.ts";
import type { loginCalls } from "./backend/login-calls.ts";
import type { projectCalls } from "./backend/project-calls.ts";
import type { undoCalls } from "./backend/undo-calls.ts";
import type { workCalls } from "./backend/work-calls.ts";
import type { SlashCommand } from "./commands.ts";
import type {
  Answer,
  Ask,
  Delivery,
  Fact,
  CheckStart,
  ForkPoint,
  Input,
  PromptInput,
  RunResult,
  SessionEvent,
  Setup,
  Terms,
  Work,
} from "./events.ts";
import type { Project, ProjectOptions } from "./projects.ts";
import type { Pruned, PruneRequest } from "./prune.ts";
import type { Listener, SessionInfo, SessionQuery, SessionState } from "./state.ts";
import type { Stats, StatsQuery } from "./stats.ts";

export type InSession = { sessionID: string };

/** Whose config answers: that of a session in the directory, with the trust that it was given, or else the directory's. */
export interface Scope {
  directory: string;
  sessionID?: string;
  /** Those that the prompt will bring, since full mode brings trust. */
  terms?: Terms;
}

type AgentSummary = Pick<Agent, "name" | "description" | "color" | "model">;
export type CommandSummary = Pick<SlashCommand, "name" | "description" | "source" | "hints">;
export type ModelSummary = Pick<ModelInfo, "providerID" | "id" | "name" | "limit" | "prices"> & { variants: string[] };

export interface Overview {
  place: Place;
  /** Those that a person can pick, the default first. */
  agents: AgentSummary[];
  /** The one that config names, if any. */
  model?: string;
  /** What is left out of the project's config until it is trusted. */
  untrusted: string[];
  /** The config files and variables that were read. */
  sources: string[];
  warnings: string[];
  /** How much of a file or of a command's output the model is shown. */
  limits: OutputLimits;
  /** Every ask that need not be a person's is approved. */
  auto: boolean;
}

export interface ModelChoice {
  /** The agent that it was chosen for. */
  agent: string;
  ref: ModelRef;
  info: ModelSummary;
  /** Nothing names this model and it was never used: it is only the best of a provider whose key was found. */
  guessed: boolean;
}

export type SetupChange = Partial<Omit<Setup, "place">>;

export interface NewSession extends SetupChange {
  directory: string;
  id?: string;
  parentID?: string;
  /** For a fork or an import. */
  history?: {
    entries: Entry[];
    created?: number;
    system?: SessionState["system"];
    fork?: ForkPoint;
    checkStart?: CheckStart;
  };
}

export interface ResumeFlags {
  continue?: boolean;
  session?: string;
  fork?: boolean;
}

/** How input enters the inbox. */
export interface Admission {
  /** Chosen by a host. One that was used before adds nothing. */
  id?: string;
  delivery?: Delivery;
  /** false only stores it, for the next run. */
  start?: boolean;
  /** Input that brings rules, or that is unattended, is refused while a run is under way. */
  terms?: Terms;
}

/** A part of a prompt, or what one is made from. */
export type PromptSource =
  | Part
  /** An `optional` one that cannot be read is named to the model, rather than refused. */
  | (Attachment & Pick<Part, "echo"> & { type: "attachment"; optional?: boolean })
  | { type: "resource"; server: string; uri: string }
  | { type: "agent"; name: string }
  | { type: "skill"; name: string };

export interface PromptRequest extends InSession, Admission, Omit<PromptInput, "type" | "parts"> {
  parts?: PromptSource[];
  /** It comes after the parts. */
  text?: string;
  /** Also attaches the files that the text names as `@path`, `@"a path"` or `@path#10-20`. */
  mentions?: boolean;
  /**
   * Settles the agent and the model at once, so that a model that cannot be used is refused rather than failing the run.
   * The session's last agent and variant then do not carry over.
   */
  settleNow?: boolean;
}

export interface SessionSurvey extends SessionInfo {
  status: SessionStatus;
  /** Its own and its subagents'. */
  totalCost: number;
  /** The files have changed since its verdict. */
  stale?: boolean;
  /** The name of its worktree. */
  worktree?: string;
}

/** A session's state, lent to whatever follows the process that runs it. */
export interface Loan {
  state: SessionState;
  /** Tells this backend's listeners of an event that the borrower has applied. */
  announce(event: SessionEvent): void;
  giveBack(): void;
}

type OtherCalls = ReturnType<typeof projectCalls> &
  ReturnType<typeof loginCalls> &
  ReturnType<typeof browseCalls> &
  ReturnType<typeof workCalls> &
  ReturnType<typeof undoCalls> &
  ReturnType<typeof jobCalls>;

/** Each takes one object, and both that and the result survive JSON. A refusal rejects with a `Problem`. */
export interface Calls extends OtherCalls {
  create(setup: NewSession): Promise<SessionInfo>;
  list(query: SessionQuery): Promise<SessionInfo[]>;
  /** The session that the flags name, if any. `continue` means the directory's newest, or else its project's. One whose folder is gone is refused, unless the caller will move it. */
  findEarlier(flags: ResumeFlags & { directory: string; willMove?: boolean }): Promise<SessionInfo | undefined>;
  /** The session to go on with: that one or a fork of it, moved to `directory` if one is given. */
  resume(at: InSession & { fork?: boolean; directory?: string }): Promise<SessionInfo>;
  /** Without `force`, it refuses if a worktree that only this session uses holds work that has not landed. */
  remove(at: InSession & { force?: boolean }): Promise<void>;
  /** Copies the entries before `before`, or all. */
  fork(at: InSession & { before?: string }): Promise<SessionInfo>;
  /** `rules` replaces the list, and applies at once. An agent or a model applies from the next prompt. */
  update(change: InSession & SetupChange): Promise<void>;
  /** These two resolve once the input is in the inbox. Prompts enter it in the order of the calls. */
  prompt(request: PromptRequest): Promise<Input & PromptInput>;
  submit(request: InSession & Admission & { work: Exclude<Work, PromptInput> }): Promise<Input>;
  /** Works through what waits in the inbox, unless that is under way. */
  start(at: InSession): Promise<void>;
  /** Resolves once the run has ended, with whether there was one. What is in the inbox stays there. */
  interrupt(at: InSession & { reason?: Pick<Failure, "kind" | "message"> }): Promise<boolean>;
  /** Takes input back from the inbox, or with `delivery` changes when it is due. */
  reconsider(at: InSession & { inputID: string; delivery?: Delivery }): Promise<void>;
  /** Moves the prompts that wait in an idle session's inbox into its history, unanswered. */
  absorbInbox(at: InSession): Promise<void>;
  answer(at: InSession & { askID: string; answer: Answer }): Promise<void>;
  /** Drops the entries that staged reverts have set aside. */
  commitRevert(at: InSession): Promise<void>;
  /** Takes a part of a prompt, or a block of a step, out of an idle session's conversation. */
  removePart(at: InSession & { entryID: string; index: number }): Promise<void>;
  /** The conversation as Markdown. */
  export(at: InSession): Promise<string>;
  stats(query: StatsQuery): Promise<Stats>;
}

/** Something that the user should hear about a directory, such as an extension that failed. */
export type NoticeListener = (notice: { directory: string; message: string }) => void;

export interface Backend extends Calls {
  /** Hears at least the followed sessions, and the subagents that they start from then on. Returns its own undoing. */
  subscribe(listener: Listener): () => void;
  onNotice(listener: NoticeListener): () => void;
  /** The very object that listeners are given for this session. It stays current, and must not be changed. */
  follow(sessionID: string): Promise<SessionState>;
  /** Resolves when the backend is not running the session, with how its last run ended. */
  settled(sessionID: string): Promise<RunResult | undefined>;
}

export interface BackendOptions extends ProjectOptions {
  /** For input that brings none, such as a plugin's. `auto` here also trusts projects for the life of the process. */
  terms?: Terms;
  /** Rules that bind every session of the process, whatever its own say. */
  ceiling?: (config: Config) => Rule[];
  /** Asks the small model for titles. */
  titles?: boolean;
  /** false loads no plugins. */
  plugins?: boolean;
  /** The project of the last `overview` keeps its servers running, however long it is idle. */
  keepOpen?: boolean;
  budget?: Budget;
}

export interface ClientAsk extends InSession {
  ask: Ask & { type: "permission" };
  agent?: string;
  /** Cancels the ask. */
  signal: AbortSignal;
}

/** What a front end in the same process may also do. Servers need these to answer without waiting, and to list config. */
export interface LocalBackend extends Backend {
  readonly options: BackendOptions;
  /** True from the start of `close`. */
  readonly closing: boolean;
  /** Like `follow`, but at once. It throws if there is no such session. */
  state(sessionID: string): SessionState;
  /** From the index, without loading the session. */
  info(sessionID: string): SessionInfo | undefined;
  /** The sessions that this process is running, parents before their subagents. */
  running(): SessionState[];
  /** Those, and the idle ones in which a client has opened an ask. */
  live(): SessionState[];
  /** A session's facts from place `from` on. */
  readLog(sessionID: string, from: number, each: (event: SessionEvent) => void): void;
  /** A session's stored facts of some types, in order. */
  factsOf<T extends Fact["type"]>(sessionID: string, ...types: T[]): Extract<Fact, { type: T }>[];
  /** The state that the first `count` facts gave. */
  pastState(sessionID: string, count: number): SessionState;
  sessionCount(): number;
  /** Reads the whole store, and gives a sentence for each fault in it. */
  findDamage(): Promise<string[]>;
  /** The name of another living process that is running the session. */
  otherProcess(sessionID: string): string | undefined;
  borrow(sessionID: string): Loan;
  /** Deletes sessions by age and size, and returns those that it chose. */
  prune(request: PruneRequest): Promise<Pruned[]>;

  /** Asks the session's model about the conversation, which stays as it is. */
  askAside(at: InSession & { question: string; signal: AbortSignal }): Promise<string>;
  /** Judges a client's own action by the session's rules, and opens the ask if they say to ask. */
  judge(request: ClientAsk): Promise<Rule["action"]>;
  /** Replaces the variables that an idle session's commands get. */
  setEnvironment(at: InSession & { variables: Record<string, string> }): Promise<void>;
  /** Hears of every command, terminal and background subagent. Returns its own undoing. */
  onJob(listener: (change: JobChange, job: JobInfo) => void): () => void;

  /** A directory's config, providers and extensions. It never asks for trust. */
  project(scope: Scope): Promise<Project>;
  /** Makes the next use of the directory, or without one of every directory, load it afresh. Returns which those are. */
  reload(directory?: string): string[];
  notify(directory: string, message: string): void;
  onExtensionChange(listener: (change: ExtensionChange) => void): () => void;
  /** Settles every run, and ends every program that skiff has started. */
  close(reason?: Pick<Failure, "kind" | "message">): Promise<void>;
}
