// Turns one entry of Claude Code's settings into skiff's form. A `Problem` says why an entry has none.
import * as v from "valibot";
import { Problem } from "../../base/errors.ts";
import { isObject } from "../../base/json.ts";
import { matches } from "../../base/wildcard.ts";
import { HookCommand, HookGroup, isEvent } from "../hooks.ts";
import { McpServer } from "../schema.ts";
import { NO_AMOUNT, templateHints } from "../template.ts";
import type { Tree } from "../tree.ts";
import { agentName, permissionOf } from "./rules.ts";

/** What an agent loses when its list of tools leaves it out. */
const LISTABLE = ["bash", "read", "edit", "glob", "grep", "webfetch", "websearch", "task", "todowrite", "skill"];

const NUMBERED = new RegExp(String.raw`\$\d+${NO_AMOUNT}|\$ARGUMENTS\[\d+\]`, "g");

export type Note = (text: string) => void;

function checked<S extends v.GenericSchema>(schema: S, value: unknown): v.InferOutput<S> {
  const result = v.safeParse(schema, value, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  throw new Problem(`${v.getDotPath(issue) ?? "it"} should be ${issue.expected ?? issue.message}`);
}

export function serverFromClaude(server: unknown, note: Note): McpServer {
  const { type, url, headers, command, args = [], env, cwd, oauth, headersHelper } = checked(v.looseObject({}), server);
  if (headersHelper) note("its headersHelper");
  if (type === "http" || type === "sse" || type === "streamable-http" || (!type && url))
    return checked(McpServer, { type: "remote", url, headers, oauth });
  if (type && type !== "stdio") throw new Problem(`skiff has no ${JSON.stringify(type)} transport`);
  const words = [checked(v.object({ command: v.string() }), { command }).command, args].flat();
  return checked(McpServer, { type: "local", command: words, environment: env, cwd });
}

/** skiff's references have no default, so a default stands in for a variable that is not set now. */
export const withReferences = (text: string): string =>
  text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (_, name: string, fallback?: string) => {
    if (name === "CLAUDE_PROJECT_DIR") return ".";
    return fallback === undefined || process.env[name] ? `{env:${name}}` : fallback;
  });

/** Tools are given as a list or on one line, where a rule in brackets may hold commas and spaces. */
function permissionsIn(tools: unknown): string[] {
  const names = [tools]
    .flat()
    .flatMap((item) => (typeof item === "string" ? item.replace(/\(.*?\)/g, "").split(/[\s,]+/) : []));
  return names.flatMap((name) => (name === "*" ? name : (permissionOf(name) ?? [])));
}

/** Its list of tools only takes others away, since an `allow` would lift the user's own rules. */
export function agentFromClaude(data: Tree, body: string, servers: string[], note: Note): Tree {
  const { description, tools, disallowedTools, maxTurns, permissionMode } = data;
  const listed = tools === undefined || tools === "" ? ["*"] : permissionsIn(tools);
  const unlisted = [...LISTABLE, ...servers.map((name) => permissionOf(`mcp__${name}`)!)].filter(
    (permission) => !listed.some((one) => matches(permission, one) || matches(one, permission)),
  );
  const denied = [...unlisted, ...permissionsIn(disallowedTools), ...(permissionMode === "plan" ? ["edit"] : [])];
  noteLeftOut(data, ["model", "hooks", "skills", "mcpServers", "memory"], note);
  return {
    description: checked(v.optional(v.string()), description),
    mode: "subagent",
    prompt: literal(body) || undefined,
    steps: Number.isInteger(maxTurns) && Number(maxTurns) > 0 ? maxTurns : undefined,
    permission: denied.length ? Object.fromEntries(denied.map((permission) => [permission, "deny"])) : undefined,
  };
}

export function commandFromClaude(data: Tree, body: string, note: Note): Tree {
  noteLeftOut(data, ["model", "allowed-tools", "hooks"], note);
  // Claude Code once counted arguments from 1, as skiff does, and now counts from 0.
  const fromZero = body.match(NUMBERED)?.some((written) => written === "$0" || written.endsWith("]"));
  if (fromZero) note("its counting of arguments from $0, so each has the next number");
  const isForked = data.context === "fork";
  return {
    template: literal(fromZero ? countedFromOne(body) : body),
    description: checked(v.optional(v.string()), data.description),
    agent: isForked && typeof data.agent === "string" ? agentName(data.agent) : undefined,
    subtask: isForked || undefined,
  };
}

/** A number that is no argument afterwards, such as a price, stays as it is. */
function countedFromOne(body: string): string {
  const next = (written: string) => `$${Number(written.replace(/\D/g, "")) + 1}`;
  const hints = templateHints(body.replace(NUMBERED, next));
  return body.replace(NUMBERED, (written) => (hints.includes(next(written)) ? next(written) : written));
}

function noteLeftOut(data: Tree, keys: string[], note: Note): void {
  const given = keys.filter((key) => data[key] !== undefined && data[key] !== "inherit");
  if (given.length) note(`its ${given.join(", ")}`);
}

function literal(text: string): string {
  if (/\{(env|file):/.test(text)) throw new Problem("skiff would fill in the {env:…} or {file:…} in its text");
  return text;
}

/** The group with those of its hooks that are commands, if there are any. */
export function hooksFromClaude(
  event: string,
  group: unknown,
  note: Note,
): v.InferOutput<typeof HookGroup> | undefined {
  if (!isEvent(event)) throw new Problem("skiff has no such event");
  const { matcher, hooks } = checked(v.object({ matcher: v.optional(v.string()), hooks: v.array(v.unknown()) }), group);
  const commands = hooks.filter((hook) => isObject(hook) && hook.type === "command");
  if (commands.length < hooks.length) note("the hooks that are not commands");
  const plain = commands.map((hook) => checked(HookCommand, withArguments(hook as Tree)));
  return plain.length ? checked(HookGroup, { matcher, hooks: plain }) : undefined;
}

/** A hook with `args` is started without a shell, though the project's folder is filled in. */
function withArguments({ args, ...hook }: Tree): Tree {
  if (!Array.isArray(args)) return hook;
  const quoted = (word: unknown) => `"${String(word).replace(/["\\`]|\$(?!\{CLAUDE_PROJECT_DIR\})/g, "\\$&")}"`;
  return { ...hook, command: [hook.command, ...(args as unknown[])].map(quoted).join(" ") };
}
