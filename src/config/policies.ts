// The 2.x form's `policies`, but for those on providers. Each source's list is judged alone, so none can undo another's.
import { matches } from "../base/wildcard.ts";
import { keyMeantBy, type Layer, PERMISSION_NAMES } from "./layer.ts";
import type { Rule } from "./types.ts";

type Policy = NonNullable<Layer["settings"]["policies"]>[number];

/** `mcp.use` on `x` may also be written `integration.use` on `mcp:x`. */
const isAbout = (kind: string, name: string) => (policy: Policy) =>
  policy.action === "integration.use"
    ? matches(policy.resource, `${kind}:${name}`)
    : policy.action === `${kind}.use` && matches(policy.resource, name);

export const isBanned = (layers: Layer[], kind: "mcp" | "skill", name: string): boolean =>
  layers.some(({ settings }) => settings.policies?.findLast(isAbout(kind, name))?.effect === "deny");

/** A resource is `action:pattern`, as in `shell:rm *`. */
function toRule({ resource, effect }: Policy): Rule {
  const [name = "", ...rest] = resource.split(":");
  const key = keyMeantBy(name) ?? name;
  const permission = PERMISSION_NAMES.get(key.replace(/\*$/, "")) ?? key;
  return { permission, pattern: rest.length ? rest.join(":") : "*", action: effect };
}

export const toolBans = (layers: Layer[]): Rule[][] =>
  layers
    .map(({ settings: { policies = [] } }) => policies.filter(({ action }) => action === "tool.use").map(toRule))
    .filter((rules) => rules.length);

const ENFORCED = /^(provider|tool|mcp|skill)\.use |^integration\.use (mcp|skill):/;

/** A warning for each `deny` that skiff has no way to keep. */
export const unenforced = (layers: Layer[]): string[] =>
  layers.flatMap(({ source, settings: { policies = [] } }) =>
    policies
      .filter(({ action, resource, effect }) => effect === "deny" && !ENFORCED.test(`${action} ${resource}`))
      .map(
        ({ action, resource }) =>
          `${source}: skiff does not enforce the policy ${action} on ${resource}. Remove what it names instead.`,
      ),
  );
