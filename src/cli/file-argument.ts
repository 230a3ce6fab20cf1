import { Problem } from "../base/errors.ts";
import { MEGABYTE, readAtMost } from "../base/io.ts";
import { MAX_BYTES, readText, statOf } from "../config/disk.ts";

/** What a shell passes for `<(command)`, or for its own pipe. Unlike a named pipe, it already has a writer. */
const OPEN_PIPE = /^\/(dev\/stdin|(dev|proc\/self)\/fd\/\d+)$/;

/** The text of a file that was named on the command line. */
export async function readFileArgument(path: string, maxBytes = MAX_BYTES): Promise<string> {
  if (!OPEN_PIPE.test(path) || statOf(path)?.isFile()) return readText(path, maxBytes);
  const bytes = await readAtMost(Bun.file(Number(/\d+$/.exec(path) ?? 0)).stream(), maxBytes);
  if (!bytes) throw new Problem(`${path} is over the limit of ${maxBytes / MEGABYTE} MB. Make it smaller.`);
  return new TextDecoder().decode(bytes);
}
