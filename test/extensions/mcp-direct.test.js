import { expect, test } from "bun:test";
import { call } from "../support/model.js";
import { world } from "../support/world.js";
import { fixture } from "./mcp-support.js";

test("a tool behind the search pair may be called by its own name, under its own rules", async () => {
  using w = world({
    config: { mcp: { big: fixture({ MANY: "150" }) }, permission: { big_env: "deny" } },
    script: [call("big_manage_record_7", { count: "2" }), call("big_env")],
  });
  await w.run(["go"]);
  expect(w.results()).toEqual(['manage_record_7 {"count":2}', expect.stringContaining("not permitted")]);
  expect(w.turns()[2].tools).toEqual(w.turns()[0].tools);
});

test("a structured result is shown beside prose, and left out where the text repeats it", async () => {
  using w = world({
    config: { mcp: { db: fixture({ TOOLS: "purge,list" }) } },
    script: [call("db_purge"), call("db_list")],
  });
  await w.run(["go"]);
  expect(w.results()).toEqual(['{"deleted":120,"failed":20}\n\nDeleted 120 rows in 20 ms', "a\n\nb"]);
});
