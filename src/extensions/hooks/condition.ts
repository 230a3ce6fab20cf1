// Whether a call matches a hook's `if`.
import { expandHome, type Place } from "../../base/paths.ts";
import { matches } from "../../base/wildcard.ts";
import { permissionOf } from "../../config/claude/rules.ts";
import { conditionRules } from "../../config/hooks.ts";
import { pathSubject } from "../../policy/rules.ts";
import { analyze } from "../../policy/shell/analyze.ts";
import { type SpelledCall, subjectOfCall } from "./spelling.ts";

/** A `possible` match is enough for a hook to guard a call, but not to approve it. */
export type Match = "certain" | "possible" | "none";

export function matchOf(condition: string, call: SpelledCall, { root, directory }: Place): Match {
  const permission = permissionOf(call.names[0]) ?? call.names[0];
  const rules = conditionRules(condition).filter((rule) => matches(rule.permission, permission));
  const subject = subjectOfCall(call);
  if (call.input.file_path) return rules.some((rule) => pathSubject(root, subject).fits(rule)) ? "certain" : "none";
  const patterns = rules.flatMap(({ pattern }) => [pattern, expandHome(pattern)]);
  const fits = (text: string) => patterns.some((pattern) => matches(pattern, text));
  if (fits(subject)) return "certain";
  if (permission !== "bash" || !rules.length) return "none";

  const { steps, opaque } = analyze(subject, directory);
  if (steps.some(({ texts }) => texts.some(fits))) return "certain";
  // What follows an opening is computed, as in `git $verb`, and may turn out to be the rest of a pattern.
  const mayGoOn = (opening: string) => patterns.some((pattern) => pattern.startsWith(`${opening} `));
  const mayMatch = steps.some(({ spellings, openings }) => spellings.some(fits) || openings.some(mayGoOn));
  return opaque || mayMatch ? "possible" : "none";
}
