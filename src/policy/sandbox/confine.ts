// Puts a permitted command, or a program of skiff's own choosing, in the sandbox.
import type { Agent, Config } from "../../config/types.ts";
import { attempt } from "../../base/attempt.ts";
import { confinement } from "../confinement.ts";
import { judgeOutside } from "../files.ts";
import { zoneOf } from "../places.ts";
import { findSandbox } from "../sandbox.ts";
import type { ShellLine } from "../shell/line.ts";
import type { CommandLaunch, Policy } from "../types.ts";
import { suspectedBlock } from "./blocked.ts";
import { gitPlaces, localRemotes } from "./git-places.ts";
import { type ControlKind, snapshotGit, takeBackSince } from "./git-snapshot.ts";
import { GitWatch } from "./git-watch.ts";
import { prepareGpg } from "./gpg.ts";
import { layoutFor, type LayoutRequest, ruledFolders } from "./layout.ts";
import { markDescendants } from "./servers.ts";
import type { Mechanism } from "./types.ts";

interface ConfinedRequest {
  command: string;
  line: ShellLine;
  cwd: string;
  /** Folders outside the project that it may write to. */
  approved: string[];
  /** It is started as a job, or leaves a child running. */
  background: boolean;
  /** The user wrote it, as with a check, so the model cannot run it outside. */
  isUsers?: boolean;
}

const runs = (line: ShellLine, start: RegExp) =>
  line.steps.some(({ spellings }) => spellings.some((spelling) => start.test(spelling)));

const MAY_SIGN = /^(git (commit|tag|merge|rebase|cherry-pick|revert|am|pull)|gpg2?)\b/;

async function prepare(policy: Policy, mechanism: Mechanism, cwd: string, request: LayoutRequest) {
  if (process.platform === "linux") attempt(markDescendants);
  const layout = layoutFor(policy, request);
  return { wrap: await mechanism.prepare(layout, cwd), network: layout.network };
}

/** Both the user and the model read this. */
const FOR_USERS_COMMAND = 'The "sandbox" setting in the user\'s skiff.json says what this command may write and reach.';

function whatToDo(policy: Policy): string {
  const { planning, everywhere } = confinement(policy);
  if (planning) return "Plan mode changes nothing in the project: put the step in the plan.";
  if (everywhere.action === "deny") return "The user's rules deny leaving it. Do not work around this.";
  return "If the task needs it, call bash again with unsandboxed: true, which asks the user.";
}

export async function confineCommand(
  policy: Policy,
  mechanism: Mechanism,
  { command, line, cwd, approved, background, isUsers }: ConfinedRequest,
): Promise<CommandLaunch> {
  const { root } = policy.config.place;
  const { planning } = confinement(policy);
  const mayOpen = (folder: string) =>
    !planning && zoneOf(policy.config, folder) !== "own" && judgeOutside(policy, folder, true).action !== "deny";
  const forSigning = runs(line, MAY_SIGN) ? await prepareGpg(root, mechanism) : [];
  const writable = [...approved, ...forSigning].filter(mayOpen);
  const remotes = runs(line, /^git push\b/) ? localRemotes(root).filter(mayOpen) : [];
  // No watch can tell a server's changes from the user's, so a server gets a config that it cannot write.
  const gitConfig = background && !runs(line, /^git /) ? "read" : "write";
  const opened = [...writable, ...ruledFolders(policy).flatMap(({ path, access }) => (access === "write" ? path : []))];
  const findRepositories = () => {
    const own = gitPlaces(root);
    const others = [...remotes, ...opened.flatMap((folder) => gitPlaces(folder).repositories)];
    return { ...own, repositories: [...own.repositories, ...others] };
  };
  const request: LayoutRequest = { command, writable: [...writable, ...remotes], git: findRepositories(), gitConfig };
  const { wrap, network } = await prepare(policy, mechanism, cwd, request);

  const readOnly = line.readOnly && !line.touches.some(({ use }) => use === "edit");
  let watch: GitWatch | undefined;
  return {
    wrap(argv) {
      // A command that cannot write to the project plants nothing, so any change meanwhile is the user's own.
      if (!planning) watch = new GitWatch(root, findRepositories);
      return wrap(argv);
    },
    explain(output, exit, { runsOn = false } = {}) {
      if (runsOn) watch?.continueAsJob(openControlFiles(mechanism, gitConfig));
      else watch?.end();
      const ending = { output, exit, network, readOnly, mechanism: mechanism.name, failsByDesign: isUsers };
      const note = watch?.news() ?? suspectedBlock(ending);
      return note && `${note} ${isUsers ? FOR_USERS_COMMAND : whatToDo(policy)}`;
    },
  };
}

/** The files of git's that a command can write in spite of its sandbox. */
function openControlFiles({ name }: Mechanism, gitConfig: LayoutRequest["gitConfig"]): ControlKind[] {
  if (name === "Landlock") return ["pointers", "configs", "hooks"];
  return gitConfig === "write" ? ["pointers", "configs"] : ["pointers"];
}

/**
 * The argv for a formatter or a language server, and a function to call when it has ended. One such program serves every
 * session of a directory, so no session's mode or approval widens its sandbox.
 */
export async function confineProgram(config: Config, argv: string[], cwd: string) {
  const { mechanism } = await findSandbox(config);
  if (!mechanism) return { argv, ended: () => {} };
  const agent: Agent = { name: "", mode: "all", builtIn: false, hidden: true, options: {}, rules: [] };
  const policy = { config, agent, sessionRules: [], grants: [], auto: false };
  const { root } = config.place;
  const request = { command: argv.join(" "), writable: [], git: gitPlaces(root), gitConfig: "read" as const };
  const { wrap } = await prepare(policy, mechanism, cwd, request);
  // A language server runs for hours, in which the user may well change hooks and config, though hardly the pointers.
  const before = snapshotGit(root, request.git, ["pointers"]);
  return { argv: wrap(argv), ended: () => void takeBackSince(before, gitPlaces(root)) };
}
