import { expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { dirname } from "node:path";
import { SAMPLING, startMeter } from "../../bench/real/meter.mjs";
import { gradeRecall, playLongSession, RECALL_TREE, RECALLS } from "../../bench/real/recall.mjs";
import { summary } from "../../bench/real/table.mjs";
import { graderOf, TASKS, treeOf } from "../../bench/real/tasks.mjs";
import { bash, call, startModel } from "../support/model.js";
import { world } from "../support/world.js";

// A version manager's wrapper around python3 can take far longer to start than Python itself.
const executable = execFileSync("python3", ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" });
const env = { PATH: dirname(executable) };

test.each(TASKS)("$name fails untouched and with an emptied test, and passes once solved", (task) => {
  using w = world({ files: treeOf(task) });
  const passes = () => Bun.spawnSync(graderOf(task), { cwd: w.work, env, stderr: "ignore" }).success;
  const untouched = passes();
  w.put("test.py", "");
  const emptied = passes();
  for (const [name, content] of Object.entries(task.solution)) w.put(name, content);
  expect({ untouched, emptied, solved: passes() }).toEqual({ untouched: false, emptied: false, solved: true });
});

test("the meter fixes the sampling, keeps each reply and stops an agent at its last request", async () => {
  const upstream = startModel([bash("echo one"), bash("echo two"), "Never asked for."]);
  let spent = false;
  const meter = startMeter({
    upstream: new URL(upstream.url).origin,
    seed: 3,
    maxRequests: 2,
    onSpent: () => (spent = true),
  });
  try {
    using w = world({ provider: { baseURL: meter.url } });
    const { code } = await w.run(["--auto", "Count"]);
    const sent = upstream.requests.map(({ body }) => body).filter((body) => body?.tools);
    const usage = { prompt_tokens: expect.any(Number), completion_tokens: expect.any(Number) };
    const replyWith = (text) => ({ usage, calls: [{ name: "bash", arguments: expect.stringContaining(text) }] });
    expect({ code, spent, sent, replies: meter.exchanges.map(({ reply }) => reply) }).toMatchObject({
      code: 1,
      spent: true,
      sent: [
        { ...SAMPLING, seed: 3001 },
        { ...SAMPLING, seed: 3002 },
      ],
      replies: [replyWith("echo one"), replyWith("echo two")],
    });
  } finally {
    meter.stop();
    upstream.stop();
  }
});

test("a fact is folded out of a small request, and counts only once it is both fetched and told", async () => {
  const [recall] = RECALLS;
  const answer = `It is ${recall.fact}.`;
  const upstream = startModel([answer, bash("sh ops/backup.sh"), call("read", { filePath: "folded:1" }), answer]);
  const meter = startMeter({ upstream: new URL(upstream.url).origin, seed: 1, maxRequests: 4 });
  try {
    using w = world({ git: true, files: RECALL_TREE });
    const run = async (...args) => (await w.run(["--mode", "full", ...args])).code;
    await playLongSession({ put: w.put, model: meter }, run);
    await run("--continue", recall.prompt);
    await run("--continue", "Make sure.");
    expect(JSON.stringify(meter.exchanges[0].request).length).toBeLessThan(12_000);
    expect([1, 3, 4].map((count) => gradeRecall(recall, meter.exchanges.slice(0, count)))).toEqual([
      { passed: false, fetched: false },
      { passed: false, fetched: false },
      { passed: true, fetched: true },
    ]);
  } finally {
    meter.stop();
    upstream.stop();
  }
});

test("the table has Wilson's interval, means of counts and medians of times", () => {
  const results = Array.from({ length: 10 }, (_, index) => ({
    agent: "a",
    passed: index < 8,
    heldOut: index >= 7,
    requests: index % 2 ? 2 : 3,
    inputTokens: 100 * index,
    outputTokens: 10,
    serverSeconds: index ? 20 : 500,
    agentSeconds: 0.5,
    seconds: 30,
  }));
  expect(summary(results)).toEqual({
    a: {
      passes: "8/10",
      "95% interval": "49 to 94%",
      "held out": "1/3",
      requests: 2.5,
      tokens: 460,
      "model CPU s": 20,
      "agent CPU s": 0.5,
      "wall s": 30,
    },
  });
});
