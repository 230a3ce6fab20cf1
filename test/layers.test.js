import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const SOURCE = resolve(import.meta.dirname, "../src");

/** From the bottom up. A folder may import those before it. */
const LAYERS = [
  "base",
  "config",
  "workspace",
  "policy",
  "model",
  "tools",
  "extensions",
  "agent",
  "session",
  "opencode",
];
/** Front ends share pieces with one another, and nothing below knows of them. */
const FRONT_ENDS = ["main.ts", "cli", "tui", "server", "acp"];

const rank = (folder) => (FRONT_ENDS.includes(folder) ? LAYERS.length : LAYERS.indexOf(folder));

test("imports point down, and the SDK stands alone", () => {
  const wrong = [];
  for (const file of new Bun.Glob("**/*.ts").scanSync(SOURCE)) {
    const [from] = file.split("/");
    for (const [, path] of readFileSync(join(SOURCE, file), "utf8").matchAll(/(?:from |import\()"(\.[^"]+\.ts)"/g)) {
      const [to] = join(dirname(file), path).split("/");
      if (to !== from && (rank(to) < 0 || rank(to) > rank(from))) wrong.push(`${file} imports ${path}`);
    }
  }
  expect(wrong).toEqual([]);
});
