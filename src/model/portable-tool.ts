import { resolveReference } from "../base/json-schema.ts";
import { isObject } from "../base/json.ts";
import type { ToolSpec } from "./types.ts";

const portable = new WeakMap<object, object>();

/** The tool with its schema in the part of JSON Schema that every API takes. MCP servers often stray from it. */
export function portableTool(tool: ToolSpec): ToolSpec {
  if (!portable.has(tool.parameters))
    portable.set(
      tool.parameters,
      plainObject(withPortableKeywords(withReferencesInlined(tool.parameters)) as Record<string, unknown>),
    );
  return { ...tool, parameters: portable.get(tool.parameters)! };
}

/** The top must be one object with properties, so the properties of alternatives are pooled. */
function plainObject({ $schema: _, anyOf, oneOf, allOf, ...schema }: Record<string, unknown>): object {
  const branches = (list: unknown) => (Array.isArray(list) ? list.filter(isObject) : []);
  const parts = [...branches(anyOf), ...branches(oneOf), ...branches(allOf), schema];
  const properties = Object.fromEntries(
    parts.flatMap((part) => (isObject(part.properties) ? Object.entries(part.properties) : [])),
  );
  const required = [schema, ...branches(allOf)].flatMap((part) =>
    Array.isArray(part.required) ? part.required.map(String) : [],
  );
  return { ...schema, type: "object", properties, required: required.length ? [...new Set(required)] : undefined };
}

/** An array must say what it holds, in one schema. llama.cpp refuses a pattern that is not anchored at both ends. */
function withPortableKeywords(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withPortableKeywords);
  if (!isObject(value)) return value;
  const copy = Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withPortableKeywords(item)]));
  if ([copy.type].flat().includes("array"))
    copy.items = Array.isArray(copy.items) ? { anyOf: copy.items } : (copy.items ?? {});
  if (typeof copy.pattern === "string" && !/^\^.*\$$/s.test(copy.pattern)) delete copy.pattern;
  return copy;
}

/** The most references that are filled in for one schema, which could otherwise grow without end. */
const MOST_INLINED = 200;

/** Providers follow a `$ref` only into `$defs`, and not at the top. Any other is replaced by what it points to. */
function withReferencesInlined(root: object): unknown {
  if (!JSON.stringify(root).includes('"$ref"')) return root;
  let inlined = 0;
  const inline = (value: unknown, open: unknown[]): unknown => {
    if (Array.isArray(value)) return value.map((item) => inline(item, open));
    if (!isObject(value)) return value;
    const { $ref, ...rest } = value;
    const target = resolveReference(root, $ref);
    if (typeof $ref !== "string" || (target && $ref.startsWith("#/$defs/") && value !== root))
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, inline(item, open)]));
    const canFollow = target && !open.includes(target) && ++inlined <= MOST_INLINED;
    return inline(canFollow ? { ...target, ...rest } : rest, [...open, target]);
  };
  return inline(root, []);
}
