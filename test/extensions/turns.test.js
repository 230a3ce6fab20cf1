import { expect, test } from "bun:test";
import { notes, plugin, PLUGINS } from "../plugins/support.js";
import { bash, call, refusal } from "../support/model.js";
import { world } from "../support/world.js";
import { fixture, offered } from "./mcp-support.js";

const withPlugin = (hooks, { files, ...more } = {}) =>
  world({ files: { [`${PLUGINS}/p.js`]: plugin(hooks), ...files }, ...more });

test.each(["announced", "sloppy"])("a changed tool list reaches the next step: %s", async (MODE) => {
  using w = world({ config: { mcp: { f: fixture({ MODE }) } }, script: [call("f_grow"), call("f_sprout")] });
  await w.run(["go"]);
  expect(w.turns().map((turn) => offered(turn).includes("f_sprout"))).toEqual([false, true, true]);
  expect(w.results()).toEqual(["grown", "sprout {}"]);
});

test("a throw in command.execute.before cancels the command, whose text never reaches the model", async () => {
  using w = withPlugin(`"command.execute.before"() { throw new Error("handled") }`, {
    config: { command: { wipe: { template: "Delete it all" } } },
  });
  const { code, stderr } = await w.run(["--command", "wipe"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("Plugin p.js stopped this command: handled")]);
  await w.run(["--continue", "go"]);
  expect(w.llm.requests.map(({ raw }) => raw.includes("Delete it all"))).toEqual([false]);
});

test("a plugin keeps a turn from going on after a compaction", async () => {
  using w = withPlugin(
    `"experimental.compaction.autocontinue"({ overflow }, output) { note(overflow); output.enabled = false }`,
    { script: [bash("seq 2000"), refusal(400, "too long", { code: "context_length_exceeded" })] },
  );
  const { code, stderr } = await w.run(["go"]);
  expect([code > 0, notes(w), w.turns().length]).toEqual([true, [true], 2]);
  expect(stderr).toContain("A plugin stopped the turn");
});

test.each([
  [{ type: "api", key: "stored-key" }, "stored-key"],
  [{ type: "oauth", access: "theirs", refresh: "theirs", expires: 0 }, undefined],
])("auth.loader's fetch carries requests, and gets no other client's login: %#", async (lab, seen) => {
  using w = withPlugin(
    `auth: { provider: "lab", methods: [], loader: (auth) => ({ async fetch(url, init) {
      const headers = new Headers(init.headers);
      headers.set("x-signed", (await auth()).key);
      return fetch(url, { ...init, headers });
    } }) }`,
    { files: { "~/.local/share/opencode/auth.json": { lab } } },
  );
  expect((await w.run(["--timeout", "60", "go"])).stdout).toBe("Done.\n");
  const [{ headers }] = w.llm.requests;
  expect([headers["x-signed"], headers["user-agent"]]).toEqual([seen, expect.stringMatching(/^skiff/)]);
});
