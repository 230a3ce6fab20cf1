// Keeps the whole of an output where the model and front ends can read on: in memory while it is short, then in a file.
import * as fs from "node:fs";
import { join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { newID } from "../base/ids.ts";
import { MEGABYTE } from "../base/io.ts";
import { compileAsUsualIfLarge } from "../base/jit.ts";
import { paths } from "../base/paths.ts";
import { noteSavedOutput, pruneSavedOutput } from "./prune.ts";

const MEMORY_CAP = 64 * 1024;
const FILE_CAP = 64 * MEGABYTE;
/** A full file keeps this much of its start and of its end, and then grows again. */
const KEPT_ENDS = 4 * MEGABYTE;
const GAP = "\n[Output was dropped here, to keep this file small.]\n";

/** Positions count all the bytes ever written. A failure to write the file costs the file, never the tool call. */
export class Spill {
  size = 0;
  readonly #path: string;
  /** All of the output until there is a file, and its end if the file has failed. */
  #memory: Buffer[] = [];
  #memoryBytes = 0;
  #fd: number | undefined;
  #fileBytes: number | undefined;
  #failure: string | undefined;
  #closed = false;
  /** The position from which nothing has been dropped. */
  #wholeFrom = 0;

  constructor(name = newID("call")) {
    this.#path = join(paths.toolOutput, `${name}.txt`);
  }

  /** Undefined while there is no file. */
  get path(): string | undefined {
    return this.#fileBytes === undefined ? undefined : this.#path;
  }

  /** Secrets must have been masked already. */
  write(text: string): void {
    if (!text) return;
    const bytes = Buffer.from(text);
    if (this.size + bytes.length > MEMORY_CAP) this.save();
    if (this.#fd !== undefined) this.#attempt(() => this.#append(bytes));
    this.size += bytes.length;
    compileAsUsualIfLarge(this.size);
    if (this.path) return;
    this.#memory.push(bytes);
    this.#memoryBytes += bytes.length;
    while (this.#memoryBytes - this.#memory[0]!.length > MEGABYTE) this.#memoryBytes -= this.#memory.shift()!.length;
    this.#wholeFrom = this.size - this.#memoryBytes;
  }

  /** Moves the output to a file, and returns its path if that has worked. */
  save(): string | undefined {
    if (this.path || this.#failure) return this.path;
    this.#attempt(() => {
      fs.mkdirSync(paths.toolOutput, { recursive: true, mode: 0o700 });
      this.#fd = fs.openSync(this.#path, "wx+", 0o600);
      this.#fileBytes = 0;
      this.#append(Buffer.concat(this.#memory));
      this.#memory = [];
      this.#memoryBytes = 0;
    });
    if (this.#closed) this.close();
    return this.path;
  }

  /** It can still be read and saved afterwards. */
  close(): void {
    this.#closed = true;
    if (this.#fd === undefined) return;
    fs.closeSync(this.#fd);
    this.#fd = undefined;
    pruneSavedOutput();
  }

  /** About `limit` bytes from `cursor` on, as whole characters, and the position after them. */
  read(cursor: number, limit: number): { text: string; cursor: number } {
    const headEnd = this.path && this.#wholeFrom ? KEPT_ENDS : 0;
    if (cursor >= headEnd && cursor < this.#wholeFrom) return { text: GAP, cursor: this.#wholeFrom };
    const inHead = cursor < headEnd;
    const available = (inHead ? headEnd : this.size) - cursor;
    const offset = inHead ? cursor : (this.#fileBytes ?? this.#memoryBytes) - available;
    const bytes = this.#bytesAt(offset, Math.min(limit + 3, available));
    if (!bytes.length) return { text: "", cursor: this.size };
    let end = Math.min(limit, bytes.length);
    while (continuesCharacter(bytes[end])) end++;
    const start = bytes.findIndex((byte) => !continuesCharacter(byte));
    return { text: bytes.toString("utf8", start, end), cursor: cursor + end };
  }

  whereabouts(): string {
    if (this.#failure) return `The whole could not be saved (${this.#failure})`;
    return `${this.#wholeFrom ? "Its start and its end are" : "All of it is"} in ${this.#path}`;
  }

  /** A file that has been pruned reads as empty. */
  #bytesAt(offset: number, length: number): Buffer {
    if (!this.path) return Buffer.concat(this.#memory).subarray(offset, offset + length);
    if (length <= 0 || (this.#fd === undefined && !fs.existsSync(this.#path))) return Buffer.alloc(0);
    const fd = this.#fd ?? fs.openSync(this.#path, "r");
    try {
      const bytes = Buffer.allocUnsafe(length);
      return bytes.subarray(0, fs.readSync(fd, bytes, 0, length, offset));
    } finally {
      if (fd !== this.#fd) fs.closeSync(fd);
    }
  }

  #append(bytes: Buffer): void {
    if (this.#fileBytes! + bytes.length > FILE_CAP && this.#fileBytes! > 3 * KEPT_ENDS) this.#dropMiddle();
    for (let at = 0; at < bytes.length;)
      at += fs.writeSync(this.#fd!, bytes, at, bytes.length - at, this.#fileBytes! + at);
    this.#fileBytes! += bytes.length;
    noteSavedOutput(bytes.length);
  }

  #dropMiddle(): void {
    const ending = this.#bytesAt(this.#fileBytes! - KEPT_ENDS, KEPT_ENDS);
    fs.ftruncateSync(this.#fd!, (this.#fileBytes = KEPT_ENDS));
    this.#append(Buffer.from(GAP));
    this.#append(ending);
    this.#wholeFrom = this.size - ending.length;
  }

  #attempt(write: () => void): void {
    try {
      write();
    } catch (error) {
      this.#failure = messageOf(error);
      if (this.#fd !== undefined) fs.closeSync(this.#fd);
      this.#fd = this.#fileBytes = undefined;
    }
  }
}

export const continuesCharacter = (byte = 0): boolean => (byte & 0xc0) === 0x80;
