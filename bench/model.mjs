// An instant scripted model on loopback. It searches a request's bytes and parses none, so that its own time
// stays out of the figures.
import { WIRES } from "./wires.mjs";

const CALL_ID = "call_step";

/** The step that a request is for. Each call's id carries its own, so many conversations can share one endpoint. */
function stepOf(bytes) {
  const at = bytes.lastIndexOf(CALL_ID);
  return at < 0 ? 0 : parseInt(bytes.toString("latin1", at + CALL_ID.length, at + CALL_ID.length + 9)) + 1;
}

/**
 * `script` is a list of replies, or a function from `(step, request)` to one, and may be replaced at any time. Past
 * its end the reply is "Done."; a request with no tools gets a title.
 *
 * A reply is a string or `{ text, pieceSize, calls: [{ name, args }], expect }`. `expect` is text that the request
 * after it must hold; what was not there is added to `unmet`. Only `first`, the first request with tools, is kept.
 */
export function startModel(wire, script = []) {
  let serial = 0;
  const expected = new Map();
  /** A long answer is slow to frame, so the warm-up's copy is used again. */
  const rendered = new WeakMap();

  function replyTo(bytes) {
    model.requests++;
    model.bytes += bytes.length;
    if (!bytes.includes('"tools":[{')) return { reply: "Scripted title" };
    model.first ??= bytes;
    model.turns++;
    const step = stepOf(bytes);
    const text = expected.get(step);
    if (text && bytes.lastIndexOf(text) < 0) model.unmet.push(`step ${step} did not give "${text}"`);
    const reply = (Array.isArray(model.script) ? model.script[step] : model.script(step, bytes)) ?? "Done.";
    expected.set(step + 1, reply.expect);
    return { reply, step };
  }

  function render(reply, step, tokens) {
    const { text = "", pieceSize = text.length, calls = [] } = typeof reply === "string" ? { text: reply } : reply;
    const pieces = [];
    for (let at = 0; at < text.length; at += pieceSize) pieces.push(text.slice(at, at + pieceSize));
    const numbered = calls.map((call) => ({ ...call, id: `${CALL_ID}${step}_${++serial}` }));
    const body = new Blob([...WIRES[wire]({ pieces, calls: numbered, tokens })]);
    if (pieces.length > 1 && !calls.length) rendered.set(reply, body);
    return body;
  }

  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      if (request.method !== "POST") return Response.json({ object: "list", data: [{ id: "m" }], models: [] });
      const bytes = Buffer.from(await request.arrayBuffer());
      const { reply, step } = replyTo(bytes);
      const body = rendered.get(reply) ?? render(reply, step, Math.ceil(bytes.length / 4));
      return new Response(body, { headers: { "content-type": "text/event-stream" } });
    },
  });

  const model = {
    url: `http://127.0.0.1:${server.port}/v1`,
    /** Starts counting again, with this script. `turns` are the requests that carried tools. */
    play(next) {
      expected.clear();
      return Object.assign(model, { script: next, requests: 0, bytes: 0, turns: 0, first: undefined, unmet: [] });
    },
    stop: () => void server.stop(true),
  };
  return model.play(script);
}
