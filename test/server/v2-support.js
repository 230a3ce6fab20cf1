// A server, the official 2.x client, and a check that whatever it is sent fits the published schemas.
import { expect } from "bun:test";
import { OpenCode } from "@opencode/client/promise";
import { OpenCodeEvent } from "@opencode/protocol/groups/event";
import { Session } from "@opencode/schema/session";
import { SessionMessage } from "@opencode/schema/session-message";
import { Schema } from "effect";
import { serve } from "../support/server.js";
import { until, world } from "../support/world.js";

export const rule = (action, effect, resource = "*") => ({ action, resource, effect });

export function conforms(schema, ...values) {
  for (const value of values) Schema.decodeUnknownSync(schema)(value);
}

export const tagOf = (call) =>
  call.then(
    () => "accepted",
    ({ _tag }) => _tag,
  );

/** Write `await using h = await host({...})`. Every event is checked against the schema at the end. */
export async function host(options) {
  const w = world(options);
  const server = await serve(w, { as: "2.2.5" });
  const client = OpenCode.make({ baseUrl: server.url, headers: server.headers });
  const events = [];
  const read = async () => {
    for await (const event of client.event.subscribe()) events.push(event);
  };
  read().catch(() => {});
  await until(() => events.length);

  function view(sessionID) {
    let from = 0;
    const seen = (type) =>
      events.slice(from).filter(({ data, type: its }) => {
        const owner = data.sessionID ?? data.form?.sessionID ?? (its.startsWith("shell.") && sessionID);
        return owner === sessionID && (!type || its.replace(/^session\./, "") === type);
      });
    const s = {
      sessionID,
      seen,
      /** The types of the events since `begin`, with runs of deltas as one. */
      types: () =>
        seen()
          .map(({ type }) => type.replace(/^session\./, ""))
          .join(" ")
          .replace(/( \S+\.delta)\1+/g, "$1"),
      next: async (type) => (await until(() => seen(type)[0], type)).data,
      begin: (call) => ((from = events.length), call()),
      prompt: (text, more) => s.begin(() => client.session.prompt({ sessionID, text, ...more })),
      ended: () => until(() => seen().find(({ type }) => /execution\.(?!started)/.test(type))),
      async turn(text, more) {
        const item = await s.prompt(text, more);
        await s.ended();
        return item;
      },
      async messages() {
        const { data } = await client.message.list({ sessionID, order: "asc" });
        conforms(SessionMessage.Info, ...data);
        return data;
      },
    };
    return s;
  }

  return {
    w,
    server,
    client,
    events,
    view,
    async open(more) {
      const session = await client.session.create({ title: "A thread", ...more });
      conforms(Session.Info, session);
      return view(session.id);
    },
    async [Symbol.asyncDispose]() {
      using _ = w;
      await server.stop();
      conforms(OpenCodeEvent, ...events);
      const durable = events.flatMap((event) => event.durable ?? []);
      for (const own of Map.groupBy(durable, ({ aggregateID }) => aggregateID).values())
        expect(own.filter(({ seq }, at) => at && seq <= own[at - 1].seq)).toEqual([]);
    },
  };
}
