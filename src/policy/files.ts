// Judges the paths that the file tools touch.
import { dirname, join, relative, resolve } from "node:path";
import { isWithin } from "../base/paths.ts";
import { realPath } from "../base/real-path.ts";
import type { Rule } from "../config/types.ts";
import { isFolder } from "../workspace/files.ts";
import { isInCache } from "./installed.ts";
import { changesOrigin } from "./origins.ts";
import { isOpenZone, placesOf, realHome, controlsGit, zoneOf } from "./places.ts";
import { denial, ignoring, isCatchAll, isDefault, judge, pathSubject, decidingRule, textSubject } from "./rules.ts";
import type { Access, AskReason, Effect, Policy } from "./types.ts";

/** A path as written and as resolved. */
export const writtenAndReal = (path: string): string[] => [...new Set([resolve(path), realPath(path)])];

/** The folder that `external_directory` asks about for a path. */
export const folderOf = (path: string): string => (isFolder(path) ? path : dirname(path));

/** Patterns name a folder's contents, as `DIR/*`, but one that names the folder or the file is plainly meant too. */
export function judgeOutside(policy: Policy, path: string, writing: boolean): Rule {
  const folder = folderOf(path);
  const subjects = [join(folder, "*"), path].map(textSubject);
  return judge(policy, "external_directory", {
    writing,
    fits: (rule) => subjects.some((subject) => subject.fits(rule)),
  });
}

/** Whether an ask comes from the defaults or a catch-all, and not from a rule written for this permission. */
export const isGenericAsk = (rule: Rule): boolean => rule.action === "ask" && (isDefault(rule) || isCatchAll(rule));

/** Whether a change here would change what skiff itself does: its config, data and the skills kept among them. */
export function isSkiffFile({ config }: Policy, path: string): boolean {
  const zone = zoneOf(config, path);
  const inOwn = () => placesOf(config).some(([folder, kind]) => kind === "own" && isWithin(folder, path));
  return zone === "own" || (zone === "reference" && inOwn());
}

/** Whether deleting this would take something from the home folder that no package manager makes again. */
export const isPartOfHome = (path: string): boolean =>
  realHome !== "/" && (isWithin(realHome, path) || isWithin(path, realHome)) && !isInCache(path);

export const isChange = (effect: Effect): boolean => effect === "write" || effect === "delete";

/** Why a path that is not open is asked about. */
export function outsideReason(policy: Policy, path: string, effect: Effect): AskReason {
  if (isSkiffFile(policy, path)) return "skiff-file";
  if (isChange(effect) && changesOrigin(policy.config, path, effect === "delete")) return "origin";
  if (effect === "delete" && isPartOfHome(path)) return "home-deletion";
  return zoneOf(policy.config, path) === "home" ? "in-home" : "outside";
}

/** The `external_directory` ask that a path needs, if any. Throws if it is denied. */
export function outsideAsk(policy: Policy, path: string, effect: Effect): Access | undefined {
  const writing = effect !== "read";
  const forms = writtenAndReal(path);
  // A link that leads into the project is only another name for it.
  if (zoneOf(policy.config, forms.at(-1)!) === "project") return undefined;
  const asked = forms.filter((form) => {
    const zone = zoneOf(policy.config, form);
    if (isOpenZone(zone, writing)) return false;
    const rule = judgeOutside(policy, form, writing);
    if (rule.action === "deny") throw denial(rule, `Reaching ${form}, outside the project,`);
    const isFreeScratch = zone === "scratch" && isGenericAsk(rule) && !(writing && changesOrigin(policy.config, form));
    return isSkiffFile(policy, form) || (rule.action === "ask" && !isFreeScratch);
  });
  const filepath = asked.at(-1);
  if (!filepath) return undefined;
  const patterns = [...new Set(asked.map((form) => join(folderOf(form), "*")))];
  const reasons = [...new Set(asked.map((form) => outsideReason(policy, form, effect)))];
  const own = reasons.includes("skiff-file");
  return {
    permission: "external_directory",
    patterns,
    always: own ? [] : patterns,
    metadata: { filepath, parentDir: folderOf(filepath) },
    effect,
    reasons,
    ...((own || reasons.includes("home-deletion") || reasons.includes("origin")) && { personal: true }),
  };
}

/** A patch lists its files in the metadata, and says of each whether it is deleted or moved away. */
function effectOn(path: string, permission: "read" | "edit", metadata: Record<string, unknown>): Effect {
  if (permission === "read") return "read";
  const files = (metadata.files ?? []) as { filePath?: string; type?: string }[];
  return files.some(({ filePath, type }) => filePath === path && (type === "delete" || type === "move"))
    ? "delete"
    : "write";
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
  for (const access of paths.map((path) => outsideAsk(policy, path, effectOn(path, permission, metadata))))
    if (access) outside.set(`${access.effect} ${access.patterns.join()}`, access);

  const forms = paths.flatMap(writtenAndReal);
  const asked = forms.filter((form) => {
    const zone = zoneOf(policy.config, form);
    const rule = judge(policy, permission, { ...pathSubject(root, form), plan: zone === "plans" });
    if (rule.action === "deny") throw denial(rule, `${writing ? "Changing" : "Reading"} ${form}`);
    const isOfferedBySkiff = zone === "plans" || (zone === "reference" && !writing);
    return rule.action === "ask" && !(isOfferedBySkiff && rule.pattern === "*");
  });
  const guarded = writing ? forms.filter((form) => controlsGit(form) && !isAllowedByGitRule(policy, form)) : [];
  const patterns = [...new Set([...asked, ...guarded].map((form) => relative(root, form)))];
  if (!patterns.length) return [...outside.values()];
  const approval: Pick<Access, "always" | "reasons" | "personal"> = guarded.length
    ? { always: [], reasons: ["git-control"], personal: true }
    : { always: ["*"] };
  return [...outside.values(), { permission, patterns, metadata, ...approval }];
}

/** Whether a rule that mentions `.git` allows the edit. */
function isAllowedByGitRule(policy: Policy, path: string): boolean {
  const rule = decidingRule(policy, "edit", pathSubject(policy.config.place.root, path));
  return rule.action === "allow" && rule.pattern.includes(".git");
}

export function mayShow(policy: Policy, path: string): boolean {
  // Where the search itself is asked about, its approval stands in for an ask that covers every read alike.
  const approved = policy.auto || decidingRule(policy, "grep", textSubject("*")).action === "ask";
  const blanket = (rule: Rule) => rule.action === "ask" && rule.pattern === "*" && (approved || isCatchAll(rule));
  return writtenAndReal(path).every(
    (form) =>
      zoneOf(policy.config, form) !== "own" &&
      judge(policy, "read", ignoring(pathSubject(policy.config.place.root, form), blanket)).action === "allow" &&
      (zoneOf(policy.config, form) !== "outside" || judgeOutside(policy, form, false).action !== "deny"),
  );
}
