// Listing and searching with the ripgrep that ships beside the executable. Both stream: stop iterating, and it is killed.
import { constants, existsSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { childEnv } from "../base/env.ts";
import { Problem } from "../base/errors.ts";
import { ancestors } from "../config/place.ts";
import { withoutCR } from "./encoding.ts";
import { requireAccess } from "./files.ts";

/** In bytes. Of a longer line, only the start is reported. */
export const LONGEST_HIT = 1500;

export interface Hit {
  /** Relative to the directory searched. */
  path: string;
  line: number;
  /** The line's start in the file, and the first match's start in the line, in bytes from 0. */
  offset: number;
  column: number;
  /** Without its line ending. */
  text: string;
  /** The line does not match, but stands near one that does. */
  isContext: boolean;
}

interface SearchOptions {
  signal?: AbortSignal;
  /** Tests the relative path of each file that has a match. */
  keep?: (path: string) => boolean;
  /** Globs of which every file that is kept matches one. They only spare ripgrep the other files. */
  narrowTo?: string[];
  ignoreCase?: boolean;
  /** Called if `file` matches in a part that is binary, whose lines are not given. */
  onBinaryMatch?: () => void;
  /** Search only this file of the directory, ignored or not. */
  file?: string;
  /** How many lines to give before and after each match. */
  context?: number;
  /** Give only the first match in each file. */
  firstOnly?: boolean;
}

/** Relative paths in no set order. Hidden files are listed; ignored ones and `.git` are not. */
export async function listFiles(
  directory: string,
  { signal, limit = Infinity, keep }: { signal?: AbortSignal; limit?: number; keep?: (path: string) => boolean } = {},
): Promise<string[]> {
  const files: string[] = [];
  let rest = "";
  for await (const text of ripgrep(directory, ["--files"], signal)) {
    const paths = (rest + text).split("\0");
    rest = paths.pop()!;
    for (const path of paths) {
      if (keep && !keep(path)) continue;
      files.push(path);
      if (files.length >= limit) return files;
    }
  }
  return files;
}

/** Tests relative paths. As in an ignore file, a pattern without `/` is matched against the name, and `!` negates. */
export function globMatcher(pattern: string): (path: string) => boolean {
  const negated = pattern.startsWith("!");
  const source = negated ? pattern.slice(1) : pattern;
  const glob = new Bun.Glob(source.replace(/^\.\//, ""));
  if (source.includes("/")) return (path) => glob.match(path) !== negated;
  return (path) => glob.match(path.slice(path.lastIndexOf("/") + 1)) !== negated;
}

/** These come between the hits, in lines that have no NUL. */
const BINARY_NOTICE = /[^\0\n]*: (?:WARNING: stopped|binary file matches)[^\0\n]*\n/;
/** The path, a NUL, then `line:column:offset:text`, or for a line of context `line-offset-text`. */
const HIT = /\.\/([^\0]+)\0(\d+)(?::(\d+):|-)(\d+)[:-]([^\n]*)\n/;

/** The lines that match a regular expression, in the files that `listFiles` gives. A file's lines come together. */
export async function* searchLines(
  directory: string,
  pattern: string,
  { signal, keep, narrowTo = [], file, context, firstOnly, ignoreCase, onBinaryMatch }: SearchOptions = {},
): AsyncGenerator<Hit> {
  const args = ["--with-filename", "--no-heading", "--line-number", "--column", "--byte-offset", "--crlf"];
  // A mapped file would count as memory in use.
  args.push("--no-mmap", "--engine=auto", `--max-columns=${LONGEST_HIT}`, "--max-columns-preview");
  if (context) args.push(`--context=${context}`, "--no-context-separator");
  if (firstOnly) args.push("--max-count=1");
  // `--glob` would bring ignored files back. A file type does not, but it can only narrow the search by name.
  const names = narrowTo.map((glob) => /^(?:[^{!]*\/)?([^/:!]+)$/.exec(glob)?.[1]);
  if (names.length && names.every(Boolean))
    args.push(...names.map((name) => `--type-add=wanted:${name}`), "--type=wanted");
  if (ignoreCase) args.push("--ignore-case");
  const regexp = withAnyLineEnd(pattern);
  if (regexp !== pattern) args.push("--multiline");
  args.push(`--regexp=${regexp}`, "--", `./${file ?? ""}`);

  const record = new RegExp(`(?:${BINARY_NOTICE.source})*${HIT.source}`, "y");
  let rest = "";
  for await (const output of ripgrep(directory, args, signal)) {
    rest += output;
    let used = 0;
    for (let found = record.exec(rest); found; found = record.exec(rest)) {
      used = record.lastIndex;
      const [, path = "", line, column, offset, text = ""] = found;
      if (keep && !keep(path)) continue;
      const start = Number(column ?? 1) - 1;
      yield {
        path,
        line: Number(line),
        offset: Number(offset),
        // Every line of a match that spans several is given the column of the first.
        column: Buffer.byteLength(text) < LONGEST_HIT ? Math.min(start, Buffer.byteLength(text)) : start,
        text: withoutCR(text),
        isContext: column === undefined,
      };
    }
    rest = rest.slice(used);
  }
  if (file !== undefined && BINARY_NOTICE.test(rest)) onBinaryMatch?.();
}

/** Makes each line break in a pattern, other than in a class such as `[^\n]`, match CRLF too. */
const withAnyLineEnd = (pattern: string): string =>
  pattern.replace(/\[(?:\\.|[^\]\\])*\]|\\.|\r?\n/g, (part) => (/^(\\n|\r?\n)$/.test(part) ? "(?:\\r?\\n)" : part));

/**
 * Whether the ignore files above `directory` should count. Outside a repository they belong to something else, such as
 * a home folder. Inside one they may hide the whole directory, as a repository of dotfiles does with `*`.
 */
async function followsIgnoresAbove(directory: string): Promise<boolean> {
  const root = ancestors(directory).find((folder) => existsSync(join(folder, ".git")));
  if (root === undefined || root === directory) return root !== undefined;
  const { git } = await import("./git.ts");
  // No rule would name this file, so it is ignored only if everything there is. Git fails if it is not.
  const probe = `./${relative(root, directory)}/any file`;
  return git(root, ["check-ignore", "--no-index", "--quiet", probe]).then(
    () => false,
    () => true,
  );
}

async function* ripgrep(directory: string, args: string[], signal: AbortSignal | undefined): AsyncGenerator<string> {
  // The executable's own path is already real, and may no longer exist if skiff was upgraded while it runs.
  const program = join(dirname(process.execPath), "rg");
  if (!existsSync(program)) throw new Problem(`${program} is missing, so files cannot be searched. Reinstall skiff.`);
  if (args.some((arg) => arg.includes("\0")))
    throw new Problem("A search cannot hold a NUL character. Write it as \\x00.");
  requireAccess(directory, constants.X_OK);
  signal?.throwIfAborted();

  const ignores = (await followsIgnoresAbove(directory)) ? [] : ["--no-require-git", "--no-ignore-parent"];
  const common = ["--no-config", "--hidden", "--glob=!.git", "--null", "--color=never", "--no-messages"];
  const child = Bun.spawn([program, ...common, "--no-ignore-messages", ...ignores, ...args], {
    cwd: directory,
    env: childEnv(),
    stdin: "ignore",
    stderr: "pipe",
    signal,
  });
  try {
    const complaint = child.stderr.text();
    const decoder = new TextDecoder();
    for await (const chunk of child.stdout) yield decoder.decode(chunk, { stream: true });
    const code = await child.exited;
    signal?.throwIfAborted();
    if (child.signalCode) throw new Problem(`The search was killed by ${child.signalCode}. Try a narrower one.`);
    // Files that cannot be read also give 2, but silently.
    const cause = code === 2 && (await complaint).replace(/^rg: /, "").trim();
    if (cause && !cause.startsWith("No files were searched")) {
      throw new Problem(
        `The search failed: ${cause}\nCorrect the pattern, escaping ( [ { where they are meant as text.`,
      );
    }
  } finally {
    child.kill();
  }
}
