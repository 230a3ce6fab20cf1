import { expect, test } from "bun:test";
import { fixture, offered } from "../extensions/mcp-support.js";
import { bash, call } from "../support/model.js";
import { until, world } from "../support/world.js";
import { ctrl, KEYS, lastPrompt, started } from "./terminal.js";

const { enter, down, leader } = KEYS;
const write = (content) => call("write", { filePath: "a.txt", content });

test("models: the recent and configured come first; search, variants and f2 reach the request", async () => {
  using w = world({ script: ["A.", "B."] });
  const config = JSON.parse(w.read("~/.config/opencode/opencode.json"));
  config.provider.lab.models = { first: {}, m: {}, deep: { variants: { high: { reasoningEffort: "high" } } } };
  w.put("~/.config/opencode/opencode.json", config);
  using t = await started(w, [], { env: { ANTHROPIC_API_KEY: "sk-ant-made-up-0123456789" } });
  t.type(leader, "m");
  await t.sees(/❯ lab\/m ✓\n┃ {3}lab\/first\n┃ {3}lab\/deep\n┃ {3}anthropic\//);
  t.type("lab/dee", enter);
  await t.sees("build · lab/deep");
  t.type("/variants", enter);
  await t.sees("Variant of lab/deep");
  t.type(down, enter);
  await t.sees("lab/deep · high");
  await t.send("one", "A.");
  t.type("\x1bOQ");
  await t.sees("build · lab/m");
  await t.send("two", "B.");
  expect(w.turns()).toMatchObject([{ model: "deep", reasoning_effort: "high" }, { model: "m" }]);
});

test("the slash menu and the palette run built-in and custom commands, agents and skills", async () => {
  const files = { ".opencode/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies up\n---\nSweep the floor." };
  const config = {
    command: { greet: { template: "Say hello to $ARGUMENTS", description: "Greets" } },
    agent: { critic: { mode: "primary", prompt: "You are the critic." } },
  };
  using w = world({ files, config, script: ["Greeted.", "Swept."] });
  using t = await started(w);
  t.type(ctrl("p"), "pick an agent", enter);
  await t.sees("┃ Agent");
  t.type("crit", enter);
  await t.sees("critic · lab/m");
  t.type("/gre");
  await t.sees(/❯ \/greet +Greets/);
  await t.send(`${enter}Ada`, "Greeted.");
  expect([lastPrompt(w), w.turns()[0].messages[0].content]).toEqual([
    "Say hello to Ada",
    expect.stringContaining("You are the critic."),
  ]);
  t.type("/skills", enter, enter);
  await t.sees("┃ /tidy");
  await t.send("now", "Swept.");
  expect(lastPrompt(w)).toContain("Sweep the floor.");
  await t.send("/nope please", /There is no command \/nope[^]*┃ \/nope please/);
});

test("sessions: new, rename, search, switch, fork and delete", async () => {
  using w = world({ script: ["About apples.", "About pears."] });
  const titles = async () =>
    JSON.parse((await w.skiff(["session", "list", "--format", "json"])).stdout).map(({ title }) => title);
  using t = await started(w);
  await t.send("apples", "About apples.");
  await t.send("/rename Apples", "Renamed");
  t.type("/new", enter);
  await t.send("pears", "About pears.");
  expect(JSON.stringify(w.turns()[1].messages)).not.toContain("apples");
  await t.send("/rename Pears", "Renamed");
  t.type("/sessions", enter, "appl", enter);
  await t.sees(/── Apples ──\s+┃ apples\s+About apples\./);
  await t.send("/fork", "── Apples (fork #1) ──");
  t.type(leader, "l", "pears", ctrl("d"));
  await t.sees('Delete "Pears"?');
  t.type(down, enter);
  await t.sees("┃ Sessions");
  expect(await titles()).toEqual(["Apples (fork #1)", "Apples"]);
});

test("undo and redo move files and turns without git, list the files and refill the draft", async () => {
  using w = world({ script: [write("one"), "First.", write("two"), "Second.", "Third."] });
  using t = await started(w);
  await t.send("make it", "First.");
  await t.send("change it", "Second.");
  await t.send("/undo", /\[x\] restore +a\.txt/);
  t.type(enter);
  await t.sees(/Undid change it\n {2}restored a\.txt\n[^]*1 file restored\.\n\n┃ change it/);
  expect(w.read("a.txt")).toBe("one");
  t.type(leader, "u");
  await t.sees(/\[x\] remove +a\.txt/);
  t.type(enter);
  await t.sees(/removed +a\.txt\n[^]*1 removed\.\n\n┃ make it\n\n/);
  t.type(leader, "r");
  await t.sees("Redid make it");
  expect(w.read("a.txt")).toBe("one");
  await t.send("something else", "Third.");
  expect(JSON.stringify(w.turns().at(-1))).not.toContain("change it");

  t.type("/timeline", enter, "make", enter);
  await t.sees("Go back to before: make it");
  t.type(enter);
  await t.sees("Went back to before make it");
  expect(w.has("a.txt")).toBe(false);
});

test("a turn ends with what it changed, and undo lets files be unticked or only the code go back", async () => {
  using w = world({ script: [bash("echo 1 | tee a b"), "Made."] });
  using t = await started(w);
  await t.send("make them", /Made\.\n\nChanged 2 files \(\+2 -0\)/);
  await t.send("/undo", /\[x\] remove +a\n.*\[x\] remove +b/);
  t.type(" ");
  await t.sees(/\[ \] remove +a/);
  t.type("c");
  await t.sees(/Undid \(code only\) make them[^]*kept +a: you chose to keep it/);
  expect({ a: w.has("a"), b: w.has("b") }).toEqual({ a: true, b: false });
  t.type("go on", enter);
  await until(() => JSON.stringify(w.turns().at(-1)).includes("go on"));
  expect(JSON.stringify(w.turns().at(-1))).toContain("make them");
});

test("undo after an accepted plan takes back the work and keeps the plan", async () => {
  using w = world({ script: [{ text: "The plan.", ...call("plan_exit") }, write("built"), "Built."] });
  using t = await started(w, ["--agent", "plan", "--prompt", "plan it"]);
  await t.sees("start building this plan?");
  await t.send("", "Changed 1 file");
  await t.send("/undo", "[x] remove");
  t.type(enter);
  await t.sees("Undid");
  t.type("build it another way", enter);
  await until(() => JSON.stringify(w.turns().at(-1)).includes("another way"));
  const sent = JSON.stringify(w.turns().at(-1));
  expect({ file: w.has("a.txt"), plan: sent.includes("The plan."), work: sent.includes("Built.") }).toEqual({
    file: false,
    plan: true,
    work: false,
  });
});

test("/compact, /status and /export", async () => {
  using w = world({ script: ["An answer."], files: { "taken.md": "mine" } });
  using t = await started(w);
  await t.send("a question", "An answer.");
  await t.send("/compact", "Summarized the conversation");
  await t.send("/status", /Model +lab\/m[^]*Sandbox +o(n|ff)/);
  await t.send("/export taken.md", /already\s+exists/);
  await t.send("/export out.md", "Saved the session");
  expect(w.read("taken.md")).toBe("mine");
  expect(w.read("out.md")).toContain("## User\n\na question\n\n## build (lab/m)\n\nAn answer.");
});

test("/status counts the tokens of subagents, as it does their cost", async () => {
  const usage = { prompt_tokens: 900, completion_tokens: 100 };
  const task = call("task", { description: "dig", prompt: "dig", subagent_type: "general" });
  using w = world({ script: [task, { text: "Dug." }, { text: "All done." }].map((reply) => ({ ...reply, usage })) });
  using t = await started(w);
  await t.send("go", "All done.");
  await t.send("/status", /Spent +3\.\dk tokens/);
});

test("/mcps shows each server's state, and switches one off", async () => {
  const mcp = { good: fixture(), broken: { type: "local", command: ["false"] } };
  using w = world({ config: { mcp }, script: ["With.", "Without."] });
  using t = await started(w);
  await t.send("one", "With.");
  t.type("/mcps", enter);
  await t.sees(/broken +failed.*\n.*good +connected/);
  t.type("good", enter);
  await t.sees("MCP server good: off");
  await t.send("two", "Without.");
  expect(w.turns().map((body) => offered(body).some((name) => name.startsWith("good_")))).toEqual([true, false]);
});

test("/init and /review reach the model", async () => {
  using w = world({ script: ["Wrote it."], git: true });
  using t = await started(w);
  await t.send("/init", "Wrote it.");
  expect(lastPrompt(w)).toContain("AGENTS.md");
  await t.send("/review", "Done.");
  expect(JSON.stringify(w.turns()[1].messages.at(-1))).toMatch(/review/i);
});

test("a command typed after the prompt that undo brought back is run, and not sent", async () => {
  using w = world({ script: ["First.", "Second.", "Third."] });
  using t = await started(w);
  await t.send("one", "First.");
  await t.send("two", "Second.");
  await t.send("/undo", /Undid two[^]*┃ two/);
  await t.send("/undo", /Undid one[^]*┃ one\n/);
  await t.send(" /redo", /Redid one[^]*┃ Reply/);
  expect(w.turns()).toHaveLength(2);
  await t.send("/undo", /Redid one[^]*Undid one[^]*┃ one\n/);
  await t.send("/src", "Third.");
  expect(JSON.stringify(w.turns()[2].messages.at(-1))).toContain("one/src");
});

test("/add-dir holds for its session, and --add-dir for each new one until it is revoked", async () => {
  using w = world({ files: { "~/flag/a": "", "~/typed/a": "" } });
  using t = await started(w, ["--add-dir", w.path("~/flag")]);
  await t.send("/add-dir ~/typed", "may now read and write");
  await t.send("hi", "Done.");
  await t.send("/new", "New session");
  await t.send("/permissions", "writing in ~/flag");
  expect(t.screen()).not.toContain("writing in ~/typed");
  await t.send("", "Revoked");
  t.type("/new", enter);
  await t.send("/permissions", "No approval is saved");
});

test("a leader key for a command that does not apply says so", async () => {
  using w = world({ files: { "~/.config/opencode/tui.json": { keybinds: { session_background: "<leader>z" } } } });
  using t = await started(w);
  t.type(leader, "z");
  await t.sees("No command is running");
});
