// What a session does with a prompt, besides answering it.
import { expect, test } from "bun:test";
import { serve } from "../support/server.js";
import { until, world } from "../support/world.js";

async function send(w, part) {
  const server = await serve(w);
  const { id } = (await server.call("POST /session", {})).body;
  return server.call(`POST /session/${id}/message`, { parts: [part] });
}

test("the title agent's model writes the title, and disabling that agent saves the request", async () => {
  const hello = { type: "text", text: "hello" };
  using w = world({ config: { agent: { title: { model: "lab/tiny" } } } });
  w.put("~/.config/opencode/skiff.json", { provider: { lab: { models: { tiny: {} } } } });
  await send(w, hello);
  expect((await until(() => w.llm.requests.find(({ body }) => !body.tools))).body.model).toBe("tiny");
  using off = world({ config: { agent: { title: { disable: true } } } });
  await send(off, hello);
  expect(off.llm.requests).toHaveLength(1);
});

test.each(["file:///a%2Fb", "file:///a%", "file:///a%00"])("attaching %s is the caller's fault", async (url) => {
  using w = world();
  const { status, text } = await send(w, { type: "file", mime: "text/plain", url });
  expect([status < 500, text]).toEqual([true, expect.stringContaining("Cannot attach")]);
});

test("a command that could not be filled in leaves no empty message behind", async () => {
  using w = world({ config: { command: { lost: { template: "Go", agent: "nobody" } } } });
  expect((await w.run(["--command", "lost"])).code).toBe(1);
  await w.run(["--continue", "hello"]);
  expect(w.turns()[0].messages[1].content).toBe("[/lost did not run.]");
});
