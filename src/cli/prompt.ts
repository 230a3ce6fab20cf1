// Small questions on a terminal. They are written to stderr, and Ctrl-C, Ctrl-D or Escape throws a Problem.
import { emitKeypressEvents, type Key } from "node:readline";
import { isatty } from "node:tty";
import { Problem } from "../base/errors.ts";
import { stderr } from "../base/output.ts";
import { mask } from "../base/secrets.ts";
import { clip, oneLine, printable } from "../base/text.ts";

export interface Choice<T> {
  value: T;
  label: string;
  hint?: string;
}

const ROWS = 8;

/** Whether there is a person to ask. */
export const canAsk = (): boolean => isatty(0);

/** Keys typed ahead of a question wait here for it. */
const typed: Key[] = [];
let wake: (() => void) | undefined;

function listen(): void {
  emitKeypressEvents(process.stdin);
  const push = (key: Key) => {
    typed.push(key);
    wake?.();
  };
  process.stdin.on("keypress", (_, key: Key) => push(key)).on("end", () => push({ name: "d", ctrl: true }));
}

interface Question<T> {
  /** The line with the cursor, then any lines under it. */
  draw(text: string): string[];
  /** Told of each key that is not Enter. */
  press?(key: Key): void;
  /** What Enter gives, and the words left on screen for it; undefined to go on asking. */
  accept(text: string): { value: T; shown: string } | undefined;
}

async function ask<T>(title: string, question: Question<T>): Promise<T> {
  if (!canAsk()) throw new Problem(`There is no terminal in which to ask for: ${title}`);
  if (!wake) listen();
  const head = stderr.paint("bold", `${printable(title)}:`);
  const width = (process.stderr.columns || 80) - 1;
  let text = "";
  process.stdin.setRawMode(true).resume();
  try {
    for (;;) {
      while (!typed.length) {
        const [line = "", ...under] = question.draw(text).map(printable);
        const room = Math.max(8, width - Bun.stringWidth(head) - 1);
        const below = under.length
          ? `${under.map((row) => `\r\n${clip(row, width)}`).join("")}\x1b[${under.length}A\r`
          : "";
        stderr.write(`\r\x1b[J${below}${head} ${line.slice(-room)}`);
        await new Promise<void>((resolve) => (wake = resolve));
      }
      const key = typed.shift()!;
      const { name, ctrl, sequence = "" } = key;
      if (name === "escape" || (ctrl && (name === "c" || name === "d"))) {
        stderr.write("\r\x1b[J");
        throw new Problem("Cancelled.");
      }
      if (name === "return" || name === "enter") {
        const answer = question.accept(text);
        if (!answer) continue;
        stderr.write(`\r\x1b[J${head} ${printable(answer.shown)}\r\n`);
        return answer.value;
      }
      if (name === "backspace") text = text.replace(/.$/u, "");
      else if (ctrl && name === "u") text = "";
      else if (printable(sequence) === sequence && name !== "tab") text += sequence;
      question.press?.(key);
    }
  } finally {
    process.stdin.setRawMode(false).pause();
  }
}

/** A line of text, trimmed. An empty one gives `fallback`, or without one is not taken. */
export const askText = (title: string, fallback?: string): Promise<string> =>
  ask(fallback ? `${title} (${fallback})` : title, {
    draw: (text) => [text],
    accept(text) {
      const value = text.trim() || fallback;
      return value === undefined ? undefined : { value, shown: value };
    },
  });

/** A line that is never shown. */
export const askSecret = (title: string): Promise<string> =>
  ask(title, {
    draw: (text) => ["*".repeat(text.length)],
    accept: (text) => (text.trim() ? { value: text.trim(), shown: "********" } : undefined),
  });

/** One of a list, picked with the arrow keys; typing narrows the list. */
export function askChoice<T>(title: string, choices: Choice<T>[]): Promise<T> {
  let at = 0;
  const matching = (text: string) => {
    const want = text.trim().toLowerCase();
    const names = ({ label, hint = "" }: Choice<T>) => [label.toLowerCase(), hint.toLowerCase()];
    const found = choices.filter((choice) => names(choice).some((name) => name.includes(want)));
    return want ? found.sort((a, b) => Number(names(b).includes(want)) - Number(names(a).includes(want))) : found;
  };
  const place = (count: number) => ((at % count) + count) % count;
  return ask(title, {
    draw(text) {
      const found = matching(text);
      const picked = place(found.length);
      const rows = found.map(
        ({ label, hint }, row) => `${row === picked ? ">" : " "} ${label}${hint ? `  (${hint})` : ""}`,
      );
      const first = Math.max(0, picked - ROWS + 1);
      const more = found.length > ROWS ? [`  ${found.length} in all; type to narrow`] : [];
      return [text, ...(found.length ? rows.slice(first, first + ROWS) : ["  Nothing matches."]), ...more];
    },
    press({ name }) {
      if (name === "down") at++;
      else if (name === "up") at--;
      else at = 0;
    },
    accept(text) {
      const found = matching(text);
      const choice = found[place(found.length)];
      return choice && { value: choice.value, shown: choice.label };
    },
  });
}

export function askName(title: string, names: string[]): Promise<string> {
  const choices = names.map((name) => ({ value: name, label: oneLine(mask(name)) }));
  return askChoice(title, choices);
}
