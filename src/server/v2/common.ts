// What the 2.x routes share: finding what a request names, and errors under 2.x's tags.
import { resolve } from "node:path";
import { Problem } from "../../base/errors.ts";
import type { Place } from "../../base/paths.ts";
import { clip } from "../../base/text.ts";
import { findPlace } from "../../config/place.ts";
import type { Config } from "../../config/types.ts";
import type { LocalBackend } from "../../session/backend.ts";
import { agentNamed } from "../../session/choice.ts";
import type { Project } from "../../session/projects.ts";
import type { SessionState } from "../../session/state.ts";
import { notFound, Refusal, translating } from "../refusal.ts";
import { type Context, type Located, routeKind } from "../route.ts";
import { projectOf } from "../scope.ts";

/** Gives a "not-found" from the core the tag that clients branch on. */
export const asNotFound = (what: string, fields: object) =>
  translating(({ kind, message }) => kind === "not-found" && notFound(what, message, fields));

export function finding<T>(what: string, fields: object, find: () => T): T {
  try {
    return find();
  } catch (error) {
    return asNotFound(what, fields)(error);
  }
}

export function sessionOf(backend: LocalBackend, sessionID: string): SessionState {
  if (!sessionID.startsWith("ses"))
    throw new Refusal(400, `"${clip(sessionID, 200)}" is not a session's id, which starts with ses.`, {
      source: "Params",
    });
  return finding("Session", { sessionID }, () => backend.state(sessionID));
}

export type InSession = { state: SessionState; sessionID: string };

export const sessionRoute = routeKind<InSession>(({ backend, params: { sessionID = "" } }, handle) =>
  handle({ state: sessionOf(backend, sessionID), sessionID }),
);

export function messageIndex({ entries, info: { id: sessionID } }: SessionState, messageID: string): number {
  const at = entries.findLastIndex(({ id }) => id === messageID);
  if (at >= 0) return at;
  throw notFound("Message", `Session ${sessionID} has no message ${clip(messageID, 200)}.`, { sessionID, messageID });
}

/** The place that a body names, or else the request's. */
export function placeOf(context: Context, named?: string): Place {
  const { request, directory: base } = context;
  const shown =
    named ??
    new URL(request.url).searchParams.get("location[directory]") ??
    request.headers.get("x-opencode-directory");
  return finding("Location", { location: { directory: shown ?? base } }, () =>
    named ? findPlace(resolve(base, named)) : context.located(),
  );
}

export const projectAt = (context: Context): Promise<Project> => projectOf(context, placeOf(context).directory);

export const withLocation = ({ directory }: Place, data: unknown) => ({ location: { directory }, data });

/** Its reply names the location, and holds what the handler gives as `data`. */
export const locationRoute = routeKind<Located>(async (context, handle) => {
  const place = placeOf(context);
  return withLocation(place, await handle({ place, directory: place.directory }));
});

/** The same, for a reply about the location's config, providers or extensions. */
export const projectRoute = routeKind<Project>(async (context, handle) => {
  const place = placeOf(context);
  return withLocation(place, await handle(await projectOf(context, place.directory)));
});

export function agentIn(config: Config, agentID: string) {
  try {
    return agentNamed(config, agentID);
  } catch (error) {
    throw error instanceof Problem ? notFound("Agent", error.message, { agentID }) : error;
  }
}
