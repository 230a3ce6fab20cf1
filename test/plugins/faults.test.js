import { expect, test } from "bun:test";
import { isAlive } from "../extensions/mcp-support.js";
import { SKIFF, until, world } from "../support/world.js";
import { expectReported, inFolder, notes, plugin, NEVER } from "./support.js";

test("a broken plugin is named, and the run and the others go on", async () => {
  const { turns, stderr } = await expectReported(
    [
      ["syntax.ts", "\nexport default {{", "syntax.ts:2"],
      ["missing.js", 'import "no-such-package"', "no-such-package"],
      ["empty.js", "export const a = 1", "exports no plugin"],
      ["throws.js", plugin("", "throw new Error('at load')"), "at load"],
      ["exits.js", plugin("", "process.exit(3)"), "process.exit"],
      ["timer.js", plugin("", "setTimeout(() => { throw new Error('from a timer') })"), "background: from a timer"],
      ["rejects.js", plugin("", "Promise.reject(new Error('unawaited'))"), "background: unawaited"],
      ["bare.js", plugin("", "Promise.reject('just text')"), "just text"],
      [
        "half.js",
        plugin(`"chat.message"(_, { parts }) { parts[0].text = "spoilt"; throw new Error("midway") }`),
        "midway",
      ],
      ["wrong.js", plugin(`"tool.execute.after"(_, output) { output.output = null }`), "output is wrong"],
      ["cycle.js", plugin(`"tool.execute.after"(_, { metadata }) { metadata.self = metadata }`), "tool.execute.after"],
      ["config.js", plugin(`config(config) { config.model = 5 }`), "model must be a string"],
      ["event.js", plugin(`event() { throw new Error("each time") }`), "each time"],
      ["tool.js", plugin(`tool: { odd: { args: {} } }`), "tool odd"],
      ["helper.js", `${plugin("")}; export const helper = ({ a }) => a.b`, "has an export that failed"],
    ],
    { config: { plugin: ["./gone.js"] } },
  );
  expect(turns[0].messages[1].content).toBe("go");
  expect(stderr.match(/each time/g)).toHaveLength(1);
  expect(stderr).toMatch(/Plugin gone.js .*does not exist/);
});

test("what a plugin prints goes to stderr, under its name and as plain text", async () => {
  const printing = `console.log("\\x1b[2Jlog", { a: 1 }); console.table([1]); process.stdout.write("raw\\n"); await $\`echo shell\`; await Bun.$\`echo bun\``;
  const { stderr } = await expectReported([
    ["loud.js", plugin(`async "chat.params"() { ${printing} }`, printing), "raw"],
  ]);
  expect(stderr).toContain("Plugin loud.js: log { a: 1 }");
  expect(stderr).not.toContain("\x1b");
});

test("in the terminal UI, a plugin's output stays off the screen, and its stray error ends nothing", async () => {
  const hooks = `async "chat.message"() {
    console.log("noise"); process.stderr.write("noise"); await $\`echo noise\`;
    setTimeout(() => { throw new Error("from a timer") });
    await Bun.sleep(20);
  }`;
  using w = world({ files: inFolder({ "p.js": plugin(hooks) }), script: ["Answered."] });
  let screen = "";
  const terminal = { cols: 120, rows: 30, data: (_, bytes) => (screen += Buffer.from(bytes)) };
  const child = Bun.spawn([SKIFF, "--prompt", "go"], { cwd: w.work, env: { ...w.env, TERM: "xterm" }, terminal });
  try {
    await until(() => screen.includes("Answered.") || child.exitCode !== null);
    expect(child.exitCode).toBeNull();
    expect(screen).toContain("Plugin p.js failed in the background: from a timer");
    expect(screen).not.toContain("noise");
  } finally {
    child.kill("SIGKILL");
  }
});

test("an interrupt does not wait for a hook", async () => {
  using w = world({ files: inFolder({ "p.js": plugin(`"chat.params": () => (note(1), ${NEVER})`) }) });
  const { child, done } = w.start(["run", "go"], { env: { SKIFF_PLUGIN_TIMEOUT_MS: "600000" } });
  await until(() => notes(w).length);
  child.kill("SIGINT");
  expect((await done).code).toBe(130);
});

test("the built program keeps the APIs that plugins use", async () => {
  const setup = `
    const missing = [];
    for (const name of (await import("node:module")).builtinModules)
      if (!name.startsWith("_")) await import(name).catch(() => missing.push(name));
    const { Database } = await import("bun:sqlite");
    const { Worker } = await import("node:worker_threads");
    const [events, http, v8, vm, zlib] = await Promise.all(["events", "http", "v8", "vm", "zlib"].map((name) => import(name)));
    const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("served") });
    const nodeServer = http.createServer((_, response) => response.end("by node")).listen(0, "127.0.0.1");
    await events.once(nodeServer, "listening");
    const worker = new Worker('require("worker_threads").parentPort.postMessage("worked")', { eval: true });
    note({
      missing,
      worker: (await events.once(worker, "message"))[0],
      sqlite: new Database(":memory:").query("select 1 as n").get().n,
      ffi: typeof (await import("bun:ffi")).dlopen,
      spawn: Bun.spawnSync([Bun.which("echo"), "-n", "spawned"]).stdout.toString(),
      formats: [Bun.TOML.parse("a = 2").a, Bun.JSON5.parse("{a: 3}").a, atob("NA=="), Bun.escapeHTML("<")],
      glob: new Bun.Glob("*.a").match("b.a"),
      served: await (await fetch(server.url)).text(),
      undici: await (await (await import("undici")).request("http://127.0.0.1:" + nodeServer.address().port)).body.text(),
      v8: v8.deserialize(v8.serialize([5])),
      vm: vm.runInNewContext("a + 1", { a: 5 }),
      brotli: zlib.brotliDecompressSync(zlib.brotliCompressSync("packed")).toString(),
      intl: [(1234.5).toLocaleString("de"), new Intl.RelativeTimeFormat("en").format(-1, "day")],
      wasm: WebAssembly.validate(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0)),
      sdk: typeof (await import("@opencode-ai/sdk")).createOpencodeClient,
    })`;
  using w = world({ files: inFolder({ "p.js": plugin("", setup) }) });
  expect(await w.json(["go"])).toMatchObject({ code: 0, stderr: "" });
  const [{ missing, ...results }] = notes(w);
  expect(missing.filter((name) => !/test|inspector|repl|quic/.test(name))).toEqual([]);
  expect(results).toEqual({
    worker: "worked",
    sqlite: 1,
    ffi: "function",
    spawn: "spawned",
    formats: [2, 3, "4", "&lt;"],
    glob: true,
    served: "served",
    undici: "by node",
    v8: [5],
    vm: 6,
    brotli: "packed",
    intl: ["1.234,5", "1 day ago"],
    wasm: true,
    sdk: "function",
  });
});

test("a program that a plugin leaves running ends with skiff", async () => {
  const source = plugin(
    "",
    `note(Bun.spawn(["sh", "-c", "sleep 300; :"], { stdout: "inherit" }).pid); await Bun.sleep(100)`,
  );
  using w = world({ files: inFolder({ "p.js": source }) });
  expect((await w.run(["go"])).stdout).toBe("Done.\n");
  await until(() => !isAlive(notes(w)[0]));
});
