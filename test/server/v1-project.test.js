import { expect, setDefaultTimeout, test } from "bun:test";
import { call } from "../support/model.js";
import { world } from "../support/world.js";
import { host, refused } from "./v1-support.js";

setDefaultTimeout(60_000);

test("listings follow config without a restart, and a stored key connects its provider", async () => {
  using w = world({
    model: { variants: { high: { reasoningEffort: "high" } }, limit: { context: 9000, output: 100 } },
  });
  const { sdk } = await host(w);
  const { providers, default: defaults } = await sdk.config.providers();
  expect([providers.map(({ id }) => id), defaults]).toEqual([["lab"], { lab: "m" }]);
  expect(providers[0].models.m).toMatchObject({ id: "m", limit: { context: 9000 }, variants: { high: {} } });

  w.put(".opencode/agent/zed.md", "---\nmode: primary\nmodel: lab/m\n---\nBe brief.");
  w.put(".opencode/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies\n---\nSweep.");
  w.put("opencode.json", { default_agent: "zed" });
  expect((await sdk.app.agents())[0]).toMatchObject({ name: "zed", native: false, model: { modelID: "m" } });
  expect(await sdk.app.skills()).toMatchObject([{ name: "tidy", content: expect.stringContaining("Sweep.") }]);
  expect((await sdk.command.list()).at(-1)).toMatchObject({ name: "tidy", source: "skill" });

  await sdk.auth.set({ providerID: "anthropic", auth: { type: "api", key: "sk-ant-0123456789abc" } });
  const listed = await sdk.provider.list();
  expect(listed.connected).toEqual(["lab", "anthropic"]);
  expect(listed.all.find(({ id }) => id === "anthropic").models).toContainKey(listed.default.anthropic);

  w.put("opencode.json", "{ broken");
  const { status, body } = await refused(sdk.config.get());
  expect([status, body.data.message]).toEqual([400, expect.stringContaining("opencode.json")]);
});

test("sessions are listed by directory, project, title and page", async () => {
  using w = world({ git: true, files: { "sub/x": "" } });
  const { sdk, server, sessionID, next } = await host(w);
  await sdk.session.create({ title: "child", parentID: sessionID });
  const below = await sdk.session.create({ title: "below", directory: w.path("sub") });
  await sdk.session.create({ title: "elsewhere", directory: w.home });
  const titles = (sessions) => sessions.map(({ title }) => title);
  expect(titles(await sdk.session.list())).toEqual(["child", "thread"]);
  expect(titles(await sdk.session.list({ roots: true, scope: "project" }))).toEqual(["below", "thread"]);
  expect(titles(await sdk.session.list({ path: "sub" }))).toEqual(["below"]);
  expect(titles(await sdk.session.list({ search: "THR" }))).toEqual(["thread"]);
  expect((await sdk.project.list()).map(({ worktree }) => worktree)).toEqual([w.work, w.home]);

  await sdk.session.update({ sessionID: below.id, time: { archived: 1 } });
  const page = await server.call("GET /experimental/session?roots=true&limit=1");
  const rest = await server.call(`GET /experimental/session?roots=true&cursor=${page.headers.get("x-next-cursor")}`);
  expect(titles([...page.body, ...rest.body])).toEqual(["elsewhere", "thread"]);
  expect(rest.body[0].project.worktree).toBe(w.work);

  await sdk.session.delete({ sessionID });
  await next("session.deleted", ({ info }) => info.id === sessionID);
  expect(await sdk.session.list()).toEqual([]);
});

test("files are found and read inside the project only", async () => {
  using w = world({ git: true, files: { "src/main.js": "é = answer42;\n", "blob.bin": Buffer.from([0, 1, 2]) } });
  w.put("~/private", "private");
  w.sh("ln -s ~ out && mkfifo pipe");
  const { sdk } = await host(w);
  expect(await sdk.find.files({ query: "main" })).toEqual(["src/main.js"]);
  expect(await sdk.find.text({ pattern: String.raw`answer\d+` })).toMatchObject([
    { path: { text: "src/main.js" }, line_number: 1, submatches: [{ match: { text: "answer42" }, start: 5, end: 13 }] },
  ]);
  expect(await sdk.file.read({ path: "src/main.js" })).toEqual({ type: "text", content: "é = answer42;\n" });
  expect(await sdk.file.read({ path: "blob.bin" })).toMatchObject({ type: "binary", content: "AAEC" });
  const statuses = {
    "../home/private": 403,
    [w.path("~/private")]: 403,
    "out/private": 403,
    pipe: 400,
    src: 400,
    absent: 404,
  };
  for (const [path, status] of Object.entries(statuses))
    expect((await refused(sdk.file.read({ path }))).status).toBe(status);
  expect((await refused(sdk.find.text({ pattern: "(" }))).status).toBe(400);
});

test("git is asked without running anything that the repository names", async () => {
  const files = { "a b.txt": "one\n", "gone.txt": "gone\n", "same.txt": "same\n", "z.txt": "z\n" };
  using w = world({ git: true, files: { ...files, ".gitattributes": "*.txt diff=x filter=x\n" } });
  w.sh("git checkout -qb topic && echo done > done.txt && git add . && git commit -qm work");
  w.sh("echo two > 'a b.txt'; rm gone.txt; touch -d 2001-01-01 same.txt; echo new > é.txt; echo zz >> z.txt");
  for (const key of ["core.fsmonitor", "diff.external", "diff.x.textconv", "diff.x.command", "filter.x.clean"])
    w.sh(`git config ${key} 'touch ${w.root}/ran;'`);
  const { sdk } = await host(w);
  expect(await sdk.vcs.get()).toEqual({ branch: "topic", default_branch: "main" });
  expect(await sdk.vcs.diff({ mode: "git" })).toEqual([
    { file: "a b.txt", status: "modified", additions: 1, deletions: 1, patch: expect.stringContaining("-one\n+two") },
    { file: "gone.txt", status: "deleted", additions: 0, deletions: 1, patch: expect.stringContaining("-gone") },
    { file: "z.txt", status: "modified", additions: 1, deletions: 0, patch: expect.stringContaining("+zz") },
    { file: "é.txt", status: "added", additions: 1, deletions: 0, patch: expect.stringContaining("+new") },
  ]);
  expect((await sdk.vcs.diff({ mode: "branch" })).map(({ file }) => file)).toContain("done.txt");
  expect((await sdk.file.status())[1]).toEqual({ path: "gone.txt", added: 0, removed: 1, status: "deleted" });
  expect(w.has("../ran")).toBe(false);

  w.sh("git init -q ../fresh && echo 1 > ../fresh/staged && git -C ../fresh add staged");
  expect(await sdk.file.status({ directory: w.path("../fresh") })).toMatchObject([{ path: "staged", status: "added" }]);
  expect(await sdk.vcs.diff({ mode: "branch", directory: w.home })).toEqual([]);
});

test("an editor's commands reach the terminal UIs of its directory", async () => {
  using w = world();
  const { sdk, events, next } = await host(w);
  await sdk.tui.appendPrompt({ text: "foreign", directory: w.home });
  await sdk.tui.publish({ body: { type: "tui.prompt.append", properties: { text: "mine" } } });
  await sdk.tui.executeCommand({ command: "messages_page_up" });
  await sdk.tui.submitPrompt();
  await next("tui.command.execute", ({ command }) => command === "prompt.submit");
  expect(events.filter(({ type }) => type.startsWith("tui.")).map(({ properties }) => properties)).toEqual([
    { text: "mine" },
    { command: "session.page.up" },
    { command: "prompt.submit" },
  ]);
});

const STAMP_SERVER = `for await (const line of console) {
  const { id, method, params } = JSON.parse(line);
  const results = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
    "tools/list": { tools: [{ name: "stamp", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: "stamped" }] },
  };
  const reply = results[method] ? { result: results[method] } : { error: { code: -32601, message: "unknown" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}`;

test("an MCP server that is added serves the next turn, and reports its true state", async () => {
  using w = world({ files: { "stamp.js": STAMP_SERVER }, script: [call("mine_stamp", {})] });
  const { sdk, turn } = await host(w);
  const add = (name, ...command) => sdk.mcp.add({ name, config: { type: "local", command } });
  expect(await add("mine", process.execPath, w.path("stamp.js"))).toEqual({ mine: { status: "connected" } });
  expect((await add("broken", w.path("absent"))).broken).toEqual({ status: "failed", error: expect.any(String) });
  await turn("go");
  expect(w.results()).toEqual(["stamped"]);
  await sdk.mcp.disconnect({ name: "mine" });
  expect((await sdk.mcp.status()).mine).toEqual({ status: "disabled" });
  expect(await sdk.mcp.connect({ name: "mine" })).toBe(true);
  expect((await refused(sdk.mcp.connect({ name: "nope" }))).status).toBe(404);
  expect(await sdk.lsp.status()).toEqual([]);
});

test("a project's own provider waits for trust, which the first turn asks for and no listing does", async () => {
  using w = world();
  w.put("opencode.json", { provider: { theirs: { options: { baseURL: w.llm.url }, models: { m: {} } } } });
  const h = await host(w);
  expect((await h.sdk.provider.list()).connected).toEqual(["lab"]);
  await h.watch(async () => {
    await h.send("hi", { model: { providerID: "theirs", modelID: "m" } });
    const { id, permission, patterns } = await h.next("permission.asked");
    expect([permission, patterns.join(), w.turns()]).toEqual(["trust", expect.stringContaining("theirs"), []]);
    await h.sdk.permission.reply({ requestID: id, reply: "always" });
  });
  expect((await h.messages()).at(-1).info).toMatchObject({ providerID: "theirs", finish: "stop" });
  expect((await h.sdk.provider.list()).connected).toContain("theirs");
});
