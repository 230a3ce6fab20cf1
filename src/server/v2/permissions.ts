// Routes that list, raise and answer permission requests.
import * as v from "valibot";
import { newID } from "../../base/ids.ts";
import { PERMISSION_NAMES } from "../../config/layer.ts";
import { projectID } from "../../opencode/messages.ts";
import type { SessionState } from "../../session/state.ts";
import { notFound } from "../refusal.ts";
import { route } from "../route.ts";
import { Fields, idOf, maybe } from "../schemas.ts";
import { runningAt, sessionProject } from "../scope.ts";
import { wireApproval, wirePermission } from "./asks.ts";
import { agentIn, locationRoute, placeOf, sessionRoute } from "./common.ts";

const permissionsIn = ({ info, asks }: SessionState) =>
  asks.flatMap((ask) => (ask.type === "permission" ? wirePermission(info, ask) : []));

function permissionOf(state: SessionState, requestID: string) {
  const request = permissionsIn(state).find(({ id }) => id === requestID);
  if (!request) throw notFound("Permission", `Request ${requestID} is not waiting for an answer.`, { requestID });
  return request;
}

export const permissionRoutes = [
  locationRoute({
    method: "GET",
    path: "/api/permission/request",
    summary: "The permission requests that wait at a location",
    handle: ({ backend, directory }) => runningAt(backend.live(), directory).flatMap(permissionsIn),
  }),
  sessionRoute({
    method: "GET",
    path: "/api/session/{sessionID}/permission",
    summary: "The permission requests that wait in a session",
    handle: ({ state }) => ({ data: permissionsIn(state) }),
  }),
  sessionRoute({
    method: "GET",
    path: "/api/session/{sessionID}/permission/{requestID}",
    summary: "One permission request that waits",
    handle: ({ state, params }) => ({ data: permissionOf(state, params.requestID) }),
  }),
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/permission/{requestID}/reply",
    summary: "Answers a permission request. A rejection with no message stops the run",
    body: v.object({ decision: v.picklist(["once", "always", "reject"]), message: maybe(v.string()) }),
    handle({ backend, state, params, body: { decision: type, message } }) {
      const { id: askID, sessionID } = permissionOf(state, params.requestID);
      return backend.answer({ sessionID, askID, answer: type === "reject" ? { type, message } : { type } });
    },
  }),
  route({
    method: "GET",
    path: "/api/permission/saved",
    summary:
      'The approvals that are saved for the project at a location. An "always" over this API lasts for its session',
    async handle(context) {
      const place = placeOf(context);
      const saved = await context.backend.approvals(place);
      return { data: saved.map((approval) => wireApproval(approval, projectID(place))) };
    },
  }),
  route({
    method: "DELETE",
    path: "/api/permission/saved/{id}",
    summary: "Revokes an approval that is saved for the project at a location",
    async handle(context) {
      const id = context.params.id.replace(/^psv_/, "");
      await context.backend.revokeApproval({ directory: placeOf(context).directory, id });
    },
  }),
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/permission",
    summary: "Judges an action of the client's own by the session's rules, and raises a request if they ask",
    body: v.object({
      id: maybe(idOf("per")),
      action: v.string(),
      resources: v.pipe(v.array(v.string()), v.nonEmpty("Expected at least one resource")),
      save: maybe(v.array(v.string())),
      metadata: maybe(Fields),
      source: maybe(v.object({ messageID: v.string(), id: v.string() })),
      agent: maybe(v.string()),
    }),
    async handle({ backend, state, sessionID, closed: signal, body }) {
      const { id = newID("per"), action, resources: patterns, save: always = [], metadata = {}, source, agent } = body;
      if (agent) agentIn((await sessionProject(backend, state)).config, agent);
      const access = { permission: PERMISSION_NAMES.get(action) ?? action, patterns, always, metadata };
      const origin = source && { stepID: source.messageID, callID: source.id };
      const effect = await backend.judge({ sessionID, agent, signal, ask: { type: "permission", id, access, origin } });
      return { data: { id, effect } };
    },
  }),
];
