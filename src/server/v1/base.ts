// The part of the 1.x API that is always in memory: its kinds of route, its error shapes and health.
import { servedVersion } from "../../opencode/version.ts";
import type { Project } from "../../session/projects.ts";
import { type Api, type Located, route, routeKind } from "../route.ts";

function errorName(status: number): string {
  if (status === 403) return "Unauthorized";
  return status < 500 ? "BadRequest" : "UnknownError";
}

export const placeRoute = routeKind<Located>(({ located }, handle) => {
  const place = located();
  return handle({ place, directory: place.directory });
});

export const projectRoute = routeKind<Project>(async ({ backend, located }, handle) =>
  handle(await backend.project({ directory: located().directory })),
);

export const v1Base: Api = {
  directoryParameter: "directory",
  emptyReply: true,
  errorBody({ status, message, details }, path) {
    if (status === 401) return undefined;
    if (status === 409) return { _tag: "SessionBusyError", sessionID: path.split("/")[2], message };
    if (status === 404) return { name: "NotFoundError", data: { message } };
    const name = errorName(status);
    // Clients tell errors apart by `name` on most routes, and by `_tag` on a few.
    return { name, _tag: name, data: { message, kind: details.source } };
  },
  routes: [
    route({
      method: "GET",
      path: "/global/health",
      summary: "Whether the server is up, and its version",
      handle: () => ({ healthy: true, version: servedVersion }),
    }),
  ],
};
