import { expect, test } from "bun:test";
import { bash } from "../support/model.js";
import { world } from "../support/world.js";
import { debug, USER } from "./support.js";

const AGENT = ".opencode/agent/a.md";

test.concurrent.each([
  ["opencode.json", '{"mcp": {"servers": {\n"a": {"command": ["x"]}}}}', ":2: mcp.servers.a.type is missing"],
  ["opencode.json", '{"mcp": {"a": {"type": "local",\n"command": "x y"}}}', ":2: mcp.a.command must be a list"],
  ["opencode.json", { mcp: { a: { type: "stdio" } } }, 'mcp.a.type must be "local" or "remote", not "stdio". Correct'],
  ["opencode.json", { command: { a: { description: "x" } } }, "Skipped the command a: "],
  ["opencode.json", { compaction: { reserved: -1 } }, "compaction.reserved must be a whole number, 0 or more, not -1"],
  ["opencode.json", { provider: { p: { models: { m: { limit: { output: 1.5 } } } } } }, "Skipped the setting output"],
  [
    "opencode.json",
    { providers: ["a"], plugins: {}, provider: { p: { options: { headers: { N: 1 } } } } },
    "headers.N",
  ],
  [AGENT, "---\ndescription: x\nmode: boss\n---\n", "a.md:3: mode must be"],
  [AGENT, "---\ntools: Read, Write\n---\n", "a.md:2: tools must be an object"],
  [AGENT, "---\ntools: [read]\n---\n", "a.md:2: tools"],
  [AGENT, "---\nmode: primary\nYou review.\n", "a.md:1: the front matter never ends"],
  [AGENT, Buffer.from([0, 1, 2]), "is not UTF-8 text"],
])("faulty entry %#: the rest loads, and a warning names the file, line and key", async (file, content, message) => {
  using w = world({ files: { [file]: content } });
  const { stderr, value } = await debug(w);
  expect(stderr).toContain(message);
  expect(value.model).toBe("lab/m");
});

test.concurrent("a faulty server that is switched off is silent, and still switches off the user's", async () => {
  using w = world({ config: { mcp: { a: { type: "local", command: ["x"] } } } });
  w.put("opencode.json", { mcp: { a: { type: "stdio", command: "x", enabled: false } } });
  expect(await debug(w)).toMatchObject({ stderr: "", value: { mcp: { a: { enabled: false } } } });
});

test.concurrent("hundreds of faulty agents give a few lines", async () => {
  using w = world();
  for (let n = 0; n < 200; n++) w.put(`.opencode/agent/a${n}.md`, "---\ntools: Read\n---\nx");
  const lines = (await debug(w)).stderr.trim().split("\n");
  expect(lines).toHaveLength(6);
  expect(lines.at(-1)).toContain("Skipped 195 more");
});

test.concurrent("rules under a misspelt key forbid, and never allow", async () => {
  const script = [bash("touch a"), bash("mkdir b"), bash("echo > c")];
  using w = world({ script, config: { permission: { bash: { "mkdir *": "ask" } } } });
  w.put(
    `${USER}/agent/a.md`,
    "---\npermissions:\n  bash:\n    '*': deny\n    mkdir *: allow\n    echo *: allow\n---\nx",
  );
  expect((await w.run(["--agent", "a", "go"])).stderr).toContain('"permissions"');
  expect({ a: w.has("a"), b: w.has("b"), c: w.has("c") }).toEqual({ a: false, b: false, c: true });
});

test.concurrent("front matter names an agent or command, and a horizontal rule is no front matter", async () => {
  const ruled = "---\n\n# Tidy\n\nRemove dead code.\nNote: all of it\n\n---\n\nThen test.";
  const files = {
    ".opencode/agent/team/proof.md": "---yaml\nname: Proofreader\nmodel: inherit\n---\nPROMPT",
    ".opencode/agent/open.md": "---\nmode: primary\n",
    ".opencode/command/one.md": "---\nname: ship\n---\nShip it",
    ".opencode/command/tidy.md": ruled,
  };
  using w = world({ files });
  const { stderr, value } = await debug(w);
  expect({ stderr, agent: value.agent, command: value.command }).toEqual({
    stderr: "",
    agent: { Proofreader: { name: "Proofreader", prompt: "PROMPT" }, open: { mode: "primary" } },
    command: { ship: { template: "Ship it" }, tidy: { template: ruled } },
  });
});

test.concurrent.each([
  ["opencode.json", { agent: { build: { permission: { bash: "never" } } } }, []],
  [AGENT, "---\nname: build\npermission: [\n  bash: deny\n---\n", []],
  [AGENT, "---\nmode: boss\n---\n", ["--agent", "a"]],
  [".opencode/command/review.md", "---\nsubtask: maybe\n---\n", ["--command", "review"]],
])("faulty entry %# is an error when it is used, and nothing stands in for it", async (file, content, flags) => {
  using w = world({ files: { [file]: content } });
  expect(await w.run([...flags, "go"])).toMatchObject({ code: 1, stderr: expect.stringContaining("cannot be used") });
  expect(w.turns()).toEqual([]);
});

test.concurrent("a renamed agent also answers to its file's name", async () => {
  using w = world({ files: { [AGENT]: "---\nname: Proofreader\n---\nPROMPT" } });
  expect((await w.run(["--agent", "a", "go"])).stderr).toContain("Proofreader");
  expect(w.turns()[0].messages[0].content).toContain("PROMPT");
});

test.concurrent("a permission in another case still forbids, allows nothing more, and is reported", async () => {
  const permission = { Bash: { "rm *": "deny" }, externalDirectory: "allow", Docs_search: "deny", web_search: "deny" };
  const script = [bash("rm a.txt"), bash("cat ../home/.gitconfig")];
  using w = world({ files: { "a.txt": "" }, config: { permission }, script });
  const { stderr } = await w.run(["go"]);
  expect(w.results()).toEqual([expect.stringContaining("denied"), expect.stringContaining("needs approval")]);
  const warning = 'write the permission "Bash" as "bash", "externalDirectory" as "external_directory". Until';
  expect(stderr).toContain(warning);
  expect((await w.skiff(["doctor"])).stdout).toContain(warning);
});

test.concurrent("a key that is nearly a known one is reported with that name, and any other is not", async () => {
  const harmless = { $schema: "x", theme: "x", share: "manual", mode: {}, providers: {}, update: "x", _model: "x" };
  using w = world({
    config: { ...harmless, sandbox: { netwrok: false } },
    files: {
      "skiff.json": { permision: { bash: "deny" }, smallModel: "lab/m" },
      [AGENT]: "---\ntop_k: 3\nPermission:\n  edit: deny\n---\n",
    },
  });
  const { code, stdout } = await w.skiff(["doctor"]);
  const slips = [...stdout.matchAll(/"(\S+)" is not a known key.*Did you mean "(\w+)"/g)].map((one) => one.slice(1));
  expect({ code, slips }).toEqual({
    code: 0,
    slips: [
      ["sandbox.netwrok", "network"],
      ["permision", "permission"],
      ["smallModel", "small_model"],
      ["agent.a.Permission", "permission"],
    ],
  });
});

test.concurrent("with no config, doctor names the file that the manual does", async () => {
  using w = world();
  w.sh(`rm ${USER}/opencode.json`);
  expect((await w.skiff(["doctor"])).stdout).toContain(`yours would be ${w.path(`${USER}/skiff.json`)}`);
});
