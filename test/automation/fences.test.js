// What --tools, --confine and --schema must not let through.
import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { bash, call, together } from "../support/model.js";
import { testsSandbox } from "../support/sandbox.js";
import { world } from "../support/world.js";

test("a listed command cannot redirect into a temp folder, unless edits are listed too", async () => {
  using elsewhere = world();
  const tries = together(bash(`git status > ${elsewhere.path("x")}`), bash("git status 2>/dev/null"));
  using w = world({ script: [tries, "Done.", tries], git: true });
  await w.run(["--auto", "--tools", "bash(git status)", "go"]);
  expect(w.results()).toEqual([expect.stringContaining("denied"), expect.stringContaining("On branch")]);
  expect(elsewhere.has("x")).toBe(false);
  await w.run(["--tools", "edit,bash(git status)", "go"]);
  expect(elsewhere.read("x")).toContain("On branch");
});

test("--confine lets no command follow a link into a temp folder", async () => {
  using elsewhere = world({ files: { secret: "hidden" } });
  using w = world({ script: [together(bash("cat out/secret"), bash("echo x > out/new"))] });
  symlinkSync(elsewhere.work, w.path("out"));
  await w.run(["--auto", "--confine", "go"]);
  expect(w.results()).toEqual(Array(2).fill(expect.stringContaining("denied")));
  expect(elsewhere.has("new")).toBe(false);
});

test.if(testsSandbox)("--confine keeps a command from writing to the rest of a repository", async () => {
  const script = [bash("bash job.sh; git add mine && git commit -qm mine")];
  const files = { "app/job.sh": "touch mine ../other/new; rm ../other/old", "other/old": "" };
  using w = world({ script, files, git: true });
  await w.run(["--auto", "--confine", "--dir", "app", "go"]);
  expect(["app/mine", "other/new", "other/old"].map(w.has)).toEqual([true, false, true]);
  expect(w.sh("git log -1 --format=%s")).toBe("mine\n");
});

test.if(testsSandbox)("--confine hides what links lead to from a program that finds them itself", async () => {
  using elsewhere = world({ files: { "folder/secret": "word-1", file: "word-2" } });
  using w = world({
    script: [bash("grep -R word- . ; bash job.sh")],
    files: { own: "word-3", "job.sh": "./shell -c 'echo ran'" },
  });
  for (const name of ["folder", "file", "folder/secret", "missing"])
    symlinkSync(elsewhere.path(name), w.path(name.replace("/", "-")));
  symlinkSync("/dev/null", w.path("null"));
  symlinkSync("/bin/sh", w.path("shell"));
  await w.run(["--auto", "--confine", "go"]);
  expect(w.results()[0].match(/word-\d|\bran\b/g)).toEqual(["word-3", "ran"]);
});

const COUNT = { properties: { n: { type: "integer" } }, required: ["n"] };
const answer = (value) => call("StructuredOutput", value);

test.each([
  ["an object for a schema that names no type", COUNT, [answer({ n: 1 })], { n: 1 }],
  ["no repaired value", { type: "object", ...COUNT }, [answer({ n: "1" }), answer({ n: 2 })], { n: 2 }],
  [
    "null, and names as they were given",
    { type: "object", properties: { none: { type: "null" }, command: {} }, required: ["none"] },
    [answer({ none: null, cmd: "ls" })],
    { none: null, cmd: "ls" },
  ],
])("--schema takes %s", async (_, schema, script, value) => {
  using w = world({ script, files: { "s.json": schema } });
  expect(await w.run(["--schema", "s.json", "go"])).toMatchObject({ code: 0, stdout: `${JSON.stringify(value)}\n` });
});

test("a misfit's correction calls only an undeclared property additional", async () => {
  const schema = { type: "object", ...COUNT, additionalProperties: false };
  using w = world({ script: [answer({ n: "x", extra: 1 }), answer({ n: 1 })], files: { "s.json": schema } });
  await w.run(["--schema", "s.json", "go"]);
  expect(w.results()[0]).toContain("integer");
  expect(w.results()[0].match(/"\w+"(?= does not match additional)/g)).toEqual(['"extra"']);
});

test("a listed command cannot write a file through an option of its own", async () => {
  const commands = ["git diff --output=a.txt", "git diff --output a.txt", "find . -fprint a.txt", "git diff --stat"];
  using w = world({ git: true, files: { "a.txt": "kept\n" }, script: [together(...commands.map((one) => bash(one)))] });
  await w.run(["--tools", "read,grep,bash(git diff *),bash(find *)", "--confine", "go"]);
  expect(w.results()).toEqual([...Array(3).fill(expect.stringContaining("denied")), "(no output)"]);
  expect(w.read("a.txt")).toBe("kept\n");
});

test("the manual's reviewer can look at a change, and can alter no file", async () => {
  const manual = await Bun.file(`${import.meta.dirname}/../../docs/config.md`).text();
  const reviewer = /```markdown\n(---\ndescription: Reviews[^`]*)/.exec(manual)[1].replace("subagent", "primary");
  const changes = ["rm a.txt", "mv sub/b.txt c", "git checkout .", "git diff --output=c", "git log > c"];
  using w = world({
    git: true,
    files: { ".opencode/agents/reviewer.md": reviewer, "a.txt": "a\n", "sub/b.txt": "b\n" },
    script: [together(...[...changes, "git diff"].map((one) => bash(one)))],
  });
  w.put("a.txt", "changed\n");
  expect((await w.run(["--agent", "reviewer", "go"])).stderr).not.toContain("not trusted");
  expect(w.results()).toEqual([...changes.map(() => "denied"), "+changed"].map((one) => expect.stringContaining(one)));
  expect(w.sh("git status --porcelain")).toBe(" M a.txt\n");
});
