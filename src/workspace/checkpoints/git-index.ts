// Reads git's index file (gitformat-index, versions 2 to 4), for what no git command prints compactly: the size and
// times that each file had in the work tree. Entries stay in the file's bytes, and are named by their offset.
import type { Stats } from "node:fs";

interface IndexEntry {
  oid: string;
  /** Of the file in the work tree, which line-ending conversion makes differ from the blob's. */
  size: number;
  ino: number;
  mtimeMs: number;
}

const HEADER = 12;
const CTIME = 0;
const MTIME = 8;
const INO = 20;
const MODE = 24;
const SIZE = 36;
const OID = 40;
const ASSUME_UNCHANGED = 0x8000;
const EXTENDED = 0x4000;
const STAGE = 0x3000;
const FILE = 0o10;
const LINK = 0o12;
/** Stats give times as floating-point milliseconds, which are less exact than the index's nanoseconds. */
const ROUNDING_MS = 0.001;

export class GitIndex {
  constructor(
    readonly bytes: Buffer,
    readonly oidLength: number,
  ) {}

  /**
   * Visits each entry; `folder` is empty or ends in a slash.
   * `plain` is false for an entry that `git status` does not vouch for: one that is
   * a submodule, unmerged, only intended, or marked as not to be looked at. Returns false if the visits are not the whole index.
   */
  each(visit: (folder: string, name: string, at: number, plain: boolean) => void): boolean {
    const { bytes, oidLength } = this;
    if (bytes.toString("latin1", 0, 4) !== "DIRC") return false;
    const version = bytes.readUInt32BE(4);
    if (version < 2 || version > 4) return false;
    const joined = Buffer.alloc(version === 4 ? 0x10000 : 0);
    let at = HEADER;
    let length = 0;
    let folder = "";

    for (let left = bytes.readUInt32BE(8); left > 0; left--) {
      const flags = bytes.readUInt16BE(at + OID + oidLength);
      let from = at + OID + oidLength + (flags & EXTENDED ? 4 : 2);
      let path: string;
      let next: number;
      if (version === 4) {
        // The name is the previous one, less this many bytes, plus a new ending.
        let dropped = bytes[from]! & 0x7f;
        while (bytes[from++]! & 0x80) dropped = ((dropped + 1) << 7) | (bytes[from]! & 0x7f);
        const to = bytes.indexOf(0, from);
        length += bytes.copy(joined, length - dropped, from, to) - dropped;
        path = joined.toString("utf8", 0, length);
        next = to + 1;
      } else {
        const to = bytes.indexOf(0, from);
        path = bytes.toString("utf8", from, to);
        next = at + ((to - at + 8) & ~7);
      }
      // Entries are sorted, so a run of them shares one string for their folder.
      const nameStart = path.lastIndexOf("/") + 1;
      if (nameStart !== folder.length || !path.startsWith(folder)) folder = path.slice(0, nameStart);
      const type = bytes.readUInt32BE(at + MODE) >> 12;
      const plain = (type === FILE || type === LINK) && !(flags & (ASSUME_UNCHANGED | EXTENDED | STAGE));
      visit(folder, path.slice(nameStart), at, plain);
      at = next;
    }

    // A split index keeps most of its entries in another file.
    for (; at + 8 <= bytes.length - oidLength; at += 8 + bytes.readUInt32BE(at + 4)) {
      if (bytes.toString("latin1", at, at + 4) === "link") return false;
    }
    return true;
  }

  entry(at: number): IndexEntry {
    const { bytes } = this;
    return {
      oid: bytes.toString("hex", at + OID, at + OID + this.oidLength),
      size: bytes.readUInt32BE(at + SIZE),
      ino: bytes.readUInt32BE(at + INO),
      mtimeMs: this.#time(at + MTIME),
    };
  }

  modeAt(at: number): number {
    return this.bytes.readUInt32BE(at + MODE);
  }

  /** Whether a file has the inode, size and times that git saw. */
  describes(at: number, { ino, size, mtimeMs, ctimeMs }: Stats): boolean {
    return (
      this.bytes.readUInt32BE(at + INO) === ino >>> 0 &&
      this.bytes.readUInt32BE(at + SIZE) === size &&
      Math.abs(this.#time(at + MTIME) - mtimeMs) < ROUNDING_MS &&
      Math.abs(this.#time(at + CTIME) - ctimeMs) < ROUNDING_MS
    );
  }

  /** A hash of what is staged, without the sizes and times. Undefined if the file does not hold all entries. */
  digest(): string | undefined {
    const { bytes, oidLength } = this;
    const lines: string[] = [];
    const whole = this.each((folder, name, at) => {
      const staged = bytes.toString("latin1", at + OID, at + OID + oidLength + 2);
      lines.push(`${bytes.readUInt32BE(at + MODE)} ${staged}${folder}${name}`);
    });
    return whole ? Bun.SHA256.hash(lines.join("\0"), "hex").slice(0, 20) : undefined;
  }

  #time(at: number): number {
    return this.bytes.readUInt32BE(at) * 1000 + this.bytes.readUInt32BE(at + 4) / 1e6;
  }
}
