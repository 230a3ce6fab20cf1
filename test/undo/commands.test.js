import { expect, test } from "bun:test";
import { bash, call } from "../support/model.js";
import { until, world } from "../support/world.js";

const files = { a: "a\n", b: "b\n" };

test("turns are undone and redone one at a time, by other processes", async () => {
  const script = [call("write", { filePath: "d/new", content: "new\n" }), bash("echo 1 >> a"), "Done.", bash("rm a b")];
  using w = world({ script, files, git: true });
  const status = () => w.sh("git status --short");
  await w.run(["first"]);
  expect((await w.skiff(["diff"])).stdout).toContain(" a\n+1\n");
  await w.run(["--continue", "second"]);

  const seen = [];
  for (const command of ["undo", "undo", "redo", "redo"]) seen.push([(await w.skiff([command])).code, status()]);
  expect(seen).toEqual([" M a\n?? d/\n", "", " M a\n?? d/\n", " D a\n D b\n?? d/\n"].map((lines) => [0, lines]));
});

test("the user's edits during and after the turn survive, and a kept file is named", async () => {
  const meanwhile = () => {
    w.sh("echo user >> b");
    return bash("echo agent >> b");
  };
  using w = world({ script: [bash("echo agent >> a; echo agent > report.txt"), meanwhile], files, git: true });
  await w.run(["go"]);
  w.sh("echo user >> report.txt");
  const { stdout, stderr } = await w.skiff(["undo"]);
  expect(stdout + stderr).toMatch(/report\.txt.*changed since/);
  expect(["a", "b", "report.txt"].map((name) => w.read(name))).toEqual(["a\n", "b\nuser\n", "agent\nuser\n"]);
});

test.each([
  ["SIGINT", "b\n"],
  ["SIGKILL", "b\n2\n"],
])("a turn ended by %s can be undone", async (signal, b) => {
  using w = world({ script: [bash("echo 1 >> a"), bash("echo 2 >> b; touch ../up; sleep 60")], files, git: true });
  const { child, done } = w.start(["run", "--auto", "go"]);
  await until(() => w.has("../up"));
  child.kill(signal);
  await done;
  await w.skiff(["undo"]);
  expect([w.read("a"), w.read("b")]).toEqual(["a\n", b]);
});

test("a turn that only reads copies nothing", async () => {
  using w = world({ script: [call("read", { filePath: "a" }), bash("cat b")], files, git: true });
  w.put("untracked", "mine");
  await w.run(["go"]);
  expect([w.results()[1], w.has("~/.local/share/skiff/checkpoints")]).toEqual(["b\n", false]);
});
