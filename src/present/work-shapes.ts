// The shapes of checked runs and of landings, which front ends show. Those inside facts are stored.
import type { Form } from "../workspace/worktrees/forms.ts";
import type { ChangeSize, TreeChange } from "../workspace/worktrees/trees.ts";

/** A command that must pass before the model's answer counts. */
export interface Check {
  /** Empty means that there is no check. */
  command: string;
  /** How many answers the model gets in a turn. */
  maxRounds?: number;
}

/** Why a check runs: before the work, after an answer, with the original tests, or on the result of a landing. */
export type CheckPurpose = "before" | "answer" | "originals" | "landing";

export interface CheckRun {
  purpose: CheckPurpose;
  command: string;
  passed: boolean;
  /** The end of what it printed, and how it ended. */
  output: string;
}

export interface Verdict {
  /** `needs-review` passes only with the tests or the check as the run has changed them. */
  status: "passed" | "needs-review" | "failed";
  command: string;
  /** The fingerprint of the files that were checked. The verdict is stale once theirs differs. */
  tree: string;
  /** The answers that were checked in the turn. */
  rounds: number;
  /** Missing if the check was set after the work had begun. */
  passedBefore?: boolean;
  /** The existing tests, and what defines the check, that the run has changed or deleted. */
  changedTests: string[];
  /** The model said that it cannot make the check pass. */
  blocked?: true;
}

export interface LandingRequest {
  /** Also commits the change, and nothing else of the user's. */
  commit?: boolean;
  /** Leaves the change as a commit on a new branch, and the user's files as they are. */
  branch?: string;
  /** Lands it even if the session's check fails on the result. */
  force?: boolean;
}

/** What it takes to undo a landing. The trees and commits are named by git's ids. */
export interface Landing {
  /** The checkout that it landed in. */
  origin: string;
  /** The worktree's trees: what it started from, and what the session made of it. */
  base: string;
  work: string;
  /** The origin's trees. They are the same for a landing on a branch. */
  before: string;
  after: string;
  commit?: string;
  /** The new branch that it was left on, in place of the origin's files. */
  branch?: string;
  /** The branch that the origin was on when its files were written. */
  onto?: string;
  /** The permissions and line endings of the changed files: the origin's before it, and the worktree's. */
  forms?: { before: Form[]; work: Form[] };
}

export type LandingResult =
  | { status: "landed"; landing: Landing; files: TreeChange[]; notes: string[] }
  /** With `uncommitted`, the conflict is with the last commit: the work builds on changes that the user has not committed. */
  | { status: "conflict"; files: string[]; uncommitted?: true }
  | { status: "check-failed"; check: CheckRun };

export interface WorktreeInfo {
  name: string;
  root: string;
  origin: string;
  /** What differs from the tree that it started from. */
  size: ChangeSize;
  /** The files that hold work which has not landed, ignored ones included. */
  unlanded: string[];
}

/** A worktree that would be deleted with a session. */
export interface DoomedWorktree {
  name: string;
  /** Says what would be lost with it, if anything may be. */
  loss?: string;
}

/** Marks, in a session's metadata under `tries`, one of several that were given the same task. */
export interface TryMark {
  /** The same for all of them. */
  group: string;
  /** From 1. */
  number: number;
}
