// A session's messages: reading them, forking from one and reverting to one.
import * as v from "valibot";
import { optional, string } from "valibot";
import type { Entry } from "../../agent/transcript.ts";
import { type WireMessage, wireSession } from "../../opencode/messages.ts";
import { partIDsOf } from "../../opencode/parts.ts";
import { withDiffs } from "../../opencode/summaries.ts";
import type { LocalBackend } from "../../session/backend.ts";
import { boundedDiff, REQUESTED } from "../../session/bounded-diffs.ts";
import { turnChanges } from "../../session/diffs.ts";
import { entryOf, type SessionState, waitingPrompts } from "../../session/state.ts";
import type { Restored } from "../../workspace/types.ts";
import { Refusal } from "../refusal.ts";
import { json, route } from "../route.ts";
import { wholeNumber } from "../schemas.ts";
import { detailedSession, isOf, listedMessages } from "./shapes.ts";

const listed = (state: SessionState): Entry[] => [...state.entries, ...waitingPrompts(state)];

/** The entry that a message was made from. */
export function entryBehind(state: SessionState, messageID: string): Entry {
  const entry = listed(state).findLast((one) => isOf(one, messageID));
  if (!entry) throw new Refusal(404, `Session ${state.info.id} has no message ${messageID}.`);
  return entry;
}

/** Only the messages on the page are made, so a page costs the same however long the session is. */
function page(state: SessionState, limit: number, before?: string): { messages: WireMessage[]; more: boolean } {
  const entries = listed(state);
  const newestFirst: WireMessage[] = [];
  let reached = !before;
  for (let at = entries.length - 1; at >= 0 && newestFirst.length <= limit; at--) {
    const entry = entries[at]!;
    if (!reached && !isOf(entry, before!)) continue;
    for (const message of listedMessages(state.info, entry).reverse()) {
      if (reached) newestFirst.push(message);
      reached ||= message.info.id === before;
    }
  }
  if (!reached)
    throw new Refusal(400, "`before` is not a cursor of this session. Take it from x-next-cursor.", {
      source: "Query",
    });
  return { messages: newestFirst.slice(0, limit).reverse(), more: newestFirst.length > limit };
}

function afterRestoring(backend: LocalBackend, sessionID: string, { kept }: Restored) {
  const state = backend.state(sessionID);
  for (const { path, reason } of kept) backend.notify(state.info.place.directory, `Left ${path} as it is: ${reason}`);
  return detailedSession(state);
}

export const historyRoutes = [
  route({
    method: "GET",
    path: "/session/{sessionID}/message",
    summary: "A session's messages, oldest first; `limit` takes the newest",
    query: v.object({ limit: optional(wholeNumber), before: optional(string()) }),
    async handle({ backend, params, query }) {
      const state = backend.state(params.sessionID);
      const { messages, more } = page(state, query.limit || Infinity, query.before);
      return json(await withDiffs(state, messages), { headers: more ? { "x-next-cursor": messages[0]!.info.id } : {} });
    },
  }),
  route({
    method: "GET",
    path: "/session/{sessionID}/message/{messageID}",
    summary: "One message",
    async handle({ backend, params: { sessionID, messageID } }) {
      const state = backend.state(sessionID);
      const message = listedMessages(state.info, entryBehind(state, messageID)).find(
        ({ info }) => info.id === messageID,
      );
      if (!message) throw new Refusal(404, `Session ${sessionID} has no message ${messageID}.`);
      return (await withDiffs(state, [message]))[0];
    },
  }),
  route({
    method: "DELETE",
    path: "/session/{sessionID}/message/{messageID}/part/{partID}",
    summary: "Take a text, a file, reasoning or a call out of an idle session's conversation",
    async handle({ backend, params: { sessionID, messageID, partID } }) {
      await backend.absorbInbox({ sessionID });
      const entry = entryBehind(backend.state(sessionID), messageID);
      const index = partIDsOf(sessionID, entry).findIndex((ids) => ids.includes(partID));
      if (index < 0) throw new Refusal(404, `Message ${messageID} has no text, file, reasoning or call ${partID}.`);
      await backend.removePart({ sessionID, entryID: entry.id, index });
    },
  }),
  route({
    method: "POST",
    path: "/session/{sessionID}/fork",
    summary: "Make a session with copies of the messages before one, or of all",
    body: v.object({ messageID: optional(string()) }),
    async handle({ backend, params: { sessionID }, body: { messageID } }) {
      const state = backend.state(sessionID);
      // To a 1.x client, a prompt that waits in an idle session's inbox is history like any other message.
      if (!state.run && state.inbox.length) await backend.absorbInbox({ sessionID });
      const cut = messageID ? entryBehind(state, messageID) : undefined;
      const before = cut && state.entries.includes(cut) ? cut.id : undefined;
      return wireSession(await backend.fork({ sessionID, before }));
    },
  }),
  route({
    method: "GET",
    path: "/session/{sessionID}/diff",
    summary: "What the agent changed in a user message's turn; empty with no such message",
    query: v.object({ messageID: optional(string()) }),
    handle({ backend, params, query: { messageID } }) {
      const state = backend.state(params.sessionID);
      return messageID && entryOf(state, "prompt", messageID)
        ? boundedDiff(state.info.place.root, turnChanges(state, messageID), REQUESTED)
        : [];
    },
  }),
  route({
    method: "POST",
    path: "/session/{sessionID}/revert",
    summary: "Set aside a message's turn and all later ones, and restore the files",
    body: v.object({ messageID: string(), partID: optional(string()) }),
    async handle({ backend, params: { sessionID }, body: { messageID, partID } }) {
      await backend.absorbInbox({ sessionID });
      const entry = entryBehind(backend.state(sessionID), messageID);
      // Naming a part keeps the steps before its own.
      const entryID = entry.type === "step" && !partID ? entry.promptID : entry.id;
      return afterRestoring(backend, sessionID, await backend.revert({ sessionID, entryID }));
    },
  }),
  route({
    method: "POST",
    path: "/session/{sessionID}/unrevert",
    summary: "Take back a revert",
    handle: async ({ backend, params: { sessionID } }) =>
      afterRestoring(backend, sessionID, await backend.unrevert({ sessionID })),
  }),
];
