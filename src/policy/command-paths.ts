// Judges the files that a shell line names.
import { dirname, isAbsolute, join, relative } from "node:path";
import { linkTarget, realPath } from "../base/real-path.ts";
import { statOf } from "../config/disk.ts";
import type { Rule } from "../config/types.ts";
import { isFolder, ownPath } from "../workspace/files.ts";
import type { CommandTarget } from "../workspace/types.ts";
import {
  folderOf,
  writtenAndReal,
  isGenericAsk,
  isSkiffFile,
  isPartOfHome,
  judgeOutside,
  outsideAsk,
  outsideReason,
} from "./files.ts";
import { isInstalled } from "./installed.ts";
import { changesOrigin } from "./origins.ts";
import { isOpenZone, controlsGit, type Zone, zoneOf } from "./places.ts";
import {
  denial,
  ignoring,
  isCatchAll,
  isDefault,
  isGranted,
  judge,
  pathSubject,
  decidingRules,
  stricter,
  type Subject,
} from "./rules.ts";
import { locate, LONGEST_PATH } from "./shell/directory.ts";
import { matching } from "./shell/globs.ts";
import type { FileArgument } from "./shell/line.ts";
import type { Use } from "./shell/operands.ts";
import type { AskReason, Effect, Policy } from "./types.ts";

/** Why one command of a line is asked about, and the pattern that would stop the next such ask. */
export interface Concern {
  source: string;
  always: string;
  reason?: AskReason;
}

/** What the paths of one line need before it may run. */
interface PathNeeds {
  /** Folders outside the project to ask about. */
  outside: { path: string; folder: string; effect: Effect; reason: AskReason }[];
  /** Folders outside the project that it may write to, if all is approved. */
  writable: Set<string>;
  /** Commands to ask about for a file's sake. */
  concerns: Concern[];
  /** It edits a file whose name is computed, and a rule denies some files. */
  needsPerson: boolean;
  /** It edits a file that is, or may be, more than scratch. */
  edits: boolean;
  /** It deletes something whose name is computed. */
  deletesUnknown: boolean;
  targets: CommandTarget[];
}

/** What the sandbox will keep the line from writing to, so that nobody need be asked about it. */
interface Enforced {
  project: boolean;
  outside: boolean;
  /** Git's hooks and config are out of reach, or leaving the sandbox is an ask of its own. */
  git: boolean;
}

/** What each use may do to a file's content. Most changes, such as `chmod` and `touch`, leave it alone. */
const HARM: Partial<Record<Use, CommandTarget["use"]>> = {
  remove: "remove",
  edit: "overwrite",
  replace: "overwrite",
  land: "overwrite",
  change: "mention",
  mention: "mention",
};

const DEVICE = /^\/dev\/(null|zero|full|u?random|tty|std(in|out|err)|fd\/\d+)$|^\/proc\/self\/fd\/\d+$/;

const isWrite = (use: Use) => ["edit", "change", "remove", "replace", "land"].includes(use);
function effectOf(use: Use): Effect {
  if (use === "remove") return "delete";
  if (use === "mention") return "unknown";
  return isWrite(use) ? "write" : "read";
}
const isBroad = ({ pattern }: Rule) => pattern === "*";
/** Removing a hook or a config file leaves no program behind, so only the other writes count. */
const plantsInGit = (use: Use, path: string, zone: Zone) =>
  isWrite(use) && use !== "remove" && zone !== "scratch" && controlsGit(path);

/** Most arguments are not files. One counts if it is there, or if it is plainly a path to something new. */
function isFileArgument(written: string, path: string, use: Use): boolean {
  if (use === "land") return isFolder(dirname(path));
  if (isWrite(use) || statOf(path)) return true;
  const isPath = written.startsWith("../") || (isAbsolute(written) && dirname(path) !== "/");
  return isPath && !!statOf(dirname(path));
}

/** Throws if a rule denies any of it. */
export function judgePaths(policy: Policy, touches: FileArgument[], confined: Enforced): PathNeeds {
  const needs: PathNeeds = {
    outside: [],
    writable: new Set(),
    concerns: [],
    needsPerson: false,
    edits: false,
    deletesUnknown: false,
    targets: [],
  };
  const seen = new Set<string>();
  for (const touch of touches) {
    const { arg, use, directories } = touch;
    if (!arg.value || arg.value.length > LONGEST_PATH) continue;
    for (const directory of directories) {
      const key = `${use}\0${arg.kind}\0${directory}\0${arg.value}`;
      if (seen.has(key)) continue;
      seen.add(key);
      const located = arg.kind === "computed" ? undefined : locate(directory, arg.value);
      if (located === undefined) {
        if (use === "edit") judgeUnknownEdit(policy, touch, confined, needs);
        if (use === "remove") judgeUnknownDeletion(policy, touch, directory, confined, needs);
      } else if (!DEVICE.test(located)) {
        for (const path of arg.kind === "glob" ? matching(located) : [located]) {
          if (!isFileArgument(arg.value, path, use)) continue;
          judgePath(policy, touch, path, confined, needs);
          const harm = HARM[use];
          if (harm) needs.targets.push({ path: harm === "remove" ? ownPath(path) : realPath(path), use: harm });
        }
      }
    }
  }
  return needs;
}

/** Asks about a command unless an "always" answer holds its very pattern, which no command's text can equal. */
function askAbout(policy: Policy, concern: Concern, needs: PathNeeds): boolean {
  if (isGranted(policy, "bash", concern.always)) return false;
  needs.concerns.push(concern);
  return true;
}

function judgeUnknownEdit(policy: Policy, { arg, source }: FileArgument, confined: Enforced, needs: PathNeeds) {
  needs.edits = true;
  const edit = confined.project ? [] : decidingRules(policy, "edit");
  const outside = confined.outside
    ? []
    : decidingRules(policy, "external_directory").filter((rule) => !isGenericAsk(rule));
  const limits = [...edit, ...outside].filter(({ action }) => action !== "allow");
  if (!limits.length || !askAbout(policy, { source, always: `> ${arg.source}`, reason: "computed" }, needs)) return;
  needs.needsPerson ||= limits.some(({ action, pattern }) => action === "deny" && pattern === "*");
}

/** With no sandbox to hold it, `rm -rf ~/$unset` is judged by the folder that is known of its target. */
function judgeUnknownDeletion(
  policy: Policy,
  { arg }: FileArgument,
  directory: string | undefined,
  confined: Enforced,
  needs: PathNeeds,
) {
  needs.deletesUnknown = true;
  const knownStart = arg.value.split(/[$`{]/, 1)[0]!;
  const folder = knownStart && locate(directory, dirname(`${knownStart}x`));
  if (folder && !confined.outside && (isPartOfHome(folder) || changesOrigin(policy.config, folder)))
    judgeLocation(policy, "remove", folder, confined, needs);
}

function judgePath(policy: Policy, touch: FileArgument, path: string, confined: Enforced, needs: PathNeeds): void {
  const onlyLink = touch.use === "remove" && !/\/\.?$/.test(touch.arg.value) && linkTarget(path) !== undefined;
  const forms = onlyLink ? [path, ownPath(path)] : writtenAndReal(path);
  const leadsInside = zoneOf(policy.config, forms.at(-1)!) === "project";
  // A link that leads out of the project gets the stricter check of the file tools, which covers temp folders too.
  if (!leadsInside && zoneOf(policy.config, path) === "project" && !DEVICE.test(forms.at(-1)!))
    outsideAsk(policy, path, isWrite(touch.use) ? "write" : "read");
  for (const form of forms) {
    const zone = zoneOf(policy.config, form);
    if (!leadsInside) judgeLocation(policy, touch.use, form, confined, needs);
    (isWrite(touch.use) ? judgeChange : judgeRead)(policy, touch, form, zone, needs);
    if (!confined.git && plantsInGit(touch.use, form, zone))
      askAbout(
        policy,
        { source: touch.source, always: `> ${relative(policy.config.place.root, form)}`, reason: "git-control" },
        needs,
      );
  }
}

function judgeLocation(policy: Policy, use: Use, path: string, confined: Enforced, needs: PathNeeds): void {
  const zone = zoneOf(policy.config, path);
  const writes = isWrite(use);
  if (isOpenZone(zone, writes) || DEVICE.test(path)) return;
  const installed = !writes && isInstalled(path);
  const effect = installed ? "read" : effectOf(use);
  const rule = judgeOutside(policy, path, effect !== "read");
  const inOrigin = effect !== "read" && changesOrigin(policy.config, path, effect === "delete");
  // Only the sandbox keeps a program that is not known here from writing to what it is handed.
  const mayChangeOrigin = inOrigin && (writes || !confined.outside);
  if (zone === "scratch" && rule.pattern === "*" && !mayChangeOrigin) return;
  if (rule.action === "deny") throw denial(rule, `Reaching ${path}, outside the project,`);
  const isEverydayRead = (installed || use === "entry") && isGenericAsk(rule);
  const asks = (writes && isSkiffFile(policy, path)) || (rule.action === "ask" && !isEverydayRead);
  const folder = folderOf(path);
  if (asks) {
    const reason = outsideReason(policy, path, mayChangeOrigin && !writes ? "write" : effect);
    needs.outside.push({ path, folder, effect, reason });
  }
  // A program that is handed a folder may empty it, so it takes a person's word to open one in the home folder or an origin.
  const isUnwatched = asks && policy.auto && effect === "unknown" && (inOrigin || isPartOfHome(folder));
  if (effect === "read" || isUnwatched) return;
  // Making or removing a folder writes to the one above it, which a rule for the folder itself does not open.
  if (asks) needs.writable.add(nearestExisting(writes && use !== "edit" ? dirname(path) : folder));
  else needs.writable.add(folder);
}

const nearestExisting = (path: string): string => (statOf(path) ? path : nearestExisting(dirname(path)));

/** A rule such as `secrets/*` covers the folder too, when a command takes all that is in it. */
const contentsOf = (root: string, folder: string): Subject => pathSubject(root, join(folder, "*"));

function judgeChange(policy: Policy, { use, source }: FileArgument, path: string, zone: Zone, needs: PathNeeds): void {
  const { root } = policy.config.place;
  const subject = { ...pathSubject(root, path), plan: zone === "plans" };
  const isConfinedEdit = use === "edit" && judge(policy, "edit", subject).strict;
  if (zone === "scratch" && !isConfinedEdit) return;
  const overwritesFile = (use === "replace" || use === "land") && statOf(path)?.isFile();
  // A rule for all edits is about content. It leaves `mkdir` and `rm` to the rules for commands.
  let rule = judge(policy, "edit", use === "edit" || overwritesFile ? subject : ignoring(subject, isBroad));
  if (use === "remove" && isFolder(path))
    rule = stricter(rule, judge(policy, "edit", ignoring(contentsOf(root, path), isBroad)));
  if (rule.action === "deny") throw denial(rule, `Changing ${path}`);
  needs.edits = true;
  if (rule.action === "ask")
    askAbout(policy, { source, always: `> ${relative(root, path)}`, reason: "guarded-edit" }, needs);
}

function judgeRead(policy: Policy, { use, source }: FileArgument, path: string, zone: Zone, needs: PathNeeds): void {
  const { root } = policy.config.place;
  const isFile = statOf(path)?.isFile();
  const readsFolder = use !== "mention" && isFolder(path);
  if (use === "list" || use === "entry" || !(isFile || readsFolder)) return;
  const printsProjectFile = use === "print" && (zone === "project" || zone === "home") && isFile;
  const forbidsPrinting = (rule: Rule) => printsProjectFile && rule.action === "deny" && !isCatchAll(rule);
  // A rule for all reads is meant for the `read` tool. An allow still counts, since full mode lifts the `.env` ask so.
  const isForReadTool = (rule: Rule) => isBroad(rule) && rule.action !== "allow" && !forbidsPrinting(rule);
  const subject = isFile ? pathSubject(root, path) : contentsOf(root, path);
  const rule = judge(policy, "read", ignoring(subject, isForReadTool));
  if (rule.action === "deny") throw denial(rule, `Reading ${path}`);
  if (rule.action === "ask" && (use === "print" || !isDefault(rule)))
    askAbout(policy, { source, always: `< ${relative(root, path)}`, reason: "guarded-read" }, needs);
}
