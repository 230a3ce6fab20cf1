// Where 2.x names things differently: tools, their inputs and metadata, rule actions, models and errors.
import { relative } from "node:path";
import type { Failure } from "../../agent/failure.ts";
import { Problem } from "../../base/errors.ts";
import type { Place } from "../../base/paths.ts";
import { matches } from "../../base/wildcard.ts";
import { PERMISSION_NAMES } from "../../config/layer.ts";
import type { Action } from "../../config/schema.ts";
import type { Rule } from "../../config/types.ts";
import type { Call, ModelRef } from "../../model/types.ts";
import type { FileDiff } from "../../workspace/types.ts";
import type { WireModelRef } from "../scope.ts";

type Fields = Record<string, unknown>;

const TOOLS = new Map([
  ["bash", "shell"],
  ["task", "subagent"],
  ["apply_patch", "patch"],
]);

const PATH = { filePath: "path" };
const INPUT_KEYS = new Map<string, Record<string, string>>([
  ["read", PATH],
  ["write", PATH],
  ["edit", PATH],
  ["task", { subagent_type: "agent", task_id: "sessionID" }],
  ["skill", { name: "id" }],
]);

/** Also the name of the tool's action in rules. */
export const toolName = (name: string): string => TOOLS.get(name) ?? name;

export function toolInput({ name, input }: Pick<Call, "name" | "input">): Fields {
  const keys = INPUT_KEYS.get(name);
  if (!keys) return input;
  const renamed = (key: string) => (Object.hasOwn(keys, key) ? keys[key]! : key);
  return Object.fromEntries(Object.entries(input).map(([key, value]) => [renamed(key), value]));
}

/** The changes that an edit's result or ask shows, as 2.x lists them. */
export function changedFiles({ root }: Place, { files, filediff, filepath, diff }: Fields): FileDiff[] | undefined {
  const described = (file: string, patch: string): FileDiff => {
    const hunks = patch.slice(Math.max(patch.search(/^@@/m), 0));
    const count = (mark: RegExp) => hunks.match(mark)?.length ?? 0;
    const status = hunks.startsWith("@@ -0,0 ") ? "added" : "modified";
    return { file, patch, status, additions: count(/^\+/gm), deletions: count(/^-/gm) };
  };
  if (Array.isArray(files)) {
    return (files as { relativePath: string; patch: string; type: string }[]).map(({ relativePath, patch, type }) => ({
      ...described(relativePath, patch),
      ...(type === "delete" && { status: "deleted" as const }),
    }));
  }
  const path = filepath ?? (filediff as Fields | undefined)?.file;
  return typeof path === "string" && typeof diff === "string" ? [described(relative(root, path), diff)] : undefined;
}

export function toolMetadata(place: Place, tool: string, metadata: Fields, status: "running" | "completed"): Fields {
  const { output: _output, ...quiet } = metadata;
  if (tool === "bash") return { ...quiet, shellID: metadata.jobID, status: metadata.running ? "running" : status };
  if (tool === "task") return { sessionID: metadata.sessionId, status: metadata.running ? "running" : status };
  if (tool === "skill") return { ...metadata, directory: metadata.dir };
  if (tool === "edit" || tool === "apply_patch") return { files: changedFiles(place, metadata) };
  return metadata;
}

export interface WireRule {
  action: string;
  resource: string;
  effect: Action;
}

/** `sentAs` keeps a host's spelling of an action, where it is not the usual one. */
type HostRule = Rule & { sentAs?: string };

export const wireRules = (rules: HostRule[]): WireRule[] =>
  rules.map(({ permission, pattern, action, sentAs }) => ({
    action: sentAs ?? toolName(permission),
    resource: pattern,
    effect: action,
  }));

export function coreRules(rules: WireRule[]): HostRule[] {
  return rules.map(({ action, resource, effect }) => {
    const permission = PERMISSION_NAMES.get(action) ?? action;
    // Such a rule would be stored and then never apply.
    const missed = ["bash", "task"].find((name) => matches(action, toolName(name)) && !matches(permission, name));
    if (missed) throw new Problem(`The action "${action}" cannot stand for ${toolName(missed)}. Name that in full.`);
    return {
      permission,
      pattern: resource,
      action: effect,
      ...(toolName(permission) !== action && { sentAs: action }),
    };
  });
}

export const wireModelRef = ({ providerID, modelID, variant = "default" }: ModelRef): WireModelRef => ({
  providerID,
  id: modelID,
  variant,
});

const ERROR_TYPES: Record<Failure["kind"], string> = {
  auth: "provider.auth",
  billing: "provider.quota",
  quota: "provider.quota",
  "rate-limit": "provider.rate-limit",
  overflow: "provider.invalid-request",
  rejected: "provider.invalid-request",
  unavailable: "provider.no-route",
  config: "provider.no-route",
  timeout: "provider.transport",
  transient: "provider.internal",
  length: "provider.invalid-output",
  structured: "provider.invalid-output",
  filtered: "provider.content-filter",
  aborted: "aborted",
  declined: "aborted",
  limit: "limit",
  loop: "doom-loop",
  storage: "storage",
  internal: "unknown",
};

export const runError = ({ kind, message, status, body, retryAfterMs }: Failure) => ({
  type: ERROR_TYPES[kind],
  message,
  status,
  response: body ? { body } : undefined,
  retryAfterMs,
});
