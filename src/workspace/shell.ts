// A shell session in which each command is a fresh process, yet the directory, variables and functions carry over.
import { constants } from "node:fs";
import { isAbsolute } from "node:path";
import { childEnv, PRIVATE } from "../base/env.ts";
import { Problem } from "../base/errors.ts";
import { keepVariables } from "../base/secrets.ts";
import { isFolder, requireAccess } from "./files.ts";
import { type CommandPlan, startCommand } from "./jobs/command.ts";
import type { Job } from "./jobs/job.ts";
import type { JobInfo } from "./jobs/types.ts";
import { endOwned, withoutTerminal } from "./processes.ts";
import {
  callsFunction,
  exportsSince,
  type Inherited,
  isPosix,
  keepsFunctions,
  ShellExchange,
  startsInPlainLocale,
} from "./shell-state.ts";

interface StartOptions extends Pick<JobInfo, "sessionID" | "callID" | "metadata">, Pick<CommandPlan, "explain"> {
  id?: string;
  /** Absolute. The command starts there, and the session's directory stays as it is. */
  workdir?: string;
  /** No call waits for it, and it changes nothing for later commands. */
  background?: boolean;
  /** Gives it a stdin that stays open. */
  openInput?: boolean;
  /** Runs it on a pseudo-terminal. */
  tty?: boolean;
  env?: Record<string, string>;
  /** Turns the shell's argv into the one to start, such as inside a sandbox. */
  wrap?: (argv: string[]) => string[];
}

/** Nobody is there to leave a pager or an editor, or to type a password. */
const UNATTENDED = {
  AGENT: "1",
  OPENCODE: "1",
  OPENCODE_PID: String(process.pid),
  PAGER: "cat",
  GIT_PAGER: "cat",
  EDITOR: "false",
  VISUAL: "false",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  GCM_INTERACTIVE: "never",
  DEBIAN_FRONTEND: "noninteractive",
};

const TERMINAL_SIZE = { cols: 120, rows: 40 };

export class Shell {
  /** Where the next command starts. Set it to resume a session. */
  cwd: string;
  readonly #directory: string;
  readonly #wanted: string | undefined;
  readonly #env: Record<string, string> | undefined;
  #program: string | undefined;
  #inherited: Inherited = { exports: new Map(), variables: "", functions: "" };

  /** `env` goes over this process's own variables. */
  constructor({ directory, program, env }: { directory: string; program?: string; env?: Record<string, string> }) {
    this.#env = env;
    this.cwd = this.#directory = directory;
    this.#wanted = program && isPosix(program) ? program : undefined;
  }

  get program(): string {
    return (this.#program ??= findShell(this.#wanted));
  }

  get keepsFunctions(): boolean {
    return keepsFunctions(this.program);
  }

  callsFunction(command: string): boolean {
    return callsFunction(command, this.#inherited.functions);
  }

  start(
    command: string,
    { workdir, background, openInput = false, tty, wrap, ...options }: StartOptions = {},
  ): Promise<Job> {
    if (command.includes("\0")) throw new Problem("The command holds a NUL character. Write it as printf '\\0'.");
    const { program } = this;
    const cwd = this.#startingFolder(workdir);
    requireAccess(cwd, constants.X_OK);
    const env = withoutTerminal(
      childEnv({ ...UNATTENDED, ...this.#env, ...(tty && { TERM: "xterm-256color" }), ...options.env, PWD: cwd }),
    );
    const isPlain = startsInPlainLocale(program, env);
    const report = new ShellExchange(program, isPlain ? (env.LC_ALL ?? null) : undefined);
    const { id, sessionID, callID, metadata, explain } = options;
    const setup = {
      kind: "command",
      id,
      sessionID,
      callID,
      metadata,
      directory: this.#directory,
      cwd,
      command,
      program,
    } as const;
    return startCommand({
      setup: { ...setup, size: tty ? TERMINAL_SIZE : undefined, background: background ? "requested" : undefined },
      argv: () => wrap?.([program, "-s"]) ?? [program, "-s"],
      script: report.script(command, this.#inherited, tty ? "terminal" : openInput ? "pipe" : "none"),
      env: isPlain ? { ...env, LC_ALL: "POSIX" } : env,
      owner: this,
      report,
      openInput,
      explain,
      onReturn: (job) => {
        // Later commands may have run since a job went to the background, and what they set must stand.
        const state = job.info.background ? undefined : report.state();
        if (state) {
          const exports = exportsSince(env, state.environment);
          this.#inherited = { exports, variables: state.variables, functions: state.functions };
          keepVariables(exports.entries().map(([name, value]) => [name, value ?? undefined]));
        }
        if (state && !workdir) this.cwd = state.cwd;
        if (!job.info.background && !isUsable(this.cwd)) this.cwd = this.#directory;
      },
    });
  }

  /** Later commands get these variables in place of skiff's own, though still none that would wait for a person. */
  setEnvironment(variables: Record<string, string>): void {
    const given = Object.entries({ ...variables, ...UNATTENDED }).filter(([name]) => !PRIVATE.includes(name));
    this.#inherited.exports = exportsSince(childEnv(UNATTENDED), new Map(given));
  }

  /** Ends this session's commands, those in the background too. */
  close(): Promise<void> {
    return endOwned(this);
  }

  #startingFolder(workdir: string | undefined): string {
    const folder = workdir ?? this.cwd;
    if (isUsable(folder)) return folder;
    if (workdir) throw new Problem(`workdir ${workdir} is not a directory. Create it first, or name another.`);
    if (folder === this.#directory) throw new Problem(`${folder} no longer exists. Pass a workdir that does.`);
    // The command was written, and permitted, for the old directory: `rm -r *` must not run in another.
    this.cwd = this.#directory;
    throw new Problem(`Not run: ${folder} no longer exists. The directory is now ${this.cwd}; call again from there.`);
  }
}

function findShell(wanted: string | undefined): string {
  const found = wanted ? Bun.which(wanted) : (Bun.which("bash") ?? Bun.which("/bin/bash") ?? "/bin/sh");
  if (!found) throw new Problem(`The shell ${wanted} was not found. Correct "shell" in the config.`, "config");
  return found;
}

/** A shell whose directory was removed reports none, or a relative one. */
const isUsable = (folder: string) => isAbsolute(folder) && isFolder(folder);
