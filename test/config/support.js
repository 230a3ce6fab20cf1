import { execFileSync } from "node:child_process";
import { join } from "node:path";

export const USER = "~/.config/opencode";

/** What a `debug` command prints: its JSON in `value`, and in `stderr` what was left out. */
export async function debug(w, args = ["config"], options) {
  const result = await w.skiff(["debug", ...args], options);
  if (result.code !== 0) throw new Error(result.stderr);
  return { ...result, value: JSON.parse(result.stdout) };
}

/** Loads config in a process of the world's, for what no command prints. `after` is the body of a function of `config`. */
export function load(w, { env, after = "", ...options } = {}) {
  const script = `
    const { loadConfig } = await import(${JSON.stringify(join(import.meta.dirname, "../../src/config/load.ts"))});
    const config = await loadConfig({ directory: ".", ...${JSON.stringify(options)} });
    const instructions = (await config.instructions()).map(({ text }) => text);
    const after = await (async () => { ${after} })();
    const plain = (_, value) => (value instanceof Map ? Object.fromEntries(value) : value);
    console.log(JSON.stringify({ ...config, instructions, after }, plain));`;
  const flags = ["--no-env-file", "-e", script];
  return JSON.parse(
    execFileSync(process.execPath, flags, { cwd: w.work, env: { ...w.env, ...env }, encoding: "utf8" }),
  );
}

export const brief = (rules) =>
  rules.map(
    ({ permission, pattern, action, untrusted }) => `${action} ${permission} ${pattern}${untrusted ? " ?" : ""}`,
  );
