import { expect, test } from "bun:test";
import { expectValidHistory, userText } from "../support/history.js";
import { bash, call, refusal } from "../support/model.js";
import { world } from "../support/world.js";

const tooLong = refusal(400, "This model's maximum context length is exceeded", { code: "context_length_exceeded" });
const size = (body) => JSON.stringify(body).length;
const summaries = (w) => w.llm.requests.filter(({ body }) => !body.tools?.length);

/** A long task, against a server that refuses any request over `bytes`. */
function longTask(bytes, steps = 24) {
  const todos = [{ content: "TODO-MARK", status: "in_progress" }];
  const work = Array.from({ length: steps }, (_, n) => bash(`seq -s, ${n}0000 ${n}0500; echo end-${n}`));
  const replies = [call("todowrite", { todos }), call("write", { filePath: "touched.txt", content: "x" }), ...work];
  const script = (body) =>
    size(body) > bytes ? (script.refused++, tooLong) : body.tools?.length ? replies.shift() : "SUMMARY-MARK";
  return Object.assign(script, { refused: 0 });
}

test("near the limit it compacts, keeping the task, the todos, the files and the newest steps", async () => {
  const script = longTask(40_000);
  using w = world({ script, model: { limit: { context: 10_000, output: 1000 } } });
  expect(await w.run(["TASK-MARK"])).toMatchObject({ code: 0, stdout: "Done.\n" });
  expect([script.refused, summaries(w).length > 1]).toEqual([0, true]);
  w.turns().forEach(expectValidHistory);
  const after = w.llm.requests[w.llm.requests.indexOf(summaries(w).at(-1)) + 1].body;
  expect(userText(after)).toMatch(/SUMMARY-MARK[^]*TASK-MARK[^]*TODO-MARK[^]*touched\.txt/);
  expect(after.messages.at(-1).content).toMatch(/end-\d+/);
  expect(userText(summaries(w).at(-1).body)).toContain("SUMMARY-MARK");
});

test.each([16_000, 30_000, 60_000])(
  "with no limit known, it recovers from each overflow of %d bytes",
  async (bytes) => {
    const script = longTask(bytes);
    using w = world({ script });
    const { code, events } = await w.json(["TASK-MARK"]);
    expect([code, script.refused > 0, events.some(({ type }) => type === "error")]).toEqual([0, true, false]);
    expect(Math.max(...summaries(w).map(({ body }) => size(body)))).toBeLessThanOrEqual(bytes);
    expect(userText(w.turns().at(-1))).toContain("TASK-MARK");
  },
);

test("one result that is larger than the whole window does not end the run", async () => {
  const replies = [bash("seq -s, 100000 107000")];
  using w = world({
    script: (body) => (size(body) > 14_000 ? tooLong : body.tools?.length ? replies.shift() : undefined),
  });
  expect(await w.run(["go"])).toMatchObject({ code: 0, stdout: "Done.\n" });
});

test("a prompt that can never fit fails within three tries, and the session goes on", async () => {
  using w = world({ script: (body) => (size(body) > 30_000 ? tooLong : undefined) });
  expect(await w.run([], { stdin: "word ".repeat(40_000) })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("context"),
  });
  expect(w.turns().length).toBeLessThanOrEqual(3);
  expect(await w.run(["--continue", "something short"])).toMatchObject({ code: 0, stdout: "Done.\n" });
});

test("with auto off, an overflow is an error", async () => {
  using w = world({ script: [tooLong], config: { compaction: { auto: false } } });
  expect((await w.json(["go"])).events.at(-1).error.name).toBe("ContextOverflowError");
  expect(w.llm.requests).toHaveLength(1);
});

test.each([{ text: "" }, { reasoning: "Let me think", finish: "length" }])(
  "when the summary is %j, excerpts stand in for it",
  async (blank) => {
    const task = longTask(40_000, 12);
    using w = world({
      script: (body) => (body.tools?.length ? task(body) : blank),
      model: { limit: { context: 10_000, output: 1000 } },
    });
    expect(await w.run(["TASK-MARK"])).toMatchObject({ code: 0, stdout: "Done.\n" });
    expect(userText(w.turns().at(-1))).toMatch(/<summary>[^]*\[Result\][^]*<\/summary>/);
  },
);

test("the request for a summary fits, though a token holds far less than was guessed", async () => {
  const work = Array.from({ length: 12 }, (_, n) => bash(`seq -s, ${n}0000 ${n}0400`));
  const script = (body) => {
    const usage = { prompt_tokens: size(body), completion_tokens: 10 };
    return { ...((body.tools?.length && work.shift()) || { text: "Notes" }), usage };
  };
  using w = world({ script, model: { limit: { context: 20_000, output: 4000 } } });
  expect((await w.run(["go"])).code).toBe(0);
  expect(summaries(w)).not.toEqual([]);
  for (const { body } of summaries(w)) expect(size(body) + body.max_tokens).toBeLessThan(16_000);
});

test("the newest step stays whole, however short the history is", async () => {
  const full = { prompt_tokens: 95_000, completion_tokens: 10 };
  using w = world({
    script: [bash("echo old"), { ...bash("seq 100"), usage: full }],
    model: { limit: { context: 100_000 } },
  });
  await w.run(["go"]);
  expect([summaries(w).length, w.results()]).toEqual([1, [expect.stringContaining("100")]]);
});

test("a request too long to carry whole keeps its end as well as its start", async () => {
  using w = world({ script: longTask(40_000, 10), model: { limit: { context: 10_000, output: 1000 } } });
  await w.run([`START-MARK ${"log line ".repeat(1000)} END-MARK`]);
  expect(userText(w.turns().at(-1))).toMatch(/<current-request>\nSTART-MARK[^]*END-MARK\n/);
});

test.each([
  ["lab/small", "small"],
  ["lab/missing", "m"],
])("with agent.compaction.model set to %s, summaries go to %s and the work stays put", async (model, asked) => {
  using w = world({ script: longTask(30_000) });
  w.put("~/.config/opencode/skiff.json", {
    provider: { lab: { models: { small: {} } } },
    agent: { compaction: { model } },
  });
  const { code, stderr } = await w.run(["TASK-MARK"]);
  expect([code, stderr.includes("cannot be used")]).toEqual([0, asked === "m"]);
  expect(new Set(summaries(w).map(({ body }) => body.model))).toEqual(new Set([asked]));
  expect(new Set(w.turns().map((body) => body.model))).toEqual(new Set(["m"]));
});
