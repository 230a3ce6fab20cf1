// The terminal's modes, and what it sends. Whatever is switched on here is switched off on every way out.
import { StdinBuffer } from "@earendil-works/pi-tui/dist/stdin-buffer.js";
import { closeSync, constants, openSync, readSync } from "node:fs";
import { stdout } from "../../cli/output.ts";
import { oneLine } from "../draw/text.ts";
import { type Key, readKey } from "./keys.ts";

/** Bracketed paste, focus reports, both protocols for extended keys, and the title saved. The mouse is left alone. */
const ENTER = "\x1b[?2004h\x1b[?1004h\x1b[>4;2m\x1b[>1u\x1b[22;0t";
const LEAVE = "\x1b[23;0t\x1b[<u\x1b[>4;0m\x1b[?1004l\x1b[?2004l\x1b[?7h\x1b[0m\x1b[?25h";
const BACKGROUND_REPLY = "\x1b]11;rgb:";

export interface TerminalEvents {
  key(key: Key): void;
  paste(text: string): void;
  /** After a batch of input, a resize, or a return from another program. */
  changed(): void;
  /** The last chance to write before the terminal is given up. */
  leaving(): void;
  background(dark: boolean): void;
  gone(): void;
}

export class Terminal {
  /** Whether the terminal is ours to draw on. */
  active = false;
  private focused = true;
  private title = "";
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
    input.on("paste", (text) => events.paste(text));
    process.stdin.setEncoding("utf8").on("data", (text: string) => {
      input.process(text);
      events.changed();
    });
    process.stdin.on("end", () => events.gone()).on("error", () => events.gone());
    process.stdout.on("resize", () => events.changed());
    process.on("exit", () => this.leave());
    process.on("SIGTSTP", this.suspend);
    this.enter();
    // Until raw mode began, the terminal turned enter into a line feed, which would now mean ctrl+j.
    const early = typedAhead().replaceAll("\n", "\r");
    if (early) input.process(early);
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
    try {
      return await use();
    } finally {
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

  private enter(): void {
    process.stdin.setRawMode(true).resume();
    stdout.write(ENTER);
    this.active = true;
    this.events.changed();
  }

  private receive(sequence: string): void {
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
