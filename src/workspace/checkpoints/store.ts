// Contents by their hash, one file each. A file appears by rename and is checked when read, so processes need no lock.
import * as fs from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { MEGABYTE } from "../../base/io.ts";
import { log } from "../../base/log.ts";
import { paths } from "../../base/paths.ts";
import { filesIn, pruneFiles } from "../prune.ts";

const CAP = 512 * MEGABYTE;
const KEEP_MS = 30 * 24 * 3600_000;
const BLOCK = 4096;
const PRUNE_AFTER_MB = 64;

let untallied = 0;

export const hashOf = (content: Uint8Array): string => Bun.SHA256.hash(content, "hex").slice(0, 40);

/** Returns whether the content is now in the store. */
export function save(hash: string, content: Uint8Array): boolean {
  const path = join(paths.checkpoints, hash);
  const temporary = `${path}.${process.pid}.tmp`;
  try {
    if (fs.statSync(path, { throwIfNoEntry: false })?.size === content.length) {
      // Pruning goes by last use.
      fs.utimesSync(path, new Date(), new Date());
      return true;
    }
    if (!fs.existsSync(paths.checkpoints)) fs.mkdirSync(paths.checkpoints, { recursive: true, mode: 0o700 });
    try {
      fs.writeFileSync(temporary, content, { mode: 0o600 });
      fs.renameSync(temporary, path);
    } catch (error) {
      fs.rmSync(temporary, { force: true });
      throw error;
    }
  } catch (error) {
    log("WARN", `Could not store a checkpoint: ${messageOf(error)}`);
    return false;
  }
  untallied += onDisk(content.length);
  if (untallied >= 8 * MEGABYTE) tidyStore();
  return true;
}

/** Undefined if it was pruned, never stored, or damaged. */
export function load(hash: string): Buffer | undefined {
  try {
    const content = fs.readFileSync(join(paths.checkpoints, hash));
    return hashOf(content) === hash ? content : undefined;
  } catch {
    return undefined;
  }
}

/** Counts what this process has stored, and prunes when enough has been added. */
export function tidyStore(): void {
  if (!untallied) return;
  const megabytes = Math.ceil(untallied / MEGABYTE);
  untallied = 0;
  // Every process adds a byte to this file for each megabyte that it stores, so none has to measure the store.
  const tally = join(paths.checkpoints, "tally");
  try {
    fs.appendFileSync(tally, ".".repeat(megabytes), { mode: 0o600 });
    if (fs.statSync(tally).size < PRUNE_AFTER_MB) return;
    fs.truncateSync(tally);
    pruneFiles(storedFiles(), CAP - PRUNE_AFTER_MB * MEGABYTE, KEEP_MS);
  } catch (error) {
    log("WARN", `Could not prune ${paths.checkpoints}: ${messageOf(error)}`);
  }
}

/** In bytes. */
export const checkpointStoreSize = (): number => storedFiles().reduce((sum, { size }) => sum + size, 0);

const onDisk = (size: number) => Math.max(1, Math.ceil(size / BLOCK)) * BLOCK;

const storedFiles = () => filesIn(paths.checkpoints).map((file) => ({ ...file, size: onDisk(file.size) }));
