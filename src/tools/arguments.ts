// Checks a call's arguments against its tool's JSON Schema, forgiving whatever has only one meaning.
import { isObject, parseJSON } from "../base/json.ts";
import { Problem } from "../base/errors.ts";

/** The part of JSON Schema that is checked here. A tool from outside checks the rest itself. */
export interface Schema {
  type?: string | readonly string[];
  description?: string;
  enum?: readonly unknown[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: readonly string[];
}

type Needed<S> = S extends { required: readonly (infer Key)[] } ? Key : never;
type Primitives = { string: string; integer: number; number: number; boolean: boolean };

export type FromSchema<S> = S extends { enum: readonly (infer Value)[] }
  ? Value
  : S extends { type: infer Name extends keyof Primitives }
    ? Primitives[Name]
    : S extends { items: infer Item }
      ? FromSchema<Item>[]
      : S extends { properties: infer P }
        ? { [K in keyof P & Needed<S>]: FromSchema<P[K]> } & { [K in Exclude<keyof P, Needed<S>>]?: FromSchema<P[K]> }
        : unknown;

/** Other agents' names for our parameters, in the form that `plain` gives. */
const ALIASES: Record<string, string[]> = {
  filePath: ["path", "file", "filename"],
  oldString: ["oldtext", "oldstr"],
  newString: ["newtext", "newstr"],
  content: ["contents"],
  command: ["cmd"],
  workdir: ["cwd"],
  include: ["glob"],
  patchText: ["patch", "input"],
  subagent_type: ["agent"],
};

const plain = (name: string) => name.replace(/[-_]/g, "").toLowerCase();

const FITS: Record<string, (value: unknown) => boolean> = {
  string: (value) => typeof value === "string",
  integer: Number.isSafeInteger,
  number: Number.isFinite,
  boolean: (value) => typeof value === "boolean",
  array: Array.isArray,
  object: isObject,
};

export const checkArguments = (schema: Schema, input: Record<string, unknown>): Record<string, unknown> =>
  checkObject(schema, input, "");

function check(schema: Schema, given: unknown, at: string): unknown {
  const fits = typeof schema.type === "string" ? FITS[schema.type] : undefined;
  // The model may have written a number, boolean, list or object inside a string.
  const value = fits && !fits(given) && typeof given === "string" ? parseJSON(given) : given;
  if (fits && !fits(value)) throw invalid(`${at} must be of type ${String(schema.type)}`);
  if (schema.enum && !schema.enum.some((option) => Bun.deepEquals(option, value))) {
    throw invalid(`${at} must be one of: ${schema.enum.join(", ")}`);
  }
  const { items } = schema;
  if (items && Array.isArray(value)) return value.map((item, index) => check(items, item, `${at}[${index}]`));
  return isObject(value) ? checkObject(schema, value, `${at}.`) : value;
}

function checkObject({ properties = {}, required = [] }: Schema, given: Record<string, unknown>, at: string) {
  const value = { ...given };
  for (const [name, schema] of Object.entries(properties)) {
    const isOtherName = (key: string) =>
      !(key in properties) && (plain(key) === plain(name) || ALIASES[name]?.includes(plain(key)));
    const others = name in value ? [] : Object.keys(value).filter(isOtherName);
    if (others.length === 1) {
      value[name] = value[others[0]!];
      delete value[others[0]!];
    }
    if (value[name] === null && typeof schema.type === "string") delete value[name];
    if (name in value) value[name] = check(schema, value[name], at + name);
    else if (required.includes(name)) throw invalid(`${at}${name} is required`);
  }
  return value;
}

const invalid = (cause: string) => new Problem(`Invalid arguments: ${cause}. Correct them and call again.`);
