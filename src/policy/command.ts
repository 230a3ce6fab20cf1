// Judges a shell command, and says how to start it.
import { join } from "node:path";
import { expandHome } from "../base/paths.ts";
import { clip } from "../base/text.ts";
import { matches } from "../base/wildcard.ts";
import type { Rule } from "../config/types.ts";
import { PLAN_EDITS } from "./builtin.ts";
import { type Concern, judgePaths } from "./command-paths.ts";
import { type Confinement, confinement } from "./confinement.ts";
import { isChange, isPartOfHome } from "./files.ts";
import { pointingToWorktree } from "./origins.ts";
import { decidingRules, denial, isDefault, isGranted, judge, type Subject } from "./rules.ts";
import { findSandbox } from "./sandbox.ts";
import { analyze } from "./shell/analyze.ts";
import type { ShellLine } from "./shell/line.ts";
import { exactly, type SimpleCommand } from "./shell/spelling.ts";
import {
  type Access,
  type AskReason,
  type CommandOptions,
  type Effect,
  type CommandLaunch,
  type PermittedCommand,
  type Policy,
  Refusal,
} from "./types.ts";

type PathNeeds = ReturnType<typeof judgePaths>;

/** From the mildest to the gravest. */
const EFFECTS: Effect[] = ["read", "unknown", "write", "delete"];

const UNCONFINED: CommandLaunch = { wrap: (argv) => argv, explain: () => undefined };

const distinct = <T>(items: T[]) => [...new Set(items)];

const stepSubject = ({ texts, spellings, free }: SimpleCommand): Subject => ({
  fits(rule) {
    if (free && rule.pattern === "*") return rule.action === "allow";
    const fits = (text: string) => matches(rule.pattern, text) || matches(expandHome(rule.pattern), text);
    return texts.some(fits) || (rule.action !== "allow" && spellings.some(fits));
  },
});

/** Whether a computed argument stands where a rule looks for a subcommand, as in `git $verb` and `git push *`. */
const mayMatchWhenRun = ({ openings }: SimpleCommand, { pattern }: Rule) =>
  openings.some((opening) => pattern.startsWith(`${opening} `) && /^\w/.test(pattern.slice(opening.length + 1)));

/** Throws if the command is denied. */
function judgeStep(policy: Policy, step: SimpleCommand): Concern | undefined {
  const { source, irreversible } = step;
  const rule = judge(policy, "bash", stepSubject(step));
  if (rule.action === "deny") throw denial(rule, `Running \`${clip(source, 200)}\``);
  // What cannot be undone takes a rule that the user wrote, or an "always" that was given for that very thing.
  const isUsersChoice = rule.action === "allow" && !isDefault(rule) && !policy.grants.includes(rule);
  if (irreversible && !isUsersChoice)
    return isGranted(policy, "bash", irreversible.always) ? undefined : { source, ...irreversible };
  return rule.action === "ask" ? { source, always: step.always } : undefined;
}

/** The commands that the `bash` rules ask about. `mayBeDenied` means that a computed part could turn out to be denied. */
function judgeSteps(policy: Policy, line: ShellLine, command: string) {
  const concerns = line.steps.flatMap((step) => judgeStep(policy, step) ?? []);
  const limits = decidingRules(policy, "bash").filter(({ action }) => action !== "allow");
  const atStake = limits.filter((rule) => line.opaque || line.steps.some((step) => mayMatchWhenRun(step, rule)));
  if (!atStake.length || isGranted(policy, "bash", exactly(command))) return { concerns, mayBeDenied: false };
  concerns.push({ source: command, always: exactly(command), reason: "computed" });
  return { concerns, mayBeDenied: atStake.some(({ action }) => action === "deny") };
}

/** The pattern to ask about for leaving the sandbox, unless that is allowed already. */
function patternForLeaving(policy: Policy, command: string, { planning, everywhere, required }: Confinement) {
  if (planning) throw denial(PLAN_EDITS, "Leaving the sandbox");
  if (everywhere.action === "deny") throw denial(everywhere, "Leaving the sandbox");
  const pattern = `unsandboxed: ${exactly(command)}`;
  const isAllowed = everywhere.action === "allow" && !required;
  return isAllowed || isGranted(policy, "external_directory", pattern) ? undefined : pattern;
}

/** The `external_directory` ask for the folders that a line names, and for leaving the sandbox. */
function askToReachOutside(
  command: string,
  needs: PathNeeds,
  leaving: string | undefined,
  required: boolean,
): Access | undefined {
  const directories = distinct(needs.outside.map(({ folder }) => folder));
  const patterns = [...directories.map((folder) => join(folder, "*")), ...(leaving ? [leaving] : [])];
  if (!patterns.length) return undefined;
  const effects = needs.outside.map(({ effect }) => effect);
  const reasons = distinct<AskReason>(needs.outside.map(({ reason }) => reason));
  if (leaving) reasons.push("leaves-sandbox");
  const opensHome = !!leaving || [...needs.writable].some(isPartOfHome);
  if (needs.deletesUnknown && opensHome) reasons.push("unknown-deletion");

  const changesSkiff = needs.outside.some(({ reason, effect }) => reason === "skiff-file" && isChange(effect));
  const mayEmptyHome = reasons.includes("home-deletion") || reasons.includes("unknown-deletion");
  return {
    permission: "external_directory",
    patterns,
    always: changesSkiff ? [] : patterns,
    metadata: { command, directories, patterns, ...(leaving && { unsandboxed: true }) },
    effect: EFFECTS.findLast((effect) => effects.includes(effect) || (effect === "unknown" && leaving)),
    reasons,
    ...((changesSkiff || mayEmptyHome || reasons.includes("origin") || (leaving && required)) && { personal: true }),
  };
}

function bashAsk(command: string, concerns: Concern[], effect: Effect): Access {
  return {
    permission: "bash",
    patterns: distinct(concerns.map(({ source }) => source)),
    always: distinct(concerns.map(({ always }) => always)),
    metadata: { command },
    effect,
    reasons: distinct(concerns.flatMap(({ reason }) => reason ?? [])),
  };
}

function effectOfLine(line: ShellLine, { edits }: PathNeeds): Effect {
  if (line.touches.some(({ use }) => use === "remove")) return "delete";
  if (edits || line.steps.some(({ irreversible }) => irreversible)) return "write";
  return line.readOnly ? "read" : "unknown";
}

export async function permitCommand(
  policy: Policy,
  ask: (access: Access) => Promise<void>,
  { command, cwd, unsandboxed, background }: CommandOptions & { command: string; cwd: string },
): Promise<PermittedCommand> {
  const line = analyze(command, cwd);
  const steps = judgeSteps(policy, line, command);
  const confined = confinement(policy);
  const { planning } = confined;
  const available = confined.lifted ? undefined : (await findSandbox(policy.config)).mechanism;
  const leaving = available && unsandboxed ? patternForLeaving(policy, command, confined) : undefined;
  const sandbox = unsandboxed ? undefined : available;

  const needs = judgePaths(policy, line.touches, {
    project: planning && !!sandbox,
    outside: !!sandbox,
    git: !!available || confined.lifted,
  });
  const outside = askToReachOutside(command, needs, leaving, confined.required);
  const inOrigin = needs.outside.find(({ reason }) => reason === "origin")?.path;
  if (outside) await ask(outside).catch(pointingToWorktree(policy.config, inOrigin));

  const readOnly = line.readOnly && !needs.edits;
  const access = bashAsk(command, [...steps.concerns, ...needs.concerns], effectOfLine(line, needs));
  const askPerson = (asked: Access, forPlan: boolean) =>
    ask({ ...asked, personal: true }).catch((error: unknown) => advise(error, forPlan));
  if (planning && !sandbox && !readOnly) {
    const patterns = access.patterns.length ? access.patterns : [command];
    await askPerson({ ...access, patterns, always: [], reasons: ["planning"] }, true);
  } else if (steps.mayBeDenied || needs.needsPerson) await askPerson(access, false);
  else if (access.patterns.length) await ask(access);

  const { targets } = needs;
  if (!sandbox) return { ...(available ? await launchOutside(policy) : UNCONFINED), readOnly, targets };
  const { confineCommand } = await import("./sandbox/confine.ts");
  const request = { command, line, cwd, approved: [...needs.writable], background: background || line.background };
  return { ...(await confineCommand(policy, sandbox, request)), readOnly: readOnly || planning, targets };
}

/** For a command that has been let out of the sandbox, as a hook installer is. */
async function launchOutside({ config }: Policy): Promise<CommandLaunch> {
  const { allowGitChanges } = await import("./sandbox/git-watch.ts");
  let ended: (() => void) | undefined;
  return {
    wrap(argv) {
      ended = allowGitChanges(config.place.root);
      return argv;
    },
    explain: () => void ended?.(),
  };
}

/** Keys such as backspace, tab and the arrows edit a line, so what it finally says cannot be read from them. */
// oxlint-disable-next-line no-control-regex -- control characters are what it looks for
const EDITS_LINE = /[\x00-\x02\x05-\x09\x0b-\x19\x1b-\x1f\x7f]/;
// oxlint-disable-next-line no-control-regex -- ctrl+c, ctrl+d and ctrl+z
const STOP_KEYS = /[\x03\x04\x1a]/g;

/** Text typed into a job is judged as a command wherever commands are restricted, since the job may be a shell. */
export async function permitInput(policy: Policy, ask: (access: Access) => Promise<void>, text: string, cwd: string) {
  const command = text.replace(STOP_KEYS, "\n").trim();
  if (!command) return;
  const limits = decidingRules(policy, "bash").filter(({ action }) => action !== "allow");
  const line = analyze(command, cwd);
  const { planning } = confinement(policy);
  if (!limits.length && !planning && !line.steps.some(({ irreversible }) => irreversible)) return;
  const access = bashAsk(command, [{ source: command, always: exactly(command), reason: "computed" }], "unknown");
  // The job may have started before plan mode did, in a sandbox that lets it write.
  if (planning && !line.readOnly) return ask({ ...access, always: [], reasons: ["planning"], personal: true });
  await permitCommand(policy, ask, { command, cwd });
  if (!limits.length || !EDITS_LINE.test(text) || isGranted(policy, "bash", exactly(command))) return;
  await ask(limits.some(({ action }) => action === "deny") ? { ...access, personal: true } : access);
}

/** For a command that the user wrote and skiff runs, such as a check. No rule judges it, but the sandbox holds it. */
export async function confineOwnCommand(policy: Policy, command: string, cwd: string): Promise<CommandLaunch> {
  const sandbox = confinement(policy).lifted ? undefined : (await findSandbox(policy.config)).mechanism;
  if (!sandbox) return UNCONFINED;
  const { confineCommand } = await import("./sandbox/confine.ts");
  const line = analyze(command, cwd);
  return confineCommand(policy, sandbox, { command, line, cwd, approved: [], background: false, isUsers: true });
}

/** Tells the model why a person was needed, since a plainer command may need none. */
function advise(error: unknown, planning: boolean): never {
  if (!(error instanceof Refusal)) throw error;
  const why = planning
    ? "In plan mode only commands known to be read-only run without approval."
    : "It needs a person because the rules cannot clear what it runs or writes. Where that is computed, write it out.";
  throw new Refusal(`${error.message} ${why}`, error.reason, error.endsRun);
}
