// Bun connects a child's output by a socket, and on Linux `echo text > /dev/stderr` fails on one. This is a real pipe.
import { dlopen } from "bun:ffi";
import { Problem } from "../base/errors.ts";

const O_CLOEXEC = 0o2000000;

const libc =
  process.platform === "linux" ? dlopen("libc.so.6", { pipe2: { args: ["ptr", "i32"], returns: "i32" } }) : undefined;

/** The caller closes both ends. Other systems need none, and get `undefined`. */
export function openPipe(): { read: number; write: number } | undefined {
  if (!libc) return undefined;
  const ends = new Int32Array(2);
  if (libc.symbols.pipe2(ends, O_CLOEXEC) !== 0) {
    throw new Problem("Too many files are open to start a command. End some background commands, or raise ulimit -n.");
  }
  return { read: ends[0]!, write: ends[1]! };
}
