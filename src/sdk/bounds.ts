// An attempt's guards, as flags of `run`. A guard that is misspelt must not be dropped in silence.
import { SkiffError } from "./errors.ts";

/** Subagents are included. Each limit also goes by the name of its flag; of two, the tighter holds. */
export interface Limits {
  /** Model requests. */
  steps?: number;
  maxSteps?: number;
  /** Dollars. */
  cost?: number;
  maxCost?: number;
  seconds?: number;
  /** In seconds. */
  timeout?: number;
  timeoutMs?: number;
}

export interface Identity {
  provider?: string | null;
  /** The start of a model's name, such as `claude`, `gpt` or `qwen3`. */
  family?: string | null;
  modelFamily?: string | null;
}

const LIMITS = ["steps", "maxSteps", "cost", "maxCost", "seconds", "timeout", "timeoutMs"] satisfies (keyof Limits)[];
const IDENTITY = ["provider", "family", "modelFamily"] satisfies (keyof Identity)[];

function requireOnly(option: string, given: unknown, names: string[], type: string): void {
  const fits = ([name, value]: [string, unknown]) =>
    names.includes(name) && (value === null || [type, "undefined"].includes(typeof value));
  const refusal = (where: string) => {
    const advice = `It takes an object with a ${type} for any of: ${names.join(", ")}.`;
    return new SkiffError("invalid-config", `The option ${option} is wrong${where}. ${advice}`);
  };
  if (typeof given !== "object" || given === null) throw refusal("");
  const stray = Object.entries(given).find((entry) => !fits(entry));
  if (stray) throw refusal(` at "${stray[0]}"`);
}

/** Refuses options that would guard nothing where they stand. */
export function refuseMisplaced(options: object, names: string[], advice: string): void {
  const name = Object.entries(options).find(([key, value]) => names.includes(key) && value !== undefined)?.[0];
  if (name) throw new SkiffError("invalid-config", `The option ${name} would have no effect here. ${advice}`);
}

function least(...given: (number | undefined)[]): number | undefined {
  const value = Math.min(...given.map((one) => one ?? Infinity));
  return value === Infinity ? undefined : value;
}

export function boundFlags(options: { limits?: Limits; identity?: Identity }) {
  const limits = options.limits ?? {};
  const identity = options.identity ?? {};
  refuseMisplaced(options, LIMITS, "Put it in limits.");
  requireOnly("limits", limits, LIMITS, "number");
  requireOnly("identity", identity, IDENTITY, "string");
  return {
    "expect-provider": identity.provider,
    "expect-family": identity.family ?? identity.modelFamily,
    "max-steps": least(limits.steps, limits.maxSteps),
    "max-cost": least(limits.cost, limits.maxCost),
    timeout: least(limits.seconds, limits.timeout, (limits.timeoutMs ?? Infinity) / 1000),
  };
}
