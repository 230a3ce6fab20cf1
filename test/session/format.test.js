// format-1/ is a data folder that release 0.1.0 wrote, with what that release exported from it. format-2/ is the same for
// the next format, and holds a fact of every type. Neither is ever made again.
import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { cpSync, readFileSync } from "node:fs";
import { expectValidHistory, userText } from "../support/history.js";
import { call } from "../support/model.js";
import { world } from "../support/world.js";
import exported from "./format-1/exports.json";

function withOldStore(format = 1, script) {
  const w = world({ script });
  cpSync(`${import.meta.dirname}/format-${format}`, w.path("~/.local/share/skiff"), { recursive: true });
  return w;
}

async function idsByTitle(w) {
  const listed = JSON.parse((await w.skiff(["session", "list", "--all", "--format", "json"])).stdout);
  return Object.fromEntries(listed.map(({ title, id }) => [title, id]));
}

test("a store of format 1 opens whole", async () => {
  using w = withOldStore();
  const ids = await idsByTitle(w);
  expect(Object.keys(ids).toSorted()).toEqual(["Failed", "Killed", "Main", "Main (fork #1)"]);
  expect((await w.skiff(["session", "list", "--all"])).stdout).toMatch(/^(?=.*Killed).*stopped/m);
  expect(Object.keys(exported)).toHaveLength(4);
  for (const [id, session] of Object.entries(exported)) {
    expect(JSON.parse((await w.skiff(["export", id])).stdout)).toMatchObject(session);
  }
  expect((await w.skiff(["diff", "--session", ids.Main])).stdout).toContain("-teh note\n+the note\n");
});

test("each of its sessions continues: past a summary, an undo, a waiting prompt and a crash", async () => {
  using w = withOldStore();
  const ids = await idsByTitle(w);
  const continued = async (title) => {
    expect((await w.run(["--session", ids[title], "--dir", ".", "Next"])).code).toBe(0);
    expectValidHistory(w.turns().at(-1));
    return userText(w.turns().at(-1));
  };
  const main = await continued("Main");
  expect(main).toMatch(/Scripted summary[^]*Fix the note[^]*Go on[^]*Next$/);
  expect(main).not.toContain("Write more");
  expect(await continued("Main (fork #1)")).toMatch(/Go on[^]*Waiting in the inbox[^]*Next$/);
  expect(await continued("Failed")).toMatch(/^Break[^]*Next$/);
  await continued("Killed");
  expect(w.results()).toEqual([expect.stringContaining("Interrupted")]);
});

test("a store of format 2 opens whole, and doctor finds both formats sound", async () => {
  using w = withOldStore(2);
  const sessions = JSON.parse(Bun.zstdDecompressSync(readFileSync(`${import.meta.dirname}/format-2/exports.json.zst`)));
  expect(Object.keys(await idsByTitle(w)).toSorted()).toEqual(["Checked", "Hosted", "Long", "Long (fork #1)", "Main"]);
  for (const [id, { info, messages }] of Object.entries(sessions)) {
    const expected = { info: { ...info, version: expect.any(String) }, messages };
    expect(JSON.parse((await w.skiff(["export", id])).stdout)).toMatchObject(expected);
  }
  using old = withOldStore(1);
  for (const one of [w, old]) expect((await one.skiff(["doctor"])).stdout).toMatch(/^ok +Store/m);
});

test("its sessions go on past a fold and a summary, and its changes are undone", async () => {
  using w = withOldStore(2, ["Done.", call("read", { filePath: "folded:1" })]);
  const ids = await idsByTitle(w);
  {
    using db = new Database(w.path("~/.local/share/skiff/sessions.db"));
    const { root } = db.query("SELECT root FROM sessions WHERE id = ?").get(ids.Main);
    db.run("UPDATE facts SET data = replace(data, ?, ?)", [root, w.work]);
  }
  w.put("note.txt", "the note\n");
  for (let turns = 2; turns > 0; turns--) expect((await w.skiff(["undo", "--session", ids.Main])).code).toBe(0);
  expect(w.read("note.txt")).toBe("teh note\n");

  await w.run(["--session", ids.Hosted, "Next"]);
  expect(userText(w.turns().at(-1))).toMatch(/<summary>[^]*Next$/);
  await w.run(["--session", ids["Long (fork #1)"], "Next"]);
  expectValidHistory(w.turns().at(-1));
  expect(w.results().at(-1)).toContain("END-0.");
});
