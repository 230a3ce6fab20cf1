import { expect, test } from "bun:test";
import { editor } from "../acp/editor.js";
import { onJob } from "../support/jobs.js";
import { bash, call, together } from "../support/model.js";
import { serve } from "../support/server.js";
import { until, world } from "../support/world.js";
import { inFolder, notes, plugin } from "../plugins/support.js";
import { ctrl, started } from "../tui/terminal.js";
import { fixture } from "./mcp-support.js";

const hook = (command, matcher, more) => ({ matcher, hooks: [{ type: "command", command, ...more }] });
const reply = (json) => `echo '${JSON.stringify(json)}'`;
const specific = (hookSpecificOutput) => reply({ hookSpecificOutput });
const RECORD = "cat >> ~/events";
const write = (filePath, content) => call("write", { filePath, content });
const use = (w, hooks, more) => w.put("~/.config/opencode/skiff.json", { hooks, ...more });
const events = (w) =>
  w.has("~/events")
    ? w
        .read("~/events")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line))
    : [];
const lastSaid = (w) => JSON.stringify(w.turns().at(-1).messages.at(-1).content);

test("each event of a session reaches its hooks, in Claude Code's spelling", async () => {
  const task = call("task", { description: "look", prompt: "look", subagent_type: "explore" });
  using w = world({ script: [write("a.txt", "one"), task, "Seen.", bash("echo hi"), "All done."] });
  const names = "SessionStart UserPromptSubmit PreToolUse PostToolUse Stop SubagentStop SessionEnd".split(" ");
  use(w, Object.fromEntries(names.map((name) => [name, [hook(RECORD)]])));
  expect((await w.run(["go"])).code).toBe(0);
  const heard = events(w);
  expect(heard.map(({ hook_event_name: name, tool_name: tool }) => [name, tool].join(" ").trim()).join(", ")).toBe(
    "SessionStart, UserPromptSubmit, PreToolUse Write, PostToolUse Write, PreToolUse Agent, SubagentStop, PostToolUse Agent, PreToolUse Bash, PostToolUse Bash, Stop, SessionEnd",
  );
  expect(heard[2]).toEqual({
    session_id: expect.stringMatching(/^ses_/),
    transcript_path: expect.stringMatching(/\.jsonl$/),
    cwd: w.work,
    permission_mode: "default",
    hook_event_name: "PreToolUse",
    tool_name: "Write",
    tool_input: { file_path: w.path("a.txt"), content: "one" },
    tool_use_id: "call_1",
  });
  expect(Object.assign({}, ...heard)).toMatchObject({
    source: "startup",
    prompt: "go",
    agent_type: "explore",
    tool_response: { stdout: "hi\n" },
    stop_hook_active: false,
    last_assistant_message: "All done.",
    reason: "other",
  });
  const transcript = w
    .read(heard[0].transcript_path)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(transcript.map(({ type }) => type).join(" ")).toBe(Array(4).fill("user assistant").join(" "));

  await w.run(["--continue", "again"]);
  expect(events(w)[heard.length]).toMatchObject({ hook_event_name: "SessionStart", source: "resume" });
});

test("a call is blocked by exit 2, a deny, a timeout or a hook that cannot start, and not by any other failure", async () => {
  const names = ["exit2", "deny", "slow", "missing", "denyAndFail", "denyAnd2", "failing"];
  using w = world({ script: [together(...names.map((name) => bash(`touch ${name}`)))] });
  const only = (name, command, more) =>
    hook(command, name === "deny" ? "bash" : "Bash|Read", { if: `Bash(touch ${name})`, ...more });
  use(w, {
    PreToolUse: [
      only("exit2", "echo NOT-HERE >&2; exit 2"),
      only("deny", specific({ permissionDecision: "deny", permissionDecisionReason: "BY-JSON" })),
      only("slow", "sleep 30", { timeout: 0.1 }),
      only("missing", "./no-such-script"),
      ...Object.entries({ denyAndFail: 1, denyAnd2: 2 }).map(([name, code]) =>
        only(
          name,
          `${specific({ permissionDecision: "deny", permissionDecisionReason: `WITH-${code}` })}; exit ${code}`,
        ),
      ),
      only("failing", "echo BROKEN >&2; exit 1"),
      hook("exit 2", "Bas"),
    ],
  });
  const { stderr } = await w.run(["--auto", "go"]);
  expect(names.filter(w.has)).toEqual(["failing"]);
  expect(w.results().slice(0, 6)).toEqual(
    [/NOT-HERE/, /BY-JSON/, /timed out/, /could not start/, /WITH-1/, /WITH-2/].map(expect.stringMatching),
  );
  expect(stderr).toContain("exit code 1: BROKEN");
});

test("a hook can approve what rules ask about, but lifts no deny, and what it changes is judged again", async () => {
  const names = ["asked", "denied", "harmless", "request", "rewritten", "refused", "confirm"];
  const permission = { bash: { "*": "ask", "touch denied": "deny", "touch confirm": "allow" } };
  using w = world({ config: { permission }, script: [together(...names.map((name) => bash(`touch ${name}`)))] });
  const on = (name, output) => hook(specific(output), "Bash", { if: `Bash(touch ${name})` });
  const changeTo = (name) => ({ updatedInput: { command: `touch ${name}` } });
  use(w, {
    PreToolUse: [
      on("asked", { permissionDecision: "allow" }),
      on("denied", { permissionDecision: "allow" }),
      on("harmless", { permissionDecision: "allow", ...changeTo("denied") }),
      on("confirm", { permissionDecision: "ask" }),
    ],
    PermissionRequest: [
      on("request", { decision: { behavior: "allow", ...changeTo("changed") } }),
      on("rewritten", { decision: { behavior: "allow", ...changeTo("denied") } }),
      on("refused", { decision: { behavior: "deny", message: "NO-WAY" } }),
    ],
  });
  await w.run(["go"]);
  expect(w.sh("ls")).toBe("asked\nchanged\n");
  expect(w.results().slice(5)).toEqual([/NO-WAY/, /needs approval/].map(expect.stringMatching));
});

test("hooks on edits hold for patches, and those on MCP tools take either name", async () => {
  const patchText = "*** Begin Patch\n*** Add File: ok.txt\n+a\n*** Add File: locked.txt\n+b\n*** End Patch";
  using w = world({
    config: { mcp: { lab: fixture() } },
    script: [together(call("apply_patch", { patchText }), call("lab_echo", { text: "x" }))],
  });
  const PreToolUse = [
    hook(`if grep -q 'file_path":"[^"]*locked'; then echo LOCKED >&2; exit 2; fi`, "Edit|Write"),
    hook("echo THEIRS >&2; exit 2", "mcp__lab__.*"),
    hook("echo OURS >&2; exit 2", "lab_echo"),
  ];
  use(w, { PreToolUse }, { model: "lab/gpt-5", provider: { lab: { models: { "gpt-5": {} } } } });
  await w.run(["go"]);
  expect(w.results()).toEqual([/LOCKED/, /THEIRS\nOURS/].map(expect.stringMatching));
  expect(w.has("ok.txt")).toBe(false);
});

test("what hooks add reaches the model, and undo takes back what they did to the agent's files", async () => {
  using w = world({ git: true, files: { "a.txt": "old\n" }, script: [write("a.txt", "new\n"), bash("echo $STAGE")] });
  use(w, {
    SessionStart: [hook(`echo AT-START; echo 'export STAGE=lab' >> "$CLAUDE_ENV_FILE"`, "startup")],
    UserPromptSubmit: [hook(specific({ additionalContext: "WITH-PROMPT" }))],
    PostToolUse: [hook(`echo formatted >> "$CLAUDE_PROJECT_DIR/a.txt"; echo LINT-ERROR >&2; exit 2`, "Write")],
  });
  await w.run(["go"]);
  expect(JSON.stringify(w.turns()[0].messages)).toContain("AT-START\\nWITH-PROMPT");
  expect(w.results()).toEqual([expect.stringContaining("LINT-ERROR"), "lab\n"]);
  expect(w.read("a.txt")).toBe("new\nformatted\n");
  await w.skiff(["undo"]);
  expect(w.read("a.txt")).toBe("old\n");
});

test("a blocked prompt never reaches the model, and `continue: false` ends the run", async () => {
  using w = world({ script: [bash("touch made")] });
  use(w, {
    UserPromptSubmit: [hook("if grep -q FORBIDDEN; then echo NOT-THAT >&2; exit 2; fi")],
    PreToolUse: [hook(reply({ continue: false, stopReason: "ENOUGH" }))],
  });
  expect(await w.run(["FORBIDDEN"])).toMatchObject({ code: 1, stderr: expect.stringContaining("NOT-THAT") });
  expect(await w.run(["--continue", "go"])).toMatchObject({ code: 1, stderr: expect.stringContaining("ENOUGH") });
  expect({ requests: w.turns().length, made: w.has("made") }).toEqual({ requests: 1, made: false });
  expect(JSON.stringify(w.turns())).not.toContain("FORBIDDEN");
});

test("a Stop hook sends the model back to work, but not for ever", async () => {
  using w = world();
  use(w, { Stop: [hook(`${RECORD}; ${reply({ decision: "block", reason: "RUN-THE-TESTS" })}`)] });
  expect(await w.run(["go"])).toMatchObject({ code: 0, stderr: expect.stringContaining("still objects") });
  expect(events(w).map(({ stop_hook_active: active }) => active)).toEqual([false, ...Array(8).fill(true)]);
  expect(lastSaid(w)).toContain("RUN-THE-TESTS");
});

test("a project's hooks need trust, which ends when their script changes, and Claude Code's settings are not read", async () => {
  const files = {
    "skiff.json": { hooks: { Stop: [hook('sh "$CLAUDE_PROJECT_DIR"/hook.sh')] } },
    ".claude/settings.json": { hooks: { Stop: [hook("echo claude >> ~/ran")] } },
    "hook.sh": "echo project >> ~/ran",
  };
  using w = world({ git: true, files });
  use(w, { Stop: [hook("echo user >> ~/ran")] });
  const ran = async () => (await w.run(["go"]), w.sh("sort ~/ran; rm ~/ran"));
  expect(await ran()).toBe("user\n");
  expect((await w.skiff(["trust"])).stdout).toContain("run hooks: Stop: sh");
  expect(await ran()).toBe("project\nuser\n");
  w.put("hook.sh", "echo changed >> ~/ran");
  expect(await ran()).toBe("user\n");
});

test("a misspelt event or a broken matcher is an error", async () => {
  using w = world();
  use(w, { PreTooluse: [hook("true")] });
  expect(await w.run(["go"])).toMatchObject({ code: 1, stderr: expect.stringMatching(/PreTooluse.*PreToolUse/) });
  use(w, { PreToolUse: [hook("true", "(")] });
  expect(await w.run(["go"])).toMatchObject({ code: 1, stderr: expect.stringMatching(/matcher.*regular expression/) });
});

test("under a server, a hook can have a person asked, and hooks hear of the ask, a compaction and the deletion", async () => {
  using w = world({ script: [bash("touch made")] });
  const heard = ["Notification", "PreCompact", "SessionStart", "SessionEnd"].map((name) => [name, [hook(RECORD)]]);
  use(w, { PreToolUse: [hook(specific({ permissionDecision: "ask" }))], ...Object.fromEntries(heard) });
  const server = await serve(w);
  const { id } = (await server.call("POST /session", {})).body;
  const prompt = () => server.call(`POST /session/${id}/message`, { parts: [{ type: "text", text: "go" }] });
  const answered = prompt();
  const ask = await until(async () => (await server.call("GET /permission")).body[0]);
  await until(() => events(w).length === 2);
  await server.call(`POST /permission/${ask.id}/reply`, { reply: "once" });
  await answered;
  await server.call(`POST /session/${id}/summarize`, { providerID: "lab", modelID: "m" });
  await prompt();
  await server.call(`DELETE /session/${id}`);
  expect({ patterns: ask.patterns, made: w.has("made") }).toEqual({ patterns: ["Bash touch made"], made: true });
  expect(
    events(w)
      .map((event) => event.source ?? event.notification_type ?? event.trigger ?? event.reason)
      .join(" "),
  ).toBe("startup permission_prompt manual compact clear");
  expect(w.sh("ls ~/.local/share/skiff/tool-output")).toBe("");
});

test("hooks guard a list of edits in the terminal UI and under an editor, and hear both end", async () => {
  const edits = [
    { oldString: "one", newString: "1" },
    { oldString: "two", newString: "debugger" },
  ];
  const turn = [call("edit", { filePath: "a.js", edits }), "Finished."];
  using w = world({ files: { "a.js": "one\ntwo\n" }, script: [...turn, ...turn] });
  const guard = `if grep -q '"new_string":"1.ndebugger"'; then exit 2; fi`;
  use(w, { PreToolUse: [hook(guard, "Edit")], SessionEnd: [hook(RECORD)] });
  using terminal = await started(w);
  await terminal.send("go", "Finished.");
  terminal.type(ctrl("d"));
  await terminal.child.exited;
  const client = await editor(w);
  await client.open();
  await client.prompt("go");
  await client.quit();
  expect({ file: w.read("a.js"), ends: events(w).length }).toEqual({ file: "one\ntwo\n", ends: 2 });
  expect(w.results()).toEqual([expect.stringContaining("a hook blocked it")]);
});

test("a hook on Bash sees what is typed into a job, and can block it", async () => {
  const script = [
    bash("sh", { background: true }),
    onJob({ input: "touch forbidden\n" }),
    onJob({ input: "touch fine; echo $((6 * 7))\n", until: "42" }),
  ];
  using w = world({ script });
  use(w, { PreToolUse: [hook(`! grep -q '"command":"touch forbidden' || exit 2`, "Bash")] });
  await w.run(["go"]);
  expect({ forbidden: w.has("forbidden"), fine: w.has("fine") }).toEqual({ forbidden: false, fine: true });
});

test("an interrupt during a PostToolUse hook keeps the call's result", async () => {
  using w = world({ script: [bash("echo $((6 * 7))")] });
  use(w, { PostToolUse: [hook("touch ~/hooked; sleep 60")] });
  const { child, done } = w.start(["run", "go"]);
  await until(() => w.has("~/hooked"));
  child.kill("SIGINT");
  await done;
  await w.run(["--continue", "more"]);
  expect(w.results()).toEqual([expect.stringContaining("42")]);
});

test("a guard sees the tool and the arguments that mcp_call resolves to, as rules and plugins do", async () => {
  const names = ["big.echo", "functions.big_echo", "BIG_echo"];
  const long = "purge_".repeat(12);
  const calls = [...names, "Big.Env"].map((tool) => call("mcp_call", { tool, arguments: { Count: "7" } }));
  const byListedName = ({ tools }) => call(/big_purge\w+/.exec(JSON.stringify(tools))[0]);
  using w = world({
    config: { mcp: { big: fixture({ MANY: "45", TOOLS: `echo,env,${long}` }) }, permission: { big_env: "ask" } },
    files: inFolder({ "note.js": plugin(`"tool.execute.before": ({ tool }) => note(tool)`) }),
    script: [together(...calls), byListedName],
  });
  const guard = `if grep -q '"tool_input":{"count":7}'; then echo GUARDED >&2; exit 2; fi`;
  use(w, { PreToolUse: [hook(guard, "mcp__big__echo"), hook("echo WHOLE >&2; exit 2", `mcp__big__${long}`)] });
  await w.run(["go"]);
  expect(w.results()).toEqual(
    [/GUARDED/, /GUARDED/, /GUARDED/, /big_env .* needs approval/, /WHOLE/].map(expect.stringMatching),
  );
  expect(notes(w).filter((name) => name === "big_echo")).toHaveLength(3);
});

test("`if` finds a command wherever it stands in a line, and guards one that cannot be read", async () => {
  const lines = ["for f in a; do rm $f; done", "if [ -f a ]; then rm a; fi", "env /bin/rm a", "$(echo rm) a", "rm a '"];
  using w = world({ files: { a: "" }, script: [together(...[...lines, "echo 'b; rm a'"].map((line) => bash(line)))] });
  use(w, { PreToolUse: [hook("echo GUARDED >&2; exit 2", "Bash", { if: "bash(rm *)" })] });
  await w.run(["--auto", "go"]);
  expect(w.results()).toEqual([...lines.map(() => expect.stringContaining("GUARDED")), "b; rm a\n"]);
  use(w, { PreToolUse: [hook("true", "Bash", { if: "Bsh(rm *)" })] });
  expect(await w.run(["go"])).toMatchObject({ code: 1, stderr: expect.stringMatching(/\bif\b.*a rule such as/) });
});

test("a hook whose `if` only may match approves nothing", async () => {
  const script = [together(bash("git --version"), bash("git $(echo init)"))];
  using w = world({ config: { permission: { bash: "ask" } }, script });
  use(w, { PreToolUse: [hook(specific({ permissionDecision: "allow" }), "Bash", { if: "Bash(git --version)" })] });
  await w.run(["go"]);
  expect(w.results()).toEqual([/git version/, /needs approval/].map(expect.stringMatching));
});

test("a hook's ask stands for the rules' own, but not for one about an outside path or a force-push", async () => {
  const calls = [bash("touch made"), write("b.txt", "b"), call("read", { filePath: "~/away" }), bash("git push -f")];
  using w = world({ config: { permission: { bash: "ask", edit: "ask" } }, files: { "~/away": "" }, script: calls });
  use(w, { PreToolUse: [hook(specific({ permissionDecision: "ask" }))] });
  const client = await editor(w);
  await client.prompt("go");
  await client.quit();
  const reasons = client.asked.map(
    ({ toolCall }) => /hooks|outside|force-push|$/.exec(toolCall.content.at(-1).content.text)[0],
  );
  expect(reasons).toEqual(["hooks", "hooks", "hooks", "outside", "hooks", "force-push"]);
  expect(w.sh("ls")).toBe("b.txt\nmade\n");
});

test("a result that a hook or a plugin has made long is cut", async () => {
  const grow = `"tool.execute.after"({ tool }, result) { if (tool === "read") result.output = "y".repeat(400_000) }`;
  using w = world({
    files: { a: "a", ...inFolder({ "grow.js": plugin(grow) }) },
    script: [together(bash("echo hi"), call("read", { filePath: "a" }))],
  });
  w.put("~/reply", { hookSpecificOutput: { updatedToolOutput: "x".repeat(400_000) } });
  use(w, { PostToolUse: [hook("cat ~/reply", "Bash")] });
  await w.run(["go"]);
  expect(w.results().map((text) => /Cut after \d+ of (\d+)/.exec(text)?.[1])).toEqual(["400000", "400000"]);
});

test("a SessionStart hook that was interrupted runs again, and what it printed outlasts an interrupted prompt", async () => {
  using w = world({ script: [bash("echo $STAGE")] });
  const stallOnce = (name) => `[ -e ~/${name} ] || { touch ~/${name}; sleep 60; }`;
  use(w, {
    SessionStart: [hook(`${stallOnce("start")}; echo AT-START; echo 'export STAGE=lab' >> "$CLAUDE_ENV_FILE"`)],
    UserPromptSubmit: [hook(stallOnce("prompt"))],
  });
  const client = await editor(w);
  for (const name of ["start", "prompt"]) {
    const turn = client.prompt("go");
    await until(() => w.has(`~/${name}`));
    await client.cancel();
    await turn;
  }
  await client.prompt("again");
  await client.quit();
  expect(JSON.stringify(w.turns()[0].messages).match(/AT-START/g)).toHaveLength(1);
  expect(w.results()).toEqual(["lab\n"]);
});
