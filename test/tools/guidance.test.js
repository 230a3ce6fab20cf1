// What the tools say after the slips that a small real model made.
import { expect, test } from "bun:test";
import { call } from "../support/model.js";
import { KEY, world } from "../support/world.js";

const SETTINGS = 'HOST = "localhost"\nPORT = 8000\n';
const write = (filePath, content) => call("write", { filePath, content });
const edit = (filePath, oldString, newString) => call("edit", { filePath, oldString, newString });

async function resultsOf(files, script, config) {
  using w = world({ files, script, config });
  await w.run(["--auto", "go"]);
  return w.results();
}

test.concurrent("a write that shortens an unread file shows what the file held", async () => {
  const files = { "blind.py": SETTINGS, "read.py": SETTINGS, "longer.py": SETTINGS, "image.bin": "\0\n\0\n" };
  const results = await resultsOf(files, [
    write("blind.py", "PORT = 9000\n"),
    call("read", { filePath: "read.py" }),
    write("read.py", "PORT = 9000\n"),
    write("longer.py", "a\nb\nc\n"),
    write("image.bin", "text\n"),
  ]);
  expect(results).toEqual([
    `Replaced blind.py. You had not read it, and replaced 2 lines of it. It is now shorter. If any of its old text was meant to stay, write that back:\n${SETTINGS}`,
    SETTINGS.trimEnd(),
    "Replaced read.py.",
    "Replaced longer.py. You had not read it, and replaced 2 lines of it.",
    expect.stringMatching(/^Replaced image\.bin\. You had not read it, and replaced \d lines? of it\.$/),
  ]);
});

test.concurrent(
  "that is only the start of a long file, with no part of a key, and nothing of a forbidden one",
  async () => {
    const files = { "long.txt": `${"x".repeat(990)} ${KEY}\n${"more\n".repeat(5000)}`, "private.txt": SETTINGS };
    const permission = { read: { "*": "allow", "private.txt": "deny" } };
    const [long, forbidden] = await resultsOf(files, [write("long.txt", "a\n"), write("private.txt", "a\n")], {
      permission,
    });
    expect({
      length: long.length < 1200,
      start: long.includes("xxx"),
      key: long.includes("sk-lab"),
      forbidden,
    }).toEqual({
      length: true,
      start: true,
      key: false,
      forbidden: "Replaced private.txt.",
    });
  },
);

test.concurrent("a repeated write or edit is told that the change is there", async () => {
  const port = edit("a.py", "8000", "9000");
  const script = [write("a.py", SETTINGS), write("a.py", SETTINGS), port, port, edit("a.py", "HOST = 1", "HOST")];
  expect(await resultsOf({}, script)).toEqual([
    "Created a.py.",
    "a.py already has this content. Nothing changed.",
    "Edited a.py.",
    expect.stringContaining("Nothing changed: a.py already has the new text, at line 2, and not the old."),
    expect.not.stringContaining("already"),
  ]);
});

test.concurrent("a replacement that is given both alone and in edits is made once", async () => {
  const pair = { oldString: "8000", newString: "8000 + 1" };
  using w = world({
    files: { "a.py": SETTINGS },
    script: [call("edit", { filePath: "a.py", ...pair, edits: [pair] })],
  });
  await w.run(["--auto", "go"]);
  expect({ results: w.results(), text: w.read("a.py") }).toEqual({
    results: ["Edited a.py."],
    text: SETTINGS.replace("8000", "8000 + 1"),
  });
});

test.concurrent("a path with a made-up start is answered with the file in the project", async () => {
  using w = world({
    files: { "src/a.py": SETTINGS, "a.py": "" },
    script: [
      edit("app/src/a.py", "8000", "9000"),
      () => call("read", { filePath: w.path("~/project/a.py") }),
      call("grep", { pattern: "PORT", path: "repo/src" }),
      call("glob", { pattern: "lib/*.py", path: "repo/src" }),
      call("glob", { pattern: "lib/*.py", path: "src" }),
    ],
  });
  await w.run(["--auto", "go"]);
  expect(w.results()).toEqual([
    `${w.path("app/src/a.py")} does not exist. Did you mean src/a.py?`,
    `${w.path("~/project/a.py")} does not exist. Did you mean a.py?`,
    `${w.path("repo/src")} does not exist. Did you mean src?`,
    `${w.path("repo/src")} does not exist. Did you mean src?`,
    expect.stringContaining("No files match."),
  ]);
});
