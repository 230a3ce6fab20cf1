// An agent on a pseudo-terminal. Times are taken when bytes arrive, so no terminal's own speed is in them.
import { Terminal } from "@xterm/headless";
import { killFamily, stopwatch } from "./measure.mjs";
import { check } from "./world.mjs";

const SIZE = { cols: 120, rows: 40 };
const GIVE_UP_MS = 60_000;
const OVERLAP = 4000;

/** With `answers`, an emulator replies to the questions that a program asks its terminal. */
export function openTerminal(world, args, { answers = false } = {}) {
  const emulator = answers ? new Terminal(SIZE) : undefined;
  const decoder = new TextDecoder();
  const waiters = new Set();
  let recent = "";
  const elapsed = stopwatch();
  const child = world.spawn(args, {
    env: { TERM: "xterm-256color" },
    terminal: {
      ...SIZE,
      data(_, bytes) {
        recent = recent.slice(-OVERLAP) + decoder.decode(bytes, { stream: true });
        const text = Bun.stripANSI(recent);
        for (const waiter of waiters) if (text.includes(waiter.wanted)) waiter.resolve(elapsed());
        emulator?.write(bytes);
      },
    },
  });
  emulator?.onData((reply) => child.terminal.closed || child.terminal.write(reply));

  /** Resolves with the seconds since launch, when that text is next written. */
  async function sees(wanted) {
    const waiter = { wanted, ...Promise.withResolvers() };
    const timer = setTimeout(waiter.resolve, GIVE_UP_MS);
    waiters.add(waiter);
    const seconds = await waiter.promise;
    waiters.delete(waiter);
    clearTimeout(timer);
    check(seconds, `"${wanted}" was never shown: ${Bun.stripANSI(recent).slice(-400)}`);
    return seconds;
  }

  return {
    pid: child.pid,
    sees,
    /** The milliseconds from typing these keys to that text. */
    async respond(keys, wanted) {
      recent = "";
      const [seen, typed] = [sees(wanted), elapsed()];
      child.terminal.write(keys);
      return ((await seen) - typed) * 1000;
    },
    async [Symbol.asyncDispose]() {
      killFamily(child.pid);
      await child.exited;
      child.terminal.close();
    },
  };
}
