// Routes that list, raise and answer permission requests.
import * as v from "valibot";
import { newID } from "../../base/ids.ts";
import { PERMISSION_NAMES } from "../../config/layer.ts";
import { decide } from "../../policy/rules.ts";
import { agentNamed, policyOf } from "../../session/choice.ts";
import type { Session } from "../../session/session.ts";
import type { SessionState } from "../../session/state.ts";
import { route } from "../route.ts";
import { Fields, idOf } from "../schemas.ts";
import { runningAt } from "../scope.ts";
import { wirePermission } from "./asks.ts";
import { agentIn, atLocation, type InSession, maybe, notFound, sessionOf } from "./common.ts";

/** Sessions in which a client has raised a request. With no run, nothing else would keep them in memory. */
const held = new Set<Session>();

function release(): void {
  for (const session of held) if (!session.state.asks.length) held.delete(session);
}

const permissionsIn = ({ info, asks }: SessionState) =>
  asks.flatMap((ask) => (ask.type === "permission" ? wirePermission(info, ask) : []));

function permissionOf(context: InSession & { params: { requestID: string } }) {
  const session = sessionOf(context);
  const { requestID } = context.params;
  const request = permissionsIn(session.state).find(({ id }) => id === requestID);
  if (!request) throw notFound("Permission", `Request ${requestID} is not waiting for an answer.`, { requestID });
  return { session, request };
}

export const permissionRoutes = [
  route({
    method: "GET",
    path: "/api/permission/request",
    summary: "The permission requests that wait at a location",
    handle: (context) =>
      atLocation(context, (directory) =>
        runningAt(held.union(context.runtime.active), directory).flatMap(permissionsIn),
      ),
  }),
  route({
    method: "GET",
    path: "/api/session/{sessionID}/permission",
    summary: "The permission requests that wait in a session",
    handle: (context) => ({ data: permissionsIn(sessionOf(context).state) }),
  }),
  route({
    method: "GET",
    path: "/api/session/{sessionID}/permission/{requestID}",
    summary: "One permission request that waits",
    handle: (context) => ({ data: permissionOf(context).request }),
  }),
  route({
    method: "POST",
    path: "/api/session/{sessionID}/permission/{requestID}/reply",
    summary: "Answers a permission request. A rejection with no message stops the run",
    body: v.object({ decision: v.picklist(["once", "always", "reject"]), message: maybe(v.string()) }),
    handle(context) {
      const { session, request } = permissionOf(context);
      const { decision: type, message } = context.body;
      session.answer(request.id, type === "reject" ? { type, message } : { type });
    },
  }),
  route({
    method: "GET",
    path: "/api/permission/saved",
    summary: 'Always empty: an "always" answer lasts for its session, and is not saved for the project',
    handle: () => ({ data: [] }),
  }),
  route({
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
    async handle(context) {
      const session = sessionOf(context);
      const {
        id = newID("per"),
        action,
        resources: patterns,
        save: always = [],
        metadata = {},
        source,
        agent,
      } = context.body;
      const { config } = await session.project();
      const policy = policyOf(
        session,
        config,
        agent ? agentIn(config, agent) : agentNamed(config, session.state.info.agent),
      );
      const permission = PERMISSION_NAMES.get(action) ?? action;
      const effects = patterns.map((pattern) => decide(policy, permission, pattern));
      const effect = (["deny", "ask"] as const).find((strict) => effects.includes(strict)) ?? "allow";
      if (effect === "ask" && !session.state.asks.some((ask) => ask.id === id)) {
        session.claim();
        const access = { permission, patterns, always, metadata };
        const origin = source && { stepID: source.messageID, callID: source.id };
        // The client hears the answer as an event.
        session.asks.open({ type: "permission", id, access, origin }, context.closed).then(release, release);
        release();
        held.add(session);
      }
      return { data: { id, effect } };
    },
  }),
];
