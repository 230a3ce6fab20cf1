import type { Settings } from "../config/schema.ts";
import type { Agent } from "../config/types.ts";
import type { Call, Model, ModelRequest } from "../model/types.ts";
import type { Outcome } from "../tools/run.ts";
import type { Tool } from "../tools/tool.ts";
import type { FileChange } from "../workspace/types.ts";
import type { Budget } from "./budget.ts";
import type { AgentFact, AgentProgress, Prompt, Transcript } from "./transcript.ts";

/** What any request to a model on a session's behalf needs, be it a step or a summary. */
export interface AgentContext {
  sessionID: string;
  agent: Agent;
  /** Replaced when a fallback takes over. */
  model: Model;
  /** The fallback models not yet tried, in order. Each resolves with undefined if its model cannot be used. */
  fallbacks: (() => Promise<Model | undefined>)[];
  /** The model that config names for summaries, if it can be used. */
  summarizer(): Promise<Model | undefined>;
  /** Kept up to date by `record` and `show`. */
  transcript: Readonly<Transcript>;
  compaction: NonNullable<Settings["compaction"]>;
  cache: NonNullable<Settings["cache"]>;
  /** The working directory, from which the model is told paths. */
  directory: string;
  /** Whether work is under way that will lead to another request, such as a command, a job or a question to the user. */
  isWaiting(): boolean;
  budget: Budget;
  signal: AbortSignal;
  record(fact: AgentFact): void;
  show(progress: AgentProgress): void;
  /** The shell's directory and the running jobs, in words. */
  shellAndJobs(): string;
  /** Lets plugins change what a summary is asked to be. */
  adjustSummary(instructions: string): Promise<string>;
}

/** Everything that the loop needs to answer one prompt. */
export interface Turn extends AgentContext {
  prompt: Prompt;
  /** The same text every time, until a compaction. */
  system(): Promise<string>;
  tools: Tool[];
  /** Brings `tools` up to date: an MCP server may change its list, or start late. */
  refreshTools(): Promise<void>;
  /** Whether plugins let the turn go on after a compaction in its midst. */
  resumes(overflow: boolean): Promise<boolean>;
  /** Lets plugins change a request, and a finished text. */
  adjustRequest(request: ModelRequest, model: Model): Promise<ModelRequest>;
  adjustText(text: string, stepID: string, index: number): Promise<string>;
  /** Validates, permits and runs a call. A failure is an outcome, so this never rejects. */
  runCall(stepID: string, call: Call): Promise<Outcome>;
  /** Asks for the `doom_loop` permission, and resolves with whether the model may go on repeating a call. */
  mayRepeat(stepID: string, call: Call): Promise<boolean>;
  /** The files changed since the last call. */
  takeChanges(): FileChange[];
  /** The news of jobs that the model has not had yet. */
  takeNotices(): string[];
  /** Why the answer just given may not end the turn: a job that still runs, a hook, or a check that fails. */
  objection(hasStepsLeft: boolean): Promise<string | undefined>;
  /** Lets in the user's commands, and says whether a prompt is waiting that the model should see before its next step. */
  steered(): Promise<boolean>;
  /** Adds a message of skiff's own, to which the model must reply. */
  nudge(text: string): void;
}
