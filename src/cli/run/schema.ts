// Reads the file that `--schema` names.
import { Problem } from "../../base/errors.ts";
import { parseJsonc } from "../../config/jsonc.ts";
import { requireUsableSchema } from "../../tools/schema-check.ts";
import { readFileArgument } from "../file-argument.ts";

export async function readSchema(file: string): Promise<Record<string, unknown>> {
  const text = await readFileArgument(file);
  if (text.trim() === "true") return {};
  if (!/^\s*[{/]/.test(text))
    throw new Problem(
      `The schema ${file} holds no JSON object. Write a JSON Schema in it, such as {"type": "object"}.`,
    );
  // What looks like a config reference is plain text here.
  const schema = parseJsonc(text, file, ({ kind, name }) => `{${kind}:${name}}`);
  requireUsableSchema(schema, file);
  return schema;
}
