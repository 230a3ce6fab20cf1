// Contents by their hash. Small ones are rows of the database. Large ones are files beside it, so that a hard link can
// stand for a copy; release 0.1.0 stored every content that way. What cannot be stored throws.
import * as fs from "node:fs";
import { join } from "node:path";
import { paths } from "../../base/paths.ts";
import { filesIn } from "../prune.ts";
import { database } from "./database.ts";

/** The most differences that have to be applied to read one content. */
const LONGEST_CHAIN = 40;
/** Smaller contents gain little from being stored as differences, and larger ones are out of zstd's reach. */
const DIFFERENCES = { from: 16 * 1024, to: 4 * 2 ** 20 };

/** Until a process has stored this much of them whole, differences would save less than `zlib` costs to load. */
const WHOLE_BYTES_FIRST = 256 * 1024;

/** Only Node's module takes a dictionary. Loading it costs megabytes, which a session of small edits is spared. */
const zlib = () => process.getBuiltinModule("node:zlib");

interface Row {
  base: string | null;
  data: Uint8Array | null;
}

/** The last content that went in or out. Edits of one file follow each other, so it is usually the next one's base. */
let latest: { hash: string; content: Buffer } | undefined;

let bytesStored = 0;
/** The size of all contents so far that were of a size to be stored as differences. */
let worthwhileBytes = 0;

/** How much this process has stored since it last asked. */
export function takeBytesStored(): number {
  const bytes = bytesStored;
  bytesStored = 0;
  return bytes;
}

export const hashOf = (content: Uint8Array | string): string => Bun.SHA256.hash(content, "hex").slice(0, 40);

export const storedFile = (hash: string): string => join(paths.checkpoints, hash);

/** Marks a content as needed now, since pruning goes by last use. Returns whether the database knows it. */
export const touch = (hash: string): boolean =>
  database().query("UPDATE copies SET used = ? WHERE hash = ?").run(Date.now(), hash).changes > 0;

/** `similar` is the hash of a content that this one was probably made from. */
export function save(hash: string, content: Buffer, similar?: string): void {
  if (!touch(hash)) insert(hash, content, Date.now(), similar);
}

export function insert(hash: string, content: Buffer, used: number, similar?: string): void {
  const worthwhile = content.length >= DIFFERENCES.from && content.length <= DIFFERENCES.to;
  if (worthwhile) worthwhileBytes += content.length;
  const difference =
    worthwhile && similar && worthwhileBytes > WHOLE_BYTES_FIRST ? differenceFrom(similar, content) : undefined;
  const { base = null, depth = 0, data = Bun.zstdCompressSync(content, { level: 1 }) } = difference ?? {};
  database()
    .query("INSERT OR REPLACE INTO copies VALUES (?, ?, ?, ?, ?, ?)")
    .run(hash, used, data.length, base, depth, data);
  bytesStored += data.length;
  if (worthwhile) latest = { hash, content };
}

function differenceFrom(base: string, content: Buffer) {
  const select = "SELECT depth FROM copies WHERE hash = ? AND data IS NOT NULL";
  const row = database().query<{ depth: number }, [string]>(select).get(base);
  const dictionary = row && row.depth < LONGEST_CHAIN && (latest?.hash === base ? latest.content : load(base));
  if (!dictionary || !dictionary.length || !touch(base)) return undefined;
  return { base, depth: row.depth + 1, data: zlib().zstdCompressSync(content, { dictionary }) };
}

/** Undefined if it was pruned, never stored, or damaged. */
export function load(hash: string): Buffer | undefined {
  for (const read of [unpack, (name: string) => fs.readFileSync(storedFile(name))]) {
    try {
      const content = read(hash);
      if (hashOf(content) === hash) return content;
    } catch {
      // It may be in the other place.
    }
  }
  return undefined;
}

function unpack(hash: string): Buffer {
  const row = database().query<Row, [string]>("SELECT base, data FROM copies WHERE hash = ?").get(hash);
  if (!row?.data) throw new Error(`No row holds ${hash}.`);
  return row.base
    ? zlib().zstdDecompressSync(row.data, { dictionary: unpack(row.base) })
    : Bun.zstdDecompressSync(row.data);
}

/** Stores a file whole. `place` is `copyWithTime` or `linkOrCopy`. */
export function saveFile(hash: string, source: string, place: (from: string, to: string) => void): void {
  const { size } = fs.statSync(source);
  // The row comes first, so that a sweep in another process never takes the file for an old one.
  database().query("INSERT OR REPLACE INTO copies VALUES (?, ?, ?, NULL, 0, NULL)").run(hash, Date.now(), size);
  const temporary = `${storedFile(hash)}.${process.pid}.tmp`;
  try {
    place(source, temporary);
    fs.renameSync(temporary, storedFile(hash));
    bytesStored += size;
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}

/** The copy shares its blocks with the original where the file system can do that. */
export function copyWithTime(from: string, to: string): void {
  const seconds = Math.round(fs.statSync(from).mtimeMs) / 1000;
  fs.copyFileSync(from, to, fs.constants.COPYFILE_FICLONE);
  fs.utimesSync(to, seconds, seconds);
}

/** For a file that will be removed or renamed, and not written to. Links cannot cross disks, and some disks have none. */
export function linkOrCopy(from: string, to: string): void {
  try {
    fs.linkSync(from, to);
  } catch {
    copyWithTime(from, to);
  }
}

/** How much may be copied into the store: never more than half of the room that is left on its disk. */
export function room(): number {
  const { bavail, bsize } = fs.statfsSync(paths.checkpoints);
  return (bavail * bsize) / 2;
}

/** In bytes, without the hard links to git's objects, which mostly take no room of their own. */
export const checkpointStoreSize = (): number => filesIn(paths.checkpoints).reduce((sum, { size }) => sum + size, 0);
