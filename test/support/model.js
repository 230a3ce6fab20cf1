// A scripted chat-completions endpoint on loopback: the only thing that the tests fake.

const frame = (data) => `data: ${JSON.stringify(data)}\n\n`;
export const chunk = (delta, finish_reason = null) => frame({ choices: [{ index: 0, delta, finish_reason }] });

export const call = (name, args) => ({ calls: [{ name, args }] });
export const bash = (command, more) => call("bash", { command, ...more });
export const together = (...replies) => ({ calls: replies.flatMap((reply) => reply.calls) });
export const refusal = (status, message, more) => ({ status, body: { error: { message, ...more } } });

/**
 * `script` is a list of replies, given out in turn to the requests that carry tools, or a function (it may be async)
 * from a request's body to a reply. With no reply, a turn gets "Done." and any other request "Scripted summary".
 *
 * A reply is a string, or { text, reasoning, calls: [{ name, args }], finish, usage, pieceSize, pauseMs, end },
 * where `end` is "hang" or "drop"; or { status, headers, body }; or { raw }, the stream's whole text.
 * An item of a list may itself be a function.
 */
export function startModel(script = []) {
  const requests = [];
  const queue = Array.isArray(script) ? [...script] : [];
  let calls = 0;

  async function* stream(reply, size) {
    const { text = "", reasoning, pieceSize = text.length, pauseMs } = reply;
    if (reasoning) yield chunk({ reasoning_content: reasoning });
    for (let at = 0; at < text.length; at += pieceSize) {
      yield chunk({ content: text.slice(at, at + pieceSize) });
      if (pauseMs) await Bun.sleep(pauseMs);
    }
    for (const [index, { name, args = {} }] of (reply.calls ?? []).entries()) {
      const written = typeof args === "string" ? args : JSON.stringify(args);
      yield chunk({
        tool_calls: [{ index, id: `call_${++calls}`, type: "function", function: { name, arguments: written } }],
      });
    }
    if (reply.end === "hang") await new Promise(() => {});
    if (reply.end === "drop") return;
    yield chunk({}, reply.finish ?? (reply.calls ? "tool_calls" : "stop"));
    yield frame({ choices: [], usage: reply.usage ?? { prompt_tokens: Math.ceil(size / 4), completion_tokens: 10 } });
    yield "data: [DONE]\n\n";
  }

  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      if (request.method === "GET") return Response.json({ data: [{ id: "m" }] });
      const raw = await request.text();
      const body = JSON.parse(raw);
      requests.push({ at: Date.now(), url: request.url, headers: request.headers.toJSON(), raw, body });
      const next = typeof script === "function" ? script : body.tools?.length ? queue.shift() : undefined;
      const given =
        (typeof next === "function" ? await next(body) : next) ?? (body.tools?.length ? "Done." : "Scripted summary");
      const reply = typeof given === "string" ? { text: given } : given;
      if (reply.status) return Response.json(reply.body ?? {}, { status: reply.status, headers: reply.headers });
      return new Response(reply.raw ?? stream(reply, raw.length), { headers: { "content-type": "text/event-stream" } });
    },
  });
  return { url: `http://127.0.0.1:${server.port}/v1`, requests, queue, stop: () => void server.stop(true) };
}
