// A large set of MCP tools stands behind a fixed pair, one to search and one to call. A search adds nothing to the
// tool list, so it never costs the provider's cache.
import { Problem } from "../../base/errors.ts";
import { clip, plural } from "../../base/text.ts";
import { checkArguments } from "../../tools/arguments.ts";
import { type CallHooks, findTool } from "../../tools/run.ts";
import { defineTool, type Tool } from "../../tools/tool.ts";
import { CALL, SEARCH } from "./names.ts";
import { rank } from "./rank.ts";
import type { McpTool } from "./tools.ts";

const MOST_DIRECT = 40;
const MOST_DIRECT_BYTES = 24_000;
/** How much of the search tool's description may be spent on tools' names. */
const INDEX_BYTES = 2400;
const SHOWN_WHOLE = 5;
const SHOWN_NAMED = 200;

const spec = ({ name, description, parameters }: Tool) => JSON.stringify({ name, description, parameters });

export const isLarge = (tools: McpTool[]): boolean =>
  tools.length > MOST_DIRECT || Buffer.byteLength(tools.map(spec).join()) > MOST_DIRECT_BYTES;

/** A tool that only finds another, checks the arguments for it and calls it. */
export interface Dispatcher extends Tool {
  /** The same, with each tool behind it wrapped. A wrapper then sees the real tool, and the arguments that it gets. */
  wrapping(wrap: (tool: Tool) => Tool): Pick<Tool, "run" | "behind">;
}

/** `tools` are those that rules allow. `hooks` get each call under its real tool's name. */
export function searchAndCall(tools: McpTool[], hooks: CallHooks): Tool[] {
  // The pair has no permission of its own: it is offered for as long as a tool behind it is.
  const { permission } = tools[0]!;
  const search = defineTool({
    name: SEARCH,
    permission,
    concurrent: true,
    description: `Find tools of the connected MCP servers by keywords or name, and get their parameters. Run one with ${CALL}.\n${index(tools)}`,
    parameters: { type: "object", properties: { query: { type: "string" } }, required: ["query"] },
    run({ query }, { memory }) {
      const found = rank(tools, query);
      const best = found.slice(0, SHOWN_WHOLE);
      const rest = found.slice(SHOWN_WHOLE);
      const untold = [...new Set(best.map(({ server }) => server()))].filter(({ name }) => !memory.get(`mcp:${name}`));
      for (const { name } of untold) memory.set(`mcp:${name}`, "told");
      const output = found.length
        ? [
            `Run one with ${CALL}.`,
            ...best.map(spec),
            rest.length ? `Also: ${names(rest, 30)}` : "",
            ...untold.map(({ instructions }) => instructions),
          ]
        : [`No tool matches. Search again for one of: ${names(tools, SHOWN_NAMED)}`];
      return Promise.resolve({
        title: query,
        output: output.filter(Boolean).join("\n"),
        metadata: { matches: found.length },
      });
    },
  });
  const call: Dispatcher = {
    ...callTool(tools, hooks),
    wrapping(wrap) {
      const wrapped = callTool(tools.map(wrap), hooks);
      return { run: (input, context) => wrapped.run(input, context), behind: () => wrapped.behind!() };
    },
  };
  return [search, call];
}

function callTool(tools: Tool[], hooks: CallHooks): Tool {
  return defineTool({
    name: CALL,
    permission: tools[0]!.permission,
    description: `Run a tool that ${SEARCH} found.`,
    parameters: {
      type: "object",
      properties: { tool: { type: "string" }, arguments: { type: "object", additionalProperties: true } },
      required: ["tool"],
    },
    async run({ tool: name, arguments: given = {} }, context) {
      const tool = findTool(tools, name);
      if (!tool)
        throw new Problem(`The tool "${name}" does not exist or is not permitted here. Find one with ${SEARCH}.`);
      const input = await hooks.beforeCall(tool.name, checked(tool, given as Record<string, unknown>), context);
      const result = await hooks.afterCall(tool.name, input, await tool.run(input, context), context);
      return { ...result, title: tool.name, metadata: { ...result.metadata, tool: tool.name } };
    },
    // A model that has found a tool, or read its name in the search tool's description, may well call it directly.
    behind: () => tools,
  });
}

/** A model may call a tool by its name alone, so a refusal brings the schema. */
function checked(tool: Tool, given: Record<string, unknown>): Record<string, unknown> {
  try {
    return checkArguments(tool.parameters, given);
  } catch (error) {
    throw error instanceof Problem ? new Problem(`${error.message}\n${spec(tool)}`) : error;
  }
}

function names(tools: Tool[], most: number): string {
  const more = tools.length > most ? ` and ${tools.length - most} more` : "";
  const shown = tools.slice(0, most).map(({ name }) => name);
  return shown.join(", ") + more;
}

/** A line for each server, with as many of its tools' names as its share of the room holds. */
function index(tools: McpTool[]): string {
  const servers = [...Map.groupBy(tools, ({ server }) => server().name)];
  const share = Math.floor(INDEX_BYTES / servers.length);
  const lines = servers.map(([server, own]) => {
    const head = `${server} (${plural(own.length, "tool")})`;
    const line = `${head}: ${own.map(({ name }) => name).join(", ")}`;
    if (line.length < share) return line;
    const lastWholeName = line.lastIndexOf(", ", share - 6);
    return `${line.slice(0, Math.max(lastWholeName, head.length))}, …`;
  });
  return clip(lines.join("\n"), INDEX_BYTES);
}
