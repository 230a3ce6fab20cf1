import { expect, setDefaultTimeout, test } from "bun:test";
import { bash, call } from "../support/model.js";
import { until, world } from "../support/world.js";
import { host, label, mirror, refused, textOf } from "./v1-support.js";

setDefaultTimeout(60_000);

const model = { providerID: "lab", modelID: "m" };
const WAIT = bash("touch began; until [ -e go ]; do sleep 0.02; done");
const order = (events) =>
  events
    .map(label)
    .filter((name) => name !== "session.updated")
    .join(" ");

test("parts read back as they were sent, and ignored text never reaches the model or steers it", async () => {
  using w = world({ files: { a: "inside" }, script: [WAIT] });
  const h = await host(w);
  const { sessionID } = h;
  const source = { type: "file", path: "a", text: { value: "@a", start: 0, end: 2 } };
  const parts = [
    { type: "text", id: "prt_mine", text: "look", metadata: { a: 1 } },
    { type: "text", text: "for people", ignored: true },
    { type: "file", mime: "text/plain", url: `file://${w.path("a")}`, filename: "a", source },
    { type: "file", mime: "text/plain", url: "data:text/plain;base64,aGk=", filename: "b" },
    { type: "agent", name: "general" },
  ];
  const note = [{ type: "text", text: "a note for people", ignored: true }];
  await h.watch(async () => {
    await h.sdk.session.promptAsync({ sessionID, parts });
    await until(() => w.has("began"));
    expect((await h.sdk.session.prompt({ sessionID, parts: note, noReply: true })).parts).toMatchObject(note);
    w.put("go", "");
  });
  await h.turn("again");
  const messages = await h.messages();
  expect(messages[0].parts.filter(({ synthetic }) => !synthetic)).toMatchObject(parts);
  expect(messages.slice(1).map(textOf)).toEqual(["", "Done.", "a note for people", "again", "Done."]);
  expect(JSON.stringify(w.turns())).not.toMatch(/for people|"text":""|"content":\[\]/);
  expect(w.turns()).toHaveLength(3);
  const taken = await refused(h.send("lost", { messageID: messages[1].info.id }));
  expect(taken.status).toBe(400);
});

test("a turn's diffs are on its user message, in a fork and an export too, and a revert announces what it undid", async () => {
  using w = world({ git: true, script: ["Hello", call("write", { filePath: "a", content: "a\n" })] });
  const h = await host(w);
  const { sessionID } = h;
  await h.turn("one");
  await h.turn("two", { messageID: "msg_two" });
  const diffs = await h.sdk.session.diff({ sessionID, messageID: "msg_two" });
  expect(diffs).toMatchObject([{ file: "a", additions: 1 }]);
  expect(await h.sdk.session.diff({ sessionID })).toEqual([]);
  const summaries = (messages) => messages.flatMap(({ info }) => info.summary ?? []);
  expect(summaries(await h.messages())).toEqual([{ diffs: [] }, { diffs }]);

  const totals = { additions: 1, deletions: 0, files: 1 };
  const exported = JSON.parse((await w.skiff(["export", sessionID])).stdout);
  expect([exported.info.summary, summaries(exported.messages)]).toEqual([totals, [{ diffs: [] }, { diffs }]]);
  const copy = await h.sdk.session.fork({ sessionID });
  expect(copy.title).toBe("thread (fork #1)");
  await h.next("message.updated", (sent) => sent.sessionID === copy.id && sent.info.summary?.diffs.length);
  expect(mirror(h.events, copy.id)).toEqual(await h.sdk.session.messages({ sessionID: copy.id }));

  const from = h.events.length;
  expect((await h.sdk.session.revert({ sessionID, messageID: "msg_two" })).summary).toEqual(totals);
  await h.next("session.updated", ({ info }) => info.revert);
  expect(h.events.slice(from)).toMatchObject([
    { type: "session.diff", properties: { diff: diffs } },
    { type: "session.updated" },
  ]);
});

test("a question and a subagent are announced before their calls run", async () => {
  const questions = [{ question: "Which?", header: "Pick", options: [] }];
  const task = call("task", { description: "Side job", prompt: "Help", subagent_type: "general" });
  using w = world({ script: [call("question", { questions }), task] });
  const h = await host(w);
  await h.watch(async () => {
    await h.send("go");
    await h.sdk.question.reply({ requestID: (await h.next("question.asked")).id, answers: [["this"]] });
  });
  expect(order(h.events)).toContain("tool:pending question.asked tool:running question.replied tool:completed");
  expect(order(h.events)).toContain("tool:pending session.created tool:running user");
});

test("compactions sort by id where they stand, whether automatic or asked for in a run", async () => {
  const full = { ...bash("true"), usage: { prompt_tokens: 99_000, completion_tokens: 1 } };
  using w = world({ model: { limit: { context: 100_000, output: 4000 } }, script: [full, WAIT, bash("true")] });
  const h = await host(w);
  await h.send("go");
  await until(() => w.has("began"));
  expect(order(h.events)).toContain("user compaction busy summary busy step-start");
  expect(order(h.events)).toContain("summary user text session.compacted busy assistant busy");
  const summarized = h.sdk.session.summarize({ sessionID: h.sessionID, ...model });
  w.put("go", "");
  expect(await summarized).toBe(true);
  await until(() => h.events.at(-1).type === "session.idle");
  const messages = await h.messages();
  expect(mirror(h.events, h.sessionID)).toEqual(messages);
  for (const message of messages)
    expect(await h.sdk.session.message({ sessionID: h.sessionID, messageID: message.info.id })).toEqual(message);
});

test("init runs its command, and formatters and symbols are those of the project", async () => {
  const fixture = `${import.meta.dirname}/symbols-fixture.js`;
  const formatter = { mine: { command: ["true", "$FILE"], extensions: [".txt"] } };
  const lsp = { mine: { command: [process.execPath, fixture], extensions: [".md"] } };
  using w = world({ config: { formatter, lsp }, script: [call("write", { filePath: "AGENTS.md", content: "x" })] });
  const h = await host(w);
  expect(await h.sdk.find.symbols({ query: "a" })).toEqual([]);
  expect(await h.sdk.session.init({ sessionID: h.sessionID, ...model, messageID: "msg_init" })).toBe(true);
  expect(textOf((await h.messages())[0])).toContain("AGENTS.md");
  expect(await h.next("command.executed")).toMatchObject({ name: "init" });
  expect(await h.sdk.formatter.status()).toContainEqual({ name: "mine", extensions: [".txt"], enabled: true });
  expect(await h.sdk.lsp.status()).toMatchObject([{ id: "mine", status: "connected" }]);
  expect(await h.sdk.find.symbols({ query: "a" })).toMatchObject([
    { name: "a", location: { range: { start: { line: 0 } } } },
  ]);
});

test("a variant holds for one prompt, and a user's command keeps the agent that it was sent with", async () => {
  using w = world({ model: { variants: { high: { reasoningEffort: "high" } } } });
  const h = await host(w);
  await h.watch(() => h.sdk.session.shell({ sessionID: h.sessionID, agent: "plan", command: "true" }));
  await h.turn("one", { variant: "high" });
  await h.turn("two");
  expect(w.turns().map((body) => body.reasoning_effort)).toEqual(["high", undefined]);
  expect((await h.messages()).map(({ info }) => info.agent).join(" ")).toBe("plan plan build build build build");
});
