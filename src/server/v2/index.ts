// OpenCode's 2.x API: everything under /api.
import { hostname, tmpdir } from "node:os";
import { servedVersion } from "../claim.ts";
import { type Api, route } from "../route.ts";

const TAGS: Record<number, string> = {
  401: "UnauthorizedError",
  403: "ForbiddenError",
  404: "NotFoundError",
  409: "SessionBusyError",
  500: "UnknownError",
};

export default {
  directoryParameter: "location[directory]",
  errorBody: ({ status, message, details }) => ({
    _tag: TAGS[status] ?? "InvalidRequestError",
    message,
    kind: details.source,
  }),
  routes: [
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
        capabilities: {},
      }),
    }),
  ],
} satisfies Api;
