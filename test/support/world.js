// A throwaway home and work tree in which the built program runs against a scripted model.
import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { startModel } from "./model.js";

export const SKIFF = resolve(import.meta.dirname, "../../dist/skiff");
export const KEY = "sk-lab-0123456789";

/** Polls until `probe` gives a truthy value, and returns it. */
export async function until(probe, what = String(probe)) {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await Bun.sleep(10)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Timed out waiting for ${what}`);
}

/**
 * Write `using w = world({...})`, so that it is removed afterwards. The user's config has the provider `lab` and
 * the default model `lab/m`; `config`, `provider` (its options) and `model` add to those.
 */
export function world({ script, files = {}, config, provider, model, git = false } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "skiff-test-")));
  const [home, work] = [join(root, "home"), join(root, "work")];
  const llm = startModel(script);
  const env = { PATH: process.env.PATH, HOME: home, LANG: "C.UTF-8", SHELL: "/bin/bash" };
  const children = new Set();
  const path = (name) => resolve(work, name.replace(/^~/, home));

  const w = {
    root,
    home,
    work,
    env,
    llm,
    /** Paths are relative to the work tree, or start with `~`. */
    path,
    has: (name) => existsSync(path(name)),
    read: (name, encoding = "utf8") => readFileSync(path(name), encoding),
    put(name, content) {
      mkdirSync(dirname(path(name)), { recursive: true });
      writeFileSync(path(name), content.constructor === Object ? JSON.stringify(content) : content);
    },
    sh: (line) => execFileSync("bash", ["-c", line], { cwd: work, env, encoding: "utf8" }),

    /** Starts skiff in its own process group. `stdin: "open"` leaves the pipe open. */
    start(args, { stdin, env: extra, cwd = work, bin = SKIFF } = {}) {
      const child = spawn(bin, args, { cwd, env: { ...env, ...extra }, detached: true });
      const out = { stdout: "", stderr: "" };
      children.add(child);
      for (const name of ["stdout", "stderr"])
        child[name].setEncoding("utf8").on("data", (text) => (out[name] += text));
      child.stdin.on("error", () => {});
      if (stdin !== "open") child.stdin.end(stdin);
      const done = new Promise((settle) => child.on("close", (code, signal) => settle({ ...out, code, signal })));
      return { child, out, done: done.finally(() => children.delete(child)) };
    },
    /** Runs skiff to its end: { code, signal, stdout, stderr }. */
    skiff: (args, options) => w.start(args, options).done,
    run: (args, options) => w.skiff(["run", ...args], options),
    /** `run --format json`, with its `events`, and the state of each tool call in `calls`. */
    async json(args, options) {
      const result = await w.run(["--format", "json", ...args], options);
      const events = result.stdout
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line));
      const calls = events
        .filter(({ type }) => type === "tool_use")
        .map(({ part }) => ({ tool: part.tool, ...part.state }));
      return { ...result, events, calls };
    },

    /** The bodies of the requests that carried tools. */
    turns: () => llm.requests.map(({ body }) => body).filter((body) => body.tools?.length),
    /** The tool results in the last of them. */
    results: () =>
      w
        .turns()
        .at(-1)
        .messages.filter(({ role }) => role === "tool")
        .map(({ content }) => content),

    [Symbol.dispose]() {
      for (const child of children)
        if (child.exitCode === null && !child.signalCode) process.kill(-child.pid, "SIGKILL");
      llm.stop();
      rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    },
  };

  const lab = { options: { baseURL: llm.url, apiKey: KEY, ...provider }, models: { m: { ...model } } };
  w.put("~/.config/opencode/opencode.json", { model: "lab/m", provider: { lab }, ...config });
  w.put("~/.gitconfig", "[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n");
  mkdirSync(work);
  for (const [name, content] of Object.entries(files)) w.put(name, content);
  if (git) w.sh("git init -q && git add -A && git commit -q --allow-empty -m start");
  return w;
}
