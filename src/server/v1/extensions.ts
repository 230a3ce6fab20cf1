// MCP servers, language servers and formatters.
import { relative } from "node:path";
import * as v from "valibot";
import { McpServer } from "../../config/schema.ts";
import { Refusal } from "../refusal.ts";
import { type Context, route } from "../route.ts";
import { projectOf, soon } from "../scope.ts";

const FILE_START = { line: 0, character: 0 };

async function switchServer(context: Context, name: string, act: "connect" | "disconnect"): Promise<true> {
  const { mcp } = await projectOf(context);
  if (!Object.hasOwn(await mcp.status(), name)) {
    const message = `There is no MCP server "${name}". GET /mcp lists them.`;
    throw new Refusal(404, message, { body: { _tag: "McpServerNotFoundError", name, message } });
  }
  await mcp[act](name);
  return true;
}

export const extensionRoutes = [
  route({
    method: "GET",
    path: "/mcp",
    summary: "Start the MCP servers, and give their state",
    async handle(context) {
      const { mcp } = await projectOf(context);
      await soon(mcp.start());
      return mcp.status();
    },
  }),
  route({
    method: "POST",
    path: "/mcp",
    summary: "Add an MCP server to a directory, until skiff exits",
    body: v.object({ name: v.pipe(v.string(), v.nonEmpty("Expected a name")), config: McpServer }),
    async handle(input) {
      const { mcp } = await projectOf(input);
      await mcp.add(input.body.name, input.body.config);
      return mcp.status();
    },
  }),
  route({
    method: "POST",
    path: "/mcp/{name}/connect",
    summary: "Start an MCP server, or try to: GET /mcp says what came of it",
    handle: (input) => switchServer(input, input.params.name, "connect"),
  }),
  route({
    method: "POST",
    path: "/mcp/{name}/disconnect",
    summary: "Stop an MCP server",
    handle: (input) => switchServer(input, input.params.name, "disconnect"),
  }),
  route({
    method: "GET",
    path: "/lsp",
    summary: "The language servers that have been started",
    async handle(context) {
      const { lsp, config } = await projectOf(context);
      return lsp
        .status()
        .map((server) => ({ ...server, id: server.name, root: relative(config.place.directory, server.root) }));
    },
  }),
  route({
    method: "GET",
    path: "/find/symbol",
    summary: "Symbols that the running language servers know",
    query: v.object({ query: v.string() }),
    handle: async (input) =>
      (await (await projectOf(input)).lsp.symbols(input.query.query)).map(({ name, kind, location }) => ({
        name,
        kind,
        location: { uri: location.uri, range: location.range ?? { start: FILE_START, end: FILE_START } },
      })),
  }),
  route({
    method: "GET",
    path: "/formatter",
    summary: "The formatters",
    handle: async (context) => (await projectOf(context)).formatters(),
  }),
];
