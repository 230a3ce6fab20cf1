// How the directory, variables and functions pass from one command's process to the next.
// They come back as data on the shell's original stderr, and go in quoted inside the script. So they never reach the
// program that wraps the shell, and no file holds them for another command to tamper with.
import { basename } from "node:path";
import { MEGABYTE } from "../base/io.ts";
import { shellWord } from "../base/text.ts";

/** Exported variables that differ from the starting environment. Null means unset. */
export type Exports = Map<string, string | null>;

/** What a command inherits from those before it. */
export interface Inherited {
  exports: Exports;
  /** Shell code that declares the variables that are not exported, and the functions. */
  variables: string;
  functions: string;
}

interface ShellState extends Omit<Inherited, "exports"> {
  cwd: string;
  environment: Map<string, string>;
}

const NAME = /^[A-Za-z_]\w*$/;
/** Each shell sets these for itself, or skiff does for each command. */
const OWN_EXPORTS = new Set(["_", "PWD", "SHLVL", "SHELLOPTS", "BASHOPTS"]);
/** Bash's own variables, among them IFS, which would change how every later command splits its words. */
const OWN_VARIABLES =
  /^(_|__skiff.*|BASH.*|COMP_.*|EPOCH.*|HIST.*|(HOST|MACH|OS)TYPE|OPT(ERR|IND)|S?RANDOM|DIRSTACK|FUNCNAME|GROUPS|HOSTNAME|IFS|LINENO|PATH|PIPESTATUS|PS4|SECONDS|SHELL|TERM)$/;
const OWN_FUNCTION = /^__skiff_end \(\)[^]*?^\}\n/m;
/** Every way in which a line can change its own shell: syntax that assigns, defines or computes, and these builtins. */
const MAY_CHANGE_SHELL =
  /[=($`\\]|(?<![&>])&(?![&>])|(?<![\w./-])(\.\s|(cd|pushd|popd|mv|source|eval|export|unset|declare|typeset|readonly|function|autoload|read|readarray|mapfile|printf|let|getopts|for|select|trap)(?![\w./-]))/;
const MAX_REPORT_BYTES = 8 * MEGABYTE;
const LONGEST_DECLARATION = 64 * 1024;
/** Bash reads its stdin one byte at a time, which past this length is slower than starting `cat`. */
const LONGEST_DIRECT_SCRIPT = 4096;

/** Commands are judged and wrapped as POSIX shell, which some shells do not speak. */
export const isPosix = (program: string): boolean =>
  !/^(fish|nu|elvish|xonsh|t?csh|pwsh|powershell)$/.test(basename(program));
const isBash = (program: string) => basename(program).startsWith("bash");
const isZsh = (program: string) => basename(program).startsWith("zsh");

/** A plain POSIX shell has no way to print its functions. */
export const keepsFunctions = (program: string): boolean => isBash(program) || isZsh(program);

/** Whether a word of the command names one of these functions, which may do anything. */
export function callsFunction(command: string, functions: string): boolean {
  const names = new Set(functions.match(/^\S+(?= \(\))/gm));
  return names.size > 0 && command.split(/[\s;&|()`<>]+/).some((word) => names.has(word.replace(/['"\\]/g, "")));
}

/**
 * Each program that leads into the sandbox loads the locale from the disk, which is a third of its time. So bash starts in
 * the plain one, and its script puts the user's back. Not so with a startup file, which must see the user's own, nor in
 * zsh, which would lose `LC_CTYPE`.
 */
export const startsInPlainLocale = (program: string, env: Record<string, string | undefined>): boolean =>
  isBash(program) && !env.BASH_ENV;

/** Where a command's stdin comes from: nowhere, descriptor 3, or the terminal that its stdout is on. */
const STDIN = { none: "</dev/null", pipe: "<&3 3<&-", terminal: "<&1" };

/** Writes one command's script, and reads the report that the script sends back. */
export class ShellExchange {
  /** Resolves if the command returns while a background child runs. The shell then stays, to learn its exit code. */
  readonly waiting: Promise<void>;
  readonly #startWaiting: () => void;
  /** The command's programs inherit the report's descriptor, but not the script, so they cannot forge this. */
  readonly #token = crypto.randomUUID().slice(0, 8);
  /** One character a byte. */
  #received = "";

  /** `locale` is the `LC_ALL` to put back, if the shell starts with another. null unsets it. */
  constructor(
    private readonly program: string,
    private readonly locale?: string | null,
  ) {
    ({ promise: this.waiting, resolve: this.#startWaiting } = Promise.withResolvers<void>());
  }

  /** The script is one line, so the shell has read all of it before its stdin is replaced. */
  script(command: string, { exports, variables, functions }: Inherited, stdin: keyof typeof STDIN): string {
    const bash = isBash(this.program);
    // Only bash takes a descriptor above 9 and prints its variables in a form known here.
    const [fd, builtin] = bash ? [217, "builtin "] : [9, ""];
    const print = (text: string) => `${builtin}printf ${text}`;
    // The report lists the script's own function, in which the token must not stand whole.
    const token = `${this.#token.slice(0, 4)}''${this.#token.slice(4)}`;
    const fields = bash
      ? ["builtin pwd -P", "builtin declare -p", "builtin declare -f", "builtin export -p"]
      : ["pwd -P", ":", isZsh(this.program) ? "functions" : ":", "/usr/bin/env -0"];
    const report = [print(token), fields.join(`; ${print("'\\0'")}; `), print(token)].join("; ");
    const wait = `kill -0 %% && { ${print(`"$__skiff_status"${token}`)} >&${fd}; exec >&- ${fd}>&-; wait %%; exit $?; }`;
    const restore = [
      `exec ${fd}>&2 2>&1 ${STDIN[stdin]}`,
      ...(this.locale === undefined ? [] : [assignment("LC_ALL", this.locale)]),
      ...Array.from(exports, ([name, value]) => assignment(name, value)),
      // A function that was defined with extended patterns on cannot be read back without them.
      ...(bash && /[?*+@!]\(/.test(functions) ? ["shopt -s extglob"] : []),
      ...[variables, functions].filter(Boolean).map((code) => `eval ${shellWord(code)} 2>/dev/null`),
    ];
    const run = `eval ${shellWord(` ${command}`)}`;
    const runAndReport = [
      `__skiff_end() { set +eux; trap - DEBUG ERR; { ${report}; } >&${fd}; __skiff_end() { :; }; }`,
      // A child that is killed just after it was forked runs this trap too, and must not report.
      `trap '{ __skiff_status=$?; case \${BASHPID:-$$} in $$) __skiff_end${bash ? `; ${wait}` : ""};; esac; } 2>/dev/null' EXIT`,
      run,
      // The command may have put its own trap in place of ours.
      "{ __skiff_status=$?; __skiff_end; } 2>/dev/null",
      'exit "$__skiff_status"',
    ];
    // The report takes a third of a short command's time, and most commands only start programs.
    const needsReport = MAY_CHANGE_SHELL.test(command) || callsFunction(command, functions);
    const line = [...restore, ...(needsReport ? runAndReport : [run, "exit"])].join("; ");
    return bash && line.length > LONGEST_DIRECT_SCRIPT ? `eval "$(command -p cat)"\n${line}\n` : `${line}\n`;
  }

  readonly receive = (chunk: Uint8Array): void => {
    if (this.#received.length > MAX_REPORT_BYTES) return;
    this.#received += Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).toString("latin1");
    if (this.status() !== undefined) this.#startWaiting();
  };

  /** What was written before the script began, such as the sandbox's own errors. */
  noise(): string {
    return utf8(this.#received.split(this.#token, 1)[0]!);
  }

  /** Undefined if no report was needed, or if the shell was killed or replaced by `exec`. */
  state(): ShellState | undefined {
    const [, report, after] = this.#received.split(this.#token);
    const [cwd = "", declared = "", functions = "", ...exported] = report?.split("\0") ?? [];
    if (after === undefined || !exported.length) return undefined;
    return {
      cwd: utf8(cwd).replace(/\n$/, ""),
      environment: isBash(this.program) ? declarations(exported[0] ?? "") : assignments(exported),
      variables: utf8(unexportedVariables(declared)),
      functions: utf8(functions.replace(OWN_FUNCTION, "")),
    };
  }

  /** The command's own exit code, if the shell has stayed to wait. */
  status(): number | undefined {
    const [, , status, after] = this.#received.split(this.#token);
    return after === undefined ? undefined : Number(status);
  }
}

/** A read-only variable, such as UID, can be exported but not assigned. */
const assignment = (name: string, value: string | null) =>
  `${value === null ? `unset ${name}` : `export ${name}=${shellWord(value)}`} 2>/dev/null || export ${name}`;

export function exportsSince(start: Record<string, string>, now: Map<string, string>): Exports {
  const exports: Exports = new Map();
  for (const name of new Set([...Object.keys(start), ...now.keys()])) {
    if (NAME.test(name) && !OWN_EXPORTS.has(name) && start[name] !== now.get(name))
      exports.set(name, now.get(name) ?? null);
  }
  return exports;
}

const utf8 = (bytes: string) => (/[\x80-\xff]/.test(bytes) ? Buffer.from(bytes, "latin1").toString() : bytes);

const assignments = (items: string[]) =>
  new Map(items.map(utf8).map((item) => [item.slice(0, item.indexOf("=")), item.slice(item.indexOf("=") + 1)]));

const DOUBLE_QUOTED = /"([^"\\]*(?:\\[^][^"\\]*)*)"/;
const DOLLAR_QUOTED = /\$'([^'\\]*(?:\\.[^'\\]*)*)'/;
const DECLARATION = new RegExp(
  String.raw`^(?:declare|export) (?:-\w+ )?(\w+)=(?:${DOUBLE_QUOTED.source}|${DOLLAR_QUOTED.source})$`,
  "gm",
);
const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", E: "\x1b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** Reads bash's `export -p`, which costs no process. A value is "quoted", or $'quoted' if it has control characters. */
function declarations(text: string): Map<string, string> {
  const unescape = (_: string, code: string) =>
    /\d/.test(code) ? String.fromCharCode(parseInt(code, 8)) : (ESCAPES[code] ?? code);
  return new Map(
    Array.from(text.matchAll(DECLARATION), ([, name, plain, escaped]) => [
      name!,
      utf8(plain?.replace(/\\([$`"\\])/g, "$1") ?? escaped!.replace(/\\([0-7]{1,3}|.)/g, unescape)),
    ]),
  );
}

const ANY_DECLARATION = new RegExp(
  String.raw`^declare -([\w-]+) (\w+)=(?:${DOUBLE_QUOTED.source}|${DOLLAR_QUOTED.source}|'[^']*'|[^"'\n])*$`,
  "gm",
);

/** Picks from bash's `declare -p`. An activated environment keeps in such variables what `deactivate` restores. */
function unexportedVariables(text: string): string {
  const isCarried = ([declaration, flags, name]: RegExpExecArray) =>
    !/[xr]/.test(flags!) && !OWN_VARIABLES.test(name!) && declaration.length <= LONGEST_DECLARATION;
  return Array.from(text.matchAll(ANY_DECLARATION).filter(isCarried), ([declaration]) => declaration).join("\n");
}
