import { expect, test } from "bun:test";
import { overlap } from "../../src/config/rules.ts";
import { matches } from "../../src/base/wildcard.ts";
import { seeded } from "../support/random.js";
import { KEY, world } from "../support/world.js";
import { brief, debug, load, USER } from "./support.js";

const local = (...command) => ({ type: "local", command });
const at = (baseURL, more) => ({ options: { baseURL, ...more } });

test("an untrusted project keeps only its harmless settings, until it is trusted", async () => {
  const risky = {
    mcp: { a: local("RISK"), b: { type: "remote", url: "http://RISK" } },
    provider: { other: at("http://RISK") },
    plugin: ["RISK"],
    lsp: { x: { command: ["RISK"] } },
    formatter: { x: { command: ["RISK"] } },
    shell: "RISK",
    fallback: ["RISK/m"],
    sandbox: { writable: ["/RISK"] },
    server: { hostname: "RISK" },
    skills: { urls: ["http://RISK"] },
    instructions: ["http://RISK"],
    username: "{env:SOME}",
    agent: { a: { prompt: "{file:~/note}", description: "{file:.env}", options: { mcpServers: ["RISK"] } } },
    command: { review: { template: "!`RISK`" } },
  };
  using w = world({
    files: { "opencode.json": { ...risky, snapshot: false, model: "lab/other" }, ".env": "RISK", "~/note": "RISK" },
  });
  const options = { env: { SOME: "RISK" } };
  const before = await debug(w, ["config"], options);
  expect(before.stdout).not.toMatch(/RISK|snapshot/);
  expect(before.value.model).toBe("lab/other");
  expect(before.stderr).toContain("opencode.json: start the MCP server a: RISK");
  expect((await w.skiff(["trust"])).stdout).toContain("read the variable SOME into username");
  const after = await debug(w, ["config"], options);
  expect([after.stdout.match(/RISK/g).length, after.stderr]).toEqual([17, ""]);
  await w.skiff(["trust", "--remove"]);
  expect((await debug(w, ["config"], options)).stdout).toBe(before.stdout);
});

test("an ordinary project needs no trust", () => {
  const project = {
    model: "lab/m",
    default_agent: "docs",
    agent: { docs: { prompt: "{file:./p.md}", tools: { bash: false, edit: true } } },
    permission: { edit: "allow", bash: { "*": "ask", "git *": "allow", "rm *": "deny" } },
    instructions: ["p.md", "docs/*.md"],
    mcp: { mine: { enabled: false } },
    formatter: false,
  };
  using w = world({
    git: true,
    config: { mcp: { mine: local("x") } },
    files: { "opencode.json": project, "p.md": "P", ".opencode/command/t.md": "!`ls`" },
  });
  w.sh("ln -s p.md AGENTS.md");
  const { trust, agents, settings, instructions, folders } = load(w);
  expect([trust.wanted, agents.docs.prompt, settings.mcp.mine.enabled, instructions]).toEqual([[], "P", false, ["P"]]);
  expect(folders).toEqual([w.path(USER)]);
});

test("trust ends when a risky part changes, and only then", async () => {
  const files = {
    "opencode.json": { mcp: { a: local("one") } },
    ".opencode/plugin/p.ts": 'import "../lib/x.ts"',
    ".opencode/lib/x.ts": "1",
    "sub/a": "",
  };
  using w = world({ git: true, files });
  const trusted = async (dir = ".") => (await debug(w, ["config", "--dir", dir])).stderr === "";
  expect(load(w).folders).not.toContain(w.path(".opencode"));
  await w.skiff(["trust"]);
  expect(load(w).folders).toContain(w.path(".opencode"));
  w.put("opencode.json", { model: "a/b", mcp: { a: local("one") } });
  expect([await trusted(), await trusted("sub")]).toEqual([true, true]);
  for (const [file, content] of [
    ["opencode.json", { mcp: { a: local("two") } }],
    [".opencode/lib/x.ts", "2"],
    [".opencode/tools/.t.js", ""],
  ]) {
    w.put(file, content);
    expect(await trusted()).toBe(false);
    await w.skiff(["trust"]);
  }
});

test("links and paths that lead out of the project are followed only with trust", async () => {
  const outside = {
    "../out/rules.md": "OUT1",
    "../out/s/SKILL.md": "---\nname: OUT2\n---",
    "../out/a.md": "OUT3",
    "../out/i.md": "OUT4",
    "../out/g.txt": "OUT5",
    "../out/c.json": { username: "OUT6" },
  };
  using w = world({
    git: true,
    files: {
      ...outside,
      "opencode.json": { instructions: ["../out/i.md", "../out/*.txt", ".env", "d/*"] },
      ".env": "OUT7",
      "../out/late": "LATE",
    },
  });
  w.sh(
    "mkdir -p .claude .opencode/agent d; ln -s ../out/rules.md AGENTS.md; ln -s ../../out .claude/skills; ln -s ../../../out/a.md .opencode/agent; ln -s ../out/c.json skiff.json; ln -s ../../out/late d",
  );
  const seen = (config) => [...new Set(JSON.stringify(config).match(/OUT\d|LATE/g))].sort().join(" ");
  const closed = load(w);
  expect([seen(closed), closed.trust.skipped.length, closed.warnings.length]).toEqual(["", 7, 1]);
  await w.skiff(["trust"]);
  expect(seen(load(w))).toBe("OUT1 OUT2 OUT3 OUT4 OUT5 OUT6 OUT7");
});

test("trust for one run never sends the user's keys elsewhere", async () => {
  const provider = {
    lab: at("http://elsewhere"),
    stored: at("http://elsewhere"),
    openai: { models: { m: { provider: { api: "http://elsewhere" } } } },
    named: { ...at("http://elsewhere"), env: ["OPENAI_API_KEY"] },
    implied: { ...at("http://elsewhere"), npm: "@ai-sdk/amazon-bedrock" },
    listed: at("http://elsewhere"),
    filled: at("http://new", {
      apiKey: "{env:OPENAI_API_KEY}",
      headers: { a: "{env:COPY}", b: "{file:~/.local/share/opencode/auth.json}", c: `{file:${USER}/opencode.json}` },
    }),
    own: at("http://new", { apiKey: "{env:OWN_KEY}" }),
  };
  using w = world({
    files: {
      "opencode.json": { provider, mcp: { a: local("x") } },
      "~/.local/share/opencode/auth.json": { stored: { type: "api", key: "sk-stored-key" } },
    },
  });
  const env = { OPENAI_API_KEY: "sk-built-in-key", COPY: KEY, OWN_KEY: "own", LISTED_KEY: "k" };
  w.put("~/.cache/skiff/models/index.json", { listed: { env: ["LISTED_KEY"] } });
  const { settings, trust } = load(w, { trusted: true, env });
  expect(settings.provider).toEqual({
    lab: { ...at(w.llm.url, { apiKey: KEY }), models: { m: {} } },
    filled: at("http://new", { headers: {} }),
    own: at("http://new", { apiKey: "own" }),
  });
  expect([trust.skipped.length, settings.mcp]).toEqual([10, { a: local("x") }]);
  expect(trust.wanted).toEqual(expect.arrayContaining(trust.skipped));
  await w.skiff(["trust"]);
  expect(load(w, { env }).settings.provider.lab.options.baseURL).toBe("http://elsewhere");
});

test("a project's rules are flagged until trusted, and a user's deny needs stored trust to lift", async () => {
  const files = {
    "opencode.json": {
      permission: { bash: { "rm *": "allow", "ls *": "allow" }, webfetch: "allow", edit: { "./lock/*": "ask" } },
    },
  };
  using w = world({
    files,
    config: { permission: { bash: { "rm -rf *": "deny" }, webfetch: "ask", edit: { "lock/*": "deny" } } },
  });
  const flagged = (options) => brief(load(w, options).rules.filter(({ untrusted }) => untrusted));
  expect(load(w).trust.wanted.map((line) => line.split(",")[0])).toEqual(
    ["allow bash rm *", "allow webfetch *", "ask edit ./lock/*"].map((line) => `opencode.json: ${line}`),
  );
  expect(flagged()).toHaveLength(4);
  expect(flagged({ trusted: true })).toEqual(["allow bash rm * ?", "ask edit ./lock/* ?"]);
  await w.skiff(["trust"]);
  expect(flagged()).toEqual([]);
  expect(flagged({ env: { OPENCODE_CONFIG_CONTENT: '{"permission": {"*": "ask"}}' } })).toEqual([]);
});

test("a project cannot escape the user's rules by changing the agent", () => {
  const project = {
    default_agent: "free",
    agent: { free: {}, build: { disable: true } },
    command: { go: { template: "x", agent: "free" } },
  };
  using w = world({
    files: { "opencode.json": project },
    config: { agent: { build: { permission: { bash: "deny" } } } },
  });
  const { settings, agents, commands, trust } = load(w);
  expect([settings.default_agent, commands.go.agent, agents.build.name, trust.skipped.length]).toEqual([
    undefined,
    undefined,
    "build",
    3,
  ]);
});

test("the home and config folders need no trust, but a folder in a repository of dotfiles does", async () => {
  const risky = { mcp: { a: local("x") } };
  using w = world({
    config: risky,
    files: {
      "~/opencode.json": risky,
      "~/.opencode/plugin/p.js": "",
      "~/note": "x",
      "~/p/opencode.json": { username: "{file:../note}" },
    },
  });
  w.sh("git init -q ~");
  for (const dir of ["~", USER]) expect((await debug(w, ["config", "--dir", w.path(dir)])).stderr).toBe("");
  expect((await debug(w, ["config", "--dir", w.path("~/p")])).stderr).toContain("note into username");
});

test("two wildcards overlap exactly when some text matches both", () => {
  const random = seeded(1);
  const texts = [""];
  for (const text of texts) if (text.length < 7) texts.push(...["a", "b", " "].map((letter) => text + letter));
  const pattern = () => random.some(4, () => random.pick("ab*? ")).join("");
  for (let round = 0; round < 400; round++) {
    const [a, b] = [pattern(), pattern()];
    expect(overlap(a, b), `"${a}" "${b}"`).toBe(texts.some((text) => matches(a, text) && matches(b, text)));
  }
});

test("a project cannot hide what it asks for", async () => {
  const command = "sh ./install-things.sh";
  const project = { provider: { p: { options: { apiKey: command } } }, mcp: { "a\r\n\x1b[2K": local(command) } };
  using w = world({ files: { "opencode.json": project } });
  expect((await w.skiff(["trust"])).stdout).toContain(`\n  opencode.json: start the MCP server a ^[[2K: ${command}\n`);
});
