// What happens while a person decides. The test plays that person, so the tools are called directly.
import { expect, test } from "bun:test";
import { edit } from "../../src/tools/edit.ts";
import { write } from "../../src/tools/write.ts";
import { world } from "../support/world.js";

const session = (w, decide) => ({
  place: { directory: w.work, root: w.work, git: false },
  signal: new AbortController().signal,
  memory: new Map(),
  guard: { mayShow: () => true, decide: () => "allow", permitPaths: async () => decide() },
  tracker: { files: (_, change) => Bun.sleep(1).then(change) },
  afterWrite: async () => ({ note: "", diagnostics: {} }),
});

test.each([
  ["changed", { a: "old" }, (w) => w.put("a", "mine")],
  ["made", {}, (w) => w.put("a", "mine")],
  ["turned into a link", { b: "mine" }, (w) => w.sh("ln -s b a")],
])("a file that is %s while the prompt is open is left alone", async (_, files, meddle) => {
  using w = world({ files });
  const context = session(w, () => meddle(w));
  const outcome = await write.run({ filePath: "a", content: "theirs" }, context).catch(String);
  expect([outcome, w.read("a")]).toEqual([expect.stringContaining("changed while this call waited"), "mine"]);
});

test("edits from many sessions all apply, and one open prompt holds up none of the others", async () => {
  const words = Array.from({ length: 12 }, (_, n) => `<word${n}>`);
  using w = world({ files: { real: words.join("\n") } });
  w.sh("ln -s real link");
  const raise = (word, filePath, decide) =>
    edit.run({ filePath, oldString: word, newString: word.toUpperCase() }, session(w, decide));
  const answer = Promise.withResolvers();
  const waiting = raise(words[0], "real", () => answer.promise);
  await Promise.all(words.slice(1).map((word, n) => raise(word, n % 2 ? "real" : "link", () => {})));
  answer.resolve();
  await waiting;
  expect(w.read("real")).toBe(words.join("\n").toUpperCase());
});
