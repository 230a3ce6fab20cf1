import type { Sections } from "../agent/prompt.ts";
import {
  type AgentProgress,
  commandLine,
  type Entry,
  type Prompt,
  type RunOutcome,
  type Step,
  type Transcript,
} from "../agent/transcript.ts";
import { Problem } from "../base/errors.ts";
import type { Usage } from "../model/types.ts";
import type { CheckRun, Landing, Verdict } from "../present/work-shapes.ts";
import type { ChangeSize } from "../workspace/worktrees/trees.ts";
import type { Grant } from "../policy/types.ts";
import type {
  Ask,
  CheckStart,
  ForkPoint,
  Input,
  Revert,
  RunningJob,
  RunResult,
  SessionEvent,
  Setup,
  Work,
} from "./events.ts";

/** What a list of sessions shows. `agent` and `model` are those last chosen or used. */
export interface SessionInfo extends Setup {
  id: string;
  parentID?: string;
  fork?: ForkPoint;
  /** The title was chosen, rather than taken from the first prompt. */
  titled: boolean;
  created: number;
  updated: number;
  /** Of this session's own requests; its subagents have theirs. */
  usage: Usage;
  cost: number;
  /** Some of them had no known price, so `cost` is only the part that is known. */
  unpriced?: true;
  /** When the last run began. */
  busy?: number;
  /** While a run is under way: who drives it, and how many of its asks wait. The owner may have died since. */
  owner?: string;
  waiting?: number;
  /** Of the last turn. */
  verdict?: Verdict;
  /** What it had changed when its last run ended. */
  lines?: ChangeSize;
  /** When its work was landed, if it has not gone on since. */
  landed?: number;
  /** How the last run ended, and when. */
  outcome?: RunOutcome;
  idle?: number;
  /** The first entry that a staged revert has set aside. */
  revertedFrom?: string;
}

export interface SessionQuery {
  /** null asks for sessions that have no parent. */
  parentID?: string | null;
  id?: string;
  root?: string;
  /** That checkout's sessions, and those of all its worktrees. */
  repository?: string;
  directory?: string;
  /** Part of the title, in any case. */
  search?: string;
  archived?: boolean;
  /** Updated at or after this time. */
  since?: number;
  /** Continues a listing after this session. */
  after?: { updated: number; id: string };
  oldestFirst?: boolean;
  limit?: number;
}

/** Plain data, so that it can be sent to a remote front end, which then applies the same events. */
export interface SessionState extends Transcript, CheckStart {
  info: SessionInfo;
  /** The number of facts applied. */
  seq: number;
  inbox: Input[];
  asks: Ask[];
  /** The "always" answers given here. */
  grants: Grant[];
  /** The answer to the trust ask, for the config with this hash. */
  trust?: { hash: string; granted: boolean };
  memory: Record<string, string>;
  /** `fixed` is what requests start with; `known` includes what notices have said since, about the sections in `amended`. */
  system?: { key: string; fixed: Sections; known: Sections; amended?: string[] };
  run?: { owner: string; started: number };
  /** Its background jobs that are running, once it has had any. */
  jobs?: RunningJob[];
  /** The ends of jobs that the model has not been told of. */
  jobNotices?: string[];
  /** While a request waits to be tried again. */
  retry?: Extract<AgentProgress, { type: "retry" }>;
  /** The check that is running. */
  checking?: Pick<CheckRun, "purpose" | "command"> & { started: number };
  lastCheck?: CheckRun;
  /** Those that stand, oldest first. */
  landings?: { landing: Landing; time: number }[];
  /** The landing that was undone last, until the session goes on. */
  undoneLanding?: Landing;
  /** Staged reverts, each reaching further back than the one before. */
  reverts: Revert[];
  /** Files were put back while the conversation stayed, which the next prompt tells the model. */
  filesRewound?: string[];
}

/** The session is not there, which a host must be able to tell from anything else that is missing. */
export class NoSuchSession extends Problem {
  constructor(message: string) {
    super(message, "not-found");
  }
}

/** Called in the order of events, with the state after each. It must not change the session from inside the call. */
export type Listener = (event: SessionEvent, state: SessionState) => void;

/** Searches from the end, where live work is. */
export function entryOf<T extends Entry["type"]>({ entries }: Transcript, type: T, id: string) {
  return entries.findLast((entry): entry is Entry & { type: T } => entry.id === id && entry.type === type);
}

export function indexOfEntry({ entries, info }: SessionState, id: string): number {
  const at = entries.findLastIndex((entry) => entry.id === id);
  if (at < 0) throw new Problem(`Session ${info.id} has no message ${id}.`, "not-found");
  return at;
}

export const lastPrompt = ({ entries }: Transcript): Prompt | undefined =>
  entries.findLast((entry) => entry.type === "prompt");

export const lastStep = ({ entries }: Transcript): Step | undefined =>
  entries.findLast((entry) => entry.type === "step");

/** The landing that undo would take back, which is one that no standing turn follows. */
export function landingToUndo(state: SessionState): Landing | undefined {
  const last = state.landings?.at(-1);
  return last && last.time >= (turnsOf(state).at(-1)?.time ?? 0) ? last.landing : undefined;
}

export const lastResult = ({ entries }: Transcript): RunResult | undefined =>
  entries.findLast((entry) => entry.type === "idle");

/** The entries that no staged revert has set aside. */
export function standingEntries({ entries, info }: SessionState): Entry[] {
  if (!info.revertedFrom) return entries;
  const cut = entries.findLastIndex(({ id }) => id === info.revertedFrom);
  return entries.slice(0, cut);
}

/** A user's command is known by its job's id from before the job starts. */
export const jobOfUserCommand = (entryID: string): string => entryID.replace(/^(msg_?)?/, "sh_");

export const startsTurn = (entry: Entry): entry is Prompt =>
  entry.type === "prompt" && (!entry.synthetic || entry.opensTurn === true);

/** The prompts of the turns that stand. */
export const turnsOf = (state: SessionState): Prompt[] => standingEntries(state).filter(startsTurn);

/** The waiting input or the entry that has this id. */
export const holderOf = ({ inbox, entries }: SessionState, id: string): Input | Entry | undefined =>
  inbox.find((input) => input.id === id) ?? entries.findLast((entry) => entry.id === id);

/** Whether an id is taken by something other than this type of work. */
export function idClashes(state: SessionState, id: string | undefined, type: Work["type"]): boolean {
  const holder = id ? holderOf(state, id) : undefined;
  return holder !== undefined && (holder.type === "compaction" ? "compact" : holder.type) !== type;
}

/** A prompt in the inbox as the entry that it would become if it were left unanswered. */
export function waitingPrompt(info: SessionInfo, input: Input & { type: "prompt" }, usualAgent = "build"): Prompt {
  const { command, parts, agent = info.agent ?? usualAgent, model = info.model } = input;
  const typed = command ? [{ type: "text", text: commandLine(command) } as const] : [];
  return { ...input, agent, model, parts: [...typed, ...parts] };
}

export const waitingPrompts = ({ info, inbox }: SessionState, usualAgent?: string): Prompt[] =>
  inbox.flatMap((input) => (input.type === "prompt" ? waitingPrompt(info, input, usualAgent) : []));
