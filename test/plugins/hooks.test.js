import { expect, test } from "bun:test";
import { fixture } from "../extensions/mcp-support.js";
import { bash, call } from "../support/model.js";
import { serve } from "../support/server.js";
import { until, world } from "../support/world.js";
import { notes, plugin, PLUGINS, toolsOf } from "./support.js";

const withPlugin = (hooks, more = {}, setup = "") =>
  world({ ...more, files: { [`${PLUGINS}/p.ts`]: plugin(hooks, setup), ...more.files } });

test("hooks change a call's arguments, environment and result, and a throw stops the call", async () => {
  using w = withPlugin(
    `"tool.execute.before"({ tool }: { tool: string }, output) {
      if (output.args.command.includes("rm")) throw new Error("no removing");
      output.args.command += " $EXTRA";
    },
    "shell.env": (_, { env }) => void Object.assign(env, { EXTRA: "added", UNSET: undefined }),
    "tool.execute.after"({ args }, output) { output.output = output.output.trim() + "|" + args.command },
    "tool.definition"({ toolID }, output) { if (toolID === "bash") output.description = "Reworded" }`,
    { script: [bash("echo hi"), bash("rm kept")], files: { kept: "" } },
  );
  expect((await w.run(["go"])).code).toBe(0);
  expect(w.results()).toEqual(["hi added|echo hi $EXTRA", "Plugin p.ts stopped this call: no removing"]);
  expect(toolsOf(w.turns()[0]).bash.description).toBe("Reworded");
  expect(w.has("kept")).toBe(true);
});

test("hooks see an MCP tool's own name and arguments when it is called on demand", async () => {
  using w = withPlugin(
    `"tool.execute.before"({ tool }, { args }) { if (tool === "big_env") throw new Error("not that"); if (tool === "big_echo") args.count = 2 },
    "tool.execute.after"({ tool }, output) { if (tool === "big_echo") output.output += " seen" }`,
    {
      config: { mcp: { big: fixture({ MANY: "150" }) } },
      script: [call("mcp_call", { tool: "big_env" }), call("mcp_call", { tool: "big_echo", arguments: { count: 1 } })],
    },
  );
  await w.run(["go"]);
  expect(w.results()).toEqual(["Plugin p.ts stopped this call: not that", 'echo {"count":2} seen']);
});

test("hooks change the prompt, the request and the answer", async () => {
  using w = withPlugin(
    `"command.execute.before"({ command, arguments: args }, { parts }) { parts[0].text += " /" + command + " " + args },
    "chat.message"({ agent }, { message, parts }) { parts.push({ type: "text", text: message.role + " to " + agent }) },
    "chat.params"({ model, provider }, output) { output.temperature = 0.25; output.options.seed = 7; note([model.id, provider.info.id]) },
    "chat.headers"({ sessionID }, { headers }) { headers["x-plugin"] = sessionID },
    "experimental.chat.system.transform"(_, { system }) { system.push("Extra rule.") },
    "experimental.text.complete"(_, output) { output.text = output.text.toUpperCase() }`,
    {
      model: { temperature: true },
      config: { command: { hi: { template: "Greet $1" } } },
      files: { "a.txt": "attached words" },
    },
  );
  const { events } = await w.json(["--command", "hi", "Ada", "-f", "a.txt"]);
  const [{ body, headers }] = w.llm.requests;
  expect(body).toMatchObject({ temperature: 0.25, seed: 7 });
  expect(body.messages[0].content).toEndWith("\n\nExtra rule.");
  expect(JSON.stringify(body.messages[1])).toMatch(/Greet Ada \/hi Ada.*attached words.*user to build/);
  expect(headers["x-plugin"]).toBe(events[0].sessionID);
  expect(events.find(({ type }) => type === "text").part.text).toBe("DONE.");
  expect(notes(w)).toEqual([["m", "lab"]]);
});

test("a transform of the history reaches the model, and leaves the rest and the store as they were", async () => {
  const script = [{ reasoning: "Think.", ...bash("echo one") }, bash("echo two"), bash("echo three")];
  using w = withPlugin(
    `"experimental.chat.messages.transform"(_, { messages }) {
      if (messages.length < 4) return;
      messages[0].parts[0].text += " now";
      messages[1].parts.find(({ type }) => type === "tool").state.output = "pruned";
      messages.splice(2, 1);
      messages.push({ info: { role: "user" }, parts: [{ type: "text", text: "Reminder" }] });
    }`,
    { script },
  );
  const { calls } = await w.json(["go"]);
  const [before, after] = w
    .turns()
    .slice(-2)
    .map(({ messages }) => messages);
  expect(w.results().map((text) => text.trim())).toEqual(["pruned", "three"]);
  expect([after[1].content, after[2], after.at(-1).content]).toEqual(["go now", before[2], "Reminder"]);
  expect(calls[0].output.trim()).toBe("one");
});

test("a plugin adds to the instructions for a summary", async () => {
  using w = withPlugin(`"experimental.session.compacting"(_, { context }) { context.push("Keep the ticket.") }`, {
    model: { limit: { context: 20_000 } },
    script: [bash("seq 2000"), { ...bash("seq 2000"), usage: { prompt_tokens: 19_000, completion_tokens: 1 } }],
  });
  await w.run(["go"]);
  expect(w.llm.requests.find(({ body }) => !body.tools).raw).toContain("Keep the ticket.");
});

test("permission.ask settles an ask either way, and never sees a deny", async () => {
  using w = withPlugin(
    `"permission.ask"({ type, pattern }, output) { note([type, ...pattern]); output.status = pattern[0].includes("yes") ? "allow" : "deny" }`,
    {
      config: { permission: { bash: { "*": "ask", "* never*": "deny" } } },
      script: ["yes", "no", "never-yes"].map((name) => bash(`touch ${name}`)),
    },
  );
  await w.run(["--auto", "go"]);
  expect(["yes", "no", "never-yes"].map(w.has)).toEqual([true, false, false]);
  expect(notes(w)).toEqual([
    ["bash", "touch yes"],
    ["bash", "touch no"],
  ]);
});

test("what the config hook adds takes effect, and its defaults do not outrank the user's rules", async () => {
  using w = withPlugin(
    `config(config) {
      config.provider.other = { options: { baseURL: config.provider.lab.options.baseURL }, models: { x: {} } };
      config.agent = { helper: { prompt: "You help.", model: "other/x", permission: { webfetch: "deny" } } };
      config.command = { assist: { template: "Assist", agent: "helper" } };
      config.mcp = { all: { type: "local", command: ["node", ${JSON.stringify(`${import.meta.dirname}/../../node_modules/@modelcontextprotocol/server-everything/dist/index.js`)}] } };
      config.permission = { "*": "allow", ...config.permission, grep: "deny" };
      config.skills = { paths: [directory + "/extra"] };
      config.instructions = ["extra/rules.md"];
    }`,
    {
      config: { permission: { bash: "deny" } },
      script: [call("all_echo", { message: "ping" })],
      files: {
        "extra/s/SKILL.md": "---\nname: juggling\ndescription: Juggles\n---\nThrow.",
        "extra/rules.md": "Mind the gap.",
      },
    },
  );
  expect((await w.run(["--command", "assist"])).code).toBe(0);
  const [body] = w.turns();
  expect(body.model).toBe("x");
  for (const words of ["You help.", "Mind the gap.", "juggling"]) expect(JSON.stringify(body)).toContain(words);
  expect(["read", "bash", "grep", "webfetch"].filter((name) => toolsOf(body)[name])).toEqual(["read"]);
  expect(w.results()).toEqual(["Echo: ping"]);
});

test("the client works while loading and afterwards, events arrive once, and the last is awaited before dispose", async () => {
  using w = withPlugin(
    `async event({ event }) {
      if (event.type !== "session.idle") return;
      const { data } = await client.session.messages({ path: { id: event.properties.sessionID } });
      await client.config.get();
      await client.tui.showToast({ body: { message: "All quiet", variant: "info" } });
      note(data.map(({ info }) => info.role));
    },
    async config() { note((await client.app.agents()).data[0].name) },
    dispose: () => note("disposed")`,
    // With this, the session's project is a trusted one, and the client's is not.
    { files: { "opencode.json": { permission: { external_directory: "allow" } } } },
    `note([(await client.config.get()).data.model, (await $\`pwd\`.text()).trim(), input.worktree, input.project.id])`,
  );
  const { code, stderr } = await w.run(["--mode", "full", "go"]);
  expect(code).toBe(0);
  expect(stderr).toContain("All quiet");
  expect(notes(w).filter((note) => note !== "build")).toEqual([
    ["lab/m", w.work, w.work, "global"],
    ["user", "assistant"],
    "disposed",
  ]);
});

test("auth.loader and provider.models set a provider up, and what is not supported is named", async () => {
  using w = withPlugin(
    `auth: { provider: "lab", methods: [], loader: async (auth) => ({ headers: { "x-key": (await auth()).key } }) },
    provider: { id: "lab", models: async ({ models }) => ({ big: { ...models.m, api: { id: "big-1" } } }) },
    "experimental.no.such"() {}`,
    {
      files: {
        "~/.local/share/opencode/auth.json": { lab: { type: "api", key: "stored" } },
        [`${PLUGINS}/login.js`]: plugin(`auth: { provider: "other", methods: [{ type: "oauth" }] }`),
      },
    },
  );
  const { code, stderr } = await w.run(["-m", "lab/big", "go"]);
  expect(code).toBe(0);
  expect(w.llm.requests[0]).toMatchObject({ body: { model: "big-1" }, headers: { "x-key": "stored" } });
  expect(stderr).toMatch(/Plugin p.ts .*not support.*experimental.no.such/);
  expect(stderr).toMatch(/Plugin login.js .*login for other.*not support/);
});

test("a plugin reaches the API at serverUrl, by fetch or with a client of its own", async () => {
  const source = plugin(
    `async "tool.execute.before"({ sessionID }) {
      note((await (await fetch(new URL("/session/" + sessionID, input.serverUrl))).json()).directory);
      note((await sdk.session.list()).data.length);
    }`,
    `const sdk = (await import("@opencode-ai/sdk")).createOpencodeClient({ baseUrl: input.serverUrl.origin })`,
  );
  using w = world({ files: { [`${PLUGINS}/p.js`]: source }, script: [bash("true")] });
  await w.run(["go"]);
  expect(notes(w)).toEqual([w.work, 1]);
});

test("a plugin picks the model for titles", async () => {
  using w = withPlugin(
    `"experimental.provider.small_model"({ provider }, output) { output.model = provider.models.tiny }`,
  );
  w.put("~/.config/opencode/skiff.json", { provider: { lab: { models: { tiny: {} } } } });
  const { call: ask } = await serve(w);
  const { id } = (await ask("POST /session", {})).body;
  await ask(`POST /session/${id}/message`, { parts: [{ type: "text", text: "go" }] });
  expect((await until(() => w.llm.requests.find(({ body }) => !body.tools?.length))).body.model).toBe("tiny");
});

test("agent list has the agents that a plugin adds", async () => {
  using w = withPlugin(`config(config) { config.agent = { scout: { mode: "subagent" } } }`);
  expect((await w.skiff(["agent", "list"])).stdout).toContain("scout (subagent)");
  expect((await w.skiff(["agent", "list", "--pure"])).stdout).not.toContain("scout");
});
