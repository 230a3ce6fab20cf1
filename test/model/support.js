import { readFileSync } from "node:fs";
import { createProviders } from "../../src/model/providers.ts";
import { startModel } from "../support/model.js";
import { KEY } from "../support/world.js";

/** Bodies as a real llama.cpp server sent them. */
export const fixture = (name) => readFileSync(`${import.meta.dirname}/fixtures/${name}.txt`, "utf8");

export const TOOLS = [
  { name: "bash", description: "Runs", parameters: { type: "object", properties: { command: { type: "string" } } } },
];
export const PNG = {
  type: "media",
  mime: "image/png",
  name: "a.png",
  data: "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
};
export const PDF = { type: "media", mime: "application/pdf", name: "a.pdf", data: btoa("%PDF-1.4") };

export const user = (text, ...media) => ({ role: "user", parts: [{ type: "text", text }, ...media] });
export const said = (model, { blocks }) => ({ role: "assistant", model: model.ref, blocks });
export const answers = ({ blocks }, more) => ({
  role: "tool",
  results: blocks
    .filter(({ type }) => type === "call")
    .map(({ id, name }) => ({ callID: id, name, text: "ok", failed: false, ...more })),
});

/** The model `lab/m` at `url`, with `ask(messages, more)` for one attempt and `fail` for its failure. */
export async function modelAt(url, { npm, options, model, variant, fetch } = {}) {
  const lab = { npm, options: { baseURL: url, apiKey: KEY, ...options }, models: { m: { ...model } } };
  const resolved = await createProviders({ provider: { lab } }, { fetch }).resolve({
    providerID: "lab",
    modelID: "m",
    variant,
  });
  const deltas = [];
  const ask = (messages = [user("hi")], more) => {
    const request = {
      sessionID: "ses_1",
      system: "Be brief.",
      messages,
      tools: TOOLS,
      signal: new AbortController().signal,
    };
    return resolved.send({ ...request, ...more }, (delta) => deltas.push(delta));
  };
  const fail = (...args) =>
    ask(...args).then(
      (reply) => ({ unexpected: reply }),
      (error) => error.failure ?? error,
    );
  return { ...resolved, deltas, ask, fail };
}

/** The same, on a scripted chat endpoint. Write `using m = await chat(script)`. */
export async function chat(script, settings) {
  const llm = startModel(script);
  const bodies = () => llm.requests.map(({ body }) => body);
  return { ...(await modelAt(llm.url, settings)), llm, bodies, [Symbol.dispose]: llm.stop };
}

/** A loopback server for one test. */
export function serve(fetch, more) {
  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, fetch, ...more });
  return { port: server.port, url: server.url.origin, [Symbol.dispose]: () => void server.stop(true) };
}

/** Stands in for a local server: `routes` answer what they name, and all else goes on to the scripted model. */
export function localServer(llm, routes) {
  const asked = [];
  const server = serve(async (request) => {
    const { pathname } = new URL(request.url);
    const body = request.method === "POST" ? await request.text() : undefined;
    asked.push(pathname);
    const answer = routes[pathname]?.(body && JSON.parse(body));
    if (answer) return Response.json(answer);
    if (pathname !== "/v1/chat/completions") return new Response("Not found", { status: 404 });
    return fetch(`${llm.url}/chat/completions`, { method: "POST", body, headers: request.headers });
  });
  return { ...server, asked };
}

/** What `models --verbose` printed, by model id. */
export const verbose = ({ stdout }) =>
  Object.fromEntries(
    stdout
      .match(/^\{$.*?^\}$/gms)
      .map((text) => JSON.parse(text))
      .map((model) => [model.id, model]),
  );
