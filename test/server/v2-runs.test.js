import { expect, test } from "bun:test";
import { bash, call, chunk, refusal, together } from "../support/model.js";
import { serve } from "../support/server.js";
import { until } from "../support/world.js";
import { host, rule, tagOf } from "./v2-support.js";

const OPEN = "inbox.enqueued execution.started inbox.delivered";
const CALL = "step.started tool.input.started tool.input.ended tool.called step.streamed";
const END = "step.ended usage.updated";
const TEXT = "text.started text.delta text.ended";
const ANSWER = `step.started ${TEXT} step.streamed ${END} execution.succeeded`;
const STOP = "tool.failed step.failed usage.updated execution.interrupted";
const SHELL = "shell.created tool.progress shell.exited";
const ASKING = { permissions: [rule("shell", "ask"), rule("edit", "ask")] };
const ALLOW = { decision: "once" };

test("a turn's events come in 2.x's order, and its messages have the ids that clients derive from them", async () => {
  await using h = await host({ script: [bash("echo hé; exit 3"), { reasoning: "Hm.", text: "Hello", pieceSize: 2 }] });
  const s = await h.open();
  const item = await s.turn("Hi");
  const thought = ANSWER.replace(TEXT, `${TEXT.replaceAll("text", "reasoning")} ${TEXT}`);
  expect(s.types().replace("created ", (word, at) => (at ? word : ""))).toBe(
    `${OPEN} ${CALL} ${SHELL} tool.success ${END} ${thought}`,
  );

  const [user, first, second, idle] = await s.messages();
  expect([user.id, idle.id]).toEqual([item.id, (await s.ended()).id.replace("evt_", "msg_")]);
  expect(first.content).toMatchObject([{ name: "shell", state: { status: "completed", metadata: { exit: 3 } } }]);
  expect(second.content.map(({ text }) => text)).toEqual(["Hm.", "Hello"]);

  const id = (await s.next("tool.progress")).metadata.shellID;
  expect((await h.client.shell.get({ id })).data).toMatchObject({ status: "exited", exit: 3 });
  const page = async (cursor) => (await h.client.shell.output({ id, cursor, limit: 2 })).data;
  expect([await page(0), await page(3)]).toMatchObject([
    { output: "hé", cursor: 3 },
    { output: "\n", size: 4 },
  ]);
});

test("file tools and subagents have 2.x's names, keys and metadata", async () => {
  const edit = call("edit", { filePath: "a.txt", oldString: "one", newString: "two" });
  const task = call("task", { description: "Side job", prompt: "Help", subagent_type: "general" });
  await using h = await host({ files: { "a.txt": "one\n" }, script: [together(edit, task), "Report", "Done"] });
  const s = await h.open(ASKING);
  const { sessionID } = s;
  await s.prompt("Go");
  const ask = await s.next("permission.asked");
  const files = [{ file: "a.txt", status: "modified", additions: 1, deletions: 1 }];
  expect(ask).toMatchObject({ action: "edit", resources: ["a.txt"], metadata: { files } });
  expect((await h.client.permission.request.list()).data).toEqual([ask]);
  await h.client.permission.reply({ sessionID, requestID: ask.id, ...ALLOW });
  await s.ended();

  const [child] = (await h.client.session.list({ parentID: sessionID })).data;
  expect(child.permissions).toEqual(ASKING.permissions);
  expect((await s.messages())[1].content).toMatchObject([
    { name: "edit", state: { input: { path: "a.txt" }, metadata: { files } } },
    { name: "subagent", state: { input: { agent: "general" }, metadata: { sessionID: child.id } } },
  ]);
  expect(await h.client.session.diff({ sessionID })).toMatchObject(files);
  expect(await tagOf(h.client.permission.reply({ sessionID, requestID: ask.id, ...ALLOW }))).toBe(
    "PermissionNotFoundError",
  );
});

test("a bare rejection and an interrupt both settle the request and end as the user's doing", async () => {
  await using h = await host({ script: [bash("touch a"), bash("touch b")] });
  const s = await h.open(ASKING);
  const { sessionID } = s;
  const stops = [
    (requestID) => h.client.permission.reply({ sessionID, requestID, decision: "reject" }),
    () => h.client.session.interrupt({ sessionID }),
  ];
  for (const stop of stops) {
    await s.prompt("Go");
    await stop((await s.next("permission.asked")).id);
    expect((await s.ended()).data.reason).toBe("user");
    expect(s.types()).toEndWith(`${CALL} permission.asked permission.replied ${STOP}`);
    expect((await s.next("tool.failed")).error.type).toBe("aborted");
    expect((await s.messages()).at(-1)).toMatchObject({ type: "idle", outcome: "interrupted" });
  }
});

test("an always answer lasts for its session only", async () => {
  await using h = await host({ script: [bash("touch a"), bash("touch b"), "Done", bash("touch c")] });
  const [first, second] = [await h.open(ASKING), await h.open(ASKING)];
  await first.prompt("Go");
  const requestID = (await first.next("permission.asked")).id;
  await h.client.permission.reply({ sessionID: first.sessionID, requestID, decision: "always" });
  await first.ended();
  await second.prompt("Go");
  await second.next("permission.asked");
  expect(["a", "b", "c"].filter(h.w.has)).toEqual(["a", "b"]);
});

test("questions are forms", async () => {
  const options = [{ label: "Red" }, { label: "Teal" }];
  const questions = [false, true].map((multiple) => ({ question: "Which?", header: "Pick", options, multiple }));
  await using h = await host({ script: [call("question", { questions }), "Done", call("question", { questions })] });
  const s = await h.open();
  const { sessionID } = s;
  const { form: forms } = h.client.session;
  await s.prompt("Go");
  const { form } = await s.next("form.created");
  expect(form.fields.map(({ key, type }) => [key, type])).toEqual([
    ["q0", "string"],
    ["q1", "multiselect"],
  ]);
  expect((await h.client.form.list()).data).toEqual([form]);
  const reply = (answer, formID = form.id) => tagOf(forms.reply({ sessionID, formID, answer }));
  for (const wrong of [{ q2: "Red" }, { q0: ["Red"] }, { q1: "Red" }])
    expect(await reply(wrong)).toBe("FormInvalidAnswerError");
  expect(await reply({}, "frm_none")).toBe("FormNotFoundError");

  const answer = { q0: "My own", q1: ["Teal"] };
  await reply(answer);
  await s.ended();
  expect((await s.next("form.replied")).answer).toEqual(answer);
  expect((await forms.get({ sessionID, formID: form.id })).state).toEqual({ status: "answered", answer });
  expect(h.w.results()[0]).toMatch(/My own[^]*Teal/);
  expect(await reply(answer)).toBe("FormAlreadySettledError");

  await s.prompt("Again");
  await forms.cancel({ sessionID, formID: (await s.next("form.created")).form.id });
  await s.ended();
  expect(s.types()).toEndWith(`form.created form.cancelled ${STOP}`);
});

test("a retry takes back what had streamed, and a fatal error is structured", async () => {
  const begun = { index: 0, id: "cut", function: { name: "bash", arguments: "{" } };
  const broken = { raw: chunk({ content: "Lost" }) + chunk({ tool_calls: [begun] }) };
  await using h = await host({ script: [broken, "Whole", refusal(401, "KEY-MARK")] });
  const s = await h.open();
  await s.turn("Go");
  expect(s.types()).toEndWith(`text.delta tool.input.started text.ended tool.failed retry.scheduled ${ANSWER}`);
  expect(s.seen("text.ended").map(({ data }) => [data.ordinal, data.text])).toEqual([
    [0, ""],
    [0, "Whole"],
  ]);
  expect(new Set(s.seen("step.started").map(({ data }) => data.assistantMessageID)).size).toBe(1);

  await s.turn("Again");
  expect(s.types()).toBe(`${OPEN} step.started step.failed execution.failed`);
  expect((await s.next("execution.failed")).error).toMatchObject({ type: "provider.auth", status: 401 });
});

test("a reader that joins a stream is not told again that its text has started, and an interrupt keeps the text", async () => {
  await using h = await host({ script: [{ text: "Partial", end: "hang" }] });
  const other = await serve(h.w);
  const { id } = (await other.call("POST /api/session", { title: "Unwatched" })).body.data;
  const content = async () => (await other.call(`GET /api/session/${id}/message`)).body.data[0]?.content;
  await other.call(`POST /api/session/${id}/prompt`, { text: "Go" });
  await until(async () => (await content())?.length);
  expect((await h.server.call(`POST /api/session/${id}/prompt`, { text: "Mine" })).body._tag).toBe("SessionBusyError");

  const stream = await other.events("/api/event?types=session.text.started&types=session.text.ended");
  await other.call(`POST /api/session/${id}/interrupt`);
  await stream.next("session.text.ended");
  expect(stream.all).toMatchObject([{ type: "server.connected" }, { data: { ordinal: 0, text: "Partial" } }]);
});

test("input to a busy session is steered, queued, changed or taken back, and an id counts once", async () => {
  await using h = await host({ script: [bash("until [ -e open ]; do sleep 0.02; done")] });
  const s = await h.open();
  const { sessionID } = s;
  const { session } = h.client;
  const add = (id, more) => session.prompt({ sessionID, id, text: id, ...more });
  await s.prompt("First", { id: "msg_z" });
  await s.next("shell.created");
  expect((await h.client.shell.list()).data).toMatchObject([{ status: "running", metadata: { sessionID } }]);
  for (const id of ["msg_queued", "msg_raised", "msg_dropped"]) await add(id, { delivery: "queue" });
  expect((await add("msg_queued", { text: "Other words" })).payload.text).toBe("msg_queued");
  expect(await tagOf(session.compact({ sessionID, id: "msg_queued" }))).toBe("ConflictError");
  await session.synthetic({ sessionID, id: "msg_host", text: "A note", description: "From the host" });
  await session.inbox.update({ sessionID, inboxID: "msg_raised", delivery: "steer" });
  await session.inbox.cancel({ sessionID, inboxID: "msg_dropped" });
  h.w.put("open", "");
  await session.wait({ sessionID });

  const said = (await s.messages()).filter(({ text }) => text);
  expect(said.map(({ id }) => id)).toEqual(["msg_z", "msg_raised", "msg_host", "msg_queued"]);
  expect(said[2]).toMatchObject({ type: "synthetic", description: "From the host" });
  expect(s.seen("execution.started")).toHaveLength(1);
});

test("files, skills, commands, instructions and a user's command reach the model", async () => {
  const files = {
    "a.txt": "FILE-MARK",
    ".opencode/command/greet.md": "GREET-MARK $ARGUMENTS",
    ".opencode/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies\n---\nSKILL-MARK",
  };
  await using h = await host({ files });
  const s = await h.open();
  const { sessionID } = s;
  const { session } = h.client;
  await session.instructions.entry.put({ sessionID, key: "house.style", value: "RULE-MARK" });
  await session.shell({ sessionID, command: "echo SHELL-$((1+1))" });
  await s.ended();
  const uris = [`file://${h.w.path("a.txt")}`, `data:text/plain;base64,${btoa("DATA-MARK")}`];
  await s.prompt("Look", { files: uris.map((uri) => ({ uri })), skills: [{ id: "tidy" }], resume: false });
  expect(await session.active()).toEqual({});
  await session.command({ sessionID, name: "greet", text: "world" });
  await s.ended();
  expect(JSON.stringify(h.w.turns().at(-1))).toMatch(
    /RULE-MARK.*SHELL-2.*FILE-MARK.*DATA-MARK.*SKILL-MARK.*GREET-MARK world/,
  );

  const [shell, , user] = await s.messages();
  expect(shell).toMatchObject({ type: "shell", exit: 0, output: { output: "SHELL-2\n" } });
  expect(user).toMatchObject({ text: "Look", files: [{ source: { uri: uris[0] } }, { data: btoa("DATA-MARK") }] });
  expect(await session.generate({ sessionID, prompt: "So far?" })).toEqual({ text: "Scripted summary" });
});

test("fork, revert and compaction", async () => {
  const write = (filePath) => call("write", { filePath, content: "new\n" });
  await using h = await host({ script: ["One", together(write("a.txt"), write("b.txt")), "Two"] });
  const s = await h.open();
  const { sessionID } = s;
  const { session } = h.client;
  const prompts = async (view) => (await view.messages()).flatMap(({ type, text }) => (type === "user" ? text : []));
  await s.turn("First");
  const { id: messageID } = await s.turn("Second");

  const copy = h.view((await session.fork({ sessionID, before: messageID })).id);
  expect(await copy.next("forked")).toMatchObject({ parentID: sessionID, boundary: { type: "before", messageID } });
  expect(await prompts(copy)).toEqual(["First"]);

  h.w.put("b.txt", "the user's\n");
  expect((await session.revert.stage({ sessionID, messageID })).files).toMatchObject([
    { file: "a.txt", status: "deleted" },
  ]);
  await until(() => h.events.some(({ type, data }) => type === "tui.toast.show" && data.message.includes("b.txt")));
  await session.revert.clear({ sessionID });
  expect([h.w.read("a.txt"), h.w.read("b.txt")]).toEqual(["new\n", "the user's\n"]);
  await session.revert.stage({ sessionID, messageID, files: false });
  await session.revert.commit({ sessionID });
  expect((await s.next("revert.committed")).to).toBe(messageID);
  expect([await prompts(s), h.w.has("a.txt")]).toEqual([["First"], true]);

  const { id } = await s.begin(() => session.compact({ sessionID }));
  await s.ended();
  expect(s.types()).toBe(
    `${OPEN} compaction.started compaction.delta usage.updated compaction.ended execution.succeeded`,
  );
  expect((await session.context({ sessionID }))[0]).toMatchObject({
    id,
    status: "completed",
    summary: "Scripted summary",
  });
});

test("a shutdown ends the run as such, and sequence numbers go on rising after it", async () => {
  await using h = await host({ script: [bash("sleep 60")] });
  const s = await h.open();
  await s.prompt("Go");
  await s.next("shell.created");
  await h.server.stop();
  const ended = await s.ended();
  expect(ended.data.reason).toBe("shutdown");
  expect(s.types()).toEndWith(`${SHELL} shell.deleted ${STOP}`);

  const again = await serve(h.w);
  const stream = await again.events("/api/event");
  await again.call(`DELETE /api/session/${s.sessionID}`);
  expect((await stream.next("session.deleted")).durable.seq).toBeGreaterThan(ended.durable.seq);
});

test("what a host sends reads back, and a stored prompt starts when it is sent again", async () => {
  const skill = "---\nname: tidy\ndescription: Tidies\n---\nBe tidy.";
  await using h = await host({ files: { ".opencode/skills/tidy/SKILL.md": skill } });
  const permissions = [rule("shell", "deny")];
  const s = await h.open({ permissions, metadata: { a: 1 } });
  const { sessionID } = s;
  await s.begin(() => h.client.session.compact({ sessionID }));
  await s.ended();
  expect([s.seen("compaction.failed").length, h.w.llm.requests.length]).toEqual([1, 0]);

  const sent = { id: "msg_mine", agents: [{ name: "general" }], skills: [{ id: "tidy" }] };
  await s.prompt("Go", { ...sent, resume: false });
  await s.turn("Go", sent);
  expect((await s.messages()).filter(({ type }) => type === "user")).toMatchObject([{ text: "Go", ...sent }]);
  const at = `/api/session/${sessionID}`;
  expect((await h.server.call(`DELETE ${at}/inbox/msg_mine`)).status).toBe(204);
  expect((await h.server.call(`PATCH ${at}/inbox/msg_mine`, { delivery: "queue" })).body._tag).toBe("ConflictError");
  expect((await h.server.call("GET /api/session/nonsense")).body.kind).toBe("Params");
  expect((await h.server.call(`GET ${at}`)).body.data.time.busy).toBeNumber();

  const copy = await h.client.session.fork({ sessionID, before: "msg_mine" });
  expect(copy.fork).toEqual({ sessionID, boundary: { type: "before", messageID: "msg_mine" } });
  expect(await h.client.session.create({ parentID: sessionID })).toMatchObject({ permissions, metadata: { a: 1 } });
});

test("a busy session moves once the model has answered, and its next command runs there", async () => {
  await using h = await host({
    files: { "sub/keep": "" },
    script: [bash("until [ -e go ]; do sleep 0.02; done"), "One", bash("touch made")],
  });
  const s = await h.open();
  await s.prompt("Go");
  await s.next("shell.created");
  await h.client.session.move({ sessionID: s.sessionID, directory: h.w.path("sub") });
  h.w.put("go", "");
  await s.ended();
  expect(s.types()).toEndWith(`${END} inbox.delivered moved execution.succeeded`);
  await s.turn("Again");
  expect(h.w.has("sub/made")).toBe(true);
});
