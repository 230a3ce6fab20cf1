import { expect, test } from "bun:test";
import { rulesFromClaude } from "../../src/config/claude/rules.ts";
import { bash, call, together } from "../support/model.js";
import { world } from "../support/world.js";

const TOKEN = "q7Zk2Lm9Xw4Rt8Bn3Vc6Hy1P";
const hooks = (command) => ({ PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command }] }] });
const FILES = {
  ".mcp.json": {
    mcpServers: {
      db: { command: "db-server", args: ["--port", "${PORT:-5432}"], env: { DB_TOKEN: TOKEN, WHO: "${USER}" } },
      docs: { type: "http", url: "http://127.0.0.1:1/mcp", headers: { Authorization: "Bearer ${DOCS_KEY}" } },
    },
  },
  ".claude/settings.json": {
    permissions: { allow: ["Bash(touch:*)", "Unheard"], deny: ["Read(./private/**)"] },
    hooks: { ...hooks("touch ~/project-hook"), FileChanged: [{ hooks: [] }] },
    disabledMcpjsonServers: ["db", "docs"],
  },
  ".claude/agents/reviewer.md":
    "\ufeff---\r\nname: critic\r\ndescription: Use when: reviewing\r\ntools: Read, Grep, Bash(git diff:*), mcp__docs__find\r\nmodel: opus\r\n---\r\nFind faults.\r\n",
  ".claude/commands/git/fix.md": "---\ndescription: Fix it\n---\nFix $0 in $ARGUMENTS[1].",
  "~/.claude/settings.json": { permissions: { deny: ["Bash(touch forbidden)"] }, hooks: hooks("touch ~/user-hook") },
  "~/.claude/commands/hello.md": "Greet $1.",
  "private/a": "HIDDEN",
};
const fingerprint = (w) =>
  w.sh("find .mcp.json .claude ~/.claude ~/.config/opencode/opencode.json -type f | sort | xargs cksum");

test("import claude shows what it would add, writes it on a yes, and leaves the originals and trust as they are", async () => {
  const script = [
    together(bash("touch forbidden"), bash("touch fine"), call("read", { filePath: "private/a" })),
    "Done.",
  ];
  using w = world({ git: true, files: FILES, script: [...script, ...script] });
  const before = fingerprint(w);
  const shown = await w.skiff(["import", "claude"]);
  for (const text of [
    "db: db-server --port 5432",
    "critic",
    "/git/fix",
    "deny read private/**",
    "Unheard",
    "FileChanged",
    "Nothing was written",
  ])
    expect(shown.stdout).toContain(text);
  expect([w.has("skiff.json"), w.has("~/.config/opencode/skiff.json")]).toEqual([false, false]);

  expect((await w.skiff(["import", "claude"], { stdin: "y\n" })).code).toBe(0);
  const denied = "edit glob webfetch websearch task todowrite skill db_*".split(" ");
  expect(JSON.parse(w.read("skiff.json"))).toEqual({
    mcp: {
      db: {
        type: "local",
        command: ["db-server", "--port", "5432"],
        environment: {
          DB_TOKEN: expect.stringMatching(/^\{file:~\/.config\/opencode\/secrets\/\w+\}$/),
          WHO: "{env:USER}",
        },
        enabled: false,
      },
      docs: {
        type: "remote",
        url: "http://127.0.0.1:1/mcp",
        headers: { Authorization: "Bearer {env:DOCS_KEY}" },
        enabled: false,
      },
    },
    agent: {
      critic: {
        description: "Use when: reviewing",
        mode: "subagent",
        prompt: "Find faults.",
        permission: Object.fromEntries(denied.map((name) => [name, "deny"])),
      },
    },
    command: { "git/fix": { template: "Fix $1 in $2.", description: "Fix it" } },
    hooks: hooks("touch ~/project-hook"),
    permissions: [
      { action: "bash", resource: "touch *", effect: "allow" },
      { action: "read", resource: "private/**", effect: "deny" },
      { action: "bash", resource: "touch forbidden", effect: "deny" },
    ],
  });
  expect(w.sh("cat ~/.config/opencode/secrets/*")).toBe(TOKEN);
  expect(JSON.parse(w.read("~/.config/opencode/skiff.json")).command).toEqual({ hello: { template: "Greet $1." } });
  expect((await w.skiff(["import", "claude", "--yes"])).stdout).toContain("nothing new");
  expect(fingerprint(w)).toBe(before);

  const made = () => ["forbidden", "fine", "~/user-hook", "~/project-hook"].filter(w.has);
  await w.run(["go"]);
  expect(made()).toEqual(["fine", "~/user-hook"]);
  await w.skiff(["trust"]);
  await w.run(["go"]);
  expect(made()).toEqual(["fine", "~/user-hook", "~/project-hook"]);
  expect(JSON.stringify(w.turns())).not.toContain("HIDDEN");
});

test("an import keeps what the user has, lifts no deny, follows no link out of the project, and names a broken file", async () => {
  using w = world({
    config: { permission: { bash: { "git push *": "deny" } } },
    files: {
      "~/.config/opencode/skiff.jsonc": '{\n  // mine\n  "command": { "hello": { "template": "Mine." } }\n}\n',
      "~/.claude/commands/hello.md": "Theirs.",
      "~/.claude/settings.json": { permissions: { allow: ["Bash(git:*)", "Bash(ls)"] } },
      "~/notes.md": "PERSONAL",
      ".claude/commands/kept.md": "Kept.",
      ".mcp.json": '{"mcpServers": {',
    },
  });
  w.sh("ln -s ~/notes.md .claude/commands/notes.md");
  expect(await w.skiff(["import", "claude", "-y"])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/already has one[^]*would lift a deny[^]*leads out of the project/),
    stderr: expect.stringMatching(/\.mcp\.json.*not valid JSON/),
  });
  expect(w.read("~/.config/opencode/skiff.jsonc")).toContain("// mine");
  expect(Bun.JSONC.parse(w.read("~/.config/opencode/skiff.jsonc"))).toEqual({
    command: { hello: { template: "Mine." } },
    permissions: [{ action: "bash", resource: "ls", effect: "allow" }],
  });
  expect(JSON.parse(w.read("skiff.json"))).toEqual({ command: { kept: { template: "Kept." } } });
});

test("an import leaves the built-in agents and prices alone, brings the user's rule files, and names other settings", async () => {
  using w = world({
    files: {
      ".claude/agents/build.md": "---\ndescription: Runs the build\n---\nYou run the build.",
      ".claude/commands/pr.md": "Review $0 for $1. It may cost $40, or $0.50 a file.",
      ".claude/commands/old.md": "Review $1 for $0.50.",
      "~/.claude/rules/style/tabs.md": "USE TABS",
      "~/.claude/settings.json": { statusLine: { type: "command" } },
    },
  });
  const { stdout } = await w.skiff(["import", "claude", "-y"]);
  expect(stdout).toMatch(/setting statusLine[^]*agent build: skiff has a built-in[^]*\/pr: .*next number/);
  expect(JSON.parse(w.read("skiff.json"))).toEqual({
    command: {
      pr: { template: "Review $1 for $2. It may cost $40, or $0.50 a file." },
      old: { template: "Review $1 for $0.50." },
    },
  });
  expect((await w.run(["go"])).stderr).toContain("> build");
  expect(w.turns()[0].messages[0].content).toContain("USE TABS");
});

test("each form of rule has its equivalent", () => {
  const expected = {
    Bash: "bash *",
    "Bash(npm run test:*)": "bash npm run test *",
    "Read(.env)": "read **/.env",
    "Read(./secrets)": "read secrets, read secrets/*",
    "Write(/src/**/*.ts)": "edit src/**/*.ts, edit src/*.ts",
    "Edit(//etc/**)": "edit /etc/**",
    "Read(~/.ssh/**)": "read ~/.ssh/**",
    "WebFetch(domain:example.com)": "webfetch https://example.com/*, webfetch http://example.com/*",
    "Agent(Explore)": "task explore",
    mcp__git_hub: "git_hub_* *",
    "mcp__my.db__run_query": "my_db_run_query *",
    "Bash(": "",
  };
  const shown = (rule) =>
    rulesFromClaude(rule, "allow")
      .map(({ permission, pattern }) => `${permission} ${pattern}`)
      .join(", ");
  expect(Object.fromEntries(Object.keys(expected).map((rule) => [rule, shown(rule)]))).toEqual(expected);
});

test("a rule file's @path imports are followed inside the project, once each, and never to a guarded file", async () => {
  using w = world({
    git: true,
    files: {
      "CLAUDE.md":
        "See @docs/a.md, @../outside.md, @link.md, @.env and @types/node.\r\n`@quoted.md`\r\n```\r\n@quoted.md\r\n```\r\nme@quoted.md",
      "docs/a.md": "\ufeffRULE-A @./b\\ c.md",
      "docs/b c.md": "RULE-B @a.md @../CLAUDE.md",
      "quoted.md": "RULE-QUOTED",
      "../outside.md": "RULE-OUTSIDE",
      ".env": "RULE-ENV",
      "sub/AGENTS.md": "@style.md",
      "sub/style.md": "RULE-NEAR",
      "sub/x.js": "1",
    },
    script: [call("read", { filePath: "sub/x.js" })],
  });
  w.sh("ln -s ../outside.md link.md");
  await w.run(["--auto", "go"]);
  expect(JSON.stringify(w.turns().at(-1).messages).match(/RULE-\w+/g)).toEqual(["RULE-A", "RULE-B", "RULE-NEAR"]);
});
