// Routes for a location's MCP servers.
import * as v from "valibot";
import { toCurrentForm } from "../../config/forms.ts";
import { McpServer } from "../../config/schema.ts";
import { validate } from "../input.ts";
import { route } from "../route.ts";
import { Fields } from "../schemas.ts";
import { mcpOf } from "../scope.ts";
import { asNotFound, placeOf, projectRoute } from "./common.ts";
import { integrationOf } from "./mcp-logins.ts";

const SERVER = "/api/experimental/mcp/{server}";

const ACTIONS = [
  { act: "remove", method: "DELETE", path: SERVER, summary: "Removes an MCP server from a location" },
  { act: "connect", method: "POST", path: `${SERVER}/connect`, summary: "Makes an MCP server connect" },
  { act: "disconnect", method: "POST", path: `${SERVER}/disconnect`, summary: "Makes an MCP server disconnect" },
] as const;

export const mcpRoutes = [
  projectRoute({
    method: "GET",
    path: "/api/mcp",
    summary: "The MCP servers. Any that nothing has needed yet are started, and are pending meanwhile",
    async handle(project) {
      const mcp = await project.mcp();
      void mcp.start();
      return Object.entries(mcp.status()).map(([name, status]) => ({
        name,
        integrationID: status.status === "needs_auth" ? integrationOf(name) : undefined,
        status: status.status === "needs_auth" ? { ...status, error: `Run: skiff mcp auth ${name}` } : status,
      }));
    },
  }),
  projectRoute({
    method: "GET",
    path: "/api/mcp/resource",
    summary: "The resources of the MCP servers that are connected",
    handle: async ({ mcp }) => ({
      resources: (await mcp()).resources().map(({ mime, ...resource }) => ({ ...resource, mimeType: mime })),
      templates: [],
    }),
  }),
  route({
    method: "PUT",
    path: SERVER,
    summary: "Adds an MCP server to a location, and answers once its tools can be used",
    body: v.object({ config: Fields }),
    async handle(context) {
      const { mcp } = toCurrentForm({ mcp: { servers: { config: context.body.config } } });
      const { config } = validate(v.object({ config: McpServer }), mcp, "Payload") as { config: McpServer };
      await (await mcpOf(context, placeOf(context).directory)).add(context.params.server, config);
    },
  }),
  ...ACTIONS.map(({ act, ...described }) =>
    route({
      ...described,
      async handle(context) {
        const mcp = await mcpOf(context, placeOf(context).directory);
        await mcp[act](context.params.server).catch(asNotFound("McpServer", context.params));
      },
    }),
  ),
];
