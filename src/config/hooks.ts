// The `hooks` setting, in Claude Code's form: commands that run at certain moments of a session.
import * as v from "valibot";
import { CLAUDE_TOOLS, rulesFromClaude } from "./claude/rules.ts";
import type { Rule } from "./types.ts";

export const HOOK_EVENTS = [
  "SessionStart",
  "UserPromptSubmit",
  "PreToolUse",
  "PermissionRequest",
  "PostToolUse",
  "Stop",
  "SubagentStop",
  "PreCompact",
  "Notification",
  "SessionEnd",
] as const;

/** Whether a matcher picks a name. Plain names, alone or with `|` between them, match whole; anything else is a regular expression. */
export function hookMatches(matcher: string | undefined, name: string): boolean {
  if (!matcher || matcher === "*") return true;
  return /^[\w|, -]+$/.test(matcher) ? matcher.split(/\s*[|,]\s*/).includes(name) : new RegExp(matcher).test(name);
}

export const isEvent = (name: string): boolean => HOOK_EVENTS.some((event) => event === name);

function isMatcher(matcher: string): boolean {
  try {
    hookMatches(matcher, "");
    return true;
  } catch {
    return false;
  }
}

/** The rules that a hook's `if` stands for, or none if it makes no sense. A built-in tool goes by either name, in any case. */
export function conditionRules(condition: string): Rule[] {
  const claudeName = (written: string) => {
    const isMeant = (name: string) => name.toLowerCase() === written.toLowerCase();
    return Object.entries(CLAUDE_TOOLS).find(([ours, theirs]) => [ours, ...theirs].some(isMeant))?.[1][0] ?? written;
  };
  return rulesFromClaude(condition.trim().replace(/^\w+/, claudeName), "deny");
}

export const HookCommand = v.object({
  type: v.literal("command"),
  command: v.string(),
  /** In seconds. */
  timeout: v.optional(
    v.pipe(
      v.number(),
      v.check((seconds) => seconds > 0, "a number of seconds above 0"),
    ),
  ),
  /** Nothing waits for it, and so it decides nothing. */
  async: v.optional(v.boolean()),
  /** A permission rule in Claude Code's form, such as `Bash(git *)`, that the call must match. */
  if: v.optional(
    v.pipe(
      v.string(),
      v.check((condition) => conditionRules(condition).length > 0, "a rule such as Bash(git *) or Edit(*.ts)"),
    ),
  ),
});

export const HookGroup = v.object({
  matcher: v.optional(v.pipe(v.string(), v.check(isMatcher, "tool names or a regular expression"))),
  hooks: v.array(HookCommand),
});

/** A misspelt event is an error, since the hook that it would drop may be a guard. */
export const HookSettings = v.record(
  v.pipe(v.string(), v.check(isEvent, `one of ${HOOK_EVENTS.join(", ")}`)),
  v.array(HookGroup),
);

export type HookEvent = (typeof HOOK_EVENTS)[number];
export type HookCommand = v.InferOutput<typeof HookCommand>;
export type HookSettings = v.InferOutput<typeof HookSettings>;

/** The hooks of every source run, so a project cannot take the user's away. */
export function joinHooks(first: HookSettings = {}, second: HookSettings): HookSettings {
  const events = HOOK_EVENTS.filter((event) => first[event] ?? second[event]);
  return Object.fromEntries(events.map((event) => [event, [...(first[event] ?? []), ...(second[event] ?? [])]]));
}
