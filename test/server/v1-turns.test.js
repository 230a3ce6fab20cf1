import { createOpencodeClient as createRootClient } from "@opencode-ai/sdk";
import { expect, setDefaultTimeout, test } from "bun:test";
import { bash, call, refusal, together } from "../support/model.js";
import { seeded } from "../support/random.js";
import { until, world } from "../support/world.js";
import { host, label, mirror, refused, rule, textOf } from "./v1-support.js";

setDefaultTimeout(60_000);

const order = (events) => events.map(label).filter((name) => name !== "session.updated");
const lastRequest = (w) => JSON.stringify(w.turns().at(-1).messages);
const write = (filePath, content) => call("write", { filePath, content });
const expectMirrored = async (h) => expect(mirror(h.events, h.sessionID)).toEqual(await h.messages());

test("a turn's events come in OpenCode's order", async () => {
  const todos = [{ content: "write", status: "pending", priority: "high" }];
  const calls = together(write("a", "a"), call("todowrite", { todos }));
  using w = world({ script: [calls, { reasoning: "Hm", text: "Hello", pieceSize: 3 }] });
  const h = await host(w);
  expect(order(await h.turn("hi")).join(" ")).toBe(
    [
      "user text busy user assistant busy step-start tool:pending tool:pending",
      "tool:running tool:completed tool:running todo.updated tool:completed step-finish assistant patch assistant",
      "busy assistant busy step-start reasoning delta reasoning text delta delta text step-finish assistant assistant",
      "busy idle session.idle",
    ].join(" "),
  );
  expect(await h.next("file.edited")).toEqual({ file: w.path("a") });
  const { info } = await h.next("message.updated", (sent) => sent.info.summary?.diffs?.length);
  expect(info.summary.diffs).toMatchObject([{ file: "a", status: "added" }]);
  expect(await h.sdk.session.todo({ sessionID: h.sessionID })).toEqual(todos);
  await expectMirrored(h);
});

test("a retry takes back what had streamed, and a failure ends with one error and one idle", async () => {
  const broken = { reasoning: "first", text: "half", end: "drop" };
  using w = world({ script: [broken, "Whole", refusal(400, "no such parameter")] });
  const h = await host(w);
  const retried = order(await h.turn("one"));
  expect(retried.slice(retried.indexOf("retry") - 2, retried.indexOf("retry") + 3)).toEqual([
    "message.part.removed",
    "message.part.removed",
    "retry",
    "busy",
    "text",
  ]);
  const failed = await h.turn("two");
  expect(order(failed).slice(-4)).toEqual(["assistant", "session.error", "idle", "session.idle"]);
  expect(failed.at(-3).properties.error).toMatchObject({ name: "APIError", data: { statusCode: 400 } });
  expect((await h.messages()).map(textOf)).toEqual(["one", "Whole", "two", ""]);
  await expectMirrored(h);
});

test("a prompt to a busy session shows at once, and one idle ends both", async () => {
  using w = world({ script: [bash("until [ -e go ]; do sleep 0.02; done")] });
  const h = await host(w);
  const seen = await h.watch(async () => {
    await h.send("first");
    await h.next("message.part.updated", ({ part }) => part.state?.status === "running");
    await h.send("second");
    expect((await h.messages()).map(textOf)).toEqual(["first", "", "second"]);
    expect(await h.sdk.session.status()).toEqual({ [h.sessionID]: { type: "busy" } });
    const busy = await refused(h.sdk.session.shell({ sessionID: h.sessionID, agent: "build", command: "true" }));
    expect([busy.status, busy.body._tag]).toEqual([409, "SessionBusyError"]);
    w.put("go", "");
  });
  expect(mirror(seen, h.sessionID).map(textOf)).toEqual(["first", "", "second", "Done."]);
  expect(await h.sdk.session.status()).toEqual({});
});

test("abort keeps the text so far, and settles a waiting request", async () => {
  using w = world({
    config: { permission: { bash: "ask" } },
    script: [{ text: "par", ...bash("true"), end: "hang" }, bash("touch x")],
  });
  const h = await host(w);
  const abortAt = (type, where) =>
    h.watch(async () => {
      await h.send("go");
      await h.next(type, where);
      await h.sdk.session.abort({ sessionID: h.sessionID });
    });
  await abortAt("message.part.updated", ({ part }) => part.type === "tool");
  expect(textOf((await h.messages()).at(-1))).toBe("par");
  const seen = await abortAt("permission.asked");
  expect(order(seen)).toContain("permission.replied");
  expect(seen.at(-3).properties.error.name).toBe("MessageAbortedError");
  expect(await h.sdk.permission.list()).toEqual([]);
  const { id: requestID } = await h.next("permission.asked");
  const late = await refused(h.sdk.permission.reply({ requestID, reply: "once" }));
  expect([late.status, late.body._tag, w.has("x")]).toEqual([404, "PermissionNotFoundError", false]);
  expect(await h.sdk.session.abort({ sessionID: "ses_none" })).toBe(true);
  await expectMirrored(h);
});

test("requests and questions are listed and answered, and a bare no is not an error", async () => {
  const questions = [{ question: "Which?", header: "Pick", options: [{ label: "A", description: "a" }] }];
  using w = world({ script: [bash("touch one"), call("question", { questions }), bash("touch two")] });
  const h = await host(w);
  await h.sdk.session.update({ sessionID: h.sessionID, permission: [rule("bash", "ask")] });
  const seen = await h.watch(async () => {
    await h.send("go");
    const first = await h.next("permission.asked");
    expect(await h.sdk.permission.list()).toEqual([first]);
    await h.sdk.permission.respond({ sessionID: h.sessionID, permissionID: first.id, response: "once" });
    const question = await h.next("question.asked");
    expect(await h.sdk.question.list()).toEqual([question]);
    await h.sdk.question.reply({ requestID: question.id, answers: [["my own"]] });
    const second = await h.next("permission.asked", ({ id }) => id !== first.id);
    await h.sdk.permission.reply({ requestID: second.id, reply: "reject" });
  });
  expect([w.has("one"), w.has("two"), w.results().at(-1)]).toEqual([true, false, expect.stringContaining("my own")]);
  expect(order(seen)).not.toContain("session.error");
  await expectMirrored(h);
});

test("appended rules do not pile up, and a prompt with no agent gets the default one", async () => {
  using w = world();
  const h = await host(w);
  const [asking, plan] = [
    [rule("*", "ask"), rule("edit", "ask")],
    [rule("*", "allow"), rule("edit", "deny")],
  ];
  const patch = async (permission) => (await h.sdk.session.update({ sessionID: h.sessionID, permission })).permission;
  for (const rules of [asking, plan, asking, plan]) expect(await patch(rules)).toEqual(rules);
  expect(await patch([rule("*", "allow")])).toEqual([rule("edit", "deny"), rule("*", "allow")]);
  await h.turn("one", { agent: "plan" });
  await h.turn("two");
  expect((await h.messages()).map(({ info }) => info.agent)).toEqual(["plan", "plan", "build", "build"]);
});

test("a prompt that cannot be run is refused, and nothing is stored", async () => {
  using w = world();
  const h = await host(w);
  const file = (url) => ({ parts: [{ type: "file", mime: "text/plain", url }] });
  for (const [more, cause] of [
    [{ agent: "nope" }, 'no agent "nope"'],
    [{ model: { providerID: "lab", modelID: "nope" } }, "lab/nope"],
    [{ messageID: "mine" }, "messageID"],
    [{ parts: [] }, "empty"],
    [file(`file://${w.path("absent")}`), "absent"],
    [file("ftp://localhost/a"), "file: or data:"],
    [file("data:nonsense"), "malformed"],
  ]) {
    const { status, body } = await refused(h.send("hi", more));
    expect([status, body.data.message]).toEqual([400, expect.stringContaining(cause)]);
  }
  const command = await refused(h.sdk.session.command({ sessionID: h.sessionID, command: "nope", arguments: "" }));
  expect([command.status, await h.messages(), w.llm.requests]).toEqual([400, [], []]);
});

test("commands, the user's shell, subtasks and compaction are messages like any other", async () => {
  using w = world({
    config: { command: { greet: { template: "Greet $ARGUMENTS" } } },
    files: { "n.txt": "note-text" },
  });
  const h = await host(w);
  const { sdk, sessionID } = h;
  const parts = [{ type: "file", mime: "text/plain", url: `file://${w.path("n.txt")}` }];
  const reply = await sdk.session.command({ sessionID, command: "greet", arguments: "you", parts });
  expect(lastRequest(w)).toMatch(/Greet you.*note-text/);
  expect(await h.next("command.executed")).toEqual({
    sessionID,
    name: "greet",
    arguments: "you",
    messageID: reply.info.id,
  });

  await h.send("only a note", { noReply: true });
  const shell = await sdk.session.shell({ sessionID, agent: "build", command: "echo $((6*7))" });
  await until(() => h.events.filter(({ type }) => type === "session.idle").length === 2);
  expect([shell.parts.at(-1).state.output, w.turns().length]).toEqual(["42\n", 1]);

  await h.turn("", { parts: [{ type: "subtask", agent: "explore", description: "Look", prompt: "child-task" }] });
  const { info: child } = await h.next("session.created", ({ info }) => info.parentID === sessionID);
  expect(await sdk.session.summarize({ sessionID, providerID: "lab", modelID: "m" })).toBe(true);
  expect(await sdk.session.children({ sessionID })).toMatchObject([{ id: child.id, agent: "explore" }]);
  await h.next("session.compacted");
  await until(() => h.events.at(-1).type === "session.idle");
  await expectMirrored(h);
});

test("pages cover every message once, and a fork counts a stored note", async () => {
  using w = world();
  const h = await host(w);
  const { sdk, sessionID } = h;
  await h.turn("one");
  await sdk.session.shell({ sessionID, agent: "build", command: "true" });
  await h.send("note", { noReply: true });
  const all = await h.messages();
  for (const limit of [1, 2, 5]) {
    const paged = [];
    for (let before = ""; before !== null;) {
      const { body, headers } = await h.server.call(
        `GET /session/${sessionID}/message?limit=${limit}&before=${before}`,
      );
      paged.unshift(...body);
      before = headers.get("x-next-cursor");
    }
    expect(paged).toEqual(all);
  }
  expect(await sdk.session.message({ sessionID, messageID: all[3].info.id })).toEqual(all[3]);
  const forked = async (messageID) =>
    sdk.session.messages({ sessionID: (await sdk.session.fork({ sessionID, messageID })).id });
  expect(
    [await forked(), await forked(all[4].info.id), await forked(all[2].info.id)].map(({ length }) => length),
  ).toEqual([5, 4, 2]);
});

test("a revert keeps the user's later work, and its messages go with the next prompt, even after a restart", async () => {
  using w = world({ git: true, script: ["Kept.", together(write("a", "agent\n"), write("b", "agent\n"))] });
  const h = await host(w);
  const { sessionID } = h;
  await h.turn("first");
  await h.turn("second");
  await h.send("note", { noReply: true });
  const before = await h.messages();
  w.put("b", "mine\n");
  const { revert } = await h.sdk.session.revert({ sessionID, messageID: before[3].info.id });
  expect(revert).toMatchObject({
    messageID: before[2].info.id,
    diff: expect.stringContaining("+agent"),
    kept: [{ path: w.path("b") }],
  });
  expect([w.has("a"), w.read("b")]).toEqual([false, "mine\n"]);
  await h.server.stop();

  const again = await host(w);
  await again.sdk.session.prompt({ sessionID, parts: [{ type: "text", text: "instead" }] });
  await again.next("session.idle");
  const removed = again.events.filter(({ type }) => type === "message.removed");
  expect(removed.map(({ properties }) => properties.messageID)).toEqual(before.slice(2).map(({ info }) => info.id));
  expect((await again.sdk.session.messages({ sessionID })).map(textOf)).toEqual(["first", "Kept.", "instead", "Done."]);
});

test("the root client subscribes, continues a session of `run`, and gets structured output", async () => {
  using w = world({ script: ["From the terminal.", call("StructuredOutput", { n: 7 })] });
  const [{ sessionID: id }] = (await w.json(["hi"])).events;
  const client = createRootClient((await host(w)).options);
  const stop = new AbortController();
  const { stream } = await client.event.subscribe({ signal: stop.signal });
  expect((await stream.next()).value.type).toBe("server.connected");
  const format = { type: "json_schema", schema: { type: "object", properties: { n: { type: "number" } } } };
  const { info } = await client.session.prompt({
    path: { id },
    body: { format, parts: [{ type: "text", text: "n?" }] },
  });
  expect(info.structured).toEqual({ n: 7 });
  expect(lastRequest(w)).toContain("From the terminal.");
  expect((await client.session.messages({ path: { id } }))[2].info.format).toMatchObject(format);
  for await (const { type } of stream) if (type === "session.idle") break;
  stop.abort();
});

test.each([1, 2, 3])("whatever happens, the events add up to the stored messages (seed %d)", async (seed) => {
  const { below, chance, pick, some } = seeded(seed);
  const calls = () =>
    some(3, () =>
      pick([write(`f${below(3)}`, `${below(99)}`), bash("echo out"), call("read", { filePath: "f0" }), call("nope")]),
    );
  const reply = () => ({
    reasoning: chance(0.4) ? "thought" : undefined,
    text: "some words".repeat(1 + below(2)),
    pieceSize: 1 + below(9),
    pauseMs: below(2),
    calls: chance(0.4) ? together(...calls(), bash("true")).calls : undefined,
    finish: chance(0.2) ? "length" : undefined,
  });
  const overflow = refusal(400, "maximum context length is 9 tokens", { code: "context_length_exceeded" });
  using w = world({ git: true, script: () => (chance(0.1) ? pick([overflow, refusal(400, "no")]) : reply()) });
  const h = await host(w);
  const { sdk, sessionID } = h;
  const finish = () => until(async () => !(await sdk.session.status())[sessionID]);
  const acts = [
    () => h.send("prompt"),
    () => h.send("prompt").then(finish),
    () => h.send("note", { noReply: true }),
    () => sdk.session.abort({ sessionID }),
    () => finish().then(() => sdk.session.shell({ sessionID, agent: "build", command: "echo mine" })),
    async () => {
      await finish();
      await sdk.session.revert({ sessionID, messageID: pick(await h.messages()).info.id });
      await h.send("instead");
    },
  ];
  await h.send("first");
  for (let done = 0; done < 25; done++) await pick(acts)();
  await finish();
  await sdk.tui.appendPrompt({ text: "the end" });
  await h.next("tui.prompt.append");
  const byID = (a, b) => (a.info.id < b.info.id ? -1 : 1);
  expect(mirror(h.events, sessionID)).toEqual((await h.messages()).sort(byID));
});
