import { expect, test } from "bun:test";
import { applyPatch, structuredPatch } from "diff";
import { Problem } from "../../src/base/errors.ts";
import { applyHunks } from "../../src/tools/change/patch-hunks.ts";
import { parsePatch } from "../../src/tools/change/patch-parser.ts";
import { diffFile } from "../../src/workspace/diff.ts";
import { UTF8 } from "../../src/workspace/encoding.ts";
import { seeded } from "../support/random.js";

const wrap = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");
const apply = (text, ...lines) =>
  applyHunks("f", { text, encoding: UTF8 }, parsePatch(wrap("*** Update File: f", ...lines))[0].hunks).text;
const mutate = (random, lines, make) => lines.flatMap((line) => (random.chance(0.8) ? [line] : random.some(2, make)));

test.each([
  [
    "an @@ line picks among equal places",
    "def a():\n  x\ndef b():\n  x\n",
    ["@@ def b", "-  x", "+  y"],
    "def a():\n  x\ndef b():\n  y\n",
  ],
  ["two hunks may name one function", "f\na\nb\n", ["@@ f", "-a", "+A", "@@ f", "-b", "+B"], "f\nA\nB\n"],
  ["End of File picks the last place", "x\ny\nx\n", ["-x", "+z", "*** End of File"], "x\ny\nz\n"],
  ["bare additions go at the end", "a", ["@@", "+b"], "a\nb"],
  ["or after their @@ line", "a\nc\n", ["@@ a", "+b"], "a\nb\nc\n"],
  ["line numbers are ignored", "a\n\nb\n", ["@@ -1,3 +1,3 @@", " a", "", "-b", "+c"], "a\n\nc\n"],
  ["a loose hunk is indented to fit", "\ta \r\n\tb", ["@@", "   a", "-  b", "+  c", "+  d"], "\ta \r\n\tc\r\n\td"],
])("%s", (_, text, lines, expected) => expect(apply(text, ...lines)).toBe(expected));

test("a hunk with one wrong value is refused with the real lines", () => {
  expect(() => apply("start()\nn = 8\nend()\n", " start()", "-n = 3", "+n = 4", " end()")).toThrow("2: n = 8");
});

test("a patch made from two texts turns one into the other, with either line ending", () => {
  for (let seed = 1; seed <= 300; seed++) {
    const random = seeded(seed);
    let next = 0;
    const make = () => `${random.pick(["", " ", "+", "-", "@@", "*** ", "$&"])}line ${next++}\n`;
    const lines = [make(), ...random.some(30, make)];
    const [before, after] = [lines.join(""), make() + mutate(random, lines, make).join("")];
    const hunks = structuredPatch("f", "f", before, after, "", "", { context: 1 + random.below(3) }).hunks;
    const ended = (text) => (seed % 2 ? text : text.replaceAll("\n", "\r\n"));
    expect(apply(ended(before), ...hunks.flatMap((hunk) => ["@@", ...hunk.lines]))).toBe(ended(after));
  }
});

test("any jumble of patch lines is parsed or refused in words", () => {
  const pieces = ["*** Add File: a", "*** Update File: b", "*** Delete File: c", "*** Move to: d", "*** Add File:"];
  pieces.push("*** End of File", "*** End Patch", "@@", "@@ x", "+x", "-x", " x", "", "x");
  const outcomes = new Set();
  for (let seed = 1; seed <= 2000; seed++) {
    const random = seeded(seed);
    try {
      outcomes.add(
        parsePatch(wrap(...random.some(6, () => random.pick(pieces)))).every(({ path }) => /^[abc]$/.test(path)),
      );
    } catch (error) {
      outcomes.add(error.constructor);
    }
  }
  expect(outcomes).toEqual(new Set([true, Problem]));
});

test("a diff applies, whether the change is small or too large for the exact search", () => {
  for (let seed = 1; seed <= 400; seed++) {
    const random = seeded(seed);
    const make = () => random.pick(["a", "b", "", "c\r", `n${random.below(999)}`]);
    const lines = random.some(seed % 40 ? 25 : 4000, make);
    const [before, after] = [lines.join("\n"), mutate(random, lines, make).join("\n")];
    const { patch, additions, deletions } = diffFile("f", before, after);
    expect(applyPatch(before, patch, { autoConvertLineEndings: false })).toBe(after);
    expect([additions, deletions]).toEqual(
      [/^\+(?!\+\+)/gm, /^-(?!--)/gm].map((sign) => patch.match(sign)?.length ?? 0),
    );
  }
});

test("the diff of a huge line or a total rewrite stays small and shows both sides", () => {
  const pad = "x".repeat(1e6);
  expect(diffFile("f", `${pad}OLD${pad}`, `${pad}NEW${pad}`).patch).toMatch(/^[^]{0,900}OLD[^]{0,2500}NEW[^]{0,2000}$/);
  const text = (word) => Array.from({ length: 50_000 }, (_, n) => `${word} ${n}\n`).join("");
  const { patch, ...counts } = diffFile("f", text("old"), text("new"));
  expect(counts).toEqual({ file: "f", additions: 50_000, deletions: 50_000, status: "modified" });
  expect(patch.length).toBeLessThan(300_000);
  expect(patch).toContain("\n+new 0\n");
});
