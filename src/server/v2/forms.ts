// Routes for forms: the agent's questions, and those that one client puts to another. Only the first kind is in the log.
import * as v from "valibot";
import { newID } from "../../base/ids.ts";
import type { LocalBackend } from "../../session/backend.ts";
import type { SessionState } from "../../session/state.ts";
import { notFound, tagged } from "../refusal.ts";
import type { Context } from "../route.ts";
import { Fields, idOf, maybe } from "../schemas.ts";
import { runningAt } from "../scope.ts";
import { coreAnswers, type FormAnswer, pastQuestion, questionID, wireAnswer, wireForm } from "./asks.ts";
import { type InSession, locationRoute, sessionRoute } from "./common.ts";
import { eventsOf } from "./events.ts";

const FORMS_KEPT = 1000;

const bound = v.optional(v.number());
const flag = v.optional(v.boolean());
const Options = v.array(v.looseObject({ value: v.string(), label: v.string() }));
const shared = { key: v.string(), required: flag, when: v.optional(v.array(Fields)) };
const Field = v.variant("type", [
  v.looseObject({ ...shared, type: v.literal("string"), options: v.optional(Options), custom: flag }),
  v.looseObject({ ...shared, type: v.literal("multiselect"), options: Options, custom: flag }),
  v.looseObject({ ...shared, type: v.picklist(["number", "integer"]), minimum: bound, maximum: bound }),
  v.looseObject({ ...shared, type: v.literal("boolean") }),
  v.looseObject({ ...shared, type: v.literal("external"), url: v.string() }),
]);
type Field = v.InferOutput<typeof Field>;

type Ending = { status: "answered"; answer: FormAnswer } | { status: "cancelled"; message?: string };

interface Form {
  info: { id: string; sessionID: string; fields: Field[] };
  ending?: Ending;
  settle(ending: Ending): void | Promise<void>;
}

/** The forms that clients have made, oldest first. */
const made = new Map<string, Form & { directory: string }>();

function valueSchema(field: Field): v.GenericSchema {
  if (field.type === "string" || field.type === "multiselect") {
    const one = field.custom || !field.options ? v.string() : v.picklist(field.options.map(({ value }) => value));
    return field.type === "string" ? one : v.array(one);
  }
  if (field.type === "boolean" || field.type === "external") return v.boolean();
  const { minimum = -Infinity, maximum = Infinity } = field;
  const number = v.pipe(v.number(), v.minValue(minimum), v.maxValue(maximum));
  return field.type === "integer" ? v.pipe(number, v.integer()) : number;
}

/** Whether a field with a condition is shown, and so required, is for the client to work out. */
function checkAnswer({ id, fields }: Form["info"], answer: FormAnswer): void {
  const entries = fields.map((field): [string, v.GenericSchema] => [
    field.key,
    field.required && !field.when ? valueSchema(field) : v.optional(valueSchema(field)),
  ]);
  const [issue] = v.safeParse(v.strictObject(Object.fromEntries(entries)), answer, { abortEarly: true }).issues ?? [];
  if (!issue) return;
  const keys = fields.map(({ key }) => key).join(", ");
  const message = `The answer's "${v.getDotPath(issue)}" is wrong. ${issue.message}. The form's fields: ${keys}.`;
  throw tagged(400, "FormInvalidAnswerError", message, { id });
}

function questionForm(backend: LocalBackend, sessionID: string, id: string): Form | undefined {
  const { ask, answer } = pastQuestion(backend, sessionID, questionID(id)) ?? {};
  if (!ask) return undefined;
  const { questions } = ask;
  return {
    info: wireForm(sessionID, ask),
    ending:
      answer?.type === "answers"
        ? { status: "answered", answer: wireAnswer(questions, answer.answers) }
        : answer && { status: "cancelled", message: answer.type === "reject" ? answer.message : undefined },
    settle: (ending) =>
      backend.answer({
        sessionID,
        askID: ask.id,
        answer:
          ending.status === "answered"
            ? { type: "answers", answers: coreAnswers(questions, ending.answer) }
            : { type: "reject", message: ending.message },
      }),
  };
}

type InForm = Context & InSession & { params: { formID: string } };

function formOf({ backend, sessionID, params: { formID: id } }: InForm): Form {
  const form = made.get(id) ?? questionForm(backend, sessionID, id);
  if (form?.info.sessionID === sessionID) return form;
  throw notFound("Form", `Session ${sessionID} has no form ${id}.`, { id });
}

function openForm(context: InForm): Form {
  const form = formOf(context);
  const { formID: id } = context.params;
  if (form.ending) throw tagged(409, "FormAlreadySettledError", `Form ${id} has already been settled.`, { id });
  return form;
}

const questionsIn = ({ info, asks }: SessionState) =>
  asks.flatMap((ask) => (ask.type === "question" ? wireForm(info.id, ask) : []));

const waiting = (wanted: (form: Form & { directory: string }) => boolean) =>
  [...made.values()].flatMap((form) => (!form.ending && wanted(form) ? form.info : []));

/** A form whose session has been deleted can never be settled, so it gives way too. */
function makeRoom(backend: LocalBackend): void {
  if (made.size < FORMS_KEPT) return;
  const done = made.values().find(({ ending, info }) => ending ?? !backend.info(info.sessionID));
  if (!done) throw tagged(409, "ConflictError", `${FORMS_KEPT} forms are waiting. Answer or cancel some first.`);
  made.delete(done.info.id);
}

export const formRoutes = [
  locationRoute({
    method: "GET",
    path: "/api/form",
    summary: "The forms that wait at a location",
    handle: ({ backend, directory }) => [
      ...runningAt(backend.running(), directory).flatMap(questionsIn),
      ...waiting((form) => form.directory === directory),
    ],
  }),
  sessionRoute({
    method: "GET",
    path: "/api/session/{sessionID}/form",
    summary: "The forms that wait in a session",
    handle: ({ state, sessionID }) => ({
      data: [...questionsIn(state), ...waiting(({ info }) => info.sessionID === sessionID)],
    }),
  }),
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/form",
    summary: "Puts a form to the session's clients. The agent never sees it",
    body: v.object({
      id: maybe(idOf("frm_")),
      title: v.string(),
      metadata: maybe(Fields),
      fields: v.pipe(v.array(Field), v.nonEmpty("Expected at least one field")),
    }),
    handle({ backend, state, sessionID, body: { id = newID("frm"), ...content } }) {
      if (made.has(id)) throw tagged(409, "ConflictError", `The id ${id} is in use. Choose a new one.`);
      makeRoom(backend);
      const events = eventsOf(backend);
      const { directory } = state.info.place;
      const info = { id, sessionID, ...content };
      made.set(id, {
        info,
        directory,
        settle(ending) {
          this.ending = ending;
          if (ending.status === "cancelled") events.announce(directory, "form.cancelled", { id, sessionID });
          else events.announce(directory, "form.replied", { id, sessionID, answer: ending.answer });
        },
      });
      events.announce(directory, "form.created", { form: info });
      return { data: info };
    },
  }),
  sessionRoute({
    method: "GET",
    path: "/api/session/{sessionID}/form/{formID}",
    summary: "One form, and what has become of it",
    handle(context) {
      const { info, ending } = formOf(context);
      return { data: { ...info, state: ending ?? { status: "pending" } } };
    },
  }),
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/form/{formID}/reply",
    summary: "Answers a form",
    body: v.object({ answer: Fields }),
    handle(context) {
      const form = openForm(context);
      const { answer } = context.body;
      checkAnswer(form.info, answer);
      return form.settle({ status: "answered", answer });
    },
  }),
  sessionRoute({
    method: "DELETE",
    path: "/api/session/{sessionID}/form/{formID}",
    summary: "Dismisses a form. Dismissing the agent's with no message stops the run",
    query: v.object({ message: v.optional(v.string()) }),
    handle: (context) => openForm(context).settle({ status: "cancelled", message: context.query.message }),
  }),
];
