// What each of a backend's calls may be given. The type holds every call and every field to a schema.
import * as v from "valibot";
import { optional } from "valibot";
import { findPlace } from "../../config/place.ts";
import type { Calls } from "../../session/backend.ts";
import { Fields, Rules, TerminalSize, TextWithoutNul } from "../schemas.ts";

type Given<Name extends keyof Calls> = Parameters<Calls[Name]>[0];
type Shapes = {
  [Name in keyof Calls]: { [Field in keyof Required<Given<Name>>]: v.GenericSchema<unknown, Given<Name>[Field]> };
};

const text = v.string();
const maybeText = optional(text);
const flag = optional(v.boolean());
const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const texts = optional(v.record(text, text));
const model = optional(v.object({ providerID: text, modelID: text, variant: maybeText }));
const reverting = { files: flag, conversation: flag, keep: optional(v.array(text)) };
const delivery = optional(v.picklist(["steer", "queue"]));

const terms = optional(
  v.strictObject({
    rules: optional(Rules),
    unattended: flag,
    detached: flag,
    auto: flag,
    questions: flag,
    planExit: flag,
  }),
);
/** For a field that only a front end in the server's own process may give. */
const localOnly = optional(v.never());

const source = v.variant("type", [
  v.object({ type: v.literal("text"), text }),
  v.object({ type: v.literal("media"), mime: text, data: text, name: maybeText, url: maybeText }),
  v.object({ type: v.literal("file"), url: text, mime: text, name: text, text }),
  v.object({ type: v.literal("attachment"), url: text, name: maybeText }),
]);
const admission = { id: localOnly, delivery, start: flag, terms };
const inSession = { sessionID: text };
const scope = { directory: text, sessionID: maybeText, terms };
const ofProvider = { directory: text, providerID: text };
const ofSignIn = { ...ofProvider, signInID: maybeText };
const setup = {
  title: maybeText,
  agent: maybeText,
  model,
  rules: optional(Rules),
  folders: optional(v.array(text)),
  metadata: optional(Fields),
  archived: optional(count),
  instructions: texts,
  moved: localOnly,
  check: optional(v.object({ command: text, maxRounds: optional(v.pipe(count, v.minValue(1))) })),
};

const query = {
  id: maybeText,
  repository: maybeText,
  parentID: v.nullish(text),
  root: maybeText,
  directory: maybeText,
  search: maybeText,
  archived: flag,
  since: optional(count),
  after: optional(v.object({ updated: count, id: text })),
  oldestFirst: flag,
  limit: optional(count),
};

export const CALLS: Shapes = {
  create: { directory: text, ...setup, id: localOnly, parentID: localOnly, history: localOnly },
  list: query,
  findEarlier: { directory: text, continue: flag, session: maybeText, fork: flag, willMove: flag },
  resume: { ...inSession, fork: flag, directory: maybeText },
  remove: { ...inSession, force: flag },
  surveyChanges: { limit: count, known: maybeText },
  listFolders: { directory: text },
  survey: { ...query, freshness: flag },
  openWorktree: { ...scope, name: maybeText, kept: flag },
  worktrees: { directory: text, name: maybeText },
  removeWorktree: { directory: text, name: text, force: flag },
  resetWorktree: { directory: text, name: text, force: flag },
  previewRemove: inSession,
  previewLanding: inSession,
  land: { ...inSession, commit: flag, branch: maybeText, force: flag },
  resolveConflicts: { ...inSession, terms },
  fork: { ...inSession, before: maybeText },
  update: { ...inSession, ...setup },
  prompt: {
    ...inSession,
    ...admission,
    text: maybeText,
    parts: optional(v.array(source)),
    mentions: flag,
    command: optional(v.object({ name: text, arguments: text })),
    agent: maybeText,
    model,
    variant: maybeText,
    system: maybeText,
    tools: optional(v.record(text, v.boolean())),
    format: optional(v.object({ schema: Fields, retries: optional(count) })),
    metadata: optional(Fields),
    settleNow: flag,
    synthetic: localOnly,
    opensTurn: localOnly,
    subtask: localOnly,
  },
  submit: {
    ...inSession,
    work: v.variant("type", [
      v.object({ type: v.literal("compact"), model, instructions: optional(text) }),
      v.object({ type: v.literal("shell"), command: text, hidden: flag }),
    ]),
    ...admission,
  },
  start: inSession,
  interrupt: { ...inSession, reason: optional(v.object({ kind: v.picklist(["aborted", "limit"]), message: text })) },
  absorbInbox: inSession,
  reconsider: { ...inSession, inputID: text, delivery },
  answer: {
    ...inSession,
    askID: text,
    answer: v.variant("type", [
      v.object({ type: v.picklist(["once", "always"]), scope: optional(v.literal("project")) }),
      v.object({ type: v.literal("answers"), answers: v.array(v.array(text)) }),
      v.object({ type: v.literal("reject"), message: maybeText }),
    ]),
  },
  previewUndo: { ...inSession, entryID: maybeText, keep: reverting.keep },
  undo: { ...inSession, ...reverting },
  redo: inSession,
  revert: { ...inSession, entryID: text, ...reverting },
  unrevert: inSession,
  commitRevert: inSession,
  removePart: { ...inSession, entryID: text, index: v.pipe(v.number(), v.integer(), v.minValue(0)) },
  stats: { since: optional(v.number()), root: maybeText },
  diff: { ...inSession, promptID: maybeText, whole: flag },
  summarizeChanges: { ...inSession, entryID: text },
  export: inSession,
  listJobs: { sessionID: maybeText, directory: maybeText },
  readJob: {
    jobID: text,
    cursor: optional(v.pipe(v.number(), v.safeInteger())),
    limit: optional(count),
    raw: flag,
    wait: optional(count),
    screen: maybeText,
  },
  writeJob: { jobID: text, input: text },
  updateJob: { jobID: text, title: maybeText, size: optional(TerminalSize) },
  killJob: { jobID: text, forget: flag },
  endJobs: inSession,
  sendToBackground: inSession,
  startCommand: {
    directory: text,
    command: text,
    cwd: maybeText,
    timeout: optional(count),
    metadata: optional(Fields),
  },
  openTerminal: {
    directory: text,
    cwd: optional(TextWithoutNul),
    command: optional(TextWithoutNul),
    args: optional(v.array(TextWithoutNul)),
    env: optional(v.record(TextWithoutNul, TextWithoutNul)),
    title: maybeText,
    size: optional(TerminalSize),
  },
  listShells: {},
  overview: scope,
  chooseModel: { ...scope, agent: maybeText, model, variant: maybeText, command: maybeText },
  providers: scope,
  models: { ...scope, providerID: text },
  commands: scope,
  sandbox: scope,
  approvals: { directory: text },
  revokeApproval: { directory: text, id: text },
  findFolders: { directory: text, paths: v.array(text) },
  saveKey: { ...ofProvider, key: text, metadata: texts },
  startSignIn: { ...ofProvider, method: maybeText },
  finishSignIn: { ...ofSignIn, address: maybeText },
  signInStatus: ofSignIn,
  cancelSignIn: ofSignIn,
  signOut: ofProvider,
  saveEndpoint: { ...ofProvider, baseURL: text, key: maybeText, modelID: maybeText },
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
