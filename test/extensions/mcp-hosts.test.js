import { expect, test } from "bun:test";
import { call } from "../support/model.js";
import { serve } from "../support/server.js";
import { until, world } from "../support/world.js";
import { fixture, heard, isAlive, offered } from "./mcp-support.js";

const pids = (w) => heard(w).flatMap(({ started }) => started ?? []);

async function host(w) {
  const server = await serve(w);
  const { id } = (await server.call("POST /session", {})).body;
  /** Gives the tools that the turn was offered. */
  const turn = async (more) => {
    await server.call(`POST /session/${id}/message`, { parts: [{ type: "text", text: "go" }], ...more });
    return offered(w.turns().at(-1));
  };
  return { ...server, turn };
}

test("a config reload keeps added and unchanged servers, and replaces a changed one", async () => {
  const own = "~/.config/opencode/skiff.json";
  using w = world({ files: { [own]: { mcp: { f: fixture() } } } });
  const { turn, call: ask } = await host(w);
  await turn();
  await ask("POST /mcp", { name: "added", config: fixture() });
  const [first, added] = pids(w);

  w.put(own, { mcp: { f: fixture() }, username: "other" });
  expect(await turn()).toEqual(expect.arrayContaining(["f_echo", "added_echo"]));
  expect(pids(w)).toEqual([first, added]);

  w.put(own, { mcp: { f: fixture({ TOOLS: "other" }) } });
  expect(await turn()).toEqual(expect.arrayContaining(["f_other", "added_echo"]));
  await until(() => !isAlive(first));
  expect([pids(w).length, isAlive(added)]).toEqual([3, true]);
});

test("a host connects a disabled server and disconnects it", async () => {
  using w = world({ config: { mcp: { f: fixture({}, { enabled: false }) } } });
  const { turn, call: ask } = await host(w);
  expect((await ask("POST /mcp/f/connect")).body).toBe(true);
  expect(await turn()).toContain("f_echo");
  await ask("POST /mcp/f/disconnect");
  expect(pids(w).map(isAlive)).toEqual([false]);
  expect(await turn()).not.toContain("f_echo");
  expect((await ask("GET /mcp")).body).toEqual({ f: { status: "disabled" } });
});

test("a prompt's tool switches hold for the tools behind the search pair", async () => {
  const script = [call("mcp_call", { tool: "big_env" }), call("mcp_call", { tool: "big_echo" })];
  using w = world({ config: { mcp: { big: fixture({ MANY: "150" }) } }, script });
  await (await host(w)).turn({ tools: { big_env: false } });
  expect(w.results()).toEqual([expect.stringContaining("not permitted"), "echo {}"]);
});
