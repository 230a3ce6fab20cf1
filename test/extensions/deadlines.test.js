// Each of these has to sit out a time limit, so they wait side by side.
import { expect, test } from "bun:test";
import { expectReported, NEVER, plugin } from "../plugins/support.js";
import { call } from "../support/model.js";
import { world } from "../support/world.js";
import { declaring, messagesTo, write } from "./lsp-support.js";
import { fixture, heard } from "./mcp-support.js";

test.concurrent("a language server that never answers costs a bounded wait, and the model is told", async () => {
  using w = world({ config: declaring(undefined), script: [write("a.erl", "BAD")] });
  const { code, stderr } = await w.run(["go"]);
  expect([code, w.read("a.erl")]).toEqual([0, "BAD"]);
  expect(stderr).toContain("The language server fixture is slow");
  expect(w.results()[0]).toContain("did not check this change in time");
  // Until it has answered, not even `shutdown` may be sent.
  expect(messagesTo(w).map(({ method }) => method)).toEqual(["initialize"]);
});

test.concurrent("an MCP call that runs out of time is cancelled, and the server is used again", async () => {
  using w = world({
    config: { mcp: { f: fixture({}, { timeout: 2500 }) } },
    script: [call("f_stall"), call("f_echo")],
  });
  await w.run(["go"]);
  expect(w.results()).toEqual([expect.stringContaining("did not answer within 2.5 s"), "echo {}"]);
  expect(heard(w).map(({ method }) => method)).toContain("notifications/cancelled");
  expect(heard(w).filter(({ started }) => started)).toHaveLength(1);
});

test.concurrent(
  "a malformed MCP reply is put plainly, and a server that closes its output is not waited for",
  async () => {
    using w = world({
      config: { mcp: { f: fixture({ TOOLS: "wrong,mute" }) } },
      script: [call("f_wrong"), call("f_mute")],
    });
    await w.run(["go"]);
    expect(w.results()[0]).toContain("its reply breaks the protocol at content (");
    expect(w.results()[1]).toContain("it closed its output");
  },
);

test.concurrent("a plugin that hangs is named and left behind", async () => {
  await expectReported(
    [
      ["import.js", `await ${NEVER}; export default () => ({})`, "took over"],
      ["init.js", plugin("", `await ${NEVER}`), "took over"],
      ["hook.js", plugin(`"chat.params": () => ${NEVER}`), "now off"],
      [
        "parting.js",
        plugin(`event: () => ${NEVER}, dispose: () => ${NEVER}`, "setInterval(() => {}, 1000)"),
        "failed to stop",
      ],
    ],
    { env: { SKIFF_PLUGIN_TIMEOUT_MS: "2000" } },
  );
});
