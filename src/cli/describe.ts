// Calls and failures in a line, for people.
import { relative } from "node:path";
import type { Failure } from "../agent/failure.ts";
import { isWithin } from "../base/paths.ts";
import { clip, printable } from "../base/text.ts";
import type { Call } from "../model/types.ts";

const SUBJECTS = ["command", "filePath", "pattern", "url", "query", "description", "name"];

/** A path under `directory` loses that start. */
export const shortPath = (directory: string, path: string): string =>
  isWithin(directory, path) ? relative(directory, path) || "." : path;

/** What a call works on, such as its file or its command, on one line. */
export function subjectOf({ name, input }: Call, directory: string): string {
  if (name === "todowrite" || name === "question") return "";
  return clip(printable(clip(wholeSubject(input, directory), 2000)).replace(/\s*\n\s*/g, " ⏎ "), 300);
}

function wholeSubject(input: Call["input"], directory: string): string {
  const patched = typeof input.patchText === "string" && input.patchText.match(/(?<=^\*\*\* \w+ File: ).+/gm);
  if (patched) return patched.join(", ");
  const named = SUBJECTS.map((key) => input[key]).find((value) => typeof value === "string");
  if (named !== undefined) return shortPath(directory, named);
  return Object.keys(input).length ? JSON.stringify(input) : "";
}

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
  limit: "Go on with --continue.",
};

export function failureText({ kind, message, status, url }: Failure): string {
  const from = kind === "unavailable" && url ? ` from ${url}` : "";
  const cause = status ? `${message} (HTTP ${status}${from})` : message;
  return printable([cause, NEXT[kind]].filter(Boolean).join("\n"));
}
