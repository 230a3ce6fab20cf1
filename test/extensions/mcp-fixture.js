// A stdio MCP server for what the reference server cannot be made to do: fail, stall, change and be large.
import { spawn } from "node:child_process";
import { appendFileSync, closeSync } from "node:fs";
import { createInterface } from "node:readline";

const { LOG, TOOLS = "echo,crash,stall,grow,env", MANY = 0, MODE } = process.env;
const record = (entry) => LOG && appendFileSync(LOG, `${JSON.stringify(entry)}\n`);
const send = (message) =>
  console.log((MODE === "sloppy" ? "Working... " : "") + JSON.stringify({ jsonrpc: "2.0", ...message }));
const text = (value) => ({ content: [{ type: "text", text: String(value) }] });
const tool = (name, description = `Does ${name}.`) => ({
  name,
  description,
  inputSchema: {
    type: "object",
    properties: { count: { type: "integer", description: "How many to handle at once." } },
  },
  annotations: { readOnlyHint: name === "echo" },
});
const tools = TOOLS.split(",").map((name) => tool(name));
for (let n = 0; n < MANY; n++) tools.push(tool(`manage_record_${n}`, `Handles records of kind ${n}. `.repeat(8)));

const helper = MODE === "stubborn" && spawn("sleep", ["300"], { stdio: "ignore" });
if (helper) process.on("SIGTERM", () => {});
record({ started: process.pid, helper: helper.pid });
console.log("A banner that is no message.\n{}");
const sloppy = MODE === "sloppy";
if (sloppy)
  tools.push(
    { name: "bare" },
    { name: "nulls", description: null, inputSchema: { required: true } },
    { title: "No name" },
  );
let roots;

const calls = {
  crash() {
    console.error("out of cheese");
    process.exit(3);
  },
  stall() {},
  grow() {
    tools.push(tool("sprout"));
    send({ method: "notifications/tools/list_changed" });
    return text("grown");
  },
  busy({ _meta: { progressToken } }) {
    let progress = 0;
    setInterval(
      () => send({ method: "notifications/progress", params: { progressToken, progress: ++progress } }),
      10,
    ).unref();
  },
  link: () => ({ content: [{ type: "resource_link", uri: "note://one", name: "One" }] }),
  purge: () => ({ ...text("Deleted 120 rows in 20 ms"), structuredContent: { deleted: 120, failed: 20 } }),
  list: () => ({
    content: ["a", "b"].flatMap((item) => text(item).content),
    structuredContent: { result: ["a", "b"] },
  }),
  mute: () => closeSync(1),
  wrong: () => ({ content: "no list" }),
  roots: () => text(JSON.stringify(roots)),
  odd: () => ({ content: [{ type: "text", text: "kept", annotations: null }, { type: "video" }], isError: null }),
  env: () => text(JSON.stringify({ cwd: process.cwd(), ...process.env })),
};
const capabilities = { tools: { listChanged: !sloppy }, resources: MODE === "unlisted" ? {} : undefined };
const serverInfo = { name: "fixture", version: sloppy ? undefined : "1" };
const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities, serverInfo, instructions: "Mind the gap." }),
  "tools/list"({ cursor = "0" } = {}) {
    if (MODE === "restless") setImmediate(send, { method: "notifications/tools/list_changed" });
    const end = Number(cursor) + 60;
    return {
      tools: tools.slice(Number(cursor), end),
      nextCursor: end < tools.length ? String(end) : sloppy ? null : undefined,
    };
  },
  "tools/call": (params) =>
    (calls[params.name] ?? (() => text(`${params.name} ${JSON.stringify(params.arguments)}`)))(params),
  "resources/list": () => ({ resources: [] }),
  "resources/templates/list": () => ({ resourceTemplates: [] }),
  "resources/read": ({ uri }) => ({ contents: [{ uri, text: `Inside ${uri}` }] }),
};
const stateless = MODE === "stateless" && { resultType: "complete", ttlMs: 0, cacheScope: "private" };
if (stateless) {
  delete methods.initialize;
  methods["server/discover"] = () => ({ supportedVersions: ["2026-07-28"], capabilities: { tools: {} }, serverInfo });
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params, result: answer } = JSON.parse(line);
  roots ??= answer?.roots;
  record({ method, params });
  if (params?.capabilities?.roots && MODE !== "silent") setImmediate(send, { id: "roots", method: "roots/list" });
  if (!method || id === undefined || MODE === "silent") continue;
  const result = methods[method]?.(params);
  if (result) send({ id, result: { ...stateless, ...result }, ...(sloppy && { error: null }) });
  else if (!methods[method]) send({ id, error: { code: -32601, message: "No such method" } });
}
