import { expect, test } from "bun:test";
import { isAlive, untilFile } from "../support/jobs.js";
import { bash, call, together } from "../support/model.js";
import { until, world } from "../support/world.js";
import { editor, SESSION } from "./editor.js";

test("a job's end reaches the editor between prompts, and closing the session ends the others", async () => {
  const start = [`${untilFile("go")}; exit 4`, "echo $$ >pid; sleep 60"].map((line) =>
    bash(line, { background: true }),
  );
  using w = world({ script: [together(...start), "Started.", "It failed."] });
  const e = await editor(w);
  expect(await e.prompt("go")).toBe("end_turn");
  w.put("go", "");
  await until(() => e.text().includes("It failed.") && w.has("pid"));
  expect(e.text()).toContain("exited with code 4");
  await e.request(SESSION.close);
  expect(isAlive(w, "pid")).toBe(false);
  await e.quit();
});

test("cancelling a background subagent's request stops that subagent", async () => {
  const task = call("task", { description: "dig", prompt: "CHILD", subagent_type: "general", background: true });
  const script = ({ tools, messages }) => {
    if (!tools || messages.length > 2) return undefined;
    return JSON.stringify(messages[1]).includes("CHILD") ? bash("touch made") : task;
  };
  using w = world({ script, config: { permission: { bash: "ask" } } });
  const e = await editor(w, { permit: () => undefined });
  await e.prompt("go");
  await until(() => /Job .*dig/.test(e.text()));
  expect({ asked: e.asked.length, made: w.has("made") }).toEqual({ asked: 1, made: false });
  await e.quit();
});
