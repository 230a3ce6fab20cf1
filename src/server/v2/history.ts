// Routes that read and rewind a session's history.
import * as v from "valibot";
import { activeRange } from "../../agent/history.ts";
import { Problem } from "../../base/errors.ts";
import { ModelError } from "../../model/error.ts";
import type { LocalBackend } from "../../session/backend.ts";
import { boundedDiff, EMBEDDED, REQUESTED } from "../../session/bounded-diffs.ts";
import { changesIn } from "../../session/diffs.ts";
import { type SessionState, standingEntries } from "../../session/state.ts";
import type { Restored } from "../../workspace/types.ts";
import { tagged } from "../refusal.ts";
import { maybe } from "../schemas.ts";
import { messageIndex, sessionRoute } from "./common.ts";
import { MessagePaging, messagePage } from "./paging.ts";
import { wireMessage } from "./shapes.ts";

/** The turns from that of the prompt `from`, by default the newest, to that of `to`. An idle mark ends a turn. */
function turns(state: SessionState, from?: string, to?: string) {
  const { entries } = state;
  const first = from
    ? messageIndex(state, from)
    : standingEntries(state).findLastIndex(({ type }) => type === "prompt");
  if (first < 0) return [];
  const last = to ? messageIndex(state, to) : first;
  if (last < first) throw new Problem('"to" comes before "from". Swap them.');
  const start = entries.findLastIndex(({ type }, at) => type === "idle" && at < first);
  const end = entries.findIndex(({ type }, at) => type === "idle" && at >= last);
  return entries.slice(start + 1, end < 0 ? undefined : end);
}

/** 2.x's replies have no place for the files that were left alone, so clients are told by a warning. */
function reportKept(backend: LocalBackend, { info }: SessionState, { kept }: Restored): void {
  for (const { path, reason } of kept) backend.notify(info.place.directory, `${path} was left as it is: ${reason}.`);
}

export async function stagedRevert({ info, reverts }: SessionState) {
  const messageID = info.revertedFrom;
  const applied = reverts.flatMap((staged) => staged.applied);
  return messageID && { messageID, files: await boundedDiff(info.place.root, applied, EMBEDDED) };
}

export const historyRoutes = [
  sessionRoute({
    method: "GET",
    path: "/api/session/{sessionID}/message",
    summary: "A page of messages, the newest first",
    query: MessagePaging,
    handle({ state, query }) {
      const { items, cursor } = messagePage(state.entries, query);
      return { data: items.map((entry) => wireMessage(state, entry)), cursor };
    },
  }),
  sessionRoute({
    method: "GET",
    path: "/api/session/{sessionID}/message/{messageID}",
    summary: "One message",
    handle: ({ state, params }) => ({
      data: wireMessage(state, state.entries[messageIndex(state, params.messageID)]!),
    }),
  }),
  sessionRoute({
    method: "GET",
    path: "/api/session/{sessionID}/context",
    summary: "The messages from the last summary on",
    handle({ state }) {
      const entries = state.entries.slice(Math.max(activeRange(state).summaryAt, 0));
      return { data: entries.map((entry) => wireMessage(state, entry)) };
    },
  }),
  sessionRoute({
    method: "GET",
    path: "/api/session/{sessionID}/diff",
    summary: "What the agent changed in a turn, or in the turns from one prompt to another",
    query: v.object({ from: v.optional(v.string()), to: v.optional(v.string()) }),
    async handle({ state, query }) {
      const changes = changesIn(turns(state, query.from, query.to));
      return { data: await boundedDiff(state.info.place.root, changes, REQUESTED) };
    },
  }),
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/revert/stage",
    summary: "Sets a message and all later ones aside and, unless `files` is false, undoes their changes",
    body: v.object({ messageID: v.string(), files: maybe(v.boolean()) }),
    async handle({ backend, state, sessionID, body: { messageID, files } }) {
      messageIndex(state, messageID);
      reportKept(backend, state, await backend.revert({ sessionID, entryID: messageID, files }));
      return { data: await stagedRevert(state) };
    },
  }),
  sessionRoute({
    method: "DELETE",
    path: "/api/session/{sessionID}/revert",
    summary: "Takes a staged revert back",
    handle: async ({ backend, state, sessionID }) => reportKept(backend, state, await backend.unrevert({ sessionID })),
  }),
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/revert/commit",
    summary: "Drops the messages that a revert has set aside",
    handle: ({ backend, sessionID }) => backend.commitRevert({ sessionID }),
  }),
  sessionRoute({
    method: "POST",
    path: "/api/session/{sessionID}/generate",
    summary: "Asks the model about the conversation, which stays as it is",
    body: v.object({ prompt: v.string() }),
    async handle({ backend, sessionID, body, request: { signal } }) {
      try {
        return { data: { text: await backend.askAside({ sessionID, question: body.prompt, signal }) } };
      } catch (error) {
        throw error instanceof ModelError ? tagged(503, "ServiceUnavailableError", error.message) : error;
      }
    },
  }),
];
