// `run`'s flags. `eval`, `land`, `attach` and the terminal UI share some of them.
import { resolve } from "node:path";
import { Problem } from "../../base/errors.ts";
import { expandHome } from "../../base/paths.ts";
import { statOf } from "../../config/disk.ts";
import { MODES } from "../../policy/builtin.ts";
import { MOST_TRIES } from "../../present/status.ts";
import type { Check } from "../../present/work-shapes.ts";
import type { Values } from "../command.ts";
import { positive } from "../parse.ts";
import { RESUME_FLAGS } from "../resume.ts";

export const AGENT_FLAGS = {
  model: { short: "m", value: "PROVIDER/MODEL", help: "The model to use" },
  variant: { value: "NAME", help: "A variant of the model, such as a reasoning effort" },
  agent: { value: "NAME", help: "The agent to use" },
  mode: { value: "MODE", choices: MODES, help: "A permission mode, over the config's rules" },
  auto: {
    aliases: ["yolo", "dangerously-skip-permissions"],
    help: "Approve what rules would ask about; a deny and the sandbox still hold",
  },
} as const;

export const BOUND_FLAGS = {
  tools: { value: "LIST", help: "Run these tools and no others, as in 'read,grep,bash(git status)'" },
  clean: { help: "Leave out your own settings, plugins, skills and rule files" },
  "max-steps": { value: "N", help: "Stop after N model requests, subagents' included" },
  "max-cost": { value: "USD", help: "Make no more requests once this much is spent" },
  timeout: { value: "SECONDS", help: "Stop after this long" },
} as const;

export const AUTOMATION_FLAGS = {
  ...BOUND_FLAGS,
  confine: { help: "Deny every path outside the directory, also through a link" },
  "expect-provider": { value: "ID", help: "Refuse a model of any other provider" },
  "expect-family": { value: "NAME", help: "Refuse a model of any other family, such as claude or gpt" },
  schema: { value: "FILE", help: "Answer with a JSON value that fits this JSON Schema" },
  summary: { help: "With --format json: end with a line of totals and the outcome" },
  "host-pid": { value: "PID", help: "Stop when that process ends" },
  trace: { value: "DIR", help: "Record each model request and response there" },
  replay: { value: "DIR", help: "Answer from that trace, with no key or network" },
} as const;

export const LOGIN_FLAGS = {
  username: { short: "u", value: "NAME", help: "The server's user (default OPENCODE_SERVER_USERNAME, or opencode)" },
  password: { short: "p", value: "TEXT", help: "The server's password (default OPENCODE_SERVER_PASSWORD)" },
} as const;

/** For `--add-dir`. On this machine a relative path starts where the user typed it, wherever the session works. */
export const fromHere = (paths: string[] = []): string[] => paths.map((path) => resolve(expandHome(path)));

function isFile(word: string, { dir, attach, server }: Record<string, unknown>): boolean {
  const folder = typeof dir === "string" && !attach && !server ? dir : "";
  return statOf(resolve(folder, word))?.isFile() === true;
}

export const CHECK_FLAGS = {
  until: {
    value: "COMMAND",
    help: "Go on until this command passes. Exit 3 means that it does only with changed tests",
  },
  "max-rounds": { value: "N", help: "With --until: give up after N answers (default 5)" },
} as const;

/** A word after `--worktree` is its name only if it could be one, and is not the whole prompt. */
export const isWorktreeName = (word: string): boolean => /^\w[\w-]*$/.test(word);

export const RUN_FLAGS = {
  ...AGENT_FLAGS,
  model: { ...AGENT_FLAGS.model, multiple: true, help: "The model to use. With --tries, give several to take turns" },
  ...CHECK_FLAGS,
  worktree: {
    value: "[NAME]",
    isValue: (word: string, otherWords: number) => otherWords > 0 && isWorktreeName(word),
    help: "Work in a git worktree, a copy of your files as they stand; `skiff land` brings the work back",
  },
  tries: { value: "N", help: "With --until: run N sessions at once, each in a worktree, and pick the best" },
  detach: { help: "Print the session's id and return, while the work goes on in a process of its own" },
  ...RESUME_FLAGS,
  dir: { value: "DIR", help: "The directory to work in" },
  "add-dir": { value: "DIR", multiple: true, help: "Let the session read and write another folder too" },
  file: { short: "f", value: "FILE…", multiple: true, takesMore: isFile, help: "Attach files" },
  command: { value: "NAME", help: "Run a slash command, with the message as its arguments" },
  title: { value: "TEXT", help: "Name the session" },
  format: { value: "FORMAT", choices: ["default", "json"], help: "json prints an event a line" },
  thinking: { help: "Show the model's reasoning" },
  ...AUTOMATION_FLAGS,
  attach: { value: "URL", help: "Run on that skiff server, in its directory; --dir is then a path there" },
  server: { value: "URL", help: "The same, but in the directory that has this one's path" },
  ...LOGIN_FLAGS,
  standalone: { help: "Changes nothing: a run never needs a background service" },
  share: { help: "Not available: sharing is a hosted service of OpenCode" },
} as const;

export type RunFlags = Values<typeof RUN_FLAGS>;

export type AutomationFlags = Pick<
  RunFlags,
  keyof typeof AUTOMATION_FLAGS | "mode" | "agent" | "format" | "worktree" | "tries"
>;

/** Pairs of flags that cannot go together. */
const EXCLUSIONS = [
  ["tries", "trace"],
  ["tries", "replay"],
  ["detach", "summary"],
] as const;

/** An empty command clears the check of a session that is resumed. */
export function checkOf({ until, "max-rounds": rounds }: Values<typeof CHECK_FLAGS>): Check | undefined {
  const maxRounds = positive("max-rounds", rounds);
  if (maxRounds && !until) throw new Problem("--max-rounds needs --until COMMAND, which judges the work.");
  return until === undefined ? undefined : { command: until.trim(), maxRounds };
}

/** Refuses flags that are wrong or that contradict one another, before any work. */
export function checkRunFlags(flags: RunFlags): void {
  const tries = positive("tries", flags.tries);
  checkOf(flags);
  if (flags.share)
    throw new Problem(
      "--share is not available: sharing is a hosted service of OpenCode. `skiff export` writes a session out.",
    );
  if (flags.until?.trim() === "" && !flags.continue && flags.session === undefined)
    throw new Problem("--until needs a command, as in: --until 'npm test'");
  if (tries && !flags.until) throw new Problem("--tries needs --until COMMAND, which judges the work.");
  if (tries && tries > MOST_TRIES) throw new Problem(`--tries can be at most ${MOST_TRIES}.`);
  if (tries && flags.worktree)
    throw new Problem("With --tries each worktree gets a name of its own. Leave the name out.");
  for (const [one, other] of EXCLUSIONS)
    if (flags[one] && flags[other]) throw new Problem(`--${one} and --${other} cannot be used together.`);
}

export const wantsAutomation = (flags: object): boolean => Object.keys(flags).some((name) => name in AUTOMATION_FLAGS);
