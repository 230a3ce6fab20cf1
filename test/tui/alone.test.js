// Checks, worktrees, tries and detached sessions, as the terminal UI offers them.
import { expect, test } from "bun:test";
import { untilFile } from "../support/jobs.js";
import { bash, call, together } from "../support/model.js";
import { until, world } from "../support/world.js";
import { ctrl, gate, KEYS, open, started } from "./terminal.js";

const files = { "value.txt": "bad\n", "test.sh": "grep -q good value.txt || { echo STILL-BAD; exit 1; }\n" };
const FIX = bash("echo good > value.txt");
const sessions = async (w) => JSON.parse((await w.skiff(["session", "list", "--format", "json"])).stdout);
const userRows = (t) => t.text().match(/^┃ .*/gm);

/** Ends the detached processes that a failed test would leave. */
const stopping = (w) => ({
  async [Symbol.asyncDispose]() {
    const ids = (await sessions(w)).filter(({ status }) => /^w/.test(status)).map(({ id }) => id);
    if (ids.length) await w.skiff(["session", "stop", ...ids]);
  },
});

async function answer(t, wanted) {
  await t.sees(wanted);
  await t.sees("❯");
  t.type(KEYS.enter);
}

test("/until shows the check running, its failure and a verdict that goes stale", async () => {
  using w = world({ script: ["Done.", FIX, "Fixed."], files, git: true });
  using t = await started(w);
  await t.send(`/until ${untilFile("../go")}; sh test.sh`, "counts only when");
  t.type("fix it", KEYS.enter);
  await t.sees("Checking before the work: ");
  w.put("../go", "");
  await t.sees("✓ The check passed");
  expect(t.text()).toMatch(/✗ The check failed: .*\n.*STILL-BAD[^]*· skiff to the model: The check/);
  expect(userRows(t)).toEqual(["┃ fix it", "┃ Reply"]);
  await t.wait(() => /check passed(?! \(stale)/.test(t.status()), "the verdict");
  w.put("value.txt", "worse\n");
  t.type("\x1b[I");
  await t.sees("check passed (stale)");
  await t.send("/until", "The files have changed");
  await t.send("/until off", "no check any more");
  expect(t.status()).not.toMatch(/check|until/);
});

test("--worktree keeps the work apart until /land, which resolves, commits and is undone", async () => {
  const script = [FIX, "Fixed.", bash("echo 'good and mine' > value.txt"), "Settled."];
  using w = world({ script, files, git: true });
  using t = await started(w, ["--worktree", "cart", "--until", "sh test.sh"]);
  expect(t.status()).toMatch(/worktree cart.*until sh test\.sh/);
  await t.send("fix it", "The check passed");
  expect(w.read("value.txt")).toBe("bad\n");
  w.sh("echo mine > value.txt && git commit -qam mine");
  await t.send("/land", "/land resolve");
  await t.send("/land resolve commit", "Landed 1 file");
  expect({ value: w.sh("git show HEAD:value.txt"), rows: userRows(t), status: t.status() }).toEqual({
    value: "good and mine\n",
    rows: ["┃ fix it", "┃ Reply"],
    status: expect.stringContaining("landed"),
  });
  t.type("/undo", KEYS.enter);
  await answer(t, "Undo the landing?");
  await t.sees("Undid the landing");
  expect({ value: w.read("value.txt"), last: w.sh("git log -1 --format=%s") }).toEqual({
    value: "mine\n",
    last: "mine\n",
  });
  await t.send("/land branch cart", "on the branch cart");
  expect(w.sh("git show cart:value.txt")).toBe("good and mine\n");
  t.type("and go on with @val");
  await t.sees("❯ value.txt");
  t.type(KEYS.tab);
  await t.sees("@value.txt");
  await t.send("now", "Done.");
});

test("a folder after --worktree is the project, and outside git the launch is refused", async () => {
  using w = world({ files: { "app/a.txt": "" } });
  using refused = open(w, ["--worktree", "app"]);
  expect(await refused.child.exited).toBe(1);
  await refused.sees(/needs a git repository, and \S+app is not in one/);
});

test("/tries opens the try that passes, /sessions lists all, and /new leaves its worktree", async () => {
  let asked = 0;
  const script = ({ tools, messages }) => (tools && messages.length === 2 && asked++ ? FIX : undefined);
  using w = world({ script, files, git: true, model: { cost: { input: 1000, output: 0 } } });
  using t = await started(w, ["--until", "sh test.sh", "--max-rounds", "1"]);
  await t.send("/tries 2 fix it", /Try \d is the best\. This is its session/);
  await t.send("/land", "Landed 1 file");
  expect(w.read("value.txt")).toBe("good\n");
  await t.send("/new", "New session");
  await t.wait(() => t.status().includes("/work") && !t.status().includes("worktree"), "the user's folder");
  t.type("/sessions", KEYS.enter);
  await t.sees(/fix it +\+1 -1 · \$[\d.]+ · try \d +landed/);
  await t.sees(/fix it +\$[\d.]+ · try \d +failed/);
});

test("/tries without a check gives the prompt back, and /tries stop ends those that run", async () => {
  using w = world({ script: () => ({ end: "hang" }), files, git: true });
  using t = await started(w);
  await t.send("/tries 2 fix it", "Tries need a check");
  await t.sees("┃ /tries 2 fix it");
  t.type(ctrl("c"));
  await t.send("/until true", "counts only when");
  await t.send("/tries 2 fix it", "2 of 2 tries at work");
  await t.send("/tries stop", "No try passed");
  expect((await sessions(w)).map(({ status }) => status)).toEqual(["stopped", "stopped"]);
});

test("two terminals attach to a detached session, answer it and its subagent, steer it, and go on after it", async () => {
  const held = gate("Working on it.");
  const task = call("task", { description: "dig", prompt: "dig", subagent_type: "general" });
  const script = [bash("touch first"), task, bash("touch second"), "Dug.", held, "Steered.", "Local now."];
  using w = world({ script, config: { permission: { bash: "ask" } } });
  await using _ = stopping(w);
  const id = (await w.run(["--detach", "go"])).stdout.trim();
  using one = open(w, ["--session", id]);
  using two = open(w, ["--session", id]);
  await two.sees("touch first");
  await answer(one, "touch first");
  await one.sees("touch second");
  await answer(two, /touch second[^]*❯/);
  await until(() => w.turns().length === 5);
  await two.sees("Type to steer it");
  await Bun.sleep(250);
  two.type("also this", KEYS.enter);
  await one.sees("next step: also this");
  held.release();
  await Promise.all([one, two].map((t) => t.sees(/Steered\.[^]*┃ Reply/)));
  await one.send("and now here", "Local now.");
  await two.sees("Local now.");
  expect({ made: w.sh("ls"), steered: one.count("┃ also this"), answers: two.count("Working on it.") }).toEqual({
    made: "first\nsecond\n",
    steered: 1,
    answers: 1,
  });
});

test("/detach lets the commands of a step finish once, outlives the terminal, and keeps queued input", async () => {
  const slow = bash(`echo ran >> log; ${untilFile("go")}; echo ended >> log`);
  const script = ({ tools, messages }) => {
    if (!tools) return undefined;
    const last = JSON.stringify(messages.at(-1));
    if (messages.length === 2) return together(slow, bash("echo next >> log"));
    if (last.includes("afterwards")) return bash("echo queued >> log");
    return last.includes("another process") || JSON.stringify(messages).includes("afterwards")
      ? "Done."
      : { end: "hang" };
  };
  using w = world({ script, config: { permission: { bash: "ask" } } });
  await using _ = stopping(w);
  using t = await started(w, ["--auto"]);
  t.type("go", KEYS.enter);
  await until(() => w.has("log"));
  t.type("afterwards", KEYS.leader, KEYS.enter);
  await t.sees("queued: afterwards");
  t.type("/detach", KEYS.enter);
  await t.sees("Waiting for this to finish: echo ran");
  t.child.terminal.close();
  t.child.kill("SIGHUP");
  w.put("go", "");
  await t.child.exited;
  const [{ id }] = await sessions(w);
  expect((await w.skiff(["session", "wait", id])).code).toBe(0);
  expect(w.read("log")).toBe("ran\nended\nnext\nqueued\n");
  using back = await started(w, ["--session", id]);
  await back.sees("moved to a detached process");
  expect(userRows(back)).toEqual(["┃ go", "┃ afterwards", "┃ Reply"]);
});

test("/detach cuts an open request, /sessions puts the waiting session first, and /detach there only leaves", async () => {
  using w = world({
    script: [{ end: "hang" }, bash("touch made"), "Newer.", "Finished."],
    config: { permission: { bash: "ask" } },
  });
  await using _ = stopping(w);
  using t = await started(w);
  t.type("older", KEYS.enter);
  await until(() => w.turns().length);
  t.type("/detach", KEYS.enter);
  expect(await t.child.exited).toBe(0);
  await t.sees("goes on in the background");
  await until(() => w.turns().length === 2);
  await w.run(["newer"]);
  using back = await started(w);
  back.type("/sessions", KEYS.enter);
  await back.sees(/❯ .*waiting for you.*\n.*newer.*done/);
  const held = gate("Finished.");
  w.llm.queue.unshift(held);
  back.type(KEYS.enter);
  await answer(back, /touch made[^]*❯/);
  await until(() => w.turns().length === 4);
  await Bun.sleep(250);
  back.type("/detach", KEYS.enter);
  expect(await back.child.exited).toBe(0);
  held.release();
  await until(async () => (await sessions(w)).every(({ status }) => status === "done"));
  expect({ made: w.has("made"), requests: w.turns().length }).toEqual({ made: true, requests: 4 });
});

test("/tries expands a command, and a second round says that it lands in the first one's worktree", async () => {
  const script = ({ tools, messages }) => {
    const { role, content } = messages.at(-1);
    return tools && role === "user" ? bash(`touch ${/EXPANDED (\w+)/.exec(JSON.stringify(content))?.[1]}`) : undefined;
  };
  using w = world({ script, files: { ".opencode/command/make.md": "EXPANDED $ARGUMENTS" }, git: true });
  using t = await started(w, ["--until", "true"], { cols: 240 });
  await t.send("/tries 2 /make one", "/land brings it into your files");
  await t.send("/tries 2 /make two", "/land brings it into the worktree");
  await t.send("/land", "The work is now in the worktree");
  expect(w.sh("ls")).toBe("");
  await w.skiff(["land", /skiff land (\w+)/.exec(t.text())[1]]);
  expect(w.sh("ls")).toBe("one\ntwo\n");
});

test("after /land, commands work in the folder that the worktree came from", async () => {
  using w = world({ script: [FIX], files: { ...files, "../lib/a": "" }, git: true });
  using t = await started(w, ["--worktree", "cart"]);
  await t.send("fix it", "Done.");
  await t.send("/land", "Landed 1 file");
  await t.send("/permissions", "No approval is saved");
  await t.send("/add-dir ../lib", "may now read and write");
  await t.send("/status", new RegExp(`Directory +${w.work}\\n`));
});
