// Permission requests and questions.
import * as v from "valibot";
import type { Answer, Ask } from "../../session/events.ts";
import type { LocalBackend } from "../../session/backend.ts";
import { notFound } from "../refusal.ts";
import { type Context, route } from "../route.ts";
import { runningAt } from "../scope.ts";
import { wireAsk } from "./shapes.ts";

const Reply = v.picklist(["once", "always", "reject"]);

const pending = (context: Context, type: Ask["type"]) =>
  runningAt(context.backend.running(), context.located().directory).flatMap(({ info, asks }) =>
    asks.filter((ask) => ask.type === type).map((ask) => wireAsk(info.id, ask)),
  );

/** A request's id is enough to find it, whichever directory the caller names. */
async function settle(backend: LocalBackend, type: Ask["type"], requestID: string, answer: Answer) {
  const state = backend.running().find(({ asks }) => asks.some((ask) => ask.id === requestID && ask.type === type));
  const message = `No ${type} request ${requestID} is waiting. It was answered, or its run has ended.`;
  if (!state) throw notFound(type === "question" ? "Question" : "Permission", message, { requestID });
  await backend.answer({ sessionID: state.info.id, askID: requestID, answer });
}

export const askRoutes = [
  route({
    method: "GET",
    path: "/permission",
    summary: "A directory's waiting permission requests",
    handle: (context) => pending(context, "permission"),
  }),
  route({
    method: "POST",
    path: "/permission/{requestID}/reply",
    summary: "Answer a permission request; a rejection with a message lets the model go on",
    body: v.object({ reply: Reply, message: v.optional(v.string()) }),
    handle: ({ backend, params, body: { reply: type, message } }) =>
      settle(backend, "permission", params.requestID, type === "reject" ? { type, message } : { type }),
  }),
  route({
    method: "POST",
    path: "/session/{sessionID}/permissions/{permissionID}",
    summary: "Answer a permission request, the older way",
    body: v.object({ response: Reply }),
    handle: ({ backend, params, body }) => settle(backend, "permission", params.permissionID, { type: body.response }),
  }),
  route({
    method: "GET",
    path: "/question",
    summary: "A directory's waiting questions",
    handle: (context) => pending(context, "question"),
  }),
  route({
    method: "POST",
    path: "/question/{requestID}/reply",
    summary: "Answer questions, with a list of labels or free text for each",
    body: v.object({ answers: v.array(v.array(v.string())) }),
    handle: ({ backend, params, body }) => settle(backend, "question", params.requestID, { type: "answers", ...body }),
  }),
  route({
    method: "POST",
    path: "/question/{requestID}/reject",
    summary: "Dismiss questions",
    handle: ({ backend, params }) => settle(backend, "question", params.requestID, { type: "reject" }),
  }),
];
