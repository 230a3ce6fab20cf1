// A program that skiff talks to through its standard streams.
import type { Subprocess } from "bun";
import { existsSync } from "node:fs";
import { childEnv } from "../base/env.ts";
import { codeOf, messageOf, Problem } from "../base/errors.ts";
import { log } from "../base/log.ts";
import { StreamMasker } from "../base/secret-stream.ts";
import { clip, printable } from "../base/text.ts";
import { within } from "../base/waiting.ts";
import { end, start } from "../workspace/processes.ts";

/** How long the program has to exit by itself after its input closes, before it is sent a signal. */
const EXIT_GRACE_MS = 250;
const KEPT_STDERR = 4000;
const SHOWN_STDERR = 500;
const STACK_FRAME = /^\s+at /;

export class ChildProgram {
  readonly stdout: ReadableStream<Uint8Array<ArrayBuffer>>;
  /** How it ended, with the last that it wrote to stderr. */
  readonly ended: Promise<{ ok: boolean; how: string }>;
  private readonly process: Subprocess<"pipe", "pipe", "pipe">;
  private stderrTail = "";

  constructor(argv: string[], cwd: string, env?: Record<string, string>) {
    if (!argv[0]) throw new Problem("its command is empty");
    if (!existsSync(cwd)) throw new Problem(`the directory ${cwd} does not exist`);
    try {
      this.process = start(argv, { cwd, env: childEnv(env), stdin: "pipe", stdout: "pipe", stderr: "pipe" });
    } catch (error) {
      const cause = codeOf(error) === "ENOENT" ? "was not found" : `cannot be started (${messageOf(error)})`;
      throw new Problem(`the program ${argv[0]} ${cause}`);
    }
    this.stdout = this.process.stdout;
    const stderrRead = this.listen(argv[0]);
    this.ended = this.process.exited.then(async (code) => {
      // A program that it left running may keep stderr open.
      await within(100, stderrRead);
      const { signalCode } = this.process;
      const how = signalCode ? `it was ended by ${signalCode}` : `it exited with code ${code}`;
      return { ok: code === 0, how: [how, this.stderrSummary()].filter(Boolean).join(": ") };
    });
  }

  /** Never rejects: a broken pipe is reported as the program's end, which tells more. */
  async write(data: string | Uint8Array): Promise<void> {
    const { stdin } = this.process;
    try {
      await Promise.all([stdin.write(data), stdin.flush()]);
    } catch (error) {
      log("DEBUG", `Could not write to process ${this.process.pid}: ${messageOf(error)}`);
    }
  }

  async endInput(last?: Uint8Array): Promise<void> {
    if (last) await this.write(last);
    try {
      await this.process.stdin.end();
    } catch {
      // The program has already exited.
    }
  }

  /** Output that nobody reads would fill the pipe and stall it. */
  discardOutput(): void {
    void this.stdout.pipeTo(new WritableStream());
  }

  /** Ends it, and all that it started. */
  async close(): Promise<void> {
    void this.endInput();
    await within(EXIT_GRACE_MS, this.process.exited);
    await end(this.process);
  }

  private async listen(program: string): Promise<void> {
    const masker = new StreamMasker();
    const keep = (masked: string) => {
      this.stderrTail = (this.stderrTail + masked).slice(-KEPT_STDERR);
      if (masked) log("DEBUG", `${program}: ${masked.trimEnd()}`);
    };
    for await (const text of this.process.stderr.pipeThrough(new TextDecoderStream())) keep(masker.write(text));
    keep(masker.end());
  }

  private stderrSummary(): string {
    const lines = printable(this.stderrTail).split("\n");
    const messages = lines.filter((line) => line.trim() && !STACK_FRAME.test(line));
    return clip(messages.slice(-8).join(" ").replace(/\s+/g, " ").trim(), SHOWN_STDERR);
  }
}
