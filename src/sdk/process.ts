// Starts skiff, and stops it.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { SkiffError } from "./errors.ts";
import type { Launch } from "./types.ts";

/** Between SIGTERM, at which skiff ends its commands and stores its state, and SIGKILL. */
const GRACE_MS = 5000;
const STDERR_KEPT = 8000;

export const executableOf = ({ executable }: Launch): string =>
  executable ?? fileURLToPath(new URL("../skiff", import.meta.url));

export interface Started {
  child: ChildProcessWithoutNullStreams;
  /** Resolves once its output has ended, with the failure that this is if it came too early. */
  ended: Promise<SkiffError>;
  stop(this: void): void;
}

export function start(launch: Launch, args: string[], onLine: (line: string) => void): Started {
  const { config, auth, environment } = launch;
  const executable = executableOf(launch);
  const env = { ...process.env, ...environment };
  if (config) env.OPENCODE_CONFIG_CONTENT = JSON.stringify(config);
  if (auth) env.OPENCODE_AUTH_CONTENT = JSON.stringify(auth);
  const cannotStart = (error: unknown) =>
    new SkiffError("invalid-config", `Cannot start ${executable}: ${(error as Error).message}`);
  let child: ChildProcessWithoutNullStreams;
  try {
    child = spawn(executable, args, { env });
  } catch (error) {
    throw cannotStart(error);
  }

  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => (stderr = (stderr + text).slice(-STDERR_KEPT)));
  child.stdout.setEncoding("utf8").on("data", lineSplitter(onLine));
  // When skiff refuses its flags it never reads the prompt, and says why on stderr.
  child.stdin.on("error", () => {});
  const ended = new Promise<SkiffError>((resolve) => {
    child.on("error", (error) => resolve(cannotStart(error)));
    child.on("close", (code, signal) => {
      const refusal = code === 1 && /^Error: ([^]*)/m.exec(stderr)?.[1];
      if (refusal) resolve(new SkiffError("invalid-config", refusal.trim()));
      else resolve(new SkiffError("transient", `skiff ended early (${signal ?? `exit ${code}`}). ${stderr}`.trim()));
    });
  });
  const stop = () => {
    if (child.killed || !child.kill("SIGTERM")) return;
    const timer = setTimeout(() => child.kill("SIGKILL"), GRACE_MS);
    void ended.then(() => clearTimeout(timer));
  };
  return { child, ended, stop };
}

export function lineSplitter(onLine: (line: string) => void): (text: string) => void {
  let open = "";
  return (text) => {
    const lines = text.split("\n");
    lines[0] = open + lines[0]!;
    open = lines.pop()!;
    for (const line of lines) onLine(line);
  };
}
