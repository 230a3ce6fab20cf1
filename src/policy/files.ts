// Judges the paths that the file tools touch.
import { dirname, join, relative, resolve } from "node:path";
import { isWithin } from "../base/paths.ts";
import type { Rule } from "../config/types.ts";
import { isFolder, realPath } from "../workspace/files.ts";
import { placesOf, steersGit, zoneOf } from "./places.ts";
import { denial, ignoring, isCatchAll, isDefault, judge, pathSubject, ruling, textSubject } from "./rules.ts";
import type { Access, Policy } from "./types.ts";

/** A path as written and as resolved. */
export const formsOf = (path: string): string[] => [...new Set([resolve(path), realPath(path)])];

/** The folder that `external_directory` asks about for a path. */
export const folderOf = (path: string): string => (isFolder(path) ? path : dirname(path));

/** Patterns name a folder's contents, as `DIR/*`, but one that names the folder or the file is plainly meant too. */
export function judgeOutside(policy: Policy, path: string): Rule {
  const folder = folderOf(path);
  const subjects = [join(folder, "*"), path].map(textSubject);
  return judge(policy, "external_directory", { fits: (rule) => subjects.some((subject) => subject.fits(rule)) });
}

/** An ask that nobody wrote with this permission in mind. */
export const isIncidental = (rule: Rule): boolean => rule.action === "ask" && (isDefault(rule) || isCatchAll(rule));

/** Whether a change here would change what skiff itself does: its config, data and the skills kept among them. */
export function isOwn({ config }: Policy, path: string): boolean {
  const zone = zoneOf(config, path);
  const inOwn = () => placesOf(config).some(([folder, kind]) => kind === "own" && isWithin(folder, path));
  return zone === "own" || (zone === "reference" && inOwn());
}

/** The `external_directory` ask that a path needs, if any. Throws if it is denied. */
export function reach(policy: Policy, path: string, writing: boolean): Access | undefined {
  const forms = formsOf(path);
  // A link that leads into the project is only another name for it.
  if (zoneOf(policy.config, forms.at(-1)!) === "project") return undefined;
  const asked = forms.filter((form) => {
    const zone = zoneOf(policy.config, form);
    if (zone === "project" || zone === "plans" || (zone === "reference" && !writing)) return false;
    const rule = judgeOutside(policy, form);
    if (rule.action === "deny") throw denial(rule, `Reaching ${form}, outside the project,`);
    return isOwn(policy, form) || (rule.action === "ask" && !(zone === "scratch" && isIncidental(rule)));
  });
  const filepath = asked.at(-1);
  if (!filepath) return undefined;
  const patterns = [...new Set(asked.map((form) => join(folderOf(form), "*")))];
  const access = { permission: "external_directory", patterns, metadata: { filepath, parentDir: folderOf(filepath) } };
  const own = asked.some((form) => isOwn(policy, form));
  return own ? { ...access, always: [], personal: true } : { ...access, always: patterns };
}

/** The asks that reading or editing these paths needs, in order. Throws if any part is denied. */
export function pathAsks(
  policy: Policy,
  permission: "read" | "edit",
  paths: string[],
  metadata: Record<string, unknown>,
): Access[] {
  const { root } = policy.config.place;
  const writing = permission === "edit";
  const outside = new Map<string, Access>();
  for (const access of paths.map((path) => reach(policy, path, writing)))
    if (access) outside.set(access.patterns.join(), access);

  const forms = paths.flatMap(formsOf);
  const asked = forms.filter((form) => {
    const zone = zoneOf(policy.config, form);
    const rule = judge(policy, permission, { ...pathSubject(root, form), plan: zone === "plans" });
    if (rule.action === "deny") throw denial(rule, `${writing ? "Changing" : "Reading"} ${form}`);
    const handedOut = zone === "plans" || (zone === "reference" && !writing);
    return rule.action === "ask" && !(handedOut && rule.pattern === "*");
  });
  const guarded = writing ? forms.filter((form) => steersGit(form) && !namedAllowed(policy, form)) : [];
  const patterns = [...new Set([...asked, ...guarded].map((form) => relative(root, form)))];
  if (!patterns.length) return [...outside.values()];
  const access = { permission, patterns, metadata };
  return [
    ...outside.values(),
    guarded.length ? { ...access, always: [], personal: true } : { ...access, always: ["*"] },
  ];
}

/** Whether a rule that mentions `.git` allows the edit. */
function namedAllowed(policy: Policy, path: string): boolean {
  const rule = ruling(policy, "edit", pathSubject(policy.config.place.root, path));
  return rule.action === "allow" && rule.pattern.includes(".git");
}

export function mayShow(policy: Policy, path: string): boolean {
  // Where the search itself is asked about, its approval stands in for an ask that covers every read alike.
  const approved = policy.auto || ruling(policy, "grep", textSubject("*")).action === "ask";
  const blanket = (rule: Rule) => rule.action === "ask" && rule.pattern === "*" && (approved || isCatchAll(rule));
  return formsOf(path).every(
    (form) =>
      zoneOf(policy.config, form) !== "own" &&
      judge(policy, "read", ignoring(pathSubject(policy.config.place.root, form), blanket)).action === "allow" &&
      (zoneOf(policy.config, form) !== "outside" || judgeOutside(policy, form).action !== "deny"),
  );
}
