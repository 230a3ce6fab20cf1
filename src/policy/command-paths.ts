// Judges the files that a shell line names.
import { dirname, isAbsolute, join, relative } from "node:path";
import { statOf } from "../config/disk.ts";
import type { Rule } from "../config/types.ts";
import { isFolder, linkTarget, ownPath } from "../workspace/files.ts";
import { folderOf, formsOf, isIncidental, isOwn, judgeOutside, reach } from "./files.ts";
import { isInstalled } from "./installed.ts";
import { steersGit, type Zone, zoneOf } from "./places.ts";
import {
  denial,
  ignoring,
  isCatchAll,
  isDefault,
  isGranted,
  judge,
  pathSubject,
  rulings,
  stricter,
  type Subject,
} from "./rules.ts";
import { locate, LONGEST_PATH } from "./shell/directory.ts";
import { matching } from "./shell/globs.ts";
import type { Touch } from "./shell/line.ts";
import type { Use } from "./shell/operands.ts";
import type { Policy } from "./types.ts";

/** What the paths of one line need before it may run. */
interface Needs {
  /** Folders outside the project to ask about. */
  outside: Set<string>;
  /** Folders outside the project that it may write to, if all is approved. */
  writable: Set<string>;
  /** Commands to ask about for a file's sake, each with the patterns that would stop the next ask. */
  commands: Map<string, string[]>;
  /** It changes skiff's own files. */
  changesOwn: boolean;
  /** It edits a file that cannot be told, where a rule denies some. */
  needsPerson: boolean;
  /** It edits a file that is, or may be, more than scratch. */
  edits: boolean;
}

/** What a sandbox will hold the line to, so that nobody need be asked. */
interface Confined {
  project: boolean;
  outside: boolean;
  /** Git's hooks and config are out of reach, or leaving the sandbox is an ask of its own. */
  git: boolean;
}

const DEVICE = /^\/dev\/(null|zero|full|u?random|tty|std(in|out|err)|fd\/\d+)$|^\/proc\/self\/fd\/\d+$/;

const isWrite = (use: Use) => ["edit", "change", "remove", "replace", "land"].includes(use);

/** Most arguments are not files. One counts if it is there, or if it is plainly a path to something new. */
function isFileArgument(written: string, path: string, use: Use): boolean {
  if (use === "land") return isFolder(dirname(path));
  if (isWrite(use) || statOf(path)) return true;
  const isPath = written.startsWith("../") || (isAbsolute(written) && dirname(path) !== "/");
  return isPath && !!statOf(dirname(path));
}

/** Throws if a rule denies any of it. */
export function judgePaths(policy: Policy, touches: Touch[], confined: Confined): Needs {
  const needs: Needs = {
    outside: new Set(),
    writable: new Set(),
    commands: new Map(),
    changesOwn: false,
    needsPerson: false,
    edits: false,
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
      } else if (!DEVICE.test(located)) {
        for (const path of arg.kind === "glob" ? matching(located) : [located])
          if (isFileArgument(arg.value, path, use)) judgePath(policy, touch, path, confined, needs);
      }
    }
  }
  return needs;
}

/** Asks about a command unless an "always" answer holds `key`, which no command's text can equal. */
function askAbout(policy: Policy, source: string, key: string, needs: Needs): boolean {
  if (isGranted(policy, "bash", key)) return false;
  needs.commands.set(source, [...(needs.commands.get(source) ?? []), key]);
  return true;
}

function judgeUnknownEdit(policy: Policy, { arg, source }: Touch, confined: Confined, needs: Needs) {
  needs.edits = true;
  const edit = confined.project ? [] : rulings(policy, "edit");
  const outside = confined.outside ? [] : rulings(policy, "external_directory").filter((rule) => !isIncidental(rule));
  const limits = [...edit, ...outside].filter(({ action }) => action !== "allow");
  if (!limits.length || !askAbout(policy, source, `> ${arg.source}`, needs)) return;
  needs.needsPerson ||= limits.some(({ action, pattern }) => action === "deny" && pattern === "*");
}

function judgePath(policy: Policy, touch: Touch, path: string, confined: Confined, needs: Needs): void {
  const onlyLink = touch.use === "remove" && !/\/\.?$/.test(touch.arg.value) && linkTarget(path) !== undefined;
  const forms = onlyLink ? [path, ownPath(path)] : formsOf(path);
  const leadsInside = zoneOf(policy.config, forms.at(-1)!) === "project";
  // Temp folders are open to a command that names them, and not to a link in the project.
  if (!leadsInside && zoneOf(policy.config, path) === "project" && !DEVICE.test(forms.at(-1)!))
    reach(policy, path, isWrite(touch.use));
  for (const form of forms) {
    const zone = zoneOf(policy.config, form);
    if (!leadsInside) judgeReach(policy, touch.use, form, zone, needs);
    judgeContent(policy, touch, form, zone, needs);
    if (!confined.git && isWrite(touch.use) && touch.use !== "remove" && zone !== "scratch" && steersGit(form))
      askAbout(policy, touch.source, `> ${relative(policy.config.place.root, form)}`, needs);
  }
}

function judgeReach(policy: Policy, use: Use, path: string, zone: Zone, needs: Needs): void {
  const writes = isWrite(use);
  if (zone === "project" || zone === "plans" || (zone === "reference" && !writes) || DEVICE.test(path)) return;
  const rule = judgeOutside(policy, path);
  if (zone === "scratch" && rule.pattern === "*") return;
  if (rule.action === "deny") throw denial(rule, `Reaching ${path}, outside the project,`);
  const installed = !writes && isInstalled(path);
  const own = writes && isOwn(policy, path);
  needs.changesOwn ||= own;
  const folder = folderOf(path);
  const asks = own || (rule.action === "ask" && !(installed && isIncidental(rule)));
  if (asks) needs.outside.add(folder);
  if (!writes && (use !== "mention" || installed)) return;
  // Making or removing a folder writes to the one above it, which a rule for the folder itself does not open.
  if (asks) needs.writable.add(nearestExisting(writes && use !== "edit" ? dirname(path) : folder));
  else needs.writable.add(folder);
}

const nearestExisting = (path: string): string => (statOf(path) ? path : nearestExisting(dirname(path)));

function judgeContent(policy: Policy, { use, source }: Touch, path: string, zone: Zone, needs: Needs): void {
  const { root } = policy.config.place;
  const subject = { ...pathSubject(root, path), plan: zone === "plans" };
  const stats = statOf(path);
  // `secrets/*` speaks of the folder too, when a command takes all that is in it.
  const contents: Subject = { ...subject, ...pathSubject(root, join(path, "*")) };
  const isBroad = ({ pattern }: Rule) => pattern === "*";
  if (isWrite(use)) {
    if (zone === "scratch" && !(use === "edit" && judge(policy, "edit", subject).strict)) return;
    // Rules for all edits speak of content. They leave `mkdir` and `rm` to the rules for commands.
    const rewrites = use === "edit" || ((use === "replace" || use === "land") && stats?.isFile());
    let rule = judge(policy, "edit", rewrites ? subject : ignoring(subject, isBroad));
    if (use === "remove" && stats?.isDirectory())
      rule = stricter(rule, judge(policy, "edit", ignoring(contents, isBroad)));
    if (rule.action === "deny") throw denial(rule, `Changing ${path}`);
    needs.edits = true;
    if (rule.action === "ask") askAbout(policy, source, `> ${relative(root, path)}`, needs);
  } else if (use !== "list" && (stats?.isFile() || (stats?.isDirectory() && use !== "mention"))) {
    const applies = use === "print" && zone === "project" && stats.isFile();
    const ignored = (rule: Rule) => isBroad(rule) && (!applies || isCatchAll(rule) || rule.action === "ask");
    // A broad allow stays in force: it is how full mode lifts the ask for `.env`.
    const rule = judge(
      policy,
      "read",
      ignoring(stats.isFile() ? subject : contents, (each) => each.action !== "allow" && ignored(each)),
    );
    if (rule.action === "deny") throw denial(rule, `Reading ${path}`);
    if (rule.action === "ask" && (use === "print" || !isDefault(rule)))
      askAbout(policy, source, `< ${relative(root, path)}`, needs);
  }
}
