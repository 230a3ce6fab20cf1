// `--tools` and `--confine`, as switches on the prompt and rules on the process.
import { join, resolve } from "node:path";
import { Problem } from "../../base/errors.ts";
import { newID } from "../../base/ids.ts";
import { expandHome, paths } from "../../base/paths.ts";
import { matches } from "../../base/wildcard.ts";
import type { Agent, Config, Rule } from "../../config/types.ts";
import { didYouMean } from "../../model/did-you-mean.ts";
import { DEFAULTS } from "../../policy/rules.ts";
import type { Project } from "../../session/projects.ts";

export interface ListedTool {
  name: string;
  pattern?: string;
}

const EDITORS = ["edit", "write", "apply_patch"];
const BUILT_IN = [...EDITORS, "bash", "glob", "grep", "read", "skill", "task", "todowrite", "webfetch"];

const permissionOf = ({ name }: ListedTool) => (EDITORS.includes(name) ? "edit" : name);
const isAboutFiles = (permission: string) => permission === "read" || permission === "edit";
const rule = (permission: string, pattern: string, action: Rule["action"]): Rule => ({ permission, pattern, action });

/** Reads `read,grep,bash(git status)`. Commas and balanced brackets may stand inside a pattern. */
export function parseTools(list: string): ListedTool[] {
  const items = [""];
  let depth = 0;
  for (const character of list) {
    depth += Number(character === "(") - Number(character === ")");
    if (character === "," && !depth) items.push("");
    else items[items.length - 1] += character;
  }
  return items
    .map((item) => item.trim())
    .filter(Boolean)
    .map((item) => {
      const [, name, pattern] = /^([\w.*-]+)(?:\(\s*(\S.*)\))?$/s.exec(item) ?? [];
      if (!name || depth)
        throw new Problem(`--tools cannot read "${item}". Write NAME or NAME(PATTERN), with commas between.`);
      const builtIn = BUILT_IN.includes(name.toLowerCase());
      return { name: builtIn ? name.toLowerCase() : name, pattern: pattern?.trim() };
    });
}

/** Extensions are asked for their tools only when a name is not built in. */
export async function requireKnown(listed: ListedTool[], { hooks }: Project, agent: Agent): Promise<void> {
  const others = listed.filter(({ name }) => !BUILT_IN.includes(name));
  if (!others.length) return;
  const { signal } = new AbortController();
  const context = { sessionID: newID("ses"), promptID: newID("msg"), agent: agent.name, signal, offered: () => true };
  const names = [...BUILT_IN, ...(await hooks.tools([], context)).map(({ name }) => name)];
  const unknown = others.find(({ name }) => !names.some((known) => matches(name, known)))?.name;
  if (unknown)
    throw new Problem(
      `--tools: there is no tool "${unknown}".${didYouMean(unknown, names)} Tools: ${names.join(", ")}.`,
    );
}

/** A tool that is not offered cannot be called, and subagents inherit the switches. */
export const toolSwitches = (listed: ListedTool[]): Record<string, boolean> => ({
  "*": false,
  ...Object.fromEntries(listed.map(({ name }) => [name, true])),
});

/** A path pattern starts at the working directory. */
function patternsOf(item: ListedTool, directory: string): string[] {
  const { pattern } = item;
  if (pattern === undefined) return [];
  if (!isAboutFiles(permissionOf(item))) return [pattern];
  return [...new Set([pattern, pattern.replace(/^\*\*\//, "")])].map((one) => resolve(directory, expandHome(one)));
}

/** Listing a tool answers a blanket ask. An ask that singles something out, as for `.env`, still stands. */
export function approvals(listed: ListedTool[], config: Config, agent: Agent): Rule[] {
  const whole = listed.filter(({ pattern }) => pattern === undefined).map(permissionOf);
  const singled = [...DEFAULTS, ...config.rules, ...agent.rules].filter(
    ({ pattern, action }) => pattern !== "*" && action !== "deny",
  );
  const named = listed.flatMap((item) =>
    patternsOf(item, config.place.directory).map((pattern) => rule(permissionOf(item), pattern, "allow")),
  );
  return [...whole.map((permission) => rule(permission, "*", "allow")), ...named, ...singled];
}

/** Rules that only ever tighten, whatever config, a mode or `--auto` allows. */
export function ceiling(listed: ListedTool[] | undefined, confine: boolean, { place }: Config): Rule[] {
  const { directory, root } = place;
  const only = new Map<string, string[]>();
  const isWhole = (permission: string) =>
    listed?.some((item) => matches(permissionOf(item), permission) && item.pattern === undefined) ?? true;
  for (const item of listed ?? []) {
    const permission = permissionOf(item);
    if (!isWhole(permission)) only.set(permission, [...(only.get(permission) ?? []), ...patternsOf(item, directory)]);
  }
  // A redirection is an edit, and a slash command's template can run a command without the tool being offered.
  for (const permission of isWhole("bash") ? [] : ["bash", "edit"])
    if (!isWhole(permission) && !only.has(permission)) only.set(permission, []);
  // `external_directory` guards only what is outside the whole project.
  for (const permission of confine && directory !== root ? ["read", "edit"] : [])
    if (!only.has(permission)) only.set(permission, [directory, join(directory, "*")]);
  only.get("read")?.push(join(paths.toolOutput, "*"));
  if (confine) only.set("external_directory", []);

  const isStrict = (permission: string) =>
    permission === "external_directory" || (permission === "edit" && !isWhole("bash") && !isWhole("edit"));
  return [...only]
    .flatMap(([permission, patterns]): Rule[] => [
      { ...rule(permission, "*", "deny"), ...(isStrict(permission) && { strict: true }) },
      ...patterns.map((pattern) => rule(permission, pattern, "allow")),
    ])
    .map((one) => ({ ...one, untrusted: true }));
}
