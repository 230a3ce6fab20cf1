// Pseudo-terminals, and the terminals that people open through a front end.
import type { Spawn } from "bun";
import { existsSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { childEnv } from "../../base/env.ts";
import { messageOf, Problem } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import { within } from "../../base/waiting.ts";
import { isFolder } from "../files.ts";
import { end, signalGroup, start } from "../processes.ts";
import { isPosix } from "../shell-state.ts";
import { Job } from "./job.ts";
import type { TerminalRequest, TerminalSize } from "./types.ts";

const DEFAULT_SIZE = { cols: 80, rows: 24 };
const LAST_OUTPUT_MS = 100;
/** The flag of termios, which has this value on both Linux and macOS. */
const ECHO = 0x8;

type TerminalSpawn = Pick<Spawn.SpawnOptions<"ignore", "ignore", "ignore">, "cwd" | "env" | "stdio">;

/** `hungUp` resolves when no process has the terminal open any more. */
export function startOnTerminal(
  argv: string[],
  options: TerminalSpawn,
  size: TerminalSize,
  print: (chunk: Uint8Array) => void,
) {
  const { promise: hungUp, resolve } = Promise.withResolvers<void>();
  const child = start(argv, {
    ...options,
    terminal: { ...size, data: (_, chunk) => print(chunk), exit: () => resolve() },
  });
  const terminal = child.terminal!;
  const controls = {
    write: (text: string) => void (terminal.closed || terminal.write(text)),
    echoes: () => (terminal.localFlags & ECHO) !== 0,
    resize: ({ cols, rows }: TerminalSize) => void (terminal.closed || terminal.resize(cols, rows)),
  };
  return { child, hungUp, controls, close: () => terminal.close() };
}

/** The terminal is the person's own, so no rule or sandbox applies. `shell` is the one that config names, if any. */
export function openTerminal(request: TerminalRequest, shell: string | undefined): Job {
  const { directory, cwd = directory, title, size = DEFAULT_SIZE } = request;
  const command = request.command || shell || process.env.SHELL || "/bin/sh";
  const args = request.args ?? (request.command ? [] : ["-l"]);
  const env = childEnv({ TERM: "xterm-256color", OPENCODE_TERMINAL: "1", ...request.env, PWD: cwd });
  if (!isFolder(cwd)) throw new Problem(`A terminal cannot start in ${clip(cwd, 200)}, which is not a directory.`);

  const decoder = new TextDecoder();
  const print = (chunk: Uint8Array) => job.print(decoder.decode(chunk, { stream: true }));
  let started: ReturnType<typeof startOnTerminal>;
  try {
    started = startOnTerminal([command, ...args], { cwd, env }, size, print);
  } catch (error) {
    throw new Problem(`A terminal cannot run ${clip(command, 200)}: ${clip(messageOf(error), 300)}`);
  }
  const { child, hungUp, controls, close } = started;
  const kill = () => {
    // An interactive shell ignores SIGTERM, and on SIGHUP saves its history.
    signalGroup(child, "SIGHUP");
    void end(child);
  };
  const setup = { directory, cwd, command, args, size, title: title || basename(command), pid: child.pid };
  const job: Job = new Job({ ...setup, kind: "terminal", background: "requested" }, { ...controls, kill });
  void child.exited.then(async (exit) => {
    await within(LAST_OUTPUT_MS, hungUp);
    await end(child);
    close();
    job.finish({ exit, signal: child.signalCode?.toString() });
  });
  return job;
}

/** The shells that a terminal can run on this machine. */
export function installedShells(): { path: string; posix: boolean }[] {
  const listed = existsSync("/etc/shells") ? readFileSync("/etc/shells", "utf8").split("\n") : ["/bin/sh"];
  return [...new Set(listed.map((line) => line.trim()))]
    .filter((path) => path.startsWith("/") && existsSync(path))
    .map((path) => ({ path, posix: isPosix(path) }));
}
