// What OpenCode 2.x has and skiff does not. Its lists are empty, and its actions are refused with the reason.
import { tagged } from "../refusal.ts";
import { refusedRoutes, type Route, route } from "../route.ts";
import { locationRoute } from "./common.ts";

const KEYS =
  "skiff keeps one login for each provider, and never gives it out. Add one under /api/integration/{id}/connect.";

const REFUSED: [Route["method"][], string, string][] = [
  [["PATCH"], "/api/permission/saved/{id}", "A saved approval cannot be changed. Delete it, and approve again."],
  [["POST"], "/api/rpc/{rpcID}/{method}", "skiff runs no 2.x plugins, so it has none of their methods."],
  [["GET", "POST", "PATCH", "DELETE"], "/api/credential{rest*}", KEYS],
  [["GET", "POST", "DELETE"], "/api/integration/{rest*}", KEYS],
];

export const absentRoutes = [
  ...["plugin", "reference"].map((kind) =>
    locationRoute({
      method: "GET",
      path: `/api/${kind}`,
      summary: `Always empty: skiff has no 2.x ${kind}s`,
      handle: () => [],
    }),
  ),
  route({
    method: "GET",
    path: "/api/experimental/migration/v1",
    summary: "Both APIs share one store, so there is nothing to migrate",
    handle: () => ({ status: "completed" }),
  }),
  route({
    method: "POST",
    path: "/api/rpc/opencode.goal/get",
    summary: "Always null: no session has one of 2.x's goals, which its page asks for",
    handle: () => ({ output: null }),
  }),
  ...REFUSED.flatMap(([methods, path, why]) => refusedRoutes(methods, path, tagged(404, "UnsupportedError", why))),
];
