// Tells the model at once when its change has broken a file's syntax, which saves the round trip of finding out by a test.
import { tmpdir } from "node:os";
import { extname } from "node:path";
import { childEnv } from "../../base/env.ts";
import { messageOf } from "../../base/errors.ts";
import { MEGABYTE } from "../../base/io.ts";
import { isWithin } from "../../base/paths.ts";
import { realPath } from "../../base/real-path.ts";
import { maskOutput } from "../../base/secrets.ts";
import { clip } from "../../base/text.ts";
import { isInCache } from "../../policy/installed.ts";
import { BOM } from "../../workspace/encoding.ts";
import { start } from "../../workspace/processes.ts";

const LARGEST_CHECKED = MEGABYTE;
const PROGRAM_TIMEOUT_MS = 1000;

/** Resolves with what is wrong with the text. It gives undefined if nothing is, or if that cannot be told. */
type Check = (text: string, root: string) => Promise<string | undefined> | string | undefined;

const parsedBy =
  (parse: (text: string) => unknown): Check =>
  (text) => {
    try {
      return void parse(text.startsWith(BOM) ? text.slice(1) : text);
    } catch (error) {
      const first: unknown = error instanceof AggregateError ? error.errors[0] : error;
      const { message = messageOf(first), position } = first as Partial<BuildMessage>;
      return position ? `line ${position.line}: ${message}` : message;
    }
  };

/** Macros are off, since they would run the file's own code. */
function script(loader: "jsx" | "ts" | "tsx"): Check {
  const options = { loader, macro: false } as unknown as Bun.TranspilerOptions;
  let transpiler: Bun.Transpiler | undefined;
  return parsedBy((text) => (transpiler ??= new Bun.Transpiler(options)).scan(text));
}

/** Whether a sandboxed command could have put a program at this path. */
const isWritable = (path: string, root: string) =>
  [root, "/tmp", tmpdir()].some((folder) => isWithin(folder, path)) || isInCache(path);

/** The program only parses its input. It runs outside the sandbox, so it is never one that the model could have written. */
const program =
  (name: string, ...args: string[]): Check =>
  async (text, root) => {
    const folders = (process.env.PATH ?? "")
      .split(":")
      .filter((path) => path.startsWith("/") && !isWritable(path, root));
    const PATH = folders.join(":");
    const found = Bun.which(name, { PATH });
    if (!found || isWritable(realPath(found), root)) return undefined;
    const options = { cwd: "/", env: childEnv({ PATH }), timeout: PROGRAM_TIMEOUT_MS, killSignal: "SIGKILL" } as const;
    const child = start([found, ...args], { ...options, stdin: Buffer.from(text), stdout: "ignore", stderr: "pipe" });
    const [complaint, code] = await Promise.all([child.stderr.text(), child.exited]);
    // A complaint without a line number is about something else, such as a version manager that has no such program.
    return code && !child.signalCode ? /^.*(line |:)\d+:.*/m.exec(complaint)?.[0] : undefined;
  };

const PYTHON = `import ast, sys
try: ast.parse(sys.stdin.buffer.read())
except SyntaxError as error: sys.exit("line %s: %s" % (error.lineno, error.msg))`;

const LANGUAGES: [name: string, endings: string, check: Check][] = [
  ["JSON", ".json .ipynb", parsedBy(JSON.parse)],
  ["JSON", ".jsonc", parsedBy((text) => Bun.JSONC.parse(text))],
  ["YAML", ".yaml .yml", parsedBy((text) => Bun.YAML.parse(text))],
  ["TOML", ".toml", parsedBy((text) => Bun.TOML.parse(text))],
  ["JavaScript", ".js .mjs .cjs .jsx", script("jsx")],
  ["TypeScript", ".ts .mts .cts", script("ts")],
  ["TypeScript", ".tsx", script("tsx")],
  ["Python", ".py", program("python3", "-I", "-S", "-c", PYTHON)],
  ["shell", ".sh .bash", program("bash", "-n")],
  ["Go", ".go", program("gofmt", "-e")],
  ["Ruby", ".rb", program("ruby", "--disable-gems", "-c")],
];

/** The tools that read these JSON files allow comments in them. */
const JSON_WITH_COMMENTS = /(^|\/)([tj]sconfig[^/]*|\.vscode\/[^/]*|\.?devcontainer|\.eslintrc|opencode|skiff)\.json$/;

export interface ChangedText {
  /** The file's path, as the model is to be told it. */
  name: string;
  before?: string;
  after: string;
}

/** A file that did not parse before is passed over: it may be a template, or in a dialect that the parser lacks. */
export async function syntaxWarning({ name, before, after }: ChangedText, root: string): Promise<string | undefined> {
  const ending = JSON_WITH_COMMENTS.test(name) ? ".jsonc" : extname(name);
  const [language, , check] = LANGUAGES.find(([, endings]) => endings.split(" ").includes(ending)) ?? [];
  // The transpiler reads a declaration file as code, and misses the bodies and values.
  if (!check || /\.d\.[cm]?ts$/.test(name) || !after.trim() || after.length > LARGEST_CHECKED) return undefined;
  const fault = await check(after, root);
  if (!fault || (before?.trim() && (await check(before, root)))) return undefined;
  return `The change was made, but ${name} is not valid ${language} now: ${clip(maskOutput(fault), 300)}`;
}
