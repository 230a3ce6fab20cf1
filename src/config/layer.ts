// One source of config, validated.
import { resolve } from "node:path";
import * as v from "valibot";
import { isObject } from "../base/json.ts";
import { expandHome } from "../base/paths.ts";
import {
  type Finding,
  isPath,
  SECRET_FIELD,
  secretsInSettings,
  secretsInValue,
  withoutScheme,
} from "../base/secret-shapes.ts";
import { keepFindings, keepSecret } from "../base/secrets.ts";
import { type Fault, faultError, faultOf, misplacedLists, partToSkip } from "./faults.ts";
import { toCurrentForm } from "./forms.ts";
import { misspeltKeys } from "./misspellings.ts";
import { type Action, Permission, SourceSettings } from "./schema.ts";
import { configError, type Tree, writtenEntries } from "./tree.ts";
import type { Rule, SkippedEntry } from "./types.ts";

export interface Origin {
  /** A file's path, or a variable's name. */
  source: string;
  /** What its relative paths start from. */
  folder: string;
  /** Set for a project's source: the folder beyond which it may not read without trust. */
  boundary?: string;
}

export interface Layer extends Origin {
  settings: SourceSettings;
  /** In written order. Those with an `agent` hold for that agent alone. */
  rules: { agent?: string; rule: Rule }[];
  /** The faulty parts that were left out of `settings`. */
  skipped?: SkippedEntry[];
  warnings?: string[];
  /** Set for a markdown agent whose front matter renames it. */
  renamed?: { from: string; to: string };
}

export const PERMISSION_NAMES = new Map([
  ["shell", "bash"],
  ["subagent", "task"],
  ["write", "edit"],
  ["patch", "edit"],
  ["apply_patch", "edit"],
  ["multiedit", "edit"],
]);

const BUILT_IN_PERMISSIONS =
  "read edit bash glob grep task skill lsp question todowrite webfetch websearch external_directory doom_loop unsaved";

/** `externalDirectory` is among these, but `web_search` is not, since it may be an MCP server's tool. */
const BY_LOWER_CASE = new Map(
  [...BUILT_IN_PERMISSIONS.split(" "), ...PERMISSION_NAMES.keys()].flatMap((name) =>
    ["_", "-", ""].map((joint) => [name.replace("_", joint), name] as const),
  ),
);

/** The built-in key that `written` differs from only in style, as `Bash` does from `bash`. */
export function keyMeantBy(written: string): string | undefined {
  const key = BY_LOWER_CASE.get(written.toLowerCase());
  return key === written ? undefined : key;
}

/**
 * OpenCode passes over a key such as `Bash`, so obeying it in full could allow what was never allowed there. Its rule is
 * repeated under the built-in name, where it only tightens. The original stays, since a plugin's tool may have that name.
 */
function withMeantRules(rules: Layer["rules"]): Layer["rules"] {
  return rules.flatMap((written) => {
    const key = keyMeantBy(written.rule.permission);
    if (!key) return written;
    const rule: Rule = { ...written.rule, permission: PERMISSION_NAMES.get(key) ?? key, untrusted: true };
    return [written, { ...written, rule }];
  });
}

function restyledKeys(rules: Layer["rules"]): string[] {
  const keys = [...new Set(rules.map(({ rule }) => rule.permission))].filter(keyMeantBy);
  const changes = keys.map((key) => `"${key}" as "${keyMeantBy(key)}"`).join(", ");
  return keys.length ? [`write the permission ${changes}. Until then, those rules can only forbid or ask.`] : [];
}

/** `skip` is how many keys at the top of `written` the file itself does not have, as for a markdown agent. */
export function toLayer(written: Tree, origin: Origin, skip = 0): Layer {
  const tree = toCurrentForm(written);
  const misspelt = takeMisspeltRules(tree);
  const { settings, skipped } = validated(tree, (fault) => faultError(fault, written, origin.source, skip));

  const rules: Layer["rules"] = rulesOf(tree).map((rule) => ({ rule }));
  for (const agent of Object.keys(settings.agent ?? {})) {
    for (const rule of rulesOf((tree.agent as Record<string, Tree>)[agent]!)) rules.push({ agent, rule });
  }
  rules.push(...misspelt);
  const plural =
    '"permissions" holds rules in the form of "permission", so they can only forbid or ask. Rename the key.';
  const slips = [...(misspelt.length ? [plural] : []), ...restyledKeys(rules), ...misspeltKeys(tree)];
  const warnings = slips.map((slip) => `${origin.source}: ${slip}`);
  const absolute = (spec: string) => pluginPath(spec, origin);
  settings.plugin &&= settings.plugin.map((one) =>
    typeof one === "string" ? absolute(one) : [absolute(one[0]), one[1]],
  );

  return { ...origin, settings, rules: withMeantRules(rules), skipped, warnings };
}

/** Removes from `tree` each faulty part that can be skipped, and throws for any other. */
function validated(tree: Tree, errorFor: (fault: Fault) => Error) {
  const skipped: SkippedEntry[] = [];
  for (;;) {
    const { issues = [], output } = v.safeParse(SourceSettings, tree);
    const faults = issues.length ? issues.map((issue) => faultOf(issue)) : misplacedLists(tree, output);
    if (!faults.length) return { settings: output as SourceSettings, skipped };
    for (const { fault, error } of faults.map((one) => ({ fault: one, error: errorFor(one) }))) {
      const part = partToSkip(fault);
      if (!part) throw error;
      const holder = part.slice(0, -1).reduce((node, key) => node?.[key] as Tree, tree as Tree | undefined);
      const name = String(part.at(-1));
      if (Array.isArray(holder)) throw error;
      if (!holder || !(name in holder)) continue;
      const entry = holder[name];
      const kind = (["agent", "command", "mcp"] as const).find((one) => one === part[0]) ?? "setting";
      // An entry that is switched off needs no warning, and must still switch off a weaker source's.
      if (kind === "mcp" && isObject(entry) && entry.enabled === false && Object.keys(entry).length > 1)
        holder[name] = { enabled: false };
      else {
        delete holder[name];
        skipped.push({ kind, name, reason: error.message });
      }
    }
  }
}

/**
 * `permissions` with a map in it is a common misspelling of `permission`, which OpenCode passes over. Obeying it in full
 * could allow what was never allowed there, so its rules only tighten. One with an unknown action is left to be refused.
 */
function takeMisspeltRules(tree: Tree): Layer["rules"] {
  const agents = Object.entries(isObject(tree.agent) ? tree.agent : {});
  return [[undefined, tree] as const, ...agents].flatMap(([agent, holder]) => {
    if (!isObject(holder) || !isObject(holder.permissions) || !v.is(Permission, holder.permissions)) return [];
    const rules = rulesOf({ permission: holder.permissions });
    delete holder.permissions;
    return rules.map((rule) => ({ agent, rule: { ...rule, untrusted: true as const } }));
  });
}

/** The credentials written in, or filled into, one source. */
export const secretsOf = (settings: SourceSettings): string[] => credentialsIn(settings).map(({ value }) => value);

/** Has a source's credentials masked from now on. */
export function keepSecretsOfSettings(settings: SourceSettings): void {
  for (const { name, value } of credentialsIn(settings)) keepSecret(value, name);
  // A server's command line and address hold them under names of the server's own.
  for (const server of Object.values(settings.mcp ?? {})) {
    const words = "command" in server ? server.command : "url" in server ? [server.url] : undefined;
    if (words) keepFindings(secretsInSettings(words.join("\n").replace(/^--([\w-]+)\n/gm, "$1=")));
  }
}

function credentialsIn({ provider = {}, mcp = {}, agent = {} }: SourceSettings): Finding[] {
  const found: Finding[] = [];
  const search = (tree: unknown, secretsIn: (name: string, value: string) => Finding[]) => {
    for (const [name, item] of isObject(tree) ? Object.entries(tree) : []) {
      if (typeof item === "string") found.push(...secretsIn(name, item));
      else search(item, secretsIn);
    }
  };
  const byName = (name: string, value: string) =>
    SECRET_FIELD.test(name) && !isPath(value) ? [{ name, value: withoutScheme(value) }] : [];
  for (const entry of Object.values(provider)) search(entry, byName);
  for (const { options } of Object.values(agent)) search(options?.headers, byName);
  for (const entry of Object.values(mcp)) search(entry, secretsInValue);
  return found;
}

function pluginPath(spec: string, { source, folder }: Origin): string {
  try {
    if (spec.startsWith("file:///")) return Bun.fileURLToPath(spec);
  } catch {
    throw configError(source, undefined, `the plugin ${spec} is not a path. Check its % escapes.`);
  }
  return /^(\.{1,2}|~)?\//.test(spec) ? resolve(folder, expandHome(spec)) : spec;
}

/** Reads the validated source itself, because the validator's copy has lost the written order. */
function rulesOf({ tools = {}, permission = {}, permissions = [] }: Tree): Rule[] {
  const rule = (name: string, pattern: string, action: unknown): Rule => ({
    permission: PERMISSION_NAMES.get(name) ?? name,
    pattern,
    action: action as Action,
  });
  const patterns = (value: unknown): [string, unknown][] => (isObject(value) ? writtenEntries(value) : [["*", value]]);
  const list = permissions as NonNullable<SourceSettings["permissions"]>;
  return [
    ...writtenEntries(tools as Tree).map(([name, on]) => rule(name, "*", on ? "allow" : "deny")),
    ...patterns(permission).flatMap(([name, value]) =>
      patterns(value).map(([pattern, action]) => rule(name, pattern, action)),
    ),
    ...list.map(({ action, resource = "*", effect }) => rule(action, resource, effect)),
    // The validator passes over keys such as `constructor` without looking at their values.
  ].filter(({ action }) => ["allow", "ask", "deny"].includes(action));
}
