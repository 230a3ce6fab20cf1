// The built program on a real pseudo-terminal, with a terminal emulator to read its screen.
import { Terminal } from "@xterm/headless";
import { SKIFF, until } from "../support/world.js";

export const KEYS = {
  enter: "\r",
  // The extended form, which needs no pause to tell it from the start of a sequence.
  esc: "\x1b[27u",
  tab: "\t",
  up: "\x1b[A",
  down: "\x1b[B",
  right: "\x1b[C",
  altUp: "\x1b[1;3A",
  leader: "\x18",
};
export const ctrl = (letter) => String.fromCharCode(letter.charCodeAt(0) & 31);

const holds = (text, wanted) => (wanted instanceof RegExp ? wanted.test(text) : text.includes(wanted));

/** Write `using t = open(w)`, after the world. */
export function open(w, args = [], { cols = 100, rows = 30, env, program = SKIFF } = {}) {
  const emulator = new Terminal({ cols, rows, scrollback: 100_000, allowProposedApi: true });
  const decoder = new TextDecoder();
  let unparsed = 0;
  const child = Bun.spawn([program, ...args], {
    cwd: w.work,
    env: { ...w.env, TERM: "xterm-256color", ...env },
    terminal: {
      cols,
      rows,
      data(_, bytes) {
        const text = decoder.decode(bytes, { stream: true });
        t.raw += text;
        unparsed++;
        emulator.write(text, () => unparsed--);
      },
    },
  });
  emulator.onTitleChange((title) => (t.title = title));

  function linesFrom(first) {
    const { active } = emulator.buffer;
    let text = "";
    for (let row = first; row < active.length; row++) {
      const line = active.getLine(row);
      text += (line.isWrapped ? "" : "\n") + line.translateToString(!active.getLine(row + 1)?.isWrapped);
    }
    return text.replace(/ +$/gm, "").trim();
  }
  /** Half a frame is never looked at. */
  const settled = () => !unparsed && t.raw.lastIndexOf("\x1b[?2026h") <= t.raw.lastIndexOf("\x1b[?2026l");
  const wait = (probe, what) =>
    until(() => settled() && probe(), what).catch((error) => {
      throw new Error(`${error.message}. The screen:\n${t.screen()}`);
    });

  const t = {
    child,
    emulator,
    /** All that the program wrote. */
    raw: "",
    title: "",
    screen: () => linesFrom(emulator.buffer.active.baseY),
    /** With scrollback. */
    text: () => linesFrom(0),
    status: () => t.screen().split("\n").at(-1),
    count: (wanted) => t.text().split(wanted).length - 1,
    type: (...keys) => void child.terminal.write(keys.join("")),
    paste: (text) => t.type(`\x1b[200~${text}\x1b[201~`),
    wait,
    sees: (wanted) => wait(() => holds(t.screen(), wanted), wanted),
    loses: (wanted) => wait(() => !holds(t.screen(), wanted), `no ${wanted}`),
    ready: () => t.sees(/^ {2}(build|plan) ·/m),
    /** Sends a line, and waits for that text with the agent idle. */
    async send(line, wanted) {
      t.type(line, KEYS.enter);
      await wait(() => holds(t.screen(), wanted) && !t.screen().includes("esc stops"), wanted);
    },
    resize(columns, height) {
      emulator.resize(columns, height);
      child.terminal.resize(columns, height);
    },
    /** The cell at the start of the last place where that text stands. */
    cell(wanted) {
      const { active } = emulator.buffer;
      for (let row = active.length - 1; row >= 0; row--) {
        const at = active.getLine(row).translateToString().indexOf(wanted);
        if (at >= 0) return active.getLine(row).getCell(at);
      }
      throw new Error(`No "${wanted}" in:\n${t.text()}`);
    },
    [Symbol.dispose]() {
      child.kill("SIGKILL");
      child.terminal.close();
    },
  };
  return t;
}

export async function started(...args) {
  const t = open(...args);
  await t.ready();
  return t;
}

/** The last request's last user message, as text. */
export function lastPrompt(w) {
  const { content } = w
    .turns()
    .at(-1)
    .messages.findLast(({ role }) => role === "user");
  return typeof content === "string" ? content : content.map((part) => part.text ?? part.image_url?.url).join("\n");
}

/** A reply that is held back until `release` is called. */
export function gate(reply) {
  const { promise, resolve } = Promise.withResolvers();
  return Object.assign(() => promise, { release: () => resolve(reply) });
}
