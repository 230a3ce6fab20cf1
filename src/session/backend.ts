// All that a front end may ask of a skiff, whether that is this process or a server.
import type { Prompt } from "../agent/transcript.ts";
import type { Place } from "../base/paths.ts";
import type { Agent } from "../config/types.ts";
import type { McpStatus } from "../extensions/controls.ts";
import type { ModelInfo, ModelRef, ProviderInfo } from "../model/types.ts";
import type { FileDiff, Restored } from "../workspace/types.ts";
import type { Attachment } from "./attachments.ts";
import type { SlashCommand } from "./commands.ts";
import type { Answer, Delivery, Setup, Work } from "./events.ts";
import type { Listener } from "./log.ts";
import type { NoticeListener } from "./runtime.ts";
import type { SessionInfo, SessionState } from "./state.ts";
import type { SessionQuery } from "./store.ts";

type InSession = { sessionID: string };

/** Whose config answers: a session's, with the trust that it was given, or else the directory's. */
export interface Scope {
  directory: string;
  sessionID?: string;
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
  /** Every ask that need not be a person's is approved. */
  auto: boolean;
}

export interface ModelChoice {
  ref: ModelRef;
  info: ModelSummary;
  /** Nothing names this model and it was never used: it is only the best of a provider whose key was found. */
  guessed: boolean;
}

export interface PromptRequest extends InSession {
  text: string;
  attachments?: Attachment[];
  /** Also attaches the files that the text names as `@path`, `@"a path"` or `@path#10-20`. */
  mentions?: boolean;
  /** A slash command, whose arguments are `text`. */
  command?: string;
  agent?: string;
  model?: ModelRef;
  delivery?: Delivery;
}

/** Each takes one object, and both that and the result survive JSON. A refusal rejects with a `Problem`. */
export interface Calls {
  create(setup: { directory: string } & Partial<Omit<Setup, "place">>): Promise<SessionInfo>;
  list(query: SessionQuery): Promise<SessionInfo[]>;
  remove(at: InSession): Promise<void>;
  /** Copies the entries before `before`, or all. */
  fork(at: InSession & { before?: string }): Promise<SessionInfo>;
  update(change: InSession & Partial<Omit<Setup, "place">> & { directory?: string }): Promise<void>;
  /** These two resolve with the input's id, once it is in the inbox. */
  prompt(request: PromptRequest): Promise<string>;
  submit(request: InSession & { work: Exclude<Work, { type: "prompt" }>; delivery?: Delivery }): Promise<string>;
  /** Resolves once the run has ended, with whether there was one. */
  interrupt(at: InSession): Promise<boolean>;
  /** Takes input back from the inbox, or with `delivery` changes when it is due. */
  reconsider(at: InSession & { inputID: string; delivery?: Delivery }): Promise<void>;
  answer(at: InSession & { askID: string; answer: Answer }): Promise<void>;
  undo(at: InSession): Promise<Restored & { prompt: Prompt }>;
  redo(at: InSession): Promise<Restored>;
  revert(at: InSession & { entryID: string; files?: boolean }): Promise<Restored>;
  /** Of the turn that `promptID` began, or of all. */
  diff(at: InSession & { promptID?: string }): Promise<FileDiff[]>;
  /** The conversation as Markdown. */
  export(at: InSession): Promise<string>;

  overview(scope: Scope): Promise<Overview>;
  /** The model that a prompt with these wishes would get. It rejects if that one cannot be used. */
  chooseModel(wish: Scope & { agent?: string; model?: ModelRef; variant?: string }): Promise<ModelChoice>;
  /** A `local` one is a server on the backend's machine, which needs no key. */
  providers(scope: Scope): Promise<(ProviderInfo & { local: boolean })[]>;
  models(scope: Scope & { providerID: string }): Promise<ModelSummary[]>;
  /** Skills are among them, with the source `skill`. */
  commands(scope: Scope): Promise<CommandSummary[]>;
  sandbox(scope: Scope): Promise<{ active: boolean; reason: string; fix?: string }>;
  saveKey(scope: Scope & { providerID: string; key: string; metadata?: Record<string, string> }): Promise<void>;
  /** With `start`, the enabled servers are started and waited for first. */
  mcpStatus(scope: Scope & { start?: boolean }): Promise<Record<string, McpStatus>>;
  /** Connects or disconnects a server, for as long as the backend runs. */
  mcpSwitch(scope: Scope & { name: string; on: boolean }): Promise<McpStatus>;
  /** Paths relative to the directory, best first. A folder's ends in a slash. */
  findFiles(search: { directory: string; query: string; limit: number }): Promise<string[]>;
}

export interface Backend extends Calls {
  /** Hears at least the followed sessions, and the subagents that they start from then on. Returns its own undoing. */
  subscribe(listener: Listener): () => void;
  onNotice(listener: NoticeListener): () => void;
  /** The very object that listeners are given for this session. It stays current, and must not be changed. */
  follow(sessionID: string): Promise<SessionState>;
}
