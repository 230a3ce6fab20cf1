import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

export const MEGABYTE = 2 ** 20;

/** Writes by a rename, so that the file is never seen half written. It, and any folder made for it, are private. */
export function replaceFile(file: string, text: string, { mode = 0o600, flush = true } = {}): void {
  const draft = `${file}.${process.pid}`;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  try {
    writeFileSync(draft, text, { mode, flush });
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** All of a stream, or undefined as soon as it is over `most` bytes. */
export async function readAtMost(stream: AsyncIterable<Uint8Array>, most: number): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > most) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
