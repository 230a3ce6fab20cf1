import { expect, test } from "bun:test";
import { call, together } from "../support/model.js";
import { KEY, world } from "../support/world.js";

const read = (filePath, more) => call("read", { filePath, ...more });
const glob = (pattern, more) => call("glob", { pattern, ...more });
const grep = (pattern, more) => call("grep", { pattern, ...more });
const holding = (...parts) => parts.map((part) => expect.stringContaining(part));

/** Makes the calls in one reply, and returns their states in that order. */
async function callAll(w, replies, options) {
  w.llm.queue.push(together(...replies));
  const { events } = await w.json(["go"], options);
  const parts = events.filter(({ type }) => type === "tool_use").map(({ part }) => part);
  return parts.sort((a, b) => a.callID.localeCompare(b.callID, "en", { numeric: true })).map(({ state }) => state);
}

test("a file reads the same however it was saved", async () => {
  const wide = Buffer.from("\ufeffé😀\r\n\r\nlast", "utf16le");
  const files = {
    a: "é😀\n\nlast\n",
    b: "\ufeffé😀\r\n\r\nlast",
    c: wide,
    d: Buffer.from(wide).swap16(),
    e: "é😀\r\rlast\r",
  };
  using w = world({ files });
  for (const { output, metadata } of await callAll(
    w,
    Object.keys(files).map((name) => read(name)),
  )) {
    expect(output).toContain("<content>\n1: é😀\n2: \n3: last\n(End of file: 3 lines.)");
    expect(metadata.display).toMatchObject({ text: "é😀\n\nlast", lineStart: 1, lineEnd: 3, totalLines: 3 });
  }
});

test("paging through a file gives every line once, across the reader's chunks", async () => {
  const lines = Array.from({ length: 2500 }, (_, n) => `${n} ${"é".repeat(n % 150)}`);
  const next = ({ messages }) => {
    const offset = messages.at(-1).role === "tool" ? /offset=(\d+)/.exec(messages.at(-1).content)?.[1] : 1;
    return offset && read("log", { offset });
  };
  using w = world({ files: { log: lines.join("\r\n") }, script: next });
  const { calls } = await w.json(["go"]);
  expect(calls.length).toBeGreaterThan(5);
  expect(calls.flatMap(({ metadata }) => metadata.display.text.split("\n"))).toEqual(lines);
});

test("a long line is cut, never through a key, and grep finds text deep inside it", async () => {
  const line = `${"x".repeat(1980)}${KEY}${"y".repeat(900_000)}NEEDLE${"z".repeat(9000)}`;
  using w = world({ files: { "min.js": `${line}\nnext` } });
  const [shown, found] = await callAll(w, [read("min.js"), grep("NEEDLE")]);
  expect(shown.output).toMatch(/x\[secret:apiKey\]y{4}…\n2: next/);
  expect(found.output).toMatch(/Line 1: …y{100}NEEDLEz{200,400}…$/);
});

test("read lists folders, attaches images and explains what it cannot show", async () => {
  const png = Buffer.from("89504e470d0a1a0a0000", "hex");
  using w = world({
    files: { "d/b": "", "d/a/x": "", "shot.jpg": png, bin: "a\0b", "notes.md": "x\n", "big.pdf": "%PDF-1.7" },
  });
  w.sh("mkfifo pipe; truncate -s 33M big.pdf");
  const failing = [read("bin"), read("pipe"), read("Notes.txt"), read("notes.md", { offset: 3 }), read("big.pdf")];
  const [folder, image, empty, ...errors] = await callAll(w, [read("d"), read("shot.jpg"), read("d/b"), ...failing]);
  expect(folder.metadata.display).toMatchObject({ type: "directory", entries: ["a/", "b"], totalEntries: 2 });
  expect(image.output).toContain("image/png");
  expect(empty.output).toContain("0 lines");
  expect(errors.map(({ error }) => error)).toEqual(holding("binary", "named pipe", "notes.md", "only 1 line", "32 MB"));
});

test.each([true, false])("glob honours ignore files unless led into an ignored folder (git: %p)", async (git) => {
  const names = ["a.ts", ".hidden/b.ts", "src/c.ts", "src/deep/d.ts", "src/[id].tsx", "out/e.ts", "f.gen.ts"];
  using w = world({
    git,
    files: { ".gitignore": "out/\n*.gen.ts\n", ...Object.fromEntries(names.map((name) => [name, ""])) },
  });
  const cases = [
    [glob("*.ts"), [".hidden/b.ts", "a.ts", "src/c.ts", "src/deep/d.ts"]],
    [glob("**/*"), [".gitignore", ".hidden/b.ts", "a.ts", "src/[id].tsx", "src/c.ts", "src/deep/d.ts"]],
    [glob("src/*.{ts,js}"), ["src/c.ts"]],
    [glob(w.path("src/**/d.*")), ["src/deep/d.ts"]],
    [glob("src/[id].tsx"), ["src/[id].tsx"]],
    [glob("out/*"), ["out/e.ts"]],
    [glob("*.ts", { path: "src/deep" }), ["src/deep/d.ts"]],
  ];
  const states = await callAll(
    w,
    cases.map(([reply]) => reply),
  );
  expect(states.map(({ output }) => output.split("\n"))).toEqual(cases.map(([, found]) => found.map(w.path)));
});

test("grep takes patterns and names as text, whatever ripgrep's own config says", async () => {
  const files = { "-v": "--help\r\n", "a\nb:1.js": "--help\n", "src/c.ts": "--help\n", "skip.ts": "--help\n" };
  using w = world({
    git: true,
    files: { ...files, ".gitignore": "skip.ts", bin: "--help\0", "~/rc": "--invert-match" },
  });
  const replies = [grep("--help$"), grep("--help", { path: "-v" }), grep("help", { include: "*.{ts,tsx}" })];
  replies.push(
    grep("help", { include: "src/**" }),
    grep("help", { include: "*.none" }),
    grep("(?<=--)help"),
    grep("a("),
  );
  const states = await callAll(w, replies, { env: { RIPGREP_CONFIG_PATH: w.path("~/rc") } });
  expect(states.map(({ metadata }) => metadata?.matches)).toEqual([3, 1, 1, 1, 0, 3, undefined]);
  expect(states[0].output).toContain(`${w.path("a\nb:1.js")}:\n  Line 1: --help\n`);
  expect(states[6].error).toContain("unclosed group");
});

const SOURCES = { "src/x/a.ts": "foo(1)\n", "src/b.tsx": "foo\r\nbar\r\n", "c,d.md": "foo\nbar\n", "b.bin": "foo\0" };

test("a glob may repeat the folder's path or be a list, in both searches", async () => {
  using w = world({ files: SOURCES });
  const cases = [
    ["src/**/*.ts", "src", ["src/x/a.ts"]],
    ["src/**/*.ts*", "src/x", ["src/x/a.ts"]],
    [w.path("src/*.tsx"), "src", ["src/b.tsx"]],
    ["*.ts,*.tsx", ".", ["src/b.tsx", "src/x/a.ts"]],
    ["src/x/*.{ts,js}, *.md", ".", ["c,d.md", "src/x/a.ts"]],
    ["*.ts* !*.tsx", ".", ["src/x/a.ts"]],
    ["c,d.md", ".", ["c,d.md"]],
  ];
  const calls = cases.flatMap(([include, path]) => [
    grep("foo", { include, path, filesOnly: true }),
    glob(include, { path }),
  ]);
  const found = (await callAll(w, calls)).map(({ output }) =>
    output.split("\n").filter((line) => line.startsWith("/")),
  );
  expect(found).toEqual(cases.flatMap(([, , files]) => [files.map(w.path), files.map(w.path)]));
});

test("grep ignores case and spans lines when asked, and otherwise says why nothing matched", async () => {
  using w = world({ files: SOURCES });
  const cases = [
    [grep("FOO", { "-i": true }), /^3 matching/],
    [grep("FOO", { ignoreCase: true }), /^3 matching/],
    [grep("FOO", { ignoreCase: false }), /^0 matching lines\. Ignored, binary/],
    [grep("oo\\nbar"), /^4 matching[^]*Line 1: foo\n {2}Line 2: bar\n[^]*Line 1: foo\n {2}Line 2: bar$/],
    [grep("oo\nbar"), /^4 matching/],
    [grep("foo[^\\n]*bar|\\\\n"), /^0 matching/],
    [grep("foo", { path: "b.bin" }), /is binary and has matches/],
    [grep("bar", { path: "b.bin" }), /^0 matching lines\.$/],
    [grep("foo", { include: "ts" }), /No file matches include/],
    [grep("foo(1)", { literal: true }), /grep has no literal/],
  ];
  const states = await callAll(
    w,
    cases.map(([reply]) => reply),
  );
  expect(states.map(({ output }) => output)).toEqual(cases.map(([, told]) => expect.stringMatching(told)));
});

test("searches stop at 100 results and say so", async () => {
  using w = world({ files: Object.fromEntries(Array.from({ length: 150 }, (_, n) => [`f${n}`, "hit\n"])) });
  expect(await callAll(w, [glob("*"), grep("hit")])).toMatchObject([
    { output: expect.stringContaining("More match"), metadata: { count: 100, truncated: true } },
    { output: expect.stringContaining("The first 100"), metadata: { matches: 100, truncated: true } },
  ]);
});

test("searches show neither a protected line nor whether one matched, and do not reach outside", async () => {
  using w = world({ files: { ".env": "PASS=hunter2\n", "db.js": "env.PASS\n", "../away/x": "PASS=hunter2\n" } });
  w.sh("ln -s .env alias; ln -s ../away out");
  const refused = [grep("PASS", { path: ".env" }), grep("PASS", { path: "alias" }), grep("PASS", { path: "out" })];
  refused.push(glob("../away/*"), glob("out/*"));
  const [found, right, wrong, ...rest] = await callAll(w, [grep("PASS"), grep("=hunt"), grep("=other"), ...refused]);
  expect(found.output).toMatch(/left out[^]*db\.js/);
  expect(right.output).toBe(wrong.output);
  expect(rest.map(({ status }) => status)).toEqual(refused.map(() => "error"));
  expect(w.results().join()).not.toContain("hunter2");
});

test("glob does not list a folder beside the session's that read denies", async () => {
  using w = world({
    git: true,
    files: { "mine/a": "", "theirs/hidden": "" },
    config: { permission: { read: { "*": "deny", "mine/*": "allow" } } },
  });
  w.sh("ln -s ../theirs mine/link");
  const globs = [glob("*"), glob("../theirs/*"), glob("link/*"), glob("**", { path: ".." })];
  const states = await callAll(w, globs, { cwd: w.path("mine") });
  expect(states.map(({ status }) => status)).toEqual(["completed", "error", "error", "error"]);
});

test.if(process.getuid() !== 0)("what the system keeps closed is named as the cause", async () => {
  using w = world({ files: { "closed/a": "a", b: "a" } });
  w.sh("chmod 0 closed b");
  const calls = [glob("closed/*"), grep("a", { path: "b" }), call("bash", { command: "ls", workdir: "closed" })];
  const states = await callAll(w, calls);
  w.sh("chmod 700 closed");
  expect(states.map(({ error }) => error)).toEqual(holding(...calls.map(() => "the system denies permission")));
});
