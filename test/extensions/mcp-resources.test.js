import { expect, test } from "bun:test";
import { serve } from "../support/server.js";
import { world } from "../support/world.js";
import { KEYS, lastPrompt, started } from "../tui/terminal.js";
import { everything } from "./mcp-support.js";

const URI = "demo://resource/static/document/architecture.md";

test("a host attaches a resource", async () => {
  using w = world({ config: { mcp: { all: everything } } });
  const server = await serve(w);
  const { id } = (await server.call("POST /session", {})).body;
  const source = { type: "resource", clientName: "all", uri: URI };
  await server.call(`POST /session/${id}/message`, { parts: [{ type: "file", url: URI, source }] });
  expect(lastPrompt(w)).toMatch(/from all:[^]*Architecture/);
});

test("@ completes a resource in the terminal UI, and attaches it", async () => {
  using w = world({ config: { mcp: { all: everything } }, script: ["Connected."] });
  using t = await started(w);
  await t.send("hello", "Connected.");
  t.type("see @architecture");
  await t.sees(`❯ all:${URI}`);
  await t.send(`${KEYS.tab}and @all:nothing`, "Done.");
  expect(lastPrompt(w)).toMatch(/from all:[^]*Architecture[^]*and @all:nothing/);
});
