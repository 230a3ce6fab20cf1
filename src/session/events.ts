// What can happen to a session. Facts are stored, so a change to them is a change of the store's format.
import type { Failure } from "../agent/failure.ts";
import type { Sections } from "../agent/prompt.ts";
import type {
  AgentFact,
  AgentProgress,
  Entry,
  Part,
  Prompt,
  PromptOptions,
  RunOutcome,
  UserCommand,
} from "../agent/transcript.ts";
import type { Place } from "../base/paths.ts";
import type { Rule } from "../config/types.ts";
import type { ModelRef } from "../model/types.ts";
import type { Access } from "../policy/types.ts";
import type { Check, CheckRun, Landing, Verdict } from "../present/work-shapes.ts";
import type { Question } from "../tools/question.ts";
import type { JobInfo } from "../workspace/jobs/types.ts";
import type { FileChange, Kept, Restored } from "../workspace/types.ts";
import type { ChangeSize } from "../workspace/worktrees/trees.ts";

/** What a session is made with, and what may be changed later. */
export interface Setup {
  place: Place;
  /** When it last moved to another place. What tools noted before then, such as the shell's directory, no longer holds. */
  moved?: number;
  /** Empty until the first prompt, unless one was given. */
  title: string;
  agent?: string;
  model?: ModelRef;
  rules: Rule[];
  /** Real paths outside the project that the user has opened to the session. */
  folders?: string[];
  metadata?: Record<string, unknown>;
  /** When it was archived; 0 undoes that. */
  archived?: number;
  check?: Check;
  /** A host's additions to the system prompt, by name. */
  instructions?: Record<string, string>;
}

/** Where a fork was cut from its source. */
export interface ForkPoint {
  sessionID: string;
  boundary: { type: "before" | "through"; messageID: string };
}

/** The version that each file had before it was first changed, or null if it did not exist, by its path from the root. */
export type FirstVersions = Record<string, string | null>;

/** Where the work towards a session's check began. A fork takes it over from its source. */
export interface CheckStart {
  /** How the check stood before the model began to work towards it. */
  beforeWork?: { passed: boolean; time: number };
  /** Of the files that have been changed since the check was set. The original tests are among them. */
  firstVersions?: FirstVersions;
}

/** `steer` reaches the model after its current step; `queue` waits until it has answered. */
export type Delivery = "steer" | "queue";

/** With a `command`, its template is filled in at delivery and comes before `parts`. */
export type PromptInput = PromptOptions & Pick<Prompt, "subtask"> & { type: "prompt"; parts: Part[]; variant?: string };

export type Work =
  | PromptInput
  /** `instructions` say what the summary should attend to. */
  | { type: "compact"; model?: ModelRef; instructions?: string }
  | ({ type: "shell" } & Pick<UserCommand, "command" | "hidden" | "agent" | "model">)
  | { type: "move"; place: Place };

/** What a prompt is run under. It holds until the run ends or another prompt brings its own, and is never stored. */
export interface Terms {
  /** They come after the session's own. */
  rules?: Rule[];
  /** Nobody can answer: asks are refused, and the tools that ask are not offered. */
  unattended?: boolean;
  /** Asks wait for a person, but the process ends with the run, and so do its jobs. */
  detached?: boolean;
  /** Approves every ask that need not be a person's. */
  auto?: boolean;
  /** false when the front end can show permission requests, but not the model's questions. */
  questions?: boolean;
  /** The front end can offer to start building when a plan is ready. */
  planExit?: boolean;
}

/** Something that waits in the inbox. Its id becomes that of its entry. */
export type Input = Work & { id: string; time: number; delivery: Delivery };

/** The call that raised an ask. */
export interface Origin {
  stepID: string;
  callID: string;
}

/** Trust in a project's config is asked as the permission `trust`, whose patterns say what it would enable. */
export type Ask = { id: string; origin?: Origin } & (
  { type: "permission"; access: Access } | { type: "question"; questions: Question[] }
);

export type Answer =
  /** An "always" lasts for the session, or with `scope` is saved for the project. */
  | { type: "once" | "always"; scope?: "project" }
  | { type: "answers"; answers: string[][] }
  /** With a message the model reads it and goes on. Without one the run stops. */
  | { type: "reject"; message?: string }
  /** The run ended first. */
  | { type: "cancelled" };

export interface RevertOptions {
  /** false leaves the files as they are. */
  files?: boolean;
  /** false leaves the conversation as it is. */
  conversation?: boolean;
  /** Paths from a preview that the user has unticked. */
  keep?: string[];
}

/** Going back to before an entry. */
export interface Revert extends Restored {
  entryID: string;
  /** The conversation stays as it is. */
  filesOnly?: true;
  /** `applied` is what was planned. Only some of it may have been done. */
  unfinished?: true;
}

export interface RunResult {
  outcome: RunOutcome;
  error?: Failure;
}

/** A job that runs in the background. `owner` names the process that it lives in. */
export type RunningJob = Pick<JobInfo, "id" | "kind" | "command"> & { owner: string };

export type Fact =
  | AgentFact
  | {
      type: "created";
      id: string;
      parentID?: string;
      setup: Setup;
      created?: number;
      fork?: ForkPoint;
      checkStart?: CheckStart;
    }
  /** `markID` names the entries that show a switch of agent or model. */
  | { type: "updated"; setup: Partial<Setup>; markID?: string }
  /** History from a fork's source or an import. */
  | { type: "copied"; entry: Entry }
  | { type: "input.queued"; input: Input }
  | { type: "input.changed"; id: string; delivery: Delivery }
  | { type: "input.cancelled"; id: string }
  /** It becomes an entry. `prompt` is what was decided or changed on the way. */
  | { type: "input.delivered"; id: string; prompt?: Partial<Prompt> & { agent: string } }
  | { type: "shell.ended"; id: string; output: string; exit: number | null }
  /** The system prompt from here on. `key` names the agent and model that it is for. */
  | { type: "system.fixed"; key: string; sections: Sections }
  /** The model was told by a notice that the sections are now these. */
  | { type: "system.amended"; sections: Sections }
  | { type: "ask.opened"; ask: Ask }
  | { type: "ask.settled"; id: string; answer: Answer }
  /** They join the last step's changes. They are stored as soon as they are known, so that a kill cannot lose them. */
  | { type: "files.changed"; changes: FileChange[] }
  | { type: "job.started"; job: RunningJob }
  /** `notice` is what the model has yet to be told. The status `running` means that a subagent's caller has taken it over. */
  | ({ type: "job.ended"; notice?: string } & Pick<JobInfo, "id" | "status" | "exit">)
  /** The model has been given the notices so far. */
  | { type: "jobs.reported" }
  /** A `verdict` comes with the run of the check that settles an answer. */
  | { type: "check.ran"; run: CheckRun; verdict?: Verdict }
  /** The size of all that the session has changed so far. */
  | { type: "work.measured"; lines: ChangeSize }
  | { type: "landed"; landing: Landing }
  /** The last landing is taken back. */
  | { type: "landing.undone" }
  /** The part of a prompt, or the block of a step, at `index` leaves the conversation. A call takes its result along. */
  | { type: "part.removed"; entryID: string; index: number }
  /** `owner` names the process that drives the session until `run.ended`. */
  | { type: "run.started"; owner: string }
  | ({ type: "run.ended"; id: string } & RunResult)
  /** The entries from `entryID` on are set aside, and their changes to files undone. */
  | ({ type: "revert.staged" } & Revert)
  /** The last staged revert's changes have been made, but for these. */
  | { type: "revert.finished"; kept: Kept[] }
  /** A redo is about to change files, so the last staged revert is unfinished again. */
  | { type: "revert.lifting" }
  /** The last staged revert is taken back. */
  | { type: "revert.lifted" }
  /** What was set aside is dropped. */
  | { type: "revert.committed" };

export type Progress =
  | AgentProgress
  | { type: "shell.progress"; id: string; output: string }
  /** An ask that nobody was there to answer. */
  | { type: "ask.refused"; access: Access }
  | ({ type: "check.started" } & Pick<CheckRun, "purpose" | "command">)
  | { type: "warning"; message: string }
  | { type: "deleted" };

/** `seq` is a fact's place in its session's log, from 0. Progress has none. */
export type SessionEvent = (Fact | Progress) & { sessionID: string; time: number; seq?: number };
