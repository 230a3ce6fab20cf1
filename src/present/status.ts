// How a session stands, in a word and as an exit code.
import { plural } from "../base/text.ts";
import type { CheckPurpose, TryMark, Verdict } from "./work-shapes.ts";

export type SessionStatus =
  | "waiting"
  | "working"
  | "landed"
  | "passed"
  | "needs-review"
  | "failed"
  | "stopped"
  /** The model has answered, and there was no check. */
  | "done"
  | "new";

export const STATUS_WORDS: Record<SessionStatus, string> = {
  waiting: "waiting for you",
  working: "working",
  landed: "landed",
  passed: "passed",
  "needs-review": "tests changed",
  failed: "failed",
  stopped: "stopped",
  done: "done",
  new: "new",
};

export const statusText = ({ status, stale }: { status: SessionStatus; stale?: boolean }): string =>
  STATUS_WORDS[status] + (stale ? " (stale)" : "");

export const MOST_TRIES = 32;

export const tryOf = ({ metadata }: { metadata?: Record<string, unknown> }) => metadata?.tries as TryMark | undefined;

/** The reason of a run that was stopped only to go on in a detached process. */
export const HANDED_OVER = "The session moved to a detached process.";

/** The parts of a session's info that its status follows from. */
interface StatusInputs {
  owner?: string;
  waiting?: number;
  landed?: number;
  outcome?: "succeeded" | "failed" | "interrupted";
  verdict?: Verdict;
}

export function statusOf({ owner, waiting, landed, outcome, verdict }: StatusInputs): SessionStatus {
  if (owner) return waiting ? "waiting" : "working";
  if (landed) return "landed";
  if (!outcome) return "new";
  if (outcome === "succeeded") return verdict?.status ?? "done";
  return outcome === "failed" ? "failed" : "stopped";
}

/** The exit code that the session's last run gave, or would have given. */
export function exitCodeOf({ outcome, verdict }: StatusInputs): number {
  if (outcome !== "succeeded") return 1;
  return { passed: 0, "needs-review": 3, failed: 1 }[verdict?.status ?? "passed"];
}

/** Sessions that need a person come first, then those at work. The rest keep their order. */
export const byUrgency = (a: { status: SessionStatus }, b: { status: SessionStatus }): number =>
  urgencyOf(b.status) - urgencyOf(a.status);

const urgencyOf = (status: SessionStatus) => ["working", "waiting"].indexOf(status);

/**
 * The try to land: among those that pass, the one with the smallest change. One that a limit has cut short comes after
 * those that finished, and one that changed nothing comes after those that did.
 */
export function bestTry<T extends StatusInputs & { lines?: { added: number; removed: number } }>(
  tries: T[],
): T | undefined {
  const rank = ({ verdict }: T) => ["passed", "needs-review", "failed"].indexOf(verdict?.status ?? "failed");
  const unfinished = ({ outcome }: T) => Number(outcome !== "succeeded");
  const size = ({ lines }: T) => (lines && lines.added + lines.removed) || Number.MAX_SAFE_INTEGER;
  return tries.toSorted((a, b) => rank(a) - rank(b) || unfinished(a) - unfinished(b) || size(a) - size(b))[0];
}

export const changedLines = (lines?: { added: number; removed: number }): string =>
  lines && (lines.added || lines.removed) ? `+${lines.added} -${lines.removed}` : "";

export function verdictText({ status, command, rounds, passedBefore, changedTests, blocked }: Verdict): string {
  const changed = changedTests.join(", ");
  const sentences = {
    passed: `The check passed: ${command}${changed && `\nIt also passes with the original ${changed}.`}`,
    "needs-review": `The check passes only with the changed tests or check, so review these: ${changed}`,
    failed: `The check did not pass ${blocked ? "and the model says that it is blocked" : `in ${plural(rounds, "round")}`}: ${command}`,
  };
  return sentences[status] + (passedBefore ? "\nIt already passed before the run." : "");
}

/** What a check is doing, by why it runs. */
export const CHECK_WORDS: Record<CheckPurpose, string> = {
  before: "Checking before the work",
  answer: "Checking",
  originals: "Checking with the original tests",
  landing: "Checking the merged result",
};
