import { expect, test } from "bun:test";
import { bash, call } from "../support/model.js";
import { PASSWORD, serve } from "../support/server.js";
import { until, world } from "../support/world.js";
import { gate, KEYS, open, started } from "../tui/terminal.js";

test("attach works in the server's directory, answers a subagent's ask, and leaves a run going to rejoin it", async () => {
  const late = gate("Late answer.");
  const task = call("task", { description: "Side job", prompt: "Help", subagent_type: "general" });
  const script = [task, bash("touch made"), "Report", "First answer.", late];
  using w = world({ script, config: { permission: { bash: "ask" } }, files: { "sub/keep": "" } });
  const { url } = await serve(w, { cwd: w.path("sub") });
  const args = ["attach", url, "-p", PASSWORD];
  {
    using t = await started(w, args);
    t.type("go", KEYS.enter);
    await t.sees("Allow once");
    await t.send("", "First answer.");
    expect(w.has("sub/made")).toBe(true);
    t.type("again", KEYS.enter);
    await until(() => w.turns().length === script.length);
  }
  using t = await started(w, [...args, "--continue"]);
  await t.sees("First answer.");
  late.release();
  await t.sees("Late answer.");
});

test("attach says when the password is wrong", async () => {
  using w = world();
  using t = open(w, ["attach", (await serve(w)).url, "-p", "wrong"]);
  await t.sees("did not accept the password");
  expect(await t.child.exited).toBe(1);
});
