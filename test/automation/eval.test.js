import { expect, test } from "bun:test";
import { isAlive } from "../sdk/support.js";
import { bash, refusal } from "../support/model.js";
import { until, world } from "../support/world.js";

const scenario = (name, setup = 'echo start > "$1/f"') => ({
  [`s/${name}/prompt.txt`]: `\ufeff${name}\r\n`,
  [`s/${name}/setup.sh`]: setup,
  [`s/${name}/check.sh`]: 'grep -q start "$1/f" && grep -q solved "$1/f"',
});

function script({ messages }) {
  const usage = { prompt_tokens: 100, completion_tokens: 10, prompt_tokens_details: { cached_tokens: 50 } };
  if (messages[1].content === "down") return refusal(402, "Out of credits");
  if (messages[1].content === "hangs") return { text: "Hm", end: "hang" };
  return {
    usage,
    ...(messages[1].content === "easy" && messages.length === 2 ? bash("echo solved >> f") : { text: "Done." }),
  };
}

test("eval grades each attempt, counts outages apart, and keeps traces and trees", async () => {
  const files = {
    ...scenario("easy"),
    ...scenario("hard"),
    ...scenario("down"),
    ...scenario("unready", "exit 1"),
    "s/lib/x.sh": "",
  };
  using w = world({
    script,
    files,
    git: true,
    config: { permission: { bash: "ask" } },
    model: { cost: { input: 1, output: 1 } },
  });
  const { code, stdout, stderr } = await w.skiff([
    "eval",
    "s",
    "--auto",
    "--attempts",
    "2",
    "--jobs",
    "3",
    "--json",
    "--out",
    "out",
  ]);
  const rows = JSON.parse(stdout);
  const statuses = [
    ["down", "outage"],
    ["easy", "passed"],
    ["hard", "failed"],
    ["unready", "broken"],
  ];
  expect(rows.map((row) => [row.scenario, row.status])).toEqual(statuses.flatMap((pair) => [pair, pair]));
  expect(rows[3]).toMatchObject({ attempt: 2, passed: true, requests: 2, toolCalls: 1, tokens: 220, cacheShare: 0.5 });
  expect(rows[3].cost).toBeCloseTo(220e-6, 9);
  expect(rows[3].peakMemory).toBeWithin(10e6, 1e9);
  expect([code, w.read("out/easy/2/tree/f"), w.has("out/easy/2/trace/requests.jsonl")]).toEqual([
    1,
    "start\nsolved\n",
    true,
  ]);
  expect(stderr).toContain("[8/8]");
});

test("shards share the scenarios out, and the table sums them up", async () => {
  using w = world({ script, files: { ...scenario("down"), ...scenario("easy"), ...scenario("hard") } });
  const shard = (which) => w.skiff(["eval", "s", "--shard", which, "--out", `out${which[0]}`]);
  const [first, second] = [await shard("1/2"), await shard("2/2")];
  expect(first.stdout).toMatch(/^down +0\/0 +1 .*\nhard +0\/1 +0 .*\nTotal +0\/1 +1 /m);
  expect(second).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Total +1\/1 +0 +2 +1 +220 +50% /m) });
});

test("bad input stops eval with its cause, and is no failure of a scenario", async () => {
  using w = world({ files: { ...scenario("easy"), ...scenario("hard"), "half/a/prompt.txt": "x" } });
  const cases = [
    [["nowhere"], "not a folder"],
    [["half"], "has no check.sh"],
    [["s", "--shard", "0/2"], "from 1 to N"],
    [["s", "--out", "s"], "not empty"],
    [["s", "-m", "lab/typo"], "Unknown model"],
    [["s", "--max-steps", "x"], "--max-steps"],
  ];
  for (const [args, words] of cases)
    expect(await w.skiff(["eval", ...args], { env: { TMPDIR: w.root } })).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining(words),
    });
});

test("a scenario's own faults are named, and stop no other", async () => {
  const files = {
    ...scenario("config", 'echo "{" > opencode.json'),
    ...scenario("gone", 'rmdir "$1"'),
    ...scenario("loud", "echo first; echo no such package >&2; exit 3"),
    ...scenario("stuck"),
    "s/stuck/check.sh": "sleep 60",
    ...scenario("served", "sleep 60 & echo $! > pid"),
    "s/served/check.sh": 'grep -q sleep "/proc/$(cat pid)/cmdline" || ps -o command= -p "$(cat pid)" | grep -q sleep',
    ...scenario("windows", '\ufeffset -e\r\ncp "$(dirname "$0")/fixture" "$1/f"\r\n'),
    "s/windows/fixture": "start solved",
  };
  using w = world({ script, files });
  const { stdout } = await w.skiff(["eval", "s", "--json", "--jobs", "2", "--script-timeout", "2", "--out", "out"]);
  expect(JSON.parse(stdout).map(({ status, error }) => [status, error])).toEqual([
    ["broken", expect.stringContaining("not valid JSON")],
    ["broken", expect.stringContaining("does not exist")],
    ["broken", "setup.sh exited 3: no such package"],
    ["passed", undefined],
    ["failed", expect.stringContaining("--script-timeout")],
    ["passed", undefined],
  ]);
  expect(isAlive(w.read("out/served/1/tree/pid").trim())).toBe(false);
});

test("a provider that is still down at the time limit is an outage, whatever the check would say", async () => {
  const files = { ...scenario("idle"), "s/idle/check.sh": "true" };
  using w = world({ script: () => refusal(503, "Overloaded"), files });
  const { stdout } = await w.skiff(["eval", "s", "--json", "--timeout", "2", "--out", "out"]);
  expect(JSON.parse(stdout)).toMatchObject([{ status: "outage", passed: false, error: "Overloaded" }]);
});

test("an interrupted eval reports what had finished", async () => {
  using w = world({ script, files: { ...scenario("easy"), ...scenario("hangs") } });
  const { child, done } = w.start(["eval", "s", "--json", "--out", "out"]);
  await until(() => w.turns().length === 3);
  child.kill("SIGINT");
  const { code, stdout } = await done;
  expect([code, JSON.parse(stdout).map((row) => row.scenario)]).toEqual([130, ["easy"]]);
});

test("stats counts subagents, and neither a fork's copies nor a replay", async () => {
  const usage = { prompt_tokens: 1000, completion_tokens: 100, prompt_tokens_details: { cached_tokens: 250 } };
  const calls = [
    { name: "task", args: { description: "d", prompt: "p", subagent_type: "general" } },
    ...bash("true").calls,
  ];
  const replies = [{ calls }, { text: "Child." }, { text: "Parent." }, { text: "Fork." }, { text: "Elsewhere." }];
  using w = world({
    script: replies.map((reply) => ({ ...reply, usage })),
    model: { cost: { input: 1000, output: 2500 } },
    files: { "~/other/a": "" },
  });
  const stats = async (...args) => JSON.parse((await w.skiff(["stats", "--json", ...args])).stdout);
  expect((await stats()).sessions).toBe(0);
  await w.run(["--trace", w.path("~/t"), "go"]);
  await w.run(["--continue", "--fork", "more"]);
  await w.run(["--dir", w.path("~/other"), "go"]);
  expect((await w.run(["--replay", w.path("~/t"), "go"])).code).toBe(0);

  expect(await stats("--days", "2")).toMatchObject({
    sessions: 3,
    total: { requests: 5, tokens: 5500, cacheShare: 0.25, cost: 6.25 },
    models: [{ name: "lab/m", requests: 5 }],
    projects: [
      { name: w.work, requests: 4 },
      { name: w.path("~/other"), requests: 1 },
    ],
    tools: [
      { name: "task", requests: 1, cost: 0.625 },
      { name: "bash", requests: 1, tokens: 550 },
    ],
  });
  expect((await stats("--project", "", "--days", "0")).total.requests).toBe(4);
  expect((await w.skiff(["stats"])).stdout).toMatch(/^~\/other +1 +1\.1k +25% +\$1\.25 +█{5}$/m);
});

test("--until holds an attempt to the visible tests, and the grader alone decides", async () => {
  const files = { ...scenario("hard"), "s/hard/until.txt": "grep -q visible f\r\n" };
  using w = world({ script: ["Done.", bash("echo visible >> f"), "Fixed."], files });
  const { code, stdout } = await w.skiff(["eval", "--until", "s", "--json"]);
  expect({ code, trials: JSON.parse(stdout) }).toMatchObject({
    code: 1,
    trials: [{ passed: false, check: { status: "passed", rounds: 2, command: "grep -q visible f" } }],
  });
  expect(w.llm.requests.filter(({ raw }) => /check\.sh|solved/.test(raw))).toEqual([]);
});

test("--until is refused without visible tests, and with the grader", async () => {
  using w = world({ files: scenario("hard") });
  expect((await w.skiff(["eval", "s", "--until"])).stderr).toContain("until.txt");
  expect((await w.skiff(["eval", "s", "--until", `bash ${w.path("s/hard/check.sh")} .`])).stderr).toContain("grades");
  expect(w.llm.requests).toEqual([]);
});

test("a check that cannot run is the scenario's fault, not the model's", async () => {
  const files = {
    ...scenario("missing"),
    "s/missing/check.sh": "no-such-test-runner",
    ...scenario("plain"),
    "s/plain/check.sh": "./f",
  };
  using w = world({ script, files });
  const { stdout } = await w.skiff(["eval", "s", "--json", "--out", "out"]);
  expect(JSON.parse(stdout)).toMatchObject([
    { status: "broken", error: expect.stringContaining("check.sh exited 127") },
    { status: "broken", error: expect.stringContaining("check.sh exited 126") },
  ]);
});
