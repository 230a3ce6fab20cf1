// What each of a backend's calls may be given. The type holds every call and every field to a schema.
import * as v from "valibot";
import { findPlace } from "../../config/place.ts";
import type { Calls } from "../../session/backend.ts";
import { Fields, Rules } from "../schemas.ts";

type Given<Name extends keyof Calls> = Parameters<Calls[Name]>[0];
type Shapes = {
  [Name in keyof Calls]: { [Field in keyof Required<Given<Name>>]: v.GenericSchema<unknown, Given<Name>[Field]> };
};

const { optional } = v;
const text = v.string();
const maybeText = optional(text);
const flag = optional(v.boolean());
const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const texts = optional(v.record(text, text));
const model = optional(v.object({ providerID: text, modelID: text, variant: maybeText }));
const delivery = optional(v.picklist(["steer", "queue"]));

const inSession = { sessionID: text };
const scope = { directory: text, sessionID: maybeText };
const setup = {
  title: maybeText,
  agent: maybeText,
  model,
  rules: optional(Rules),
  metadata: optional(Fields),
  archived: optional(count),
  instructions: texts,
};

export const CALLS: Shapes = {
  create: { directory: text, ...setup },
  list: {
    parentID: v.nullish(text),
    root: maybeText,
    directory: maybeText,
    search: maybeText,
    archived: flag,
    since: optional(count),
    after: optional(v.object({ updated: count, id: text })),
    oldestFirst: flag,
    limit: optional(count),
  },
  remove: inSession,
  fork: { ...inSession, before: maybeText },
  update: { ...inSession, ...setup, directory: maybeText },
  prompt: {
    ...inSession,
    text,
    attachments: optional(v.array(v.object({ url: text, name: maybeText }))),
    mentions: flag,
    command: maybeText,
    agent: maybeText,
    model,
    delivery,
  },
  submit: {
    ...inSession,
    work: v.variant("type", [
      v.object({ type: v.literal("compact"), model }),
      v.object({ type: v.literal("shell"), command: text, hidden: flag }),
    ]),
    delivery,
  },
  interrupt: inSession,
  reconsider: { ...inSession, inputID: text, delivery },
  answer: {
    ...inSession,
    askID: text,
    answer: v.variant("type", [
      v.object({ type: v.picklist(["once", "always"]) }),
      v.object({ type: v.literal("answers"), answers: v.array(v.array(text)) }),
      v.object({ type: v.literal("reject"), message: maybeText }),
    ]),
  },
  undo: inSession,
  redo: inSession,
  revert: { ...inSession, entryID: text, files: flag },
  diff: { ...inSession, promptID: maybeText },
  export: inSession,
  overview: scope,
  chooseModel: { ...scope, agent: maybeText, model, variant: maybeText },
  providers: scope,
  models: { ...scope, providerID: text },
  commands: scope,
  sandbox: scope,
  saveKey: { ...scope, providerID: text, key: text, metadata: texts },
  mcpStatus: { ...scope, start: flag },
  mcpSwitch: { ...scope, name: text, on: v.boolean() },
  findFiles: {
    directory: v.pipe(
      text,
      v.transform((path) => findPlace(path).directory),
    ),
    query: text,
    limit: count,
  },
};
