// How far the sandbox applies to a session's commands, where there is one.
import { isAbsolute } from "node:path";
import { expandHome } from "../base/paths.ts";
import type { Rule } from "../config/types.ts";
import { decidingRule, decidingRules, isFullMode, isPlanning, sessionRulesOf, textSubject } from "./rules.ts";
import type { Policy } from "./types.ts";

export interface Confinement {
  planning: boolean;
  /** The `external_directory` rule for folders that no rule names. */
  everywhere: Rule;
  /** The user's config relies on the sandbox, so no mode lifts it and only a person can let a command leave it. */
  required: boolean;
  /** Commands run without it. */
  lifted: boolean;
  /** Everything is writable that is not protected or denied. */
  wide: boolean;
}

/** The one folder that a pattern such as `~/notes/*` stands for, if it is of that form. */
export function folderNamed(pattern: string): string | undefined {
  const path = expandHome(pattern).replace(/\/\*+$/, "");
  return isAbsolute(path) && !/[*?]/.test(path) ? path : undefined;
}

/** A policy never changes, and each command asks this of it several times. */
const known = new WeakMap<Policy, Confinement>();

export const confinement = (policy: Policy): Confinement => known.getOrInsertComputed(policy, findConfinement);

function findConfinement(policy: Policy): Confinement {
  const { sandbox } = policy.config.settings;
  const planning = isPlanning(policy);
  const full = isFullMode(sessionRulesOf(policy));
  const everywhere = decidingRule(policy, "external_directory", textSubject("/*"));
  const denies = decidingRules(policy, "external_directory").filter(({ action }) => action === "deny");
  const required = denies.length > 0 || (typeof sandbox === "object" && sandbox.network === false);
  // Only a folder can be cut out of a writable disk. Any other deny keeps the disk closed.
  const deniesOnlyFolders = denies.every(({ pattern }) => folderNamed(pattern));
  const wide = !planning && (full || everywhere.action === "allow") && deniesOnlyFolders;
  return { planning, everywhere, required, wide, lifted: full && !planning && !required };
}
