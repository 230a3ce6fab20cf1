// A command's two streams. Writes are synchronous, so nothing is lost at exit, however slow the reader.
import { writeSync } from "node:fs";
import { isatty } from "node:tty";
import { codeOf } from "../base/errors.ts";

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };

export class Stream {
  readonly terminal: boolean;
  /** Why something could not be written. It is kept for the exit, since a throw would be lost inside a listener. */
  fault?: unknown;
  private readonly colour: boolean;

  constructor(private readonly fd: 1 | 2) {
    this.terminal = isatty(fd);
    this.colour = this.terminal && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  }

  write(text: string): void {
    const bytes = Buffer.from(text);
    for (let at = 0; at < bytes.length;) {
      try {
        at += writeSync(this.fd, bytes, at);
      } catch (error) {
        // A reader that has gone, such as `head`, wants no more.
        if (codeOf(error) === "EPIPE" || codeOf(error) === "EIO") return;
        if (codeOf(error) !== "EAGAIN") return void (this.fault = error);
        Bun.sleepSync(2);
      }
    }
  }

  line(text = ""): void {
    this.write(`${text}\n`);
  }

  paint(style: keyof typeof STYLES, text: string): string {
    return this.colour && text ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text;
  }
}

export const stdout = new Stream(1);
export const stderr = new Stream(2);

/** Rows as aligned columns. */
export function columns(rows: string[][], indent = ""): string {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, at) => (widths[at] = Math.max(widths[at] ?? 0, Bun.stringWidth(cell))));
  const pad = (cell: string, at: number) => cell + " ".repeat(widths[at]! - Bun.stringWidth(cell));
  return rows.map((row) => (indent + row.map(pad).join("  ")).trimEnd()).join("\n");
}
