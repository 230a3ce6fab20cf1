// The commands in a check's shell code, and the files that they run. It is a rough reading, which expands nothing.
import { basename, resolve } from "node:path";
import { SHELLS, startedBy } from "../../policy/shell/launchers.ts";
import { literal } from "../../policy/shell/words.ts";

export interface Command {
  words: string[];
  directory: string;
  /** It is piped, substituted or in the background, as `node app.js | grep ok`, so its exit code is not the check's. */
  isInput: boolean;
}

/** A file that a command may run or load, as it is written. `operands` are the words that it is given. */
export interface Invocation {
  word: string;
  operands: string[];
  byShell?: boolean;
}

const SUBSTITUTION = /\$\(([^()]*)\)|`([^`]*)`/;
const NAMED_PROGRAM = /\$[({]?(PYTHON|PYTEST|NODE|NPM)\b[)}]?/g;
/** The separator is kept, since `|` and `&` make an input of the command before them. */
const SEPARATOR = /(&&|\|\||[;\n]|\|&?|(?<![<>])&(?!>))/;
const BEFORE_COMMAND = /^(if|then|elif|else|while|until|do|[!{]|cross-env|\w+=.*)$/;

const NODE_LIKE = /^(node|bun|deno|tsx|ts-node)$/;
const PYTHON = /^python[\d.]*$/;
/** For each interpreter, the options with which it runs no script, or only checks one's syntax. */
const INTERPRETERS: [program: RegExp, withoutScript: RegExp][] = [
  [/^(\w{0,2}sh|source|\.)$/, /^-n$/],
  [NODE_LIKE, /^(-[epc]|--(eval|print|check))$/],
  [PYTHON, /^-[cm]/],
  [/^(ruby|perl)$/, /^-[ce]$/],
  [/^php$/, /^-[lr]$/],
];
const RUNNER = /^(py\.?test|tox|nox|jest|vitest|mocha|ava|playwright|cypress|phpunit|rspec|bats|eslint)$/;
/** Options whose value is a file of code or settings that is loaded before the tests. */
const LOADS = /^(-r|--(require|import|preload|(experimental-)?loader|config(uration|-file)?|bootstrap))$/;
const DATA_FILE = /(^|\/)\.env|\.(env|json|ya?ml|toml|ini|txt)$/;

const wordsOf = (line: string): string[] => line.split(/[\s;&|()<>'"]+/).filter(Boolean);

export const isRunner = (word: string): boolean => RUNNER.test(basename(word));

const interpreterOf = (word: string) => INTERPRETERS.find(([program]) => program.test(basename(word)));

export function commandsIn(code: string, start: string): Command[] {
  let text = code
    .replace(/\\\r?\n/g, " ")
    .replace(/(^|\s)#.*/g, "$1")
    .replace(NAMED_PROGRAM, (_, name: string) => name.toLowerCase());
  // With `pipefail`, logging leaves the exit code to the command.
  if (text.includes("pipefail")) text = text.replace(/\|&?\s*tee\b/g, "; tee");
  const substituted: string[] = [];
  while (SUBSTITUTION.test(text))
    text = text.replace(SUBSTITUTION, (_, inner?: string, quoted?: string) => {
      substituted.push(`${inner ?? quoted} |`);
      return "$VALUE";
    });

  let directory = start;
  // A quote before a slash is dropped, so that `"$HERE"/run.sh` stays one word.
  const parts = [...substituted, text]
    .join("\n")
    .replace(/["']\//g, "/")
    .split(SEPARATOR);
  return parts.flatMap((part, at): Command | [] => {
    const all = wordsOf(part);
    const first = all.findIndex((word) => !BEFORE_COMMAND.test(word));
    const words = first < 0 ? [] : all.slice(first);
    if (words[0] === "cd" && words[1] && !words[1].includes("$")) directory = resolve(directory, words[1]);
    if (!all.length || words[0] === "echo" || words[0] === "printf") return [];
    // An assignment is kept, since it may name a runner.
    return { words: words.length ? words : all, directory, isInput: /^(\|&?|&)$/.test(parts[at + 1] ?? "") };
  });
}

/** `exists` tells a script from the value of an option that is not known here. */
export function invocationsIn(words: string[], exists: (word: string) => boolean): Invocation[] {
  const [program, ...args] = words;
  if (!program) return [];
  if (isRunner(program)) return loadedBy(args, (option) => option === "-c" || LOADS.test(option));
  if (interpreterOf(program)) return interpreted(program, args, exists);
  const launched = startedBy(basename(program), args.map(literal)).flatMap((started) =>
    typeof started === "object" && "argv" in started ? [started.argv.map(({ value }) => value)] : [],
  );
  // Any other program that is given an interpreter or a runner, such as a coverage tool, is taken to start it.
  const inner = args.findIndex((word) => word !== "." && (isRunner(word) || interpreterOf(word)));
  const next = launched.length || inner < 0 ? launched : [args.slice(inner)];
  // A bare name is looked up in PATH, and not in the project.
  const own = program.includes("/") ? [{ word: program, operands: args }] : [];
  return [...own, ...next.flatMap((argv) => invocationsIn(argv, exists))];
}

function interpreted(program: string, args: string[], exists: (word: string) => boolean): Invocation[] {
  const name = basename(program);
  const [, withoutScript] = interpreterOf(name)!;
  const byShell = SHELLS.has(name) || name === "source" || name === ".";
  for (const [at, word] of args.entries()) {
    const previous = args[at - 1] ?? "";
    const rest = args.slice(at + 1);
    if (byShell && /^-\w*c$/.test(word)) return invocationsIn(rest, exists);
    if (PYTHON.test(name) && word === "-m" && isRunner(rest[0] ?? "")) return invocationsIn(rest, exists);
    if (withoutScript.test(word)) return [];
    const mayBeValue = /^-[^=]+$/.test(previous) && (!exists(word) || DATA_FILE.test(word));
    if (word.startsWith("-") || word === "run" || mayBeValue || (NODE_LIKE.test(name) && LOADS.test(previous)))
      continue;
    const preloaded = NODE_LIKE.test(name) ? loadedBy(args.slice(0, at), (option) => LOADS.test(option)) : [];
    return [...preloaded, { word, operands: rest, byShell }];
  }
  return byShell ? [] : loadedBy(args, (option) => LOADS.test(option));
}

function loadedBy(args: string[], loads: (option: string) => boolean): Invocation[] {
  const words = args.flatMap((word) => (word.startsWith("--") ? word.split("=") : word));
  return words.filter((_, at) => loads(words[at - 1] ?? "")).map((word) => ({ word, operands: [] }));
}
