// OpenCode's 2.x API: everything under /api.
import { hostname, tmpdir } from "node:os";
import * as v from "valibot";
import { newID } from "../../base/ids.ts";
import { servedVersion } from "../../opencode/version.ts";
import { type Api, route } from "../route.ts";
import { eventStream, frame } from "../stream.ts";
import { absentRoutes } from "./absent.ts";
import { eventsOf } from "./events.ts";
import { formRoutes } from "./forms.ts";
import { historyRoutes } from "./history.ts";
import { inboxRoutes } from "./inbox.ts";
import { integrationRoutes } from "./integrations.ts";
import { inventoryRoutes } from "./inventory.ts";
import { mcpLoginRoutes } from "./mcp-logins.ts";
import { mcpRoutes } from "./mcp.ts";
import { permissionRoutes } from "./permissions.ts";
import { projectRoutes } from "./projects.ts";
import { sessionTerminalRoutes } from "./session-terminals.ts";
import { sessionRoutes } from "./sessions.ts";
import { shellRoutes } from "./shell-routes.ts";
import { terminalRoutes } from "./terminals.ts";
import { workspaceRoutes } from "./workspace.ts";
import { worktreeRoutes } from "./worktrees.ts";

const HEARTBEAT = ": heartbeat\n\n";

const TAGS: Record<number, string> = {
  401: "UnauthorizedError",
  403: "ForbiddenError",
  404: "NotFoundError",
  409: "SessionBusyError",
  500: "UnknownError",
};

export default {
  directoryParameter: "location[directory]",
  errorBody: ({ status, message, details }, path) => ({
    _tag: TAGS[status] ?? "InvalidRequestError",
    message,
    kind: details.source,
    sessionID: status === 409 ? /\/session\/([^/]+)/.exec(path)?.[1] : undefined,
    ...details.tagged,
  }),
  routes: [
    route({
      method: "GET",
      path: "/api/health",
      summary: "Whether the server is up",
      handle: () => ({ healthy: true }),
    }),
    route({
      method: "GET",
      path: "/api/info",
      summary: "The server's version and process",
      handle: ({ url }) => ({
        version: servedVersion,
        pid: process.pid,
        hostname: hostname(),
        urls: url ? [url] : [],
        paths: { tmp: tmpdir() },
        capabilities: { persistentPty: true },
      }),
    }),
    route({
      method: "GET",
      path: "/api/event",
      summary: "The events of every location from now on, or those of the given types",
      query: v.object({ types: v.optional(v.union([v.string(), v.array(v.string())])) }),
      handle(context) {
        const { types } = context.query;
        const wanted = types ? new Set([types].flat().flatMap((list) => list.split(","))) : undefined;
        return eventStream(context, {
          heartbeat: { everyMs: 15_000, text: () => HEARTBEAT },
          open(send) {
            send(frame({ id: newID("evt"), type: "server.connected", data: {} }) + HEARTBEAT);
            return eventsOf(context.backend).readers.subscribe(({ type, text }) => {
              if (!wanted || wanted.has(type)) send(text);
            });
          },
        });
      },
    }),
    ...sessionRoutes,
    ...inboxRoutes,
    ...historyRoutes,
    ...permissionRoutes,
    ...formRoutes,
    ...shellRoutes,
    ...terminalRoutes,
    ...sessionTerminalRoutes,
    ...inventoryRoutes,
    ...mcpLoginRoutes,
    ...integrationRoutes,
    ...mcpRoutes,
    ...projectRoutes,
    ...workspaceRoutes,
    ...worktreeRoutes,
    ...absentRoutes,
  ],
} satisfies Api;
