// The validator finds a schema's own faults only when an answer reaches them, which is too late.
import { dereference, type Schema } from "@cfworker/json-schema";
import { messageOf, Problem } from "../base/errors.ts";
import { isObject } from "../base/json.ts";

const TYPES: unknown[] = ["object", "array", "string", "number", "integer", "boolean", "null"];
const MAPS = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
const LISTS = ["allOf", "anyOf", "oneOf", "prefixItems"];
const SINGLES =
  "items additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties propertyNames not if then else";
const NUMBERS = "minimum maximum multipleOf minLength maxLength minItems maxItems minProperties maxProperties";

/** `name` is what the refusal calls it. */
export function requireUsableSchema(schema: Record<string, unknown>, name: string): void {
  try {
    const copy = structuredClone(schema) as Schema;
    check(copy, "#", dereference(copy));
  } catch (error) {
    throw new Problem(`${name} is not a usable JSON Schema: ${messageOf(error)}`);
  }
}

function check(schema: unknown, at: string, targets: object): void {
  if (typeof schema === "boolean") return;
  if (!isObject(schema)) throw new Error(`${at} must be a schema: an object, true or false.`);
  const demand = (keyword: string, what: string, fits: (value: unknown) => boolean) => {
    if (keyword in schema && !fits(schema[keyword])) throw new Error(`${at}/${keyword} must be ${what}.`);
  };
  demand("type", `among ${TYPES.join(", ")}`, (type) => [type].flat().every((one) => TYPES.includes(one)));
  demand(
    "required",
    "a list of names",
    (names) => Array.isArray(names) && names.every((name) => typeof name === "string"),
  );
  demand("$ref", "a place in this file", () => String(schema.__absolute_ref__) in targets);
  demand("pattern", "a regular expression", isPattern);
  for (const keyword of NUMBERS.split(" ")) demand(keyword, "a number", (value) => typeof value === "number");
  for (const keyword of [...LISTS, "enum"]) demand(keyword, "a list", Array.isArray);
  for (const keyword of MAPS) demand(keyword, "an object", isObject);
  demand("patternProperties", "keyed by regular expressions", (map) => Object.keys(map as object).every(isPattern));

  for (const [keyword, value] of Object.entries(schema)) {
    if (MAPS.includes(keyword) || LISTS.includes(keyword) || (keyword === "items" && Array.isArray(value))) {
      for (const [key, inner] of Object.entries(value as object)) check(inner, `${at}/${keyword}/${key}`, targets);
    } else if (SINGLES.split(" ").includes(keyword)) check(value, `${at}/${keyword}`, targets);
  }
}

function isPattern(value: unknown): boolean {
  try {
    return typeof value === "string" && Boolean(new RegExp(value, "u"));
  } catch {
    return false;
  }
}
