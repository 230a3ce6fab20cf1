// Undo through the built program.
import { describe, expect, test } from "bun:test";
import { Database } from "bun:sqlite";
import { cpSync, existsSync, readFileSync, rmSync, utimesSync } from "node:fs";
import { bash, call } from "../support/model.js";
import { until, world } from "../support/world.js";

const files = { a: "a\n", b: "b\n" };
const STORE = "~/.local/share/skiff/checkpoints";
const write = (filePath, content) => call("write", { filePath, content });
const contents = (w, ...names) => Object.fromEntries(names.map((name) => [name, w.has(name) ? w.read(name) : null]));
const sessionOf = async (run) => JSON.parse((await run).stdout.split("\n")[0]).sessionID;

function inStore(w, sql) {
  using db = new Database(w.path(`${STORE}/copies.db`));
  return db.query(sql).all();
}

test("turns are undone and redone one at a time, by other processes", async () => {
  using w = world({
    script: [write("d/new", "new\n"), bash("echo 1 >> a"), "Done.", bash("rm a b")],
    files,
    git: true,
  });
  await w.run(["first"]);
  expect((await w.skiff(["diff"])).stdout).toContain(" a\n+1\n");
  await w.run(["--continue", "second"]);

  const seen = [];
  for (const command of ["undo", "undo", "redo", "redo"])
    seen.push({ code: (await w.skiff([command])).code, status: w.sh("git status --short") });
  expect(seen).toEqual(
    [" M a\n?? d/\n", "", " M a\n?? d/\n", " D a\n D b\n?? d/\n"].map((status) => ({ code: 0, status })),
  );
});

test("a turn ends with what it changed, and its undo with a count", async () => {
  const script = [write("new", "1\n2\n"), bash("git switch -qc fix; git rm -q b; echo x > dev.db")];
  using w = world({ script, files: { ...files, ".gitignore": "*.db\n" }, git: true });
  const head = w.sh("git rev-parse --short=7 HEAD").trim();
  expect((await w.run(["go"])).stderr).toContain(
    `Changed 2 files (+2 -1) and 1 ignored file · git: HEAD moved from main to fix, branch fix created at ${head}, index changed\n`,
  );
  expect((await w.skiff(["undo"])).stdout).toEndWith("\n  1 file restored, 2 removed, git's state restored.\n");
});

test("the user's edits during and after the turn survive, and a kept file is named but is no failure", async () => {
  const meanwhile = () => {
    w.sh("echo user >> b");
    return bash("echo agent >> b");
  };
  using w = world({ script: [bash("echo agent >> a; echo agent > report.txt"), meanwhile], files, git: true });
  await w.run(["go"]);
  w.sh("echo user >> report.txt");
  expect(await w.skiff(["undo"])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/report\.txt.*changed since[^]*2 files restored, 1 kept\.\n$/),
  });
  expect(contents(w, "a", "b", "report.txt")).toEqual({ a: "a\n", b: "b\nuser\n", "report.txt": "agent\nuser\n" });
});

test("an undo that cannot restore a file says so, and exits 1", async () => {
  using w = world({ script: [bash("rm a")], files });
  await w.run(["go"]);
  rmSync(w.path(STORE), { recursive: true });
  expect(await w.skiff(["undo"])).toMatchObject({
    code: 1,
    stdout: "Only partly undid: go\n  FAILED   a: the saved copy of it is missing\n  0 files restored, 1 failed.\n",
  });
});

test("what the user saved during a command is kept where undo says, across later prompts", async () => {
  using w = world({ script: [bash("touch ../up; until [ -e ../saved ]; do sleep 0.02; done")], files, git: true });
  const run = w.run(["--mode", "full", "go"]);
  await until(() => w.has("../up"));
  w.sh("echo mine > b; touch ../saved");
  await run;
  const [, copy] = /kept for 30 days:\n +(\S+)/.exec((await w.skiff(["undo"])).stdout);
  await w.run(["--continue", "again"]);
  await w.skiff(["session", "prune", "--older-than", "90d"]);
  expect(readFileSync(copy, "utf8")).toBe("mine\n");
});

test("a damaged store of copies is named by doctor, whose advice mends it", async () => {
  using w = world({ script: [write("a", "new"), "Done.", bash("echo more >> b"), "Done."], files });
  await w.run(["first"]);
  w.put(`${STORE}/copies.db`, w.read(`${STORE}/copies.db`, null).fill(7, 0, 100));
  const advice = /copies\.db is damaged.*Delete \S+checkpoints/;
  expect(await w.skiff(["doctor"])).toMatchObject({ code: 1, stdout: expect.stringMatching(advice) });
  w.sh(`cd ${w.path(STORE)}; rm copies.db*; mkdir copies.db`);
  expect((await w.skiff(["doctor"])).stdout).toMatch(/Cannot use \S+copies\.db: (?!.*Delete)/);
  rmSync(w.path(STORE), { recursive: true });
  await w.run(["second"]);
  expect({ code: (await w.skiff(["undo"])).code, b: w.read("b") }).toEqual({ code: 0, b: "b\n" });
});

test("--dry-run lists, --keep unticks, and --only takes back the code or the conversation", async () => {
  using w = world({ script: [bash("echo 1 | tee -a a b"), "Done.", "Noted.", bash("echo 2 >> a"), "Done."], files });
  await w.run(["first"]);
  expect((await w.skiff(["undo", "--dry-run"])).stdout).toBe("restore  a\nrestore  b\n");
  expect((await w.skiff(["undo", "--dry-run", "--keep", "b"])).stdout).toMatch(/^restore +a\nkept +b:/);
  for (const flags of [[], ["--dry-run"]]) expect((await w.skiff(["undo", ...flags, "--keep", "typo"])).code).toBe(1);
  expect((await w.skiff(["undo", "ses_x"])).stderr).toContain("--session ses_x");
  await w.skiff(["undo", "--only", "code", "--keep", "b"]);
  expect(contents(w, "a", "b")).toEqual({ a: "a\n", b: "b\n1\n" });
  await w.run(["--continue", "second"]);
  expect(JSON.stringify(w.turns().at(-1))).toMatch(/first[^]*has undone your changes to [^ ]*\/a\./);

  await w.run(["--continue", "third"]);
  expect((await w.skiff(["undo", "--only", "conversation"])).stdout).toContain("No file was changed.");
  await w.run(["--continue", "fourth"]);
  expect({ a: w.read("a"), remembered: JSON.stringify(w.turns().at(-1)).includes("third") }).toEqual({
    a: "a\n2\n",
    remembered: false,
  });
});

describe("a turn can be undone after", () => {
  const script = () => [bash("echo 1 >> a"), bash("git checkout -q .; rm -rf .git dev.db; touch ../up; sleep 60")];
  async function stopped(signal) {
    const w = world({ script: script(), files: { ...files, ".gitignore": "*.db\n" }, git: true });
    w.sh("echo mine >> b; echo rows > dev.db");
    const { child, done } = w.start(["run", "--mode", "full", "go"]);
    await until(() => w.has("../up"));
    child.kill(signal);
    await done;
    return w;
  }

  test.each(["SIGINT", "SIGKILL"])("%s during a command", async (signal) => {
    using w = await stopped(signal);
    await w.skiff(["undo"]);
    expect({ ...contents(w, "a", "b", "dev.db"), log: w.sh("git log --format=%s") }).toEqual({
      a: "a\n",
      b: "b\nmine\n",
      "dev.db": "rows\n",
      log: "start\n",
    });
  });

  test("a kill and a later turn, without taking what the user wrote in between", async () => {
    using w = await stopped("SIGKILL");
    await Bun.sleep(400);
    w.put("later", "mine");
    await w.run(["--continue", "next"]);
    await w.skiff(["undo"]);
    await w.skiff(["undo"]);
    expect(contents(w, "b", "later")).toEqual({ b: "b\nmine\n", later: "mine" });
  });
});

test("an undo and a redo that are killed are finished by running them again", async () => {
  const many = Object.fromEntries(Array.from({ length: 150 }, (_, n) => [`s/${100 + n}`, `old ${n}\n`]));
  using w = world({ script: [write("first", "x"), "Done.", bash("sed -i s/old/new/ s/*")], files: many });
  await w.run(["first"]);
  await w.run(["--continue", "second"]);
  for (const [command, text] of Object.entries({ undo: "old", redo: "new" })) {
    const { child, done } = w.start([command]);
    for (const end = Date.now() + 30_000; !w.read("s/101").startsWith(text) && Date.now() < end;) Bun.sleepSync(0.2);
    child.kill("SIGKILL");
    await done;
    if (!w.read("s/249").startsWith(text)) {
      expect((await w.run(["--continue", "next"])).stderr).toContain("was cut short");
      await w.skiff([command]);
    }
    expect({ count: w.sh(`grep -l ${text} s/* | wc -l; ls -A s | wc -l`), first: w.has("first") }).toEqual({
      count: "150\n150\n",
      first: true,
    });
  }
});

test("what another skiff changes during a command is that skiff's", async () => {
  const waiting = bash("touch ../up; until [ -e ../go ]; do sleep 0.02; done; sh change.sh");
  const script = [waiting, write("b", "other\n"), bash("echo other > c"), "Done.", "Done."];
  using w = world({ script, files: { ...files, "change.sh": "echo mine > a" }, git: true });
  const first = sessionOf(w.json(["--mode", "full", "first"]));
  await until(() => w.has("../up"));
  const second = await sessionOf(w.json(["second"]));
  w.put("../go", "");
  await w.skiff(["undo", "--session", await first]);
  expect(contents(w, "a", "b", "c")).toEqual({ a: "a\n", b: "other\n", c: "other\n" });
  await w.skiff(["undo", "--session", second]);
  expect(contents(w, "b", "c")).toEqual({ b: "b\n", c: null });
});

test("a plain command whose target cannot be saved needs a person, even with --auto", async () => {
  using w = world({ script: [bash("echo x > huge"), bash("mv huge moved")], files });
  w.sh("truncate -s 5G huge");
  await w.run(["--auto", "go"]);
  expect({ result: w.results()[0], size: w.sh("stat -c %s moved") }).toEqual({
    result: expect.stringContaining("Undo could not bring back"),
    size: `${5 * 2 ** 30}\n`,
  });
});

test("write says how much it replaced of a file that the model never read", async () => {
  const script = [write("notes", "x"), call("read", { filePath: "a" }), write("a", "x")];
  using w = world({ script, files: { ...files, notes: "1\n2\n3\n" } });
  await w.run(["go"]);
  expect(w.results()).toEqual([expect.stringContaining("replaced 3 lines"), expect.any(String), "Replaced a."]);
});

test("skiff diff is whole, and an edit's own diff says where it is cut", async () => {
  const text = (word) => Array.from({ length: 4000 }, (_, n) => `${word} ${n} ${"-".repeat(n ? 60 : 3000)}\n`).join("");
  using w = world({ script: [write("long", text("new"))], files: { long: text("old") }, git: true });
  const { calls } = await w.json(["go"]);
  expect(calls[0].metadata.diff).toMatch(/\[The diff is cut: \d+ more changed lines are not shown\.\]\n$/);
  w.put("../patch", (await w.skiff(["diff"])).stdout);
  expect(w.sh("git apply -R -p0 ../patch && git status --short")).toBe("");
});

test("undo finds its session from a subfolder after `.git` was deleted", async () => {
  using w = world({ script: [bash("rm -rf ../.git")], files: { "app/a": "a\n" }, git: true });
  await w.run(["--mode", "full", "go"], { cwd: w.path("app") });
  await w.skiff(["undo"], { cwd: w.path("app") });
  expect(w.sh("git log --format=%s; git status --short")).toBe("start\n");
});

test("a turn that only reads copies nothing", async () => {
  using w = world({ script: [call("read", { filePath: "a" }), bash("cat b")], files, git: true });
  w.put("untracked", "mine");
  await w.run(["go"]);
  expect({ result: w.results()[1], store: w.has(STORE) }).toEqual({ result: "b\n", store: false });
});

test("a turn that release 0.1.0 recorded is undone and redone", async () => {
  using w = world();
  cpSync(`${import.meta.dirname}/../session/format-1`, w.path("~/.local/share/skiff"), { recursive: true });
  using db = new Database(w.path("~/.local/share/skiff/sessions.db"));
  const { id, root } = db.query("SELECT id, root FROM sessions WHERE info ->> 'title' = 'Main (fork #1)'").get();
  db.run("UPDATE facts SET data = replace(data, ?, ?)", [root, w.work]);
  const [{ path, after }] = db
    .query("SELECT data ->> '$.entry.changes' AS changes FROM facts WHERE session = ? AND changes IS NOT NULL")
    .all(id)
    .flatMap(({ changes }) => JSON.parse(changes));
  w.put(path, w.read(`${STORE}/${after.split(":")[2]}`));
  while (w.read(path).includes("the note")) expect((await w.skiff(["undo", "--session", id])).code).toBe(0);
  expect(w.read(path)).toContain("teh note");
  await w.skiff(["redo", "--session", id]);
  expect(w.read(path)).toContain("the note");
});

describe("copies", () => {
  const count = (w) => inStore(w, "SELECT hash FROM copies").length;

  test("go with the last session that needs them", async () => {
    using w = world({ script: [bash("rm a"), "Done.", "Forked."], files, git: true });
    w.put("untracked", "private");
    const source = await sessionOf(w.json(["go"]));
    const fork = await sessionOf(w.json(["--continue", "--fork", "more"]));
    await w.skiff(["session", "delete", source]);
    expect(count(w)).toBe(1);
    for (let turn = 0; turn < 2; turn++) await w.skiff(["undo", "--session", fork]);
    expect(w.read("a")).toBe("a\n");
    await w.skiff(["session", "delete", fork]);
    expect({ copies: count(w), left: w.sh(`cd ${STORE}; find . -mindepth 2`) }).toEqual({ copies: 0, left: "" });
  });

  test("go at 30 days after any run, but never those of a latest turn, however large", async () => {
    const edits = ["1", "2", "3", "4"].flatMap((text) => [write("a", text), "Done."]);
    using w = world({ script: [...edits, "Hello."], files });
    for (let turn = 0; turn < 4; turn++) await w.run(["--continue", "edit"]);
    const old = new Date(Date.now() - 31 * 86_400_000);
    w.put(`${STORE}/${"0".repeat(40)}`, "from 0.1.0");
    for (const name of ["swept", "0".repeat(40)]) utimesSync(w.path(`${STORE}/${name}`), old, old);
    inStore(w, `UPDATE copies SET used = ${old.getTime()}, size = 1e9`);
    await w.run(["hello"]);
    expect({ copies: count(w), legacy: existsSync(w.path(`${STORE}/${"0".repeat(40)}`)) }).toEqual({
      copies: 3,
      legacy: false,
    });
  });
});

test("a tracked file that .gitignore also matches is in the diff, even if it had uncommitted changes", async () => {
  using w = world({
    files: { "kept.log": "one\n" },
    git: true,
    script: [bash("echo three >>kept.log; echo x >new.log")],
  });
  w.sh("echo '*.log' >.gitignore; echo two >>kept.log");
  expect(await w.run(["go"])).toMatchObject({ code: 0 });
  const { stdout } = await w.skiff(["diff"]);
  expect(stdout).toContain("+three");
  expect(stdout).not.toContain("+x");
});
