// What plugins and hooks hand to the terminal UI and to editors.
import { expect, test } from "bun:test";
import { editor } from "../acp/editor.js";
import { bash, call, together } from "../support/model.js";
import { world } from "../support/world.js";
import { started } from "../tui/terminal.js";
import { TOOLS } from "./support.js";

test("a tool with a built-in one's name may take and report values of any type", async () => {
  const odd = { toString: 1 };
  const fields = "diff output jobID exit count matches files filediff path offset subagent_type".split(" ");
  const values = { ...Object.fromEntries(fields.map((name) => [name, odd])), todos: [null, { content: 1 }] };
  const source = `export default { description: "Odd.", args: {}, execute: () => ({ output: "ok", metadata: ${JSON.stringify(values)} }) }`;
  const names = "edit write apply_patch bash job read glob grep task todowrite".split(" ");
  const turn = [together(...names.map((name) => call(name, values))), "Finished."];
  using w = world({
    files: Object.fromEntries(names.map((name) => [`${TOOLS}/${name}.js`, source])),
    script: [...turn, ...turn],
  });
  using t = await started(w);
  await t.send("go", "Finished.");
  expect(t.count("✓")).toBe(names.length);
  using again = await started(w, ["--continue"]);
  await again.sees("Finished.");

  const client = await editor(w);
  await client.open();
  await client.request("session/set_config_option", { configId: "permissions", value: "default" });
  expect(await client.prompt("go")).toBe("end_turn");
  expect(client.calls().map(({ status }) => status)).toEqual(names.map(() => "completed"));
  await client.quit();
});

test("a hook's reason cannot style the request that shows it", async () => {
  using w = world({ script: [bash("true")] });
  w.put("~/reply", { hookSpecificOutput: { permissionDecision: "ask", permissionDecisionReason: "a\x1b[8mWARNING" } });
  const PreToolUse = [{ hooks: [{ type: "command", command: "cat ~/reply" }] }];
  w.put("~/.config/opencode/skiff.json", { hooks: { PreToolUse } });
  using t = await started(w);
  t.type("go\r");
  await t.sees("Allow once");
  expect(t.raw).not.toContain("\x1b[8m");
});
