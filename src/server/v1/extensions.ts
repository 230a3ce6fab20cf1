// MCP servers, language servers and formatters.
import { relative } from "node:path";
import * as v from "valibot";
import { openBrowser } from "../../base/browser.ts";
import { messageOf } from "../../base/errors.ts";
import { McpServer } from "../../config/schema.ts";
import type { McpSignIn } from "../../extensions/controls.ts";
import type { McpServers } from "../../extensions/mcp/servers.ts";
import { notFound, Refusal } from "../refusal.ts";
import { routeKind } from "../route.ts";
import { mcpOf, soon } from "../scope.ts";
import { projectRoute } from "./base.ts";

const FILE_START = { line: 0, character: 0 };

const mcpRoute = routeKind<{ mcp: McpServers }>(async (context, handle) => handle({ mcp: await mcpOf(context) }));

/** For a request that names one of the project's MCP servers. */
const serverRoute = routeKind<{ mcp: McpServers; name: string }>(async (context, handle) => {
  const { name = "" } = context.params;
  const mcp = await mcpOf(context);
  if (Object.hasOwn(mcp.status(), name)) return handle({ mcp, name });
  throw notFound("McpServer", `There is no MCP server "${name}". GET /mcp lists them.`, { name });
});

/** Clients take a failed login as the server's status. */
const outcomeOf = ({ done }: McpSignIn) =>
  done.catch((error: unknown) => ({ status: "failed", error: messageOf(error) }));

export const extensionRoutes = [
  mcpRoute({
    method: "GET",
    path: "/mcp",
    summary: "Start the MCP servers, and give their state",
    async handle({ mcp }) {
      await soon(mcp.start());
      return mcp.status();
    },
  }),
  mcpRoute({
    method: "POST",
    path: "/mcp",
    summary: "Add an MCP server to a directory, until skiff exits",
    body: v.object({ name: v.pipe(v.string(), v.nonEmpty("Expected a name")), config: McpServer }),
    async handle({ mcp, body }) {
      await mcp.add(body.name, body.config);
      return mcp.status();
    },
  }),
  serverRoute({
    method: "POST",
    path: "/mcp/{name}/connect",
    summary: "Start an MCP server, or try to: GET /mcp says what came of it",
    handle: async ({ mcp, name }) => void (await mcp.connect(name)),
  }),
  serverRoute({
    method: "POST",
    path: "/mcp/{name}/disconnect",
    summary: "Stop an MCP server",
    handle: ({ mcp, name }) => mcp.disconnect(name),
  }),
  serverRoute({
    method: "POST",
    path: "/mcp/{name}/auth",
    summary: "Start a login to an MCP server, and get the page to send the user to",
    async handle({ mcp, name }) {
      const { url, state } = await mcp.signIn(name);
      return { authorizationUrl: url, oauthState: state };
    },
  }),
  serverRoute({
    method: "POST",
    path: "/mcp/{name}/auth/callback",
    summary: "Finish that login with the code, or the address, that the browser came back with",
    body: v.object({ code: v.string() }),
    async handle({ mcp, name, body }) {
      const signIn = mcp.lastSignIn(name);
      if (!signIn) throw new Refusal(400, `No login to ${name} was started. POST /mcp/${name}/auth starts one.`);
      signIn.answer(body.code);
      return outcomeOf(signIn);
    },
  }),
  serverRoute({
    method: "POST",
    path: "/mcp/{name}/auth/authenticate",
    summary: "Log in through a browser on the server's machine, and wait for the end",
    async handle({ backend, located, mcp, name }) {
      const signIn = await mcp.signIn(name);
      backend.notify(located().directory, `To log in to ${name}, open ${signIn.url}`);
      openBrowser(signIn.url);
      return outcomeOf(signIn);
    },
  }),
  serverRoute({
    method: "DELETE",
    path: "/mcp/{name}/auth",
    summary: "Forget an MCP server's login",
    async handle({ mcp, name }) {
      await mcp.signOut(name);
      return { success: true };
    },
  }),
  mcpRoute({
    method: "GET",
    path: "/experimental/resource",
    summary: "The resources of the MCP servers that are connected",
    async handle({ mcp }) {
      await soon(mcp.start());
      const resources = mcp.resources();
      return Object.fromEntries(
        resources.map(({ server, mime, ...rest }) => [
          `${server}:${rest.uri}`,
          { ...rest, mimeType: mime, client: server },
        ]),
      );
    },
  }),
  projectRoute({
    method: "GET",
    path: "/lsp",
    summary: "The language servers that have been started",
    handle: ({ lsp, config }) =>
      lsp
        .status()
        .map((server) => ({ ...server, id: server.name, root: relative(config.place.directory, server.root) })),
  }),
  projectRoute({
    method: "GET",
    path: "/find/symbol",
    summary: "Symbols that the running language servers know",
    query: v.object({ query: v.string() }),
    handle: async ({ lsp, query }) =>
      (await lsp.symbols(query.query)).map(({ name, kind, location }) => ({
        name,
        kind,
        location: { uri: location.uri, range: location.range ?? { start: FILE_START, end: FILE_START } },
      })),
  }),
  projectRoute({
    method: "GET",
    path: "/formatter",
    summary: "The formatters",
    handle: (project) => project.formatters(),
  }),
];
