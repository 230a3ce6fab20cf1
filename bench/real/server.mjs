// llama.cpp's server on one model file.
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { freePort, cpuSeconds } from "../measure.mjs";
import { check } from "../world.mjs";

export const WINDOW = 8192;
/** Options for `fetch`. The server can take many minutes, and it may close a kept connection just as it is used again. */
export const PATIENT = { timeout: false, keepalive: false };

/** `folder` takes the server's log and its saved prompt caches. Each `LLAMA_ARG_*` variable reaches the server. */
export async function startServer(model, folder) {
  const program = Bun.which("llama-server");
  check(program, "llama-server is not on PATH. bench/README.md says how to get it.");
  const port = freePort();
  const url = `http://127.0.0.1:${port}`;
  const log = Bun.file(join(folder, "server.log"));
  const flags = ["--model", model, "--port", port, "--ctx-size", WINDOW, "--parallel", 1, "--slot-save-path", folder];
  const child = Bun.spawn(["nice", "-n", "10", program, ...flags.map(String), "--jinja"], {
    stdio: ["ignore", "ignore", log],
  });
  const stop = () => child.kill("SIGKILL");
  process.on("exit", stop);

  while (!(await fetch(`${url}/health`).catch(() => undefined))?.ok) {
    check(child.exitCode === null && !child.signalCode, `llama-server ended. See ${log.name}.`);
    await Bun.sleep(500);
  }

  async function slot(action, filename) {
    const request = { ...PATIENT, method: "POST", body: JSON.stringify({ filename }) };
    return (await fetch(`${url}/slots/0?action=${action}`, request)).ok;
  }

  return {
    url,
    cpuSeconds: () => cpuSeconds(child.pid),
    // Reading an agent's system prompt takes a small machine minutes, so it is kept from one run to the next. A cache
    // that cannot be saved or restored costs only that time.
    async saveCache(name) {
      // Several runs may share the folder, and none must read a half-written cache.
      const draft = `${crypto.randomUUID()}.partial`;
      if (await slot("save", draft)) renameSync(join(folder, draft), join(folder, `${name}.cache`));
    },
    restoreCache: async (name) => existsSync(join(folder, `${name}.cache`)) && slot("restore", `${name}.cache`),
    [Symbol.dispose]: stop,
  };
}
