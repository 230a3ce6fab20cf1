import { expect, test } from "bun:test";
import { readdirSync, statSync } from "node:fs";
import * as table from "../../src/workspace/process-table.ts";
import { heard, isAlive, onJob, untilFile } from "../support/jobs.js";
import { bash, call, together } from "../support/model.js";
import { testsSandbox } from "../support/sandbox.js";
import { KEY, until, world } from "../support/world.js";

const background = (command, more) => bash(command, { background: true, ...more });
const SLOW = { env: { OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS: "100" } };
const lastMessage = (body) => heard({ messages: body.messages.slice(-1) });
const anonymous = (text) => text.replace(/sh_[\da-f]{10}/g, "ID");

const SERVER = `
const server = require("http").createServer((request, response) => {
  if (request.url === "/crash") response.end("crashing", () => { throw new Error("BOOM-" + 6 * 7); });
  else response.end("served " + require("fs").readFileSync("page.txt"));
});
server.listen(0, "127.0.0.1", () => { require("fs").writeFileSync("port", String(server.address().port)); console.log("listening"); });`;

test("a dev server is started, fetched with no ask, crashes, is reported, and is started again", async () => {
  const fetchOwn = (path) => async () => {
    await until(() => w.has("port") && w.read("port"));
    return call("webfetch", { url: `http://127.0.0.1:${w.read("port")}${path}` });
  };
  const script = [
    background("echo $$ >pid; exec node server.js"),
    fetchOwn("/"),
    () => call("webfetch", { url: `${w.llm.url}/models` }),
    fetchOwn("/crash"),
    async () => (await until(() => !isAlive(w, "pid")), bash("rm port; sleep 0.2")),
    bash("node server.js &"),
    fetchOwn("/"),
  ];
  using w = world({ script, files: { "server.js": SERVER, "page.txt": "hello" } });
  const { code, stderr } = await w.run(["go"]);
  const [started, page, foreign, crash, next, restarted, again] = w.results().map(anonymous);
  expect({ code, started, page, foreign, told: crash + next, restarted, again }).toEqual({
    code: 0,
    started: expect.stringContaining("Running as job ID"),
    page: "served hello",
    foreign: expect.not.stringContaining('"data"'),
    told: expect.stringMatching(/Job ID \(.*node server.js\) exited with code 1\.[^]*BOOM-42/),
    restarted: expect.stringContaining("left a process running, as job ID"),
    again: "served hello",
  });
  expect(anonymous(stderr)).toMatch(/permission webfetch[^]*Ended 1 job with the run: ID \(node server.js &\)/);
});

test("a test runner in watch mode reports a change", async () => {
  const files = {
    "a.test.js": 'require("node:test")("sum", () => require("assert").equal(require("./sum.js"), 4));',
    "sum.js": "module.exports = 3;",
  };
  const script = [
    background("sleep 0.4; node --watch a.test.js"),
    onJob({ until: "Failed running" }),
    call("write", { filePath: "other.js", content: "module.exports = 4;" }),
    bash("cat other.js > sum.js"),
    onJob({ until: "Completed running" }),
    onJob({ kill: true }),
    call("job", {}),
  ];
  using w = world({ script, files });
  await w.run(["go"]);
  const [, failing, , , passing, killed, listed] = w.results().map(anonymous);
  expect({ failing, passing, killed, listed }).toEqual({
    failing: expect.stringContaining("Failed running"),
    passing: expect.stringMatching(/^(?![^]*Failed running)[^]*Completed running/),
    killed: "[Job ID was killed]",
    listed: "ID (sleep 0.4; node --watch a.test.js) was killed",
  });
});

test("a debugger is stepped on a terminal, and each result holds only what is new", async () => {
  const script = [
    bash("python3 -m pdb sum.py", { tty: true }),
    onJob({ input: "next\n", until: "-> total \\+= 2[^]*\\(Pdb\\)" }),
    onJob({ input: "next\np total\n", until: "^42$[^]*\\(Pdb\\)" }),
    onJob({ input: "\x04", wait: 20_000 }),
  ];
  using w = world({ script, files: { "sum.py": "total = 40\ntotal += 2\nprint(total)\n" } });
  await w.run(["go"]);
  const [first, stepped, printed, quit] = w.results().map(anonymous);
  expect({ opening: first + stepped, printed, quit }).toEqual({
    opening: expect.stringMatching(/Still running, as job ID/),
    printed: expect.stringMatching(/^\(Pdb\) next\n(?![^]*total = 40)[^]*^42$/m),
    quit: expect.stringContaining("[Job ID exited with code 0]"),
  });
  expect(first + stepped).toContain("-> total = 40");
});

const LATE = "sleep 0.4; echo FIN";

test.concurrent.each([
  ["a shell", "bash --norc", `${LATE}\n`, "FIN", /^FIN$/m],
  ["a shell, with lines typed ahead", "bash --norc", `sleep 0.2\n${LATE} # ${"x".repeat(150)} FIN\n`, "FIN", /^FIN$/m],
  ["a shell, waiting for its next prompt", "PS1='ok: ' bash --norc", `${LATE}\n`, "ok:", /^FIN$/m],
  ["Python", "python3 -q", 'import time; time.sleep(0.4); print("FIN")\n', "FIN", /^FIN$/m],
  ["a program that repeats it", "echo go; read x; sleep 0.4; echo $x; read x", "FIN\n", "FIN", /^FIN\nFIN$/m],
  ["a program with no echo", "stty -echo; echo go; cat", "FIN\n", "^FIN$", /^FIN$/m],
])("until does not take the echo of an input for the answer of %s", async (_, command, input, pattern, answer) => {
  using w = world({ script: [bash(command, { tty: true }), onJob({ input, until: pattern, wait: 8000 })] });
  await w.run(["--auto", "go"]);
  expect(w.results()[1]).toMatch(answer);
  expect(w.results()[1]).not.toContain("No match yet");
});

test("until does not take the echo of an earlier call's input for the answer", async () => {
  const typing = onJob({ input: `${LATE}\n`, wait: 0 });
  using w = world({ script: [bash("bash --norc", { tty: true }), typing, onJob({ until: "FIN" })] });
  await w.run(["--auto", "go"]);
  expect(w.results()[2]).toMatch(/^FIN$/m);
});

test.if(testsSandbox)("the sandbox is not blamed for a silent command that was killed or timed out", async () => {
  const ended = ["touch a; sleep 30 & kill $!; wait $!", "touch a; timeout 0.1 sleep 30", "touch a; exit 1"];
  using w = world({ script: ended.map((command) => bash(command)) });
  await w.run(["go"]);
  expect(w.results()).toEqual(["[Exit code 143]", "[Exit code 124]", expect.stringContaining("sandbox may")]);
});

test("a terminal shows a full-screen program as it stands, masks secrets, and keeps the shell's state", async () => {
  const draw = `printf '\\033[2J\\033[3;5Hthird\\033[1;1Hfirst\\033[4;1H'; [ -t 0 ] && cat key; export SET=on`;
  using w = world({ script: [bash(draw, { tty: true }), bash("echo $SET; exec 3</dev/tty")], files: { key: KEY } });
  await w.run(["go"]);
  expect(w.results()).toEqual([
    expect.stringMatching(/^first\n\n {4}third\n\[secret:\w+\]$/),
    expect.stringMatching(/^on\n[^]*pass tty: true/),
  ]);
});

test("a command that outruns the default timeout goes on, and waiting for it is no loop", async () => {
  const waits = Array.from({ length: 7 }, () => onJob({ wait: 100 }));
  const release = (body) => (w.put("go", ""), onJob({ wait: 20_000 })(body));
  using w = world({
    script: [bash(`echo . >>runs; echo begun; ${untilFile("go")}; echo done; exit 3`), ...waits, release],
  });
  const { code } = await w.run(["go"], SLOW);
  const results = w.results().map(anonymous);
  expect({
    code,
    runs: w.read("runs"),
    wait: results.at(-2),
    last: results.at(-1),
    begun: results.join().match(/begun/g),
  }).toEqual({
    code: 0,
    runs: ".\n",
    wait: "[Nothing new. Job ID is running]",
    // If the job ends just before the call begins to wait, its last lines come in the notice of its end.
    last: expect.stringMatching(/^done\n\[Job ID exited with code 3\]$|^\[Job ID exited with code 3\]\n[^]*\ndone\n/),
    begun: ["begun"],
  });
});

test("run reminds the model once of a slow command, then ends it, and a resumed model hears that it is gone", async () => {
  using w = world({ script: [bash("echo $$ >pid; sleep 60"), "Early.", "Final.", "Resumed."] });
  const { code, stderr } = await w.run(["go"], SLOW);
  expect({ code, requests: w.turns().length, alive: isAlive(w, "pid") }).toEqual({
    code: 0,
    requests: 3,
    alive: false,
  });
  expect(anonymous(lastMessage(w.turns()[2]))).toContain("Still running: ID");
  expect(stderr).toContain("Ended 1 job");
  await w.run(["--continue", "again"]);
  expect(anonymous(lastMessage(w.turns()[3]))).toMatch(/Job ID .* is gone/);
});

test.each(["SIGINT", "SIGHUP", "SIGKILL"])(
  "no kind of job outlives a %s, and a resumed model is told",
  async (signal) => {
    const stubborn = (name) => `sh -c 'trap "" TERM HUP; echo $$ >${name}; exec sleep 60'`;
    const start = together(
      background(stubborn("a")),
      background(stubborn("b"), { tty: true }),
      bash(`${stubborn("c")} >/dev/null 2>&1 &`),
      bash(`(${Bun.which("setsid") ?? ""} ${stubborn("d")} >/dev/null 2>&1 &)`),
    );
    using w = world({ script: [start, { text: "Waiting", end: "hang" }] });
    const { child, done } = w.start(["run", "go"]);
    const living = () => ["a", "b", "c", "d"].filter((name) => w.has(name) && isAlive(w, name));
    await until(() => w.turns().length === 2 && living().length === 4);
    child.kill(signal);
    await done;
    await until(() => living().length === 0);
    await w.run(["--continue", "again"]);
    expect(lastMessage(w.turns().at(-1)).match(/is gone/g)).toHaveLength(4);
  },
);

test("50 jobs run at once, and the end of each is told once", async () => {
  const jobs = Array.from({ length: 50 }, (_, n) => `(flock -s gate echo result-${n}-) &`);
  using w = world({
    script: [
      together(...jobs.map((line) => bash(line))),
      call("job", {}),
      () => (gate.kill(), bash("sleep 0.5")),
      bash("sleep 0.2"),
    ],
  });
  const gate = Bun.spawn(["flock", "-o", "gate", "sh", "-c", "touch locked; exec cat"], { cwd: w.work, stdin: "pipe" });
  await until(() => w.has("locked"));
  await w.run(["--mode", "full", "go"]);
  await gate.stdin.end();
  expect(w.results()[50].match(/is running/g)).toHaveLength(50);
  expect(
    w
      .results()
      .slice(51)
      .join()
      .match(/^result-\d+-$/gm),
  ).toHaveLength(50);
});

test("a job that prints without end keeps its log small and its last lines readable", async () => {
  const script = [
    background(
      "sleep 0.4; echo first; yes 0123456789012345678901234567890123456789 | head -c 80000000; echo; echo last",
    ),
    onJob({ wait: 60_000 }),
  ];
  using w = world({ script });
  await w.run(["go"]);
  const folder = w.path("~/.local/share/skiff/tool-output");
  expect(w.results()[1]).toMatch(/last\n\[Job \w+ exited with code 0\]$/);
  expect(readdirSync(folder).reduce((sum, name) => sum + statSync(`${folder}/${name}`).size, 0)).toBeLessThanOrEqual(
    64 * 2 ** 20,
  );
});

test("input is judged like a command where commands are restricted, also when it comes in pieces", async () => {
  const script = [
    background("sh console.sh"),
    onJob({ input: "rm kept\n" }),
    onJob({ input: "r", wait: 0 }),
    onJob({ input: "m kept\n" }),
    onJob({ input: "\x7fls\n" }),
    onJob({ input: "ealpath kept\n\x04", wait: 20_000 }),
  ];
  using w = world({
    script,
    files: { kept: "", "console.sh": "exec sh" },
    config: { permission: { bash: { "*": "allow", "rm *": "deny" } } },
  });
  const { calls } = await w.json(["--auto", "go"]);
  expect(calls.map(({ status }) => status)).toEqual(["completed", "error", "completed", "error", "error", "completed"]);
  expect({ kept: w.has("kept"), last: anonymous(w.results().at(-1)) }).toEqual({
    kept: true,
    last: `${w.path("kept")}\n[Job ID exited with code 0]`,
  });
});

test("a mistaken job call says what to do", async () => {
  const script = [bash("sleep 60"), onJob({ input: "y\n" }), onJob({ until: "(" }), call("job", { id: "sh_none" })];
  using w = world({ script });
  await w.run(["go"], SLOW);
  expect(w.results().slice(1).map(anonymous)).toEqual([
    expect.stringContaining("start it with tty: true"),
    expect.stringContaining("until is not a regular expression"),
    expect.stringMatching(/no job sh_none.\nID \(sleep 60\) is running/),
  ]);
});

test("a summary keeps the shell's directory and the jobs", async () => {
  const full = { ...bash("true"), usage: { prompt_tokens: 31_000, completion_tokens: 10 } };
  using w = world({
    script: [bash("cd sub; sleep 60 &"), full],
    files: { "sub/f": "" },
    model: { limit: { context: 32_000, output: 1000 } },
  });
  await w.run(["go"]);
  expect(anonymous(heard(w.turns().at(-1)))).toContain(
    `<shell>\nThe shell's directory is ${w.path("sub")}\nJob ID (cd sub; sleep 60 &) is running.`,
  );
});

test("undo leaves alone what a job and the user wrote while the model only waited", async () => {
  const script = [
    call("write", { filePath: "agent.txt", content: "agent" }),
    background(`${untilFile("../go")}; echo built >built.txt; sleep 0.2; echo ready; sleep 60`),
    (body) => (
      setTimeout(() => (w.put("mine.txt", "saved"), w.put("../go", "")), 100),
      onJob({ until: "ready" })(body)
    ),
  ];
  using w = world({ script, files: { "mine.txt": "old" }, git: true });
  await w.run(["go"]);
  await w.skiff(["undo"]);
  expect({ agent: w.has("agent.txt"), mine: w.read("mine.txt") }).toEqual({ agent: false, mine: "saved" });
});

const task = (prompt, more) => call("task", { description: prompt, prompt, subagent_type: "general", ...more });
const isChild = (body) => heard({ messages: body.messages.slice(1, 2) }).includes("CHILD");
const stepOf = (body) => body.messages.filter(({ role }) => role === "assistant").length;

test("a subagent works in the background, hands over its job, and its changes are undone with the turn", async () => {
  const parent = [
    task("CHILD", { background: true }),
    (body) => (w.put("../go", ""), onJob({ wait: 20_000 })(body)),
    call("job", {}),
  ];
  const child = [
    call("write", { filePath: "made.txt", content: "x" }),
    bash(`${untilFile("../go")}; sleep 60 &`),
    "REPORT",
  ];
  const script = (body) => {
    const reply = (isChild(body) ? child : parent)[stepOf(body)];
    return typeof reply === "function" ? reply(body) : reply;
  };
  using w = world({ script, git: true });
  await w.run(["--auto", "go"]);
  expect(w.results().map(anonymous)).toEqual([
    expect.stringContaining("Running as job ID"),
    expect.stringMatching(/^REPORT\n\[It left job ID .* now yours[^]*Job ID has finished/),
    expect.stringMatching(/ID \(CHILD\) has finished\nID .* is running/),
  ]);
  expect(w.has("made.txt")).toBe(true);
  await w.skiff(["undo"]);
  expect(w.has("made.txt")).toBe(false);
});

test("only so many subagents work at once, and the rest wait their turn", async () => {
  const count = { now: 0, most: 0 };
  async function script(body) {
    if (!isChild(body))
      return stepOf(body) ? "Done." : together(...Array.from({ length: 5 }, (_, n) => task(`CHILD ${n}`)));
    count.most = Math.max(count.most, ++count.now);
    await until(() => count.most >= 2);
    await Bun.sleep(50);
    count.now--;
    return "REPORT";
  }
  using w = world({ script, config: { max_subagents: 2 } });
  await w.run(["go"]);
  expect({ most: count.most, reports: w.results().filter((text) => text.includes("REPORT")).length }).toEqual({
    most: 2,
    reports: 5,
  });
});

test("ps and lsof tell what /proc does, for systems that have none", async () => {
  const child = Bun.spawn(["sleep", "60"], { detached: true });
  using server = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  const row = { pid: child.pid, parent: process.pid, group: child.pid, session: child.pid };
  for (const list of [table.listFromPs, table.listProcesses]) expect(list()).toContainEqual(row);
  for (const listensAlone of [table.listensAloneByLsof, table.listensAlone])
    expect({ own: listensAlone([process.pid], server.port), other: listensAlone([child.pid], server.port) }).toEqual({
      own: true,
      other: false,
    });
  child.kill();
  await child.exited;
});

test("a replayed trace finds the jobs that its calls name", async () => {
  using w = world({ script: [background("sleep 0.4; echo late"), onJob({ wait: 20_000 })] });
  await w.run(["--trace", "../trace", "go"]);
  const { calls } = await w.json(["--replay", "../trace"]);
  expect(anonymous(calls.at(-1).output)).toBe("late\n[Job ID exited with code 0]");
});
