// A command's template and its arguments. Everything here is pure: the caller runs the shell lines.
import { shellWord } from "../base/text.ts";

export type Piece = { type: "text"; text: string } | { type: "shell"; command: string };

/** Digits that go on as an amount does, as in `$1.50` or `$2,000`, are no placeholder. */
export const NO_AMOUNT = String.raw`(?!\d|[.,]\d\d|[kKM]\b)`;
const PLACEHOLDER = new RegExp(String.raw`\$(ARGUMENTS|[1-9]\d*${NO_AMOUNT})`, "g");
const SHELL_SPAN = /!`([^`]+)`/;

/** The placeholders of a template: the numbered ones in order, then `$ARGUMENTS`. Numbers count up from `$1` and may skip one, so any other, such as the price in "under $40", is text. */
export function templateHints(template: string): string[] {
  const rank = (hint: string) => Number(hint.slice(1)) || Number.MAX_VALUE;
  let highest = 0;
  const isPlaceholder = (hint: string) => {
    if (rank(hint) <= highest + 2) highest = rank(hint);
    return hint === "$ARGUMENTS" || rank(hint) === highest;
  };
  return [...new Set(template.match(PLACEHOLDER))].sort((a, b) => rank(a) - rank(b)).filter(isPlaceholder);
}

/**
 * Fills in the arguments. `$1`…`$N` are words, grouped by quotes, and the highest takes the rest; with no placeholder
 * the arguments are appended. Only the template can open a shell span, and arguments enter one as quoted data.
 */
export function parseTemplate(template: string, args: string): Piece[] {
  const hints = templateHints(template);
  const highest = hints.findLast((hint) => hint !== "$ARGUMENTS");
  const words = splitWords(args);
  const wordsFor = (hint: string) => {
    if (hint === "$ARGUMENTS") return words;
    const at = Number(hint.slice(1)) - 1;
    return words.slice(at, hint === highest ? undefined : at + 1);
  };
  const textFor = (hint: string) => (hint === "$ARGUMENTS" ? args : wordsFor(hint).join(" "));

  const spans = template.split(SHELL_SPAN);
  const pieces = spans.map((span, at): Piece => {
    if (at % 2) return { type: "shell", command: fillShell(span, hints, wordsFor, textFor) };
    const appended = at === spans.length - 1 && !hints.length && args.trim() ? `\n\n${args}` : "";
    return {
      type: "text",
      text: span.replace(PLACEHOLDER, (hint) => (hints.includes(hint) ? textFor(hint) : hint)) + appended,
    };
  });
  return pieces.filter((piece) => piece.type === "shell" || piece.text);
}

/** A quote groups only from the start of a word to the end of one, so an apostrophe is just a letter. */
export function splitWords(args: string): string[] {
  const words = args.match(/"[^"]*"(?!\S)|'[^']*'(?!\S)|\S+/g) ?? [];
  return words.map((word) => word.replace(/^"([^"]*)"$|^'([^']*)'$/, "$1$2"));
}

const CLOSERS: Record<string, string> = { "'": "'", "$'": "'", '"': '"', "(": ")", "$(": ")", "#": "\n" };

/** The next token inside each opener: a placeholder, what opens something there, an escape, or one character. */
const PLAIN_TOKEN = /\$(?:ARGUMENTS|[1-9]\d*|[$('])|\\?[^]/y;
const LITERAL_TOKEN = /\$(?:ARGUMENTS|[1-9]\d*)|[^]/y;
const TOKEN_INSIDE: Record<string, RegExp> = {
  "(": PLAIN_TOKEN,
  "$(": PLAIN_TOKEN,
  '"': /\$(?:ARGUMENTS|[1-9]\d*|[$(])|\\?[^]/y,
  "$'": /\$(?:ARGUMENTS|[1-9]\d*)|\\?[^]/y,
  "'": LITERAL_TOKEN,
  "#": LITERAL_TOKEN,
};

/** Follows the line's own quoting, since `$1`, `"$1"` and `'$1'` each need a different escape. */
function fillShell(
  line: string,
  hints: string[],
  wordsFor: (hint: string) => string[],
  textFor: (hint: string) => string,
): string {
  const open: string[] = [];
  let filled = "";
  for (let at = 0; at < line.length;) {
    const inside = open.at(-1) ?? "(";
    const plain = inside.endsWith("(");
    const shape = TOKEN_INSIDE[inside]!;
    shape.lastIndex = at;
    const token = shape.exec(line)![0];
    const opens = token === "#" ? plain && /^[\s;&|(]?$/.test(line[at - 1] ?? "") : plain || token === "$(";
    at += token.length;
    if (hints.includes(token) && inside !== "#") {
      filled += plain ? wordsFor(token).map(shellWord).join(" ") : CLOSERS[inside] + shellWord(textFor(token)) + inside;
      continue;
    }
    if (token === CLOSERS[inside]) open.pop();
    else if (opens && token in CLOSERS) open.push(token);
    filled += token;
  }
  return filled;
}

/** The paths written as `@path`, each once. An address such as `me@example.com` is not one. */
export function mentions(text: string): string[] {
  const paths = [...text.matchAll(/(?<![^\s([{"'])@([^\s`,"'<>]+)/g)].map((match) => withoutPunctuation(match[1]!));
  return [...new Set(paths.filter(Boolean))];
}

/** A closing bracket stays if the path opened it, as in `app/[id]`. */
function withoutPunctuation(path: string): string {
  const unopened = ["()", "[]", "{}"].filter((pair) => !path.includes(pair[0]!)).map((pair) => pair[1]);
  const marks = `.;:!?${unopened.join("")}`;
  let end = path.length;
  while (end > 0 && marks.includes(path[end - 1]!)) end--;
  return path.slice(0, end);
}
