// Reads a repository through git, without changing it and without running anything that its config names.
import type { Subprocess } from "bun";
import { childEnv } from "../base/env.ts";
import { end, start } from "./processes.ts";

const TIMEOUT_MS = 60_000;

const SETTINGS = [
  "core.fsmonitor=",
  "core.hooksPath=/dev/null",
  // Whatever the repository says, a file counts as unchanged only on the full evidence.
  "core.fileMode=true",
  "core.symlinks=true",
  "core.trustctime=true",
  "core.checkStat=default",
  "core.safecrlf=false",
];

const VARIABLES = {
  GIT_OPTIONAL_LOCKS: "0",
  GIT_NO_REPLACE_OBJECTS: "1",
  GIT_NO_LAZY_FETCH: "1",
  GIT_ALLOW_PROTOCOL: "none",
  GIT_FLUSH: "1",
};

/** Inherited when skiff is started by a git hook, say, and they would point git elsewhere. */
const MISLEADING = /^GIT_(DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|CONFIG|\w+_PATHSPECS)$/;

type Git<In extends "pipe" | "ignore"> = Subprocess<In, "pipe", "ignore">;

function startGit<In extends "pipe" | "ignore">(root: string, args: string[], stdin: In): Git<In> {
  const env = Object.fromEntries(Object.entries(childEnv(VARIABLES)).filter(([name]) => !MISLEADING.test(name)));
  const argv = ["git", `--work-tree=${root}`, ...SETTINGS.flatMap((setting) => ["-c", setting]), ...args];
  return start(argv, { cwd: root, env, stdin, stdout: "pipe", stderr: "ignore" });
}

/** A command that compares file contents needs `withoutFilters` before its arguments. */
export async function git(root: string, args: string[]): Promise<string> {
  const child = startGit(root, args, "ignore");
  const timer = setTimeout(() => void end(child), TIMEOUT_MS);
  const [output, code] = await Promise.all([child.stdout.text(), child.exited]);
  clearTimeout(timer);
  if (code !== 0) throw new Error(`git ${args.join(" ")} ended with ${code}`);
  return output;
}

export async function filterNames(root: string): Promise<string[]> {
  const keys = (await git(root, ["config", "-z", "--list", "--name-only"])).split("\0");
  return [...new Set(keys.flatMap((key) => /^filter\.(.*)\.\w+$/s.exec(key)?.[1] ?? []))];
}

export function withoutFilters(names: string[]): string[] {
  if (names.some((name) => name.includes("="))) throw new Error("a filter's name holds =, so it cannot be turned off");
  const off = ["clean=", "smudge=", "process=", "required=false"];
  return names.flatMap((name) => off.flatMap((setting) => ["-c", `filter.${name}.${setting}`]));
}

/** One git process that answers many questions, started at the first. It serves one caller at a time. */
class Conversation {
  #child: Git<"pipe"> | undefined;
  #answers: AsyncIterator<Uint8Array> | undefined;
  #unread: Buffer = Buffer.alloc(0);

  constructor(
    private readonly root: string,
    private readonly args: string[],
  ) {}

  ask(text: string): void {
    if (this.#child?.signalCode) this.close();
    this.#child ??= startGit(this.root, this.args, "pipe");
    this.#answers ??= this.#child.stdout[Symbol.asyncIterator]();
    // Not awaited, or both pipes could fill. A failure shows as the end of the answers.
    void Promise.allSettled([this.#child.stdin.write(text), this.#child.stdin.flush()]);
  }

  async upTo(separator: string): Promise<string> {
    while (!this.#unread.includes(separator)) await this.#fill(this.#unread.length + 1);
    const field = await this.bytes(this.#unread.indexOf(separator) + 1);
    return field.toString("utf8", 0, field.length - 1);
  }

  async bytes(count: number): Promise<Buffer> {
    if (this.#unread.length < count) await this.#fill(count);
    const bytes = this.#unread.subarray(0, count);
    this.#unread = this.#unread.subarray(count);
    return bytes;
  }

  /** Git exits at the end of its input. A later question starts a new one. */
  close(): void {
    void Promise.allSettled([this.#child?.stdin.end(), this.#answers?.return?.()]);
    [this.#child, this.#answers, this.#unread] = [undefined, undefined, Buffer.alloc(0)];
  }

  async #fill(count: number): Promise<void> {
    const chunks: Uint8Array[] = [this.#unread];
    const timer = setTimeout(() => void end(this.#child!), TIMEOUT_MS);
    try {
      for (let size = this.#unread.length; size < count; size += chunks.at(-1)!.length) {
        const next = await this.#answers!.next();
        if (next.done) throw new Error(`git ${this.args[0]} ended early`);
        chunks.push(next.value);
      }
    } finally {
      clearTimeout(timer);
    }
    this.#unread = Buffer.concat(chunks);
  }
}

export class Blobs extends Conversation {
  constructor(root: string) {
    super(root, ["cat-file", "--batch"]);
  }

  /** As stored: no filter or line-ending conversion is applied. */
  async read(oid: string): Promise<Buffer | undefined> {
    this.ask(`${oid}\n`);
    const size = (await this.upTo("\n")).split(" ")[2];
    return size ? (await this.bytes(Number(size) + 1)).subarray(0, -1) : undefined;
  }
}

/** Git remembers the rules that it has read, so `close` this when they change. */
export class IgnoreRules extends Conversation {
  constructor(root: string) {
    super(root, ["check-ignore", "--stdin", "-z", "--verbose", "--non-matching", "--no-index"]);
  }

  /** For each path, relative to the root, whether it is ignored. */
  async match(paths: string[]): Promise<boolean[]> {
    if (paths.length) this.ask(paths.map((path) => `./${path}\0`).join(""));
    const ignored: boolean[] = [];
    while (ignored.length < paths.length) {
      const [, , pattern] = [
        await this.upTo("\0"),
        await this.upTo("\0"),
        await this.upTo("\0"),
        await this.upTo("\0"),
      ];
      ignored.push(pattern !== "" && !pattern.startsWith("!"));
    }
    return ignored;
  }
}
