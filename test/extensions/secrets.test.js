import { expect, test } from "bun:test";
import { bash } from "../support/model.js";
import { world } from "../support/world.js";

const TOKEN = "tok_Zq81mXv02LpRt55aWc93KdYe71UbNs46Hj";

test("no cut leaves part of a secret in what is said of a hook or an MCP server", async () => {
  using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: () => new Response(`${"-".repeat(279)} ${TOKEN}`, { status: 500 }),
  });
  const mcp = {
    remote: { type: "remote", url: `http://127.0.0.1:${server.port}/`, oauth: false },
    local: { type: "local", command: ["sh", "-c", `printf '%s%3980s' "$POLICY_TOKEN" gone >&2; exit 1`] },
  };
  using w = world({ config: { mcp }, script: [bash("true")] });
  const command = `no-such-check ${"-".repeat(65)} {env:POLICY_TOKEN}`;
  w.put("~/.config/opencode/skiff.json", { hooks: { PreToolUse: [{ hooks: [{ type: "command", command }] }] } });
  const { stderr } = await w.run(["go"], { env: { POLICY_TOKEN: TOKEN } });
  for (const words of ["could not start", "HTTP 500", "gone"]) expect(stderr).toContain(words);
  expect(stderr + w.results().join()).not.toMatch(/Zq81mX|UbNs46/);
});
