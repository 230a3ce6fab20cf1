// A failure in words for people, with what to do next.
import type { Failure } from "../agent/failure.ts";
import type { AgentProgress } from "../agent/transcript.ts";
import { printable } from "../base/text.ts";
import { formatModelRef } from "../model/ref.ts";

const TRY_LATER = "Try again later, or name `fallback` models in skiff.json.";
const CHECK_ACCOUNT = "Check your account with the provider, or pick another model.";

const NEXT: Partial<Record<Failure["kind"], string>> = {
  "rate-limit": TRY_LATER,
  timeout: TRY_LATER,
  transient: TRY_LATER,
  billing: CHECK_ACCOUNT,
  quota: CHECK_ACCOUNT,
  auth: "Check the key: `skiff doctor` shows where it comes from.",
  unavailable: "`skiff models` lists the models.",
  overflow: "Start a new session, or pick a model with a larger context.",
};

export const causeText = ({ message, status }: Failure): string => (status ? `${message} (HTTP ${status})` : message);

/** What happens next, while a request waits to be tried again. */
export function retryText({ model, attempt, at }: Extract<AgentProgress, { type: "retry" }>): string {
  if (model) return `Switching to ${formatModelRef(model)}`;
  return `Retry ${attempt} ${at > Date.now() ? `in ${Math.ceil((at - Date.now()) / 1000)}s` : "under way"}`;
}

/** `resumeFlag` is what finds the session again. */
export function failureText({ kind, message, status, url }: Failure, resumeFlag = "--continue"): string {
  const from = kind === "unavailable" && url ? ` from ${url}` : "";
  const cause = status ? `${message} (HTTP ${status}${from})` : message;
  const next = kind === "limit" ? `Go on with ${resumeFlag}.` : NEXT[kind];
  return printable([cause, next].filter(Boolean).join("\n"));
}
