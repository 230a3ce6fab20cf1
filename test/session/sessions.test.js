import { expect, test } from "bun:test";
import { statSync } from "node:fs";
import { expectOnlyGrowth, expectValidHistory, userText } from "../support/history.js";
import { bash, call } from "../support/model.js";
import { serve } from "../support/server.js";
import { world } from "../support/world.js";

const list = async (w, ...args) => JSON.parse((await w.skiff(["session", "list", "--format", "json", ...args])).stdout);

test("sessions are listed by project, newest first, and kept private", async () => {
  using w = world({ files: { "other/keep": "" } });
  await w.run(["\n  First \x1b[2Jline\nsecond"]);
  await w.run(["--title", "Named", "x"]);
  await w.run(["--dir", "other", "Elsewhere"]);
  expect((await list(w)).map(({ title }) => title)).toEqual(["Named", "First line"]);
  expect((await list(w, "--all", "-n", "1")).map(({ title }) => title)).toEqual(["Elsewhere"]);
  await w.run(["--continue", "more"]);
  expect(userText(w.turns().at(-1))).toBe("x\nmore");
  expect(["", "/sessions.db"].map((name) => statSync(w.path(`~/.local/share/skiff${name}`)).mode & 0o077)).toEqual([
    0, 0,
  ]);
});

test("a fork shares its source's start and nothing after", async () => {
  using w = world({ script: [bash("echo hi")] });
  const { sessionID } = (await w.json(["one"])).events[0];
  await w.run(["--session", sessionID, "--fork", "forked"]);
  expectOnlyGrowth(w.turns());
  await w.run(["--session", sessionID, "two"]);
  expect(userText(w.turns().at(-1))).toBe("one\ntwo");
});

test("deleting a session deletes its subagents' too", async () => {
  using w = world({ script: [call("task", { description: "job", prompt: "child", subagent_type: "general" })] });
  const { events, calls } = await w.json(["go"]);
  expect((await w.skiff(["session", "delete", events[0].sessionID])).code).toBe(0);
  expect([await list(w), (await w.skiff(["export", calls[0].metadata.sessionId])).code]).toEqual([[], 1]);
});

test("an export imports elsewhere, exports the same, and continues", async () => {
  using w = world({
    script: [{ reasoning: "Hm.", text: "PRIVATE", ...bash("echo PRIVATE") }, call("read", { filePath: "PRIVATE" })],
  });
  using other = world();
  await w.run(["PRIVATE"]);
  const { stdout } = await w.skiff(["export"]);
  const { info, messages } = JSON.parse(stdout);
  other.put("session.json", `\uFEFF${stdout}`);
  expect((await other.skiff(["import", "session.json"])).stdout).toBe(`Imported session: ${info.id}\n`);
  const partsOf = (all) => all.map(({ parts }) => parts.map((part) => ({ ...part, time: 0 })));
  expect(partsOf(JSON.parse((await other.skiff(["export", info.id])).stdout).messages)).toEqual(partsOf(messages));
  await other.run(["--session", info.id, "next"]);
  expect(other.turns()[0].messages.slice(1, -2)).toEqual(w.turns().at(-1).messages.slice(1));
  expect(await other.skiff(["import", "session.json"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("already exists"),
  });
  expect((await w.skiff(["export", "--sanitize"])).stdout).not.toMatch(/PRIVATE|skiff-test/);
});

test("OpenCode's own export imports and continues, and its rules free nothing", async () => {
  using w = world({ config: { permission: { bash: "ask" } }, script: [bash("touch ran")] });
  const exported = await Bun.file(`${import.meta.dirname}/opencode-export.json`).json();
  exported.info.permission.push({ permission: "*", pattern: "*", action: "allow" });
  w.put("session.json", exported);
  await w.skiff(["import", "session.json"]);
  expect((await w.run(["--session", exported.info.id, "next"])).code).toBe(0);
  expectValidHistory(w.turns()[0]);
  expect(JSON.stringify(w.turns()[0].messages)).toMatch(/Fix the note.*oldString.*The note is fixed.*next/);
  expect(w.has("ran")).toBe(false);
});

test("a file that is no export is refused with the cause", async () => {
  using w = world({
    files: { "a.json": "{", "b.json": { info: { id: "ses_a" }, messages: [{ info: { role: "robot" }, parts: [] }] } },
  });
  for (const [file, cause] of [
    ["a.json", "JSON"],
    ["b.json", "messages.0.info.role"],
    ["c.json", "no such file"],
  ]) {
    expect(await w.skiff(["import", file])).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
  }
});

test("undo, redo and diff go turn by turn, and the next prompt drops what was undone", async () => {
  const write = (content) => call("write", { filePath: "a.txt", content });
  using w = world({ script: [write("1\n"), "ok", write("2\n"), "ok"] });
  for (const prompt of ["one", "two"]) await w.run(["--continue", prompt]);
  expect((await w.skiff(["diff", "--turn", "last"])).stdout).toMatch(/^-1\n\+2$/m);
  expect((await w.skiff(["diff"])).stdout).not.toContain("-1\n");
  const after = async (command) => [(await w.skiff([command])).code, w.has("a.txt") && w.read("a.txt")];
  expect([await after("undo"), await after("undo"), await after("undo"), await after("redo")]).toEqual([
    [0, "1\n"],
    [0, false],
    [1, false],
    [0, "1\n"],
  ]);
  await w.run(["--continue", "three"]);
  expect([userText(w.turns().at(-1)), await after("redo")]).toEqual(["one\nthree", [1, "1\n"]]);
});

test("--continue prefers the folder's own session to a newer one beside it", async () => {
  using w = world({ git: true, files: { "a/keep": "", "b/keep": "" } });
  for (const folder of ["a", "b"]) await w.run(["--dir", folder, `in ${folder}`]);
  await w.run(["--dir", "a", "--continue", "more"]);
  expect(userText(w.turns().at(-1))).toBe("in a\nmore");
});

/** Imports `w`'s newest session elsewhere, and gives what the model is sent there with the next prompt. */
async function sentAfterImport(w) {
  using other = world();
  const { stdout } = await w.skiff(["export"]);
  other.put("session.json", stdout);
  await other.skiff(["import", "session.json"]);
  await other.run(["--session", JSON.parse(stdout).info.id, "next"]);
  const exportedAgain = (await other.skiff(["export"])).stdout;
  return { sent: JSON.stringify(other.turns()[0].messages.slice(1)), exportedAgain };
}

test("an imported summary keeps the turns that stood after it, and the requests that it carried", async () => {
  using w = world({ script: ["Answer one.", "Answer two.", "Answer three."] });
  const { sessionID } = (await w.json(["request one"])).events[0];
  for (const prompt of ["request two", "request three"]) await w.run(["--continue", prompt]);
  const server = await serve(w);
  await server.call(`POST /session/${sessionID}/summarize`, { providerID: "lab", modelID: "m" });
  const { sent } = await sentAfterImport(w);
  await w.run(["--continue", "next"]);
  expect(sent).toBe(JSON.stringify(w.turns().at(-1).messages.slice(1)));
  expect(sent).toMatch(/Scripted summary.*request one.*Answer three.*next/);
});

test("a command that was hidden from the model stays hidden, and kept, after an import", async () => {
  using w = world();
  const { sessionID } = (await w.json(["hello"])).events[0];
  const server = await serve(w);
  const work = { type: "shell", command: "echo for-my-$((1 + 1))-eyes", hidden: true };
  await server.call("POST /skiff/submit", { sessionID, work });
  await server.call(`POST /api/experimental/session/${sessionID}/wait`);
  const { sent, exportedAgain } = await sentAfterImport(w);
  expect(sent).not.toMatch(/for-my|ran a command/);
  expect(exportedAgain).toContain("for-my-2-eyes");
});
