// A 1.x host: the official client, and a mirror of the sessions that is built from events alone.
import { createOpencodeClient } from "@opencode-ai/sdk/v2";
import { serve } from "../support/server.js";
import { until } from "../support/world.js";

export const rule = (permission, action, pattern = "*") => ({ permission, pattern, action });
export const textOf = ({ parts }) => parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("");

/** A short name for an event, such as `assistant`, `text`, `tool:running` or `busy`. */
export function label({ type, properties: { info, part, status } }) {
  if (type === "message.updated") return info.summary === true ? "summary" : info.role;
  if (type === "message.part.updated") return part.type === "tool" ? `tool:${part.state.status}` : part.type;
  return type === "message.part.delta" ? "delta" : type === "session.status" ? status.type : type;
}

/** The messages that a client holds if it applies the events and never asks. */
export function mirror(events, sessionID) {
  const messages = new Map();
  for (const { type, properties: p } of structuredClone(events)) {
    if (p.sessionID !== sessionID) continue;
    if (type === "message.updated")
      messages.set(p.info.id, { parts: new Map(), ...messages.get(p.info.id), info: p.info });
    if (type === "message.removed") messages.delete(p.messageID);
    if (type === "message.part.updated") messages.get(p.part.messageID).parts.set(p.part.id, p.part);
    if (type === "message.part.removed") messages.get(p.messageID).parts.delete(p.partID);
    if (type === "message.part.delta") messages.get(p.messageID).parts.get(p.partID).text += p.delta;
  }
  const byID = (map) => [...map.keys()].sort((a, b) => (a < b ? -1 : 1)).map((id) => map.get(id));
  return byID(messages).map(({ info, parts }) => ({ info, parts: byID(parts) }));
}

export async function host(w) {
  const server = await serve(w, { as: "1.19.5", cwd: w.home });
  const options = {
    baseUrl: server.url,
    directory: w.work,
    headers: server.headers,
    throwOnError: true,
    responseStyle: "data",
  };
  const sdk = createOpencodeClient(options);
  const { all: events, next } = await server.events(`/event?directory=${encodeURIComponent(w.work)}`);
  const { id: sessionID } = await sdk.session.create({ title: "thread" });
  await next("session.created");
  const send = (text, more) => sdk.session.promptAsync({ sessionID, parts: [{ type: "text", text }], ...more });

  /** Does something, and gives the session's events from then until it is idle. */
  async function watch(act) {
    const from = events.length;
    await act();
    const own = () => events.slice(from).filter(({ properties }) => properties.sessionID === sessionID);
    const end = await until(() => own().findIndex(({ type }) => type === "session.idle") + 1, "session.idle");
    return own().slice(0, end);
  }

  return {
    server,
    options,
    sdk,
    events,
    sessionID,
    send,
    watch,
    /** The properties of an event, once it has come. */
    next: async (type, where = () => true) => (await next(type, ({ properties }) => where(properties))).properties,
    turn: (text, more) => watch(() => send(text, more)),
    messages: () => sdk.session.messages({ sessionID }),
  };
}

/** The status and body of a call that must fail. */
export const refused = (call) =>
  call.then(
    () => undefined,
    ({ cause }) => cause,
  );
