// Logins to MCP servers, which 2.x presents as integrations. These routes come before those of providers.
import * as v from "valibot";
import { messageOf } from "../../base/errors.ts";
import type { McpSignIn } from "../../extensions/controls.ts";
import { notFound } from "../refusal.ts";
import { type Context, route } from "../route.ts";
import { maybe } from "../schemas.ts";
import { mcpOf } from "../scope.ts";
import { asNotFound, finding, locationRoute, placeOf, projectRoute } from "./common.ts";

const PREFIX = "mcp_";
const INTEGRATION = `/api/integration/${PREFIX}{server}` as const;
const ATTEMPT = `${INTEGRATION}/connect/oauth/{attemptID}` as const;

export const integrationOf = (server: string): string => PREFIX + server;

const timeOf = ({ created, expires }: McpSignIn) => ({ created, expires });

async function attemptOf(context: Context & { params: { server: string; attemptID: string } }): Promise<McpSignIn> {
  const { server, attemptID } = context.params;
  const fields = { integrationID: integrationOf(server), attemptID };
  const mcp = await mcpOf(context, placeOf(context).directory);
  const signIn = finding("Integration", fields, () => mcp.lastSignIn(server));
  if (signIn?.state === attemptID) return signIn;
  throw notFound("IntegrationAttempt", `That login to ${server} is over. Start another.`, fields);
}

export const mcpLoginRoutes = [
  projectRoute({
    method: "GET",
    path: INTEGRATION,
    summary: "The way to log in to an MCP server",
    async handle({ mcp, params: { server: name } }) {
      const id = integrationOf(name);
      if (!Object.hasOwn((await mcp()).status(), name))
        throw notFound("Integration", `There is no MCP server "${name}".`, { integrationID: id });
      return { id, name, methods: [{ type: "oauth", id: "oauth", label: name }], connections: [] };
    },
  }),
  projectRoute({
    method: "POST",
    path: `${INTEGRATION}/connect/oauth`,
    summary: "Start a login to an MCP server, and get the page to send the user to",
    async handle({ mcp, params: { server } }) {
      const signIn = await (
        await mcp()
      )
        .signIn(server)
        .catch(asNotFound("Integration", { integrationID: integrationOf(server) }));
      const instructions = `Log in to ${server} in your browser.`;
      return { attemptID: signIn.state, url: signIn.url, instructions, mode: "auto", time: timeOf(signIn) };
    },
  }),
  locationRoute({
    method: "GET",
    path: ATTEMPT,
    summary: "How that login stands",
    async handle(context) {
      const signIn = await attemptOf(context);
      const standing = await Promise.race([signIn.done, Promise.resolve(undefined)]).then(
        (outcome) => ({ status: outcome ? "complete" : "pending" }),
        (error: unknown) => ({ status: "failed", message: messageOf(error) }),
      );
      return { ...standing, time: timeOf(signIn) };
    },
  }),
  route({
    method: "POST",
    path: `${ATTEMPT}/complete`,
    summary: "Wait for that login to end. `code` is the code or last address of a browser on another machine",
    body: v.object({ code: maybe(v.string()) }),
    async handle(context) {
      const signIn = await attemptOf(context);
      if (context.body.code) signIn.answer(context.body.code);
      await signIn.done;
    },
  }),
  route({
    method: "DELETE",
    path: ATTEMPT,
    summary: "Give up that login",
    handle: async (context) => (await attemptOf(context)).cancel(),
  }),
];
