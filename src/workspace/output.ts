// Bounds what a tool shows the model, and saves the whole text where the model can read on.
import { closeSync, mkdirSync, openSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { newID } from "../base/ids.ts";
import { log } from "../base/log.ts";
import { paths } from "../base/paths.ts";
import { mask } from "../base/secrets.ts";

const MB = 2 ** 20;
const FILE_CAP = 64 * MB;
const FOLDER_CAP = 1024 * MB;
const KEEP_MS = 7 * 24 * 3600_000;
/** Room for a key that straddles a cut, so that it is masked whole. */
const KEY_MARGIN = 8192;
const NEWLINE = 0x0a;

interface Limits {
  maxLines: number;
  maxBytes: number;
}

export interface Bounded {
  text: string;
  truncated: boolean;
  outputPath?: string;
}

/** Keeps the head of a text. Keys are masked before the cut. */
export function boundText(text: string, { maxLines, maxBytes }: Limits): Bounded {
  const masked = mask(text);
  const bytes = Buffer.from(masked);
  let [end, lines] = [0, 0];
  while (lines < maxLines && end < bytes.length) {
    const next = bytes.indexOf(NEWLINE, end) + 1 || bytes.length;
    if (next > maxBytes) break;
    [end, lines] = [next, lines + 1];
  }
  if (end === bytes.length) return { text: masked, truncated: false };
  // A long line is shown in part, rather than leave most of the room unused.
  if (lines < maxLines && end < maxBytes / 2) for (end = maxBytes; continuesCharacter(bytes[end]);) end--;

  const spill = new Spill();
  spill.write(bytes);
  const outputPath = spill.close();
  const next = outputPath ? `grep it, or read it from offset ${lines + 1}` : "ask for less at a time";
  const note = `[Cut after ${end} of ${bytes.length} bytes. ${spill.whereabouts()}: ${next}.]`;
  return { text: `${bytes.toString("utf8", 0, end).replace(/\n$/, "")}\n\n${note}`, truncated: true, outputPath };
}

/** Keeps the tail of a stream, in memory that does not grow with it. */
export class Tail {
  #buffer = Buffer.alloc(0);
  #length = 0;
  #total = 0;
  #spill: Spill | undefined;

  constructor(private readonly limits: Limits) {}

  write(chunk: Uint8Array): void {
    const keep = this.limits.maxBytes + KEY_MARGIN;
    this.#total += chunk.length;
    if (this.#total > keep) this.#spilled().write(chunk);

    const added = chunk.subarray(-keep);
    if (this.#length + added.length > this.#buffer.length) {
      const kept = this.#held().subarray(-keep);
      if (this.#buffer.length < 2 * keep) this.#buffer = Buffer.alloc(2 * Math.min(keep, kept.length + added.length));
      this.#length = kept.copy(this.#buffer);
    }
    this.#buffer.set(added, this.#length);
    this.#length += added.length;
  }

  /** The end of what has arrived, within the limits and with keys masked. */
  peek(): string {
    return this.#tail().text;
  }

  finish(): Bounded {
    const { text, cut } = this.#tail();
    if (!cut && !this.#spill) return { text, truncated: false };
    const spill = this.#spilled();
    const outputPath = spill.close();
    const next = outputPath ? "grep or read it" : "filter the output to see the rest";
    const note = `[Only the end of ${this.#total} bytes is shown. ${spill.whereabouts()}: ${next}.]`;
    return { text: `${note}\n\n${text}`, truncated: true, outputPath };
  }

  #held(): Buffer {
    return this.#buffer.subarray(0, this.#length);
  }

  #spilled(): Spill {
    if (!this.#spill) (this.#spill = new Spill()).write(this.#held());
    return this.#spill;
  }

  #tail(): { text: string; cut: boolean } {
    const { maxLines, maxBytes } = this.limits;
    const bytes = Buffer.from(mask(this.#held().toString()));
    let [start, lines] = [bytes.length, 0];
    while (lines < maxLines && start > 0) {
      const previous = start < 2 ? 0 : bytes.lastIndexOf(NEWLINE, start - 2) + 1;
      if (bytes.length - previous > maxBytes) break;
      [start, lines] = [previous, lines + 1];
    }
    if (start > 0 && lines < maxLines && bytes.length - start < maxBytes / 2) {
      for (start = bytes.length - maxBytes; continuesCharacter(bytes[start]);) start++;
    }
    return { text: bytes.toString("utf8", start), cut: start > 0 };
  }
}

const continuesCharacter = (byte = 0) => (byte & 0xc0) === 0x80;

/** A file for a whole output. A failure to write it costs the file, never the tool call. */
class Spill {
  readonly #path = join(paths.toolOutput, `${newID("call")}.txt`);
  #fd: number | undefined;
  #failure: string | undefined;
  #offered = 0;
  /** One character a byte, held back in case a key goes on in the next chunk. */
  #pending = "";

  write(chunk: Uint8Array): void {
    const room = FILE_CAP - this.#offered;
    this.#offered += chunk.length;
    if (room <= 0) return;
    const added = Buffer.from(chunk.buffer, chunk.byteOffset, Math.min(chunk.length, room));
    const text = mask(this.#pending + added.toString("latin1"));
    this.#append(text.slice(0, -KEY_MARGIN));
    this.#pending = text.slice(-KEY_MARGIN);
  }

  /** Returns the path, if there is a file. */
  close(): string | undefined {
    if (this.#offered <= FILE_CAP) this.#append(this.#pending);
    if (this.#fd !== undefined) closeSync(this.#fd);
    prune();
    return this.#failure ? undefined : this.#path;
  }

  whereabouts(): string {
    if (this.#failure) return `The whole could not be saved (${this.#failure})`;
    return `${this.#offered > FILE_CAP ? `The first ${FILE_CAP / MB} MB are` : "All of it is"} in ${this.#path}`;
  }

  #append(text: string): void {
    if (this.#failure) return;
    try {
      if (this.#fd === undefined) {
        mkdirSync(paths.toolOutput, { recursive: true, mode: 0o700 });
        this.#fd = openSync(this.#path, "wx", 0o600);
      }
      writeFileSync(this.#fd, text, "latin1");
      bytesUntilPrune -= text.length;
    } catch (error) {
      this.#failure = messageOf(error);
    }
  }
}

let bytesUntilPrune = 0;
let nextPrune = 0;

/** Removes files past their age, and the oldest of those past the folder's cap. */
function prune(): void {
  if (bytesUntilPrune > 0 && Date.now() < nextPrune) return;
  [bytesUntilPrune, nextPrune] = [FILE_CAP, Date.now() + 3600_000];
  try {
    const files = readdirSync(paths.toolOutput).flatMap((name) => {
      const path = join(paths.toolOutput, name);
      const stats = statSync(path, { throwIfNoEntry: false });
      return stats?.isFile() ? [{ path, size: stats.size, age: Date.now() - stats.mtimeMs }] : [];
    });
    let total = 0;
    for (const { path, size, age } of files.sort((a, b) => a.age - b.age)) {
      total += size;
      if (age > KEEP_MS || total > FOLDER_CAP) rmSync(path, { force: true });
    }
  } catch (error) {
    log("WARN", `Could not prune ${paths.toolOutput}: ${messageOf(error)}`);
  }
}
