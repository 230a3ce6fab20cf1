import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { expectValidHistory, userText } from "../support/history.js";
import { bash, call, together } from "../support/model.js";
import { seeded } from "../support/random.js";
import { SKIFF, until, world } from "../support/world.js";

const STORE = "~/.local/share/skiff/sessions.db";
const stepsIn = (body) => body.messages.filter(({ role }) => role === "assistant").length;
const integrity = (w) => new Database(w.path(STORE)).query("PRAGMA integrity_check").values();

test("killed at 100 random points of a task, it resumes each time with all that it had acknowledged", async () => {
  const random = seeded(7);
  const steps = [
    {
      text: "Looking.",
      pieceSize: 2,
      ...together(call("read", { filePath: "a.txt" }), call("glob", { pattern: "*" })),
    },
    bash("echo . >> runs"),
    call("task", { description: "side", prompt: "child", subagent_type: "general" }),
    call("edit", { filePath: "a.txt", oldString: "old", newString: "new" }),
  ];
  const task = (body) => (/resume|child/.test(userText(body)) ? "Fine." : steps[stepsIn(body)]);
  const points = new Set();
  for (let round = 0; round < 100; round++) {
    // A point is a number of requests and a moment more, so the points spread over the task on any machine.
    const [requests, moment, reached] = [random.below(7), random.below(12), Promise.withResolvers()];
    using w = world({
      files: { "a.txt": "old\n" },
      script: (body) => (w.llm.requests.length === requests && reached.resolve(), task(body)),
    });
    const { child, done } = w.start(["run", "--auto", "--format", "json", "TASK"]);
    await (requests ? Promise.race([reached.promise, done]) : Bun.sleep(moment * 3));
    await Bun.sleep(moment);
    child.kill("SIGKILL");
    const printed = (await done).stdout
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    const sent = w.turns().length;

    expect(await w.run(["--auto", "--continue", "resume"])).toMatchObject({ code: 0, stdout: "Fine.\n" });
    const resumed = w.turns().at(-1);
    expectValidHistory(resumed);
    if (sent) expect(userText(resumed)).toContain("TASK");
    for (const { part } of printed.filter(({ type }) => type === "tool_use")) {
      const { content } = resumed.messages.find(({ tool_call_id }) => tool_call_id === part.callID);
      const shortened = { read: "old", glob: "a.txt", task: `Fine.\n\n[task_id: ${part.state.metadata.sessionId}]` };
      expect(content).toBe(shortened[part.tool] ?? part.state.output);
    }
    if (w.has("runs"))
      expect([w.read("runs").length <= 2, JSON.stringify(resumed).includes(">> runs")]).toEqual([true, true]);
    expect(["old\n", "new\n"]).toContain(w.read("a.txt"));
    points.add(printed.length);
  }
  expect(points.size).toBeGreaterThan(4);
}, 240_000);

test("a command that was running at the kill is reported as interrupted", async () => {
  using w = world({ script: [bash("touch began; sleep 30")] });
  const { child, done } = w.start(["run", "go"]);
  await until(() => w.has("began"));
  child.kill("SIGKILL");
  await done;
  await w.run(["--continue", "again"]);
  expect(w.results()).toEqual([expect.stringContaining("Interrupted")]);
});

test("16 runs at once in one fresh home all finish", async () => {
  using w = world({
    git: true,
    script: (body) => (stepsIn(body) < 3 ? bash(`echo ${stepsIn(body)} >> ${userText(body)}`) : undefined),
  });
  const jobs = Array.from({ length: 16 }, (_, n) => `job${n}`);
  const results = await Promise.all(jobs.map((job) => w.run([job])));
  expect(results.filter(({ code }) => code !== 0)).toEqual([]);
  expect(jobs.map((job) => w.read(job))).toEqual(jobs.map(() => "0\n1\n2\n"));
  expect(JSON.parse((await w.skiff(["session", "list", "--format", "json"])).stdout)).toHaveLength(16);
});

test("a second process cannot drive, undo or delete a running session, but can fork it", async () => {
  using w = world({ script: [bash("touch began; until [ -e go ]; do sleep 0.05; done")] });
  const first = w.start(["run", "go"]);
  await until(() => w.has("began"));
  const [{ id }] = JSON.parse((await w.skiff(["session", "list", "--format", "json"])).stdout);
  for (const args of [["run", "--continue", "me too"], ["undo"], ["session", "delete", id]]) {
    expect(await w.skiff(args)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`process ${first.child.pid}`),
    });
  }
  expect((await w.run(["--continue", "--fork", "me too"])).code).toBe(0);
  expectValidHistory(w.turns().at(-1));
  w.put("go", "");
  expect((await first.done).code).toBe(0);
});

test("when the store cannot grow, the run fails clearly and nothing is corrupted", async () => {
  using w = world({ script: ["EARLIER", randomBytes(2_000_000).toHex().replace(/.{40}/g, "$& ")] });
  await w.run(["first"]);
  const limited = ["-c", "trap '' XFSZ; ulimit -f 1000; exec \"$0\" run --continue second", SKIFF];
  expect(await w.start(limited, { bin: "bash" }).done).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("disk may be full"),
  });
  expect((await w.run(["--continue", "third"])).code).toBe(0);
  expect(JSON.stringify(w.turns().at(-1))).toMatch(/first.*EARLIER.*second.*third/);
  expect(integrity(w)).toEqual([["ok"]]);
});

test("a change is stored together with the session's entry in the list, or not at all", async () => {
  using w = world();
  await w.run(["first"]);
  using db = new Database(w.path(STORE));
  const countFacts = () => db.query("SELECT count(*) FROM facts").values();
  const before = countFacts();
  db.run("CREATE TRIGGER cut_short BEFORE UPDATE ON sessions BEGIN SELECT RAISE(ABORT, 'cut short'); END");
  expect((await w.run(["--continue", "second"])).code).toBe(1);
  expect(countFacts()).toEqual(before);
  db.run("DROP TRIGGER cut_short");
  expect((await w.run(["--continue", "third"])).code).toBe(0);
  expect(JSON.stringify(w.turns().at(-1))).not.toContain('second"');
});

test("a store from a newer release, or a damaged one, is refused and left untouched", async () => {
  using w = world();
  w.put(STORE, "");
  const db = new Database(w.path(STORE));
  db.run("CREATE TABLE future (x); PRAGMA user_version = 99");
  db.close();
  for (const [bytes, cause] of [
    [w.read(STORE, null), "newer skiff"],
    [Buffer.alloc(5000, "junk"), "damaged"],
  ]) {
    w.put(STORE, bytes);
    expect(await w.run(["go"])).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
    expect(w.read(STORE, null)).toEqual(bytes);
  }
});
