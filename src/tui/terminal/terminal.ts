// The terminal's modes, and what it sends. Whatever is switched on here is switched off on every way out.
import { StdinBuffer } from "@earendil-works/pi-tui/dist/stdin-buffer.js";
import { closeSync, constants, openSync, readSync } from "node:fs";
import { stdout } from "../../cli/output.ts";
import { oneLine } from "../draw/text.ts";
import { type Key, readKey } from "./keys.ts";

/** Bracketed paste, focus reports, both protocols for extended keys, and the title saved. The mouse is left alone. */
const REPORTS = "\x1b[?2004h\x1b[?1004h\x1b[>4;2m";
const ENTER = `${REPORTS}\x1b[>1u\x1b[22;0t`;
const LEAVE = "\x1b[23;0t\x1b[<u\x1b[>4;0m\x1b[?1004l\x1b[?2004l\x1b[?7h\x1b[0m\x1b[?25h";
/** OpenCode's users press esc twice, and over a slow link both arrive together, which would read as one key with alt. */
// oxlint-disable-next-line no-control-regex -- it matches a key
const DOUBLE_ESCAPE = /\x1b{2,}(?![[O\]\x1b])/g;
/** Signals that end a process and that no command handles. */
const FATAL = ["SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGVTALRM", "SIGXCPU"] as const;
/** Characters in one read beyond these were not typed, and go on as one key, which the editor takes much faster. */
const MOST_TYPED = 64;
const BACKGROUND_REPLY = "\x1b]11;rgb:";

export interface TerminalEvents {
  key(key: Key): void;
  paste(text: string): void;
  /** After a batch of input, a resize, or a return from another program. */
  changed(): void;
  /** The last chance to write before the terminal is given up. */
  leaving(): void;
  background(dark: boolean): void;
  /** The window has closed, or a signal says to end. */
  gone(signal?: NodeJS.Signals): void;
}

export class Terminal {
  /** Whether the terminal is ours to draw on. */
  active = false;
  private focused = true;
  private title = "";
  private run = { length: 0, rest: "" };
  private readonly input = new StdinBuffer();

  constructor(private readonly events: TerminalEvents) {}

  get columns(): number {
    return process.stdout.columns || 80;
  }

  get rows(): number {
    return process.stdout.rows || 24;
  }

  open(): void {
    const { events, input } = this;
    input.on("data", (sequence) => this.receive(sequence));
    input.on("paste", (text) => {
      this.endRun();
      events.paste(text);
    });
    process.stdin.setEncoding("utf8").on("data", (text: string) => {
      this.read(text);
      events.changed();
    });
    process.stdin.on("end", () => events.gone()).on("error", () => events.gone());
    process.stdout.on("resize", () => events.changed());
    process.on("exit", () => this.leave());
    process.on("SIGTSTP", this.suspend);
    process.on("SIGCONT", () => this.resumed());
    for (const signal of FATAL) process.on(signal, () => events.gone(signal));
    this.enter();
    // Until raw mode began, the terminal turned enter into a line feed, which would now mean ctrl+j.
    const early = typedAhead().replaceAll("\n", "\r");
    if (early) this.read(early);
  }

  leave(): void {
    if (!this.active) return;
    try {
      this.events.leaving();
    } finally {
      this.active = false;
      this.title = "";
      stdout.write(LEAVE);
      process.stdin.setRawMode(false).pause();
    }
  }

  /** Lets another program, such as an editor, have the terminal. */
  async lend<T>(use: () => Promise<T>): Promise<T> {
    this.leave();
    // Out of raw mode, ctrl+c reaches the whole job, though it is meant for that program.
    const [ours, ignore] = [process.listeners("SIGINT"), () => {}];
    process.on("SIGINT", ignore);
    for (const listener of ours) process.off("SIGINT", listener);
    try {
      return await use();
    } finally {
      for (const listener of ours) process.on("SIGINT", listener);
      process.off("SIGINT", ignore);
      this.enter();
    }
  }

  /** The whole job stops, as the shell expects, and this returns when it is continued. */
  readonly suspend = (): void => {
    const wasActive = this.active;
    this.leave();
    process.off("SIGTSTP", this.suspend);
    process.kill(0, "SIGTSTP");
    process.on("SIGTSTP", this.suspend);
    if (wasActive) this.enter();
  };

  setTitle(title: string): void {
    if (title !== this.title) stdout.write(`\x1b]2;${oneLine((this.title = title))}\x07`);
  }

  /** Calls the user back, if they are looking elsewhere. */
  alert(message: string): void {
    if (this.active && !this.focused) stdout.write(`\x1b]9;skiff: ${oneLine(message)}\x07\x07`);
  }

  askBackground(): void {
    stdout.write("\x1b]11;?\x07");
  }

  /** After any stop, SIGSTOP included, the shell has had the terminal, and the window may have another size. */
  private resumed(): void {
    if (this.active) {
      process.stdin.setRawMode(false).setRawMode(true);
      stdout.write(REPORTS);
    }
    process.kill(process.pid, "SIGWINCH");
  }

  private enter(): void {
    process.stdin.setRawMode(true).resume();
    stdout.write(ENTER);
    this.active = true;
    this.events.changed();
  }

  private read(text: string): void {
    this.input.process(text.replace(DOUBLE_ESCAPE, "\x1b[27u"));
    this.endRun();
  }

  private endRun(): void {
    const { rest } = this.run;
    this.run = { length: 0, rest: "" };
    if (rest) this.events.key({ name: "", text: rest, sequence: rest });
  }

  private receive(sequence: string): void {
    if (/^\p{Cc}/u.test(sequence)) this.endRun();
    else if (++this.run.length > MOST_TYPED) return void (this.run.rest += sequence);
    if (sequence === "\x1b[I" || sequence === "\x1b[O") this.focused = sequence === "\x1b[I";
    else if (sequence.startsWith(BACKGROUND_REPLY)) {
      const channels = sequence.slice(BACKGROUND_REPLY.length).split("/");
      const [red = 0, green = 0, blue = 0] = channels.map((hex) => parseInt(hex.slice(0, 2), 16));
      this.events.background(0.3 * red + 0.59 * green + 0.11 * blue < 128);
    } else this.events.key(readKey(sequence));
  }
}

/** What was typed before now, which is at most one buffer of the terminal's. */
function typedAhead(): string {
  const bytes = Buffer.alloc(4096);
  let fd: number | undefined;
  try {
    fd = openSync("/dev/tty", constants.O_RDONLY | constants.O_NONBLOCK);
    return bytes.toString("utf8", 0, readSync(fd, bytes));
  } catch {
    return "";
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
