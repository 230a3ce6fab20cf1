// Routes that list and answer permission requests and forms.
import * as v from "valibot";
import type { SessionState } from "../../session/state.ts";
import { type Context, route } from "../route.ts";
import { coreAnswers, faultIn, pastQuestion, questionID, wireAnswer, wireForm, wirePermission } from "./asks.ts";
import { atLocation, Fields, type InSession, maybe, notFound, sessionOf, tagged } from "./common.ts";

const permissionsIn = ({ info, asks }: SessionState) =>
  asks.flatMap((ask) => (ask.type === "permission" ? wirePermission(info, ask) : []));

const formsIn = ({ info, asks }: SessionState) =>
  asks.flatMap((ask) => (ask.type === "question" ? wireForm(info.id, ask) : []));

/** What `read` finds in each session that is running at the request's location. */
export const fromRunning = (context: Context, read: (state: SessionState) => object[]) =>
  atLocation(context, (directory) =>
    [...context.runtime.active].flatMap(({ state }) => (state.info.place.directory === directory ? read(state) : [])),
  );

function permissionOf(context: InSession & { params: { requestID: string } }) {
  const [session, { requestID }] = [sessionOf(context), context.params];
  const request = permissionsIn(session.state).find(({ id }) => id === requestID);
  if (!request) throw notFound("Permission", `Request ${requestID} is not waiting for an answer.`, { requestID });
  return { session, request };
}

type InForm = InSession & { params: { formID: string } };

function formOf(context: InForm) {
  const [session, { formID: id }] = [sessionOf(context), context.params];
  const found = pastQuestion(context.runtime.store, session.id, questionID(id));
  if (!found) throw notFound("Form", `Session ${session.id} has no form ${id}.`, { id });
  return { session, id, ...found };
}

function openForm(context: InForm) {
  const form = formOf(context);
  if (!form.answer) return form;
  throw tagged(409, "FormAlreadySettledError", `Form ${form.id} has already been settled.`, { id: form.id });
}

export const answerRoutes = [
  route({
    method: "GET",
    path: "/api/permission/request",
    summary: "The permission requests that wait at a location",
    handle: (context) => fromRunning(context, permissionsIn),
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
      const [{ session, request }, { decision: type, message }] = [permissionOf(context), context.body];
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
    method: "GET",
    path: "/api/form",
    summary: "The forms that wait at a location",
    handle: (context) => fromRunning(context, formsIn),
  }),
  route({
    method: "GET",
    path: "/api/session/{sessionID}/form",
    summary: "The forms that wait in a session",
    handle: (context) => ({ data: formsIn(sessionOf(context).state) }),
  }),
  route({
    method: "GET",
    path: "/api/session/{sessionID}/form/{formID}",
    summary: "One form, and what has become of it",
    handle(context) {
      const { session, ask, answer } = formOf(context);
      const state =
        answer?.type === "answers"
          ? { status: "answered", answer: wireAnswer(ask.questions, answer.answers) }
          : {
              status: answer ? "cancelled" : "pending",
              message: answer?.type === "reject" ? answer.message : undefined,
            };
      return { data: { ...wireForm(session.id, ask), state } };
    },
  }),
  route({
    method: "POST",
    path: "/api/session/{sessionID}/form/{formID}/reply",
    summary: "Answers a form",
    body: v.object({ answer: Fields }),
    handle(context) {
      const [{ session, id, ask }, { answer }] = [openForm(context), context.body];
      const fault = faultIn(ask.questions, answer);
      if (fault) throw tagged(400, "FormInvalidAnswerError", fault, { id });
      session.answer(ask.id, { type: "answers", answers: coreAnswers(ask.questions, answer) });
    },
  }),
  route({
    method: "DELETE",
    path: "/api/session/{sessionID}/form/{formID}",
    summary: "Dismisses a form. With no message for the model, the run stops",
    query: v.object({ message: v.optional(v.string()) }),
    handle(context) {
      const { session, ask } = openForm(context);
      session.answer(ask.id, { type: "reject", message: context.query.message });
    },
  }),
];
