// How the directory and exported variables pass from one command's process to the next.
// They come back as data on the shell's original stderr, and go in as quoted assignments inside the script. So they
// never reach the program that wraps the shell, and no file holds them for another command to tamper with.
import { basename } from "node:path";
import { shellWord } from "../base/text.ts";

/** Exported variables that differ from the starting environment. Null means unset. */
export type Exports = Map<string, string | null>;

export interface Report {
  /** What was written before the script began, such as the sandbox's own errors. */
  noise: string;
  /** Missing if the shell was killed, or replaced by `exec`. */
  state?: { cwd: string; variables: Map<string, string> };
}

const NAME = /^[A-Za-z_]\w*$/;
/** Each shell sets these for itself. */
const OWN = new Set(["_", "PWD", "SHLVL", "SHELLOPTS", "BASHOPTS"]);

const isBash = (program: string) => basename(program).startsWith("bash");

/** A script for the shell's stdin. It is one line, so the shell has read all of it before stdin is closed. */
export function scriptFor(program: string, command: string, exports: Exports): string {
  // Only bash takes a descriptor above 9 and prints its variables in a form known here.
  const [fd, builtin, list] = isBash(program) ? [217, "builtin", "builtin export -p"] : [9, "", "/usr/bin/env -0"];
  const mark = `${builtin} printf '\\0'`;
  const report = `{ ${mark}; ${builtin} pwd -P; ${mark}; ${list}; ${mark}; } 2>/dev/null >&${fd}`;
  return `${[
    `exec ${fd}>&2 2>&1 </dev/null`,
    `__skiff_end() { set +eux; trap - DEBUG ERR; ${report}; exec ${fd}>&-; __skiff_end() { :; }; }`,
    "trap '{ __skiff_end; } 2>/dev/null' EXIT",
    ...Array.from(exports, ([name, value]) => assignment(name, value)),
    `eval ${shellWord(` ${command}`)}`,
    // The command may have put its own trap in place of ours.
    "{ __skiff_status=$?; __skiff_end; } 2>/dev/null",
    'exit "$__skiff_status"',
  ].join("; ")}\n`;
}

/** A read-only variable, such as UID, can be exported but not assigned. */
const assignment = (name: string, value: string | null) =>
  `${value === null ? `unset ${name}` : `export ${name}=${shellWord(value)}`} 2>/dev/null || export ${name}`;

export function readReport(program: string, bytes: Buffer): Report {
  const [noise = "", cwd, ...rest] = bytes.toString("latin1").split("\0");
  if (cwd === undefined || rest.length < 2 || rest.at(-1) !== "") return { noise: utf8(noise) };
  const variables = isBash(program) ? declarations(rest[0]!) : assignments(rest);
  return { noise: utf8(noise), state: { cwd: utf8(cwd).replace(/\n$/, ""), variables } };
}

export function exportsSince(start: Record<string, string>, now: Map<string, string>): Exports {
  const exports: Exports = new Map();
  for (const name of new Set([...Object.keys(start), ...now.keys()])) {
    if (NAME.test(name) && !OWN.has(name) && start[name] !== now.get(name)) exports.set(name, now.get(name) ?? null);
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
