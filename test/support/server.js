// Starts `skiff serve` in a world, on a free port.
import { until } from "./world.js";

export const PASSWORD = "a-password-for-the-tests";

export const basic = (password, user = "opencode") => `Basic ${btoa(`${user}:${password}`)}`;

/** Not port 0, which would take 4096 from a real server. */
function freePort() {
  using probe = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  return probe.port;
}

/**
 * `as` is the OpenCode version to claim, and `password: null` sets none. The world ends the server.
 * `headers` are those that a client needs, and `fetch` and `call` send them.
 */
export async function serve(w, { as, password = PASSWORD, args = [], env, cwd } = {}) {
  const extra = { ...(as && { SKIFF_AS: as }), ...(password && { OPENCODE_SERVER_PASSWORD: password }), ...env };
  const started = w.start(["serve", `--port=${freePort()}`, ...args], { env: extra, cwd });
  const [, url] = await until(() => {
    if (started.child.exitCode !== null) throw new Error(`The server did not start: ${started.out.stderr}`);
    return /listening on (\S+)\n/.exec(started.out.stdout);
  });
  const headers = password ? { authorization: basic(password) } : {};
  const server = {
    ...started,
    url,
    headers,
    fetch: (path, init) => fetch(url + path, { ...init, headers: { ...headers, ...init?.headers } }),
    /** `call("POST /session", body)` gives { status, headers, text, body }. */
    async call(line, body) {
      const [method, path] = line.split(" ");
      const response = await server.fetch(path, { method, body: JSON.stringify(body) });
      const text = await response.text();
      return { status: response.status, headers: response.headers, text, body: text ? JSON.parse(text) : undefined };
    },
    /** Opens an event stream. `all` fills with its events, `next` waits for one, and `ended` resolves at its end. */
    async events(path) {
      const { body } = await server.fetch(path);
      const all = [];
      const read = async () => {
        let rest = "";
        for await (const text of body.pipeThrough(new TextDecoderStream())) {
          const frames = (rest + text).split("\n\n");
          rest = frames.pop();
          for (const frame of frames) if (frame.startsWith("data: ")) all.push(JSON.parse(frame.slice(6)));
        }
      };
      const next = (type, where = () => true) =>
        until(() => all.find((event) => event.type === type && where(event)), `the event ${type}`);
      return { all, next, ended: read().catch((error) => error) };
    },
    stop() {
      started.child.kill("SIGTERM");
      return started.done;
    },
  };
  return server;
}
