// The library refuses a whole reply for one slip in it, which would cost a server all its tools for the sake of one.
import type { JSONRPCMessage } from "@modelcontextprotocol/client";
import { isObject } from "../../base/json.ts";
import type { Tree } from "../../config/tree.ts";

const CONTENT_TYPES: unknown[] = ["text", "image", "audio", "resource", "resource_link"];
/** The protocol's own optional objects. A schema or a structured result is data, where a null means something. */
const NESTED = ["annotations", "capabilities", "serverInfo", "resource"];
const LISTS = ["tools", "prompts", "arguments", "resources", "resourceTemplates", "content", "contents"];

/** Many languages write a field that is not set as null. */
function dropNulls(tree: Tree): void {
  for (const [key, value] of Object.entries(tree)) {
    if (value === null) delete tree[key];
    else if (isObject(value) && NESTED.includes(key)) dropNulls(value);
    else if (Array.isArray(value) && LISTS.includes(key)) value.filter(isObject).forEach(dropNulls);
  }
}

function objectSchema(given: unknown): Tree {
  const { properties, required, ...rest } = isObject(given) ? given : {};
  return {
    ...rest,
    type: "object",
    ...(isObject(properties) && { properties }),
    ...(Array.isArray(required) && { required }),
  };
}

/** Puts right, in place, those slips in a result that have only one meaning. */
export function mend(message: JSONRPCMessage): void {
  if (!("result" in message)) return;
  const result: Tree = message.result;
  dropNulls(result);
  const { protocolVersion, serverInfo, tools, content } = result;
  if (protocolVersion) result.serverInfo = { name: "", version: "", ...(isObject(serverInfo) && serverInfo) };
  if (Array.isArray(tools))
    // The model reads a result as text, so one that strays from its output schema is still worth having.
    result.tools = tools
      .filter(isObject)
      .filter(({ name }) => typeof name === "string")
      .map(({ inputSchema, outputSchema: _, ...tool }) => ({ ...tool, inputSchema: objectSchema(inputSchema) }));
  if (Array.isArray(content))
    result.content = content
      .filter(isObject)
      .map((block) =>
        CONTENT_TYPES.includes(block.type)
          ? block
          : { type: "text", text: `[Content of type ${String(block.type)}, left out]` },
      );
}
