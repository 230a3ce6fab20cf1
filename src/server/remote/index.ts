// skiff's own protocol, under /skiff/: a backend's calls and events, for `skiff attach` and `run --attach`.
import * as v from "valibot";
import { newID } from "../../base/ids.ts";
import { VERSION } from "../../base/version.ts";
import type { Hello, Returned } from "../../client/protocol.ts";
import type { Calls } from "../../session/backend.ts";
import { Refusal } from "../refusal.ts";
import { withRelay } from "../relay/relay.ts";
import { wholeNumber } from "../schemas.ts";
import { CALLS } from "./calls.ts";
import { Feed } from "./feed.ts";
import { type Api, route } from "../route.ts";
import { eventStream, frame } from "../stream.ts";

const feeds = new Map<string, Feed>();

/** A client waits for the mark as well as the reply, so that it has seen a call's events when the call returns. */
const Marking = v.object({ feed: v.optional(v.string()), mark: v.optional(wholeNumber, "0") });

function returned({ feed: id = "", mark }: v.InferOutput<typeof Marking>, result?: unknown): Returned {
  feeds.get(id)?.send({ type: "mark", mark });
  return { result, marked: feeds.has(id) };
}

export default {
  directoryParameter: "directory",
  errorBody: ({ message }) => ({ message }),
  routes: [
    route({
      method: "GET",
      path: "/skiff/hello",
      summary: "skiff's own version, the directory that the request names, and the calls",
      handle: ({ located }): Hello => ({ version: VERSION, directory: located().directory, calls: Object.keys(CALLS) }),
    }),
    route({
      method: "GET",
      path: "/skiff/feed",
      summary: "The states and events of the sessions that are followed on it",
      handle: (context) =>
        eventStream(context, {
          heartbeat: { everyMs: 10_000, text: () => ":\n\n" },
          open(send) {
            const id = newID("evt");
            const feed = new Feed(context.backend, (message) => send(frame(message)));
            feeds.set(id, feed);
            feed.send({ type: "open", feed: id, version: VERSION });
            return () => {
              feeds.delete(id);
              feed.close();
            };
          },
        }),
    }),
    route({
      method: "POST",
      path: "/skiff/follow",
      summary: "Adds a session to a feed",
      query: Marking,
      body: v.strictObject({
        sessionID: v.string(),
        from: v.optional(v.pipe(v.number(), v.safeInteger(), v.minValue(1))),
      }),
      async handle({ backend, query, body }) {
        // This makes a session that another process runs live here.
        await withRelay(backend).follow(body.sessionID);
        const feed = feeds.get(query.feed ?? "");
        if (!feed) throw new Refusal(409, "The connection to the server was lost. Try again.");
        feed.follow(body.sessionID, body.from);
        return returned(query);
      },
    }),
    ...(Object.keys(CALLS) as (keyof Calls)[]).map((name) =>
      route({
        method: "POST",
        path: `/skiff/${name}`,
        summary: `The backend's ${name}`,
        query: Marking,
        body: v.strictObject(CALLS[name] as v.ObjectEntries),
        handle: async ({ backend, query, body }) => returned(query, await withRelay(backend)[name](body as never)),
      }),
    ),
  ],
} satisfies Api;
