// format-1/ is a data folder that release 0.1.0 wrote, with what that release exported from it. It is never made again.
import { expect, test } from "bun:test";
import { cpSync } from "node:fs";
import { expectValidHistory, userText } from "../support/history.js";
import { world } from "../support/world.js";
import exported from "./format-1/exports.json";

function withOldStore() {
  const w = world();
  cpSync(`${import.meta.dirname}/format-1`, w.path("~/.local/share/skiff"), { recursive: true });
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
