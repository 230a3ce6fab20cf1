import { expect, test } from "bun:test";
import { replaceText } from "../../src/tools/change/matcher.ts";
import { decode } from "../../src/workspace/encoding.ts";
import { seeded } from "../support/random.js";

const edit = (text, old, fresh, all = false) => {
  const result = replaceText(text, old, fresh, all);
  return result.kind === "done" ? result.text : result.kind;
};
const seeds = (count) => Array.from({ length: count }, (_, seed) => seeded(seed + 1));

test.each([
  ["a match that overlaps itself is ambiguous", "aaa", "aa", "b", "ambiguous"],
  ["new lines take the ending of the line they join", "a\nb\r\nc\n", "b", "b\nx", "a\nb\r\nx\r\nc\n"],
  ["a last line without an ending takes its neighbour's", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
  ["mixed endings inside a match stay", "a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nB\nc\nd", "a\r\nB\nc\r\nd\n"],
  ["a leading newline takes its CR along", "a\r\nb\r\nc", "\nb", "", "a\r\nc"],
  ["CRLF in the quotation matches an LF file", "a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n"],
  ["an edit of the endings alone is literal", "a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"],
  [
    "spaces become the file's tabs",
    "\tif a {\n\t\tb\n\t}\n",
    "  if a {\n    b\n  }",
    "  if a {\n    if c {\n      b\n    }\n  }",
    "\tif a {\n\t\tif c {\n\t\t\tb\n\t\t}\n\t}\n",
  ],
  [
    "a dedented quotation is indented again",
    "x:\n    a\n    b\n",
    "a\nb",
    "a\nif c:\n    b",
    "x:\n    a\n    if c:\n        b\n",
  ],
  ["a quotation may start at its first word", "  a \n  b\n", "a\n  b", "c\n  d", "  c\n  d\n"],
  ["context keeps its trailing spaces", "a  \nb\nc\t\n", "a\nb\nc", "a\nB\nc", "a  \nB\nc\t\n"],
  ["a loose deletion leaves no blank line", "a\n\tb\r\nc\n", "  b\n", "", "a\nc\n"],
  ["alignment inside a line is forgiven", "x   = 1\n", "x = 1", "x = 2", "x = 2\n"],
  ["spaces inside a string are content", 'x = "a  b"\n', 'x = "a b"', "y", "missing"],
  ["a missing space is content", "return x\n", "returnx", "y", "missing"],
  ["nesting is content", "if a:\n    b\nc\n", "if a:\n    b\n    c", "d", "missing"],
  ["two loose matches are ambiguous", "\ta\n\t\ta\n", "  a", "b", "ambiguous"],
  ["whitespace alone never matches loosely", "a\n\t\nb\n", "  ", "x", "missing"],
])("%s", (_, text, old, fresh, expected) => expect(edit(text, old, fresh)).toBe(expected));

test("replaceAll equals a split and a join, whatever the replacement holds", () => {
  for (const random of seeds(500)) {
    const make = (most) => random.some(most, () => random.pick(["a", "b", "\n", "$&", "$$", "$'", "\\", "é"])).join("");
    const [text, fresh] = [make(40), make(4)];
    const old = text.slice(random.below(text.length)).slice(0, 1 + random.below(3));
    if (old) expect(edit(text, old, fresh, true)).toBe(text.split(old).join(fresh));
  }
});

test("in a file of mixed endings, an LF quotation changes its own lines and no others", () => {
  for (const random of seeds(500)) {
    const lines = Array.from({ length: 12 }, (_, n) => `<${n}>${random.pick(["\n", "\r\n"])}`);
    const from = random.below(10);
    const to = from + 1 + random.below(12 - from);
    const fresh = random.some(3, () => "new\n").join("");
    const [head, tail] = [lines.slice(0, from).join(""), lines.slice(to).join("")];
    const result = edit(lines.join(""), lines.slice(from, to).join("").replaceAll("\r", ""), fresh);
    expect(result.slice(0, head.length) + result.slice(result.length - tail.length)).toBe(head + tail);
    expect(result.slice(head.length, result.length - tail.length).replaceAll("\r", "")).toBe(fresh);
  }
});

test("a quotation in another style of indentation gives the same file, and one wrong character gives none", () => {
  for (const random of seeds(500)) {
    const [unit, ownUnit] = [random.pick(["\t", "  ", "    "]), random.pick(["\t", "  ", "    "])];
    const [base, ownBase, ending] = [random.below(3), random.below(3), random.pick(["\n", "\r\n"])];
    const before = [0, 1, ...random.some(4, () => random.below(3))].map((depth, n) => [depth, `old(${n});`]);
    const after = [0, ...random.some(5, () => random.below(4))].map((depth, n) => [depth, `new(${n});`]);
    const lay = (lines, step, from) => lines.map(([depth, text]) => step.repeat(from + depth) + text);
    const file = (lines) => ["top", ...lay(lines, unit, base), "end"].join(ending);
    const [old, fresh] = [lay(before, ownUnit, ownBase).join(" \n"), lay(after, ownUnit, ownBase).join("\n")];
    expect(edit(file(before), old, fresh)).toBe(file(after));
    expect(edit(file(before), old.replace("old(1)", "old(7)"), fresh)).toBe("missing");
  }
});

test("any bytes come back from decoding as they were", () => {
  const starts = [[], [0xef, 0xbb, 0xbf], [0xff, 0xfe], [0xfe, 0xff]];
  const pieces = [[0x61], [13, 10], [13], [0xc3, 0xa9], [0xe9], [0xd8, 0], [0, 0xdc], ...starts];
  for (const random of seeds(2000)) {
    const bytes = Buffer.from([random.pick(starts), ...random.some(6, () => random.pick(pieces))].flat());
    const { text, encoding } = decode(bytes);
    expect(encoding.encode(text)).toEqual(bytes);
  }
});
