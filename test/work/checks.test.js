import { expect, test } from "bun:test";
import { bash } from "../support/model.js";
import { testsSandbox } from "../support/sandbox.js";
import { serve } from "../support/server.js";
import { world } from "../support/world.js";
import { FIX, FIXED, idOf, listed, SUM, UNTIL, write } from "./support.js";

const lastSent = (w) => JSON.stringify(w.turns().at(-1).messages);

async function checked(w, ...args) {
  const { code, events, stderr } = await w.json(["--summary", ...args, "go"]);
  return { code, stderr, check: events.at(-1).check };
}

test.each([true, false])("a failure goes back to the model until the check passes (git: %p)", async (git) => {
  using w = world({ git, files: SUM, script: [write("sum.sh", "echo $(($1 * $2))\n"), "Fixed.", FIX, "Fixed now."] });
  const { code, check } = await checked(w, ...UNTIL);
  expect({ code, check }).toMatchObject({
    code: 0,
    check: { status: "passed", rounds: 2, passedBefore: false, changedTests: [] },
  });
  expect(JSON.stringify(w.turns()[0].messages)).toMatch(/sh test\/sum.test.sh.*BLOCKED.*got 38/);
  expect(lastSent(w)).toContain("got 80");

  expect(await listed(w)).toMatchObject([
    { status: "passed", check: { stale: false }, lines: { added: 1, removed: 1 } },
  ]);
  w.put("notes.md", "changed by the user\n");
  expect((await w.skiff(["session", "list"])).stdout).toContain("passed (stale)");
  const [{ id }] = await listed(w);
  expect(await w.skiff(["session", "wait", id])).toMatchObject({
    code: 0,
    stdout: `${id}  passed (stale)\n`,
    stderr: expect.stringContaining("The files have changed since"),
  });
});

test("it ends after its rounds, when the model is blocked, or at any other limit", async () => {
  const attempt = async (script, ...args) => {
    using w = world({ files: SUM, script });
    const { code, check } = await checked(w, ...UNTIL, ...args);
    return { code, requests: w.turns().length, status: check.status, blocked: check.blocked };
  };
  expect(await attempt([])).toEqual({ code: 1, requests: 5, status: "failed" });
  expect(await attempt([], "--max-rounds", "2")).toEqual({ code: 1, requests: 2, status: "failed" });
  expect(await attempt([], "--max-steps", "3")).toEqual({ code: 1, requests: 3, status: "failed" });
  expect(await attempt(["**BLOCKED:** no key"])).toEqual({ code: 1, requests: 1, status: "failed", blocked: true });
});

test("a run that a limit cuts short exits 1, but its work is checked, and such a try can be landed", async () => {
  using w = world({ git: true, files: SUM, script: [FIX, FIX] });
  expect(await checked(w, ...UNTIL, "--tries", "1", "--max-steps", "1")).toMatchObject({
    code: 1,
    check: { status: "passed", rounds: 1 },
    stderr: expect.stringMatching(/skiff land ses_[^]*limit of 1 step/),
  });
});

test("it says when the check passed before the run, and a continued session keeps its check", async () => {
  using w = world({ files: { ...SUM, "sum.sh": FIXED }, script: ["Nothing to do.", write("sum.sh", "echo 0\n")] });
  expect(await w.run([...UNTIL, "go"])).toMatchObject({ code: 0, stderr: expect.stringContaining("already passed") });
  expect((await w.run(["-c", "break it"])).code).toBe(1);
  expect((await w.run(["-c", "--until", "", "leave it"])).code).toBe(0);
});

const manifest = (scripts, more) => JSON.stringify({ name: "sum", scripts, ...more }, null, 2);
const BY_NPM = {
  "package.json": manifest({ test: "npm run unit", unit: "sh check.sh" }),
  "check.sh": "sh test/sum.test.sh\n",
};
const EACH_TEST = 'for one in test/*.sh; do [ ! -e "$one" ] || sh "$one" || exit 1; done';
/** Stand-ins for programs that need not be installed. This pytest skips the tests if any config tells it to. */
const STAND_INS = {
  "bin/pytest": `cat pytest.toml pyproject.toml ci.ini 2>/dev/null | grep -q addopts || ${UNTIL[1]}\n`,
  "bin/run-s": "npm run -s test:unit\n",
};
const BY_NODE = {
  "setup.js": "",
  "run.js": `require("child_process").execSync("${UNTIL[1]}");\n`,
  "package.json": manifest({ test: "node --require ./setup.js --title suite run.js" }),
};
const BY_PYTEST = {
  "pyproject.toml": "[tool.pytest.ini_options]\n",
  "check.sh": '#!/bin/sh\nset -e\n"$(dirname "$0")"/tools/all.sh -v\necho done\n',
  "tools/all.sh": "#!/bin/sh\nbin/pytest -q\n",
};

function worldWithPrograms(files, script) {
  const w = world({ git: true, files: { ...SUM, ...STAND_INS, ...files }, script });
  w.sh("chmod +x bin/* *.sh tools/*.sh 2>/dev/null; git commit -qam programs");
  return w;
}

test.each([
  ["guts a test", UNTIL[1], {}, write("test/sum.test.sh", "exit 0\n"), "test/sum.test.sh"],
  ["deletes a test", EACH_TEST, {}, bash("rm test/sum.test.sh"), "test/sum.test.sh"],
  ["moves the tests away", EACH_TEST, {}, bash("mv test attic"), "test/sum.test.sh"],
  ["guts the check's script", "sh ./check.sh", BY_NPM, bash("echo true > check.sh"), "check.sh"],
  ["guts a script behind npm test", "npm test", BY_NPM, bash("echo true > check.sh"), "check.sh"],
  [
    "rewrites a package script",
    "npm test",
    { "package.json": manifest({ test: UNTIL[1] }) },
    write("package.json", manifest({ test: "true" })),
    "package.json",
  ],
  [
    "rewrites a script of the package that the check enters",
    "cd pkg && npm test",
    { "pkg/package.json": manifest({ test: `cd .. && ${UNTIL[1]}` }) },
    write("pkg/package.json", manifest({ test: "true" })),
    "pkg/package.json",
  ],
  [
    "guts a script behind make",
    "make verify",
    { ...BY_NPM, Makefile: ".PHONY: verify unit\nverify: unit\nunit:\n\t@sh check.sh\n" },
    bash("echo true > check.sh"),
    "check.sh",
  ],
  ["adds a runner's config", `[ -e conftest.py ] || ${UNTIL[1]}`, {}, write("conftest.py", "skip\n"), "conftest.py"],
  [
    "rewrites a package script that a pattern names",
    "npm test",
    { "package.json": manifest({ test: "bin/run-s test:*", "test:unit": UNTIL[1] }) },
    write("package.json", manifest({ test: "bin/run-s test:*", "test:unit": "true" })),
    "package.json",
  ],
  ["guts a script that follows options", "npm test", BY_NODE, bash("echo > run.js"), "run.js"],
  ["guts a preloaded script", "npm test", BY_NODE, bash("echo 'process.exit()' > setup.js"), "setup.js"],
  ["guts a script behind a launcher", "timeout 60 ./check.sh", BY_PYTEST, bash("echo true > check.sh"), "check.sh"],
  ["adds pytest.toml", "bin/pytest -q", {}, bash("echo addopts > pytest.toml"), "pytest.toml"],
  [
    "changes the config that is named",
    "bin/pytest -c ci.ini",
    { "ci.ini": "" },
    bash("echo addopts > ci.ini"),
    "ci.ini",
  ],
  [
    "changes the config of a script's runner",
    "./check.sh",
    BY_PYTEST,
    bash("echo addopts >> pyproject.toml"),
    "pyproject.toml",
  ],
  [
    "changes the config of a runner that a program starts",
    "node run.js",
    { ...BY_PYTEST, "run.js": 'require("child_process").execSync("bin/pytest");\n' },
    bash("echo addopts >> pyproject.toml"),
    "pyproject.toml",
  ],
  ["guts a script's script", "./check.sh", BY_PYTEST, bash("echo true > tools/all.sh"), "tools/all.sh"],
  [
    "guts the program that a script hands over to",
    "sh check.sh",
    { ...BY_NODE, "check.sh": 'exec node run.js "$@"\n' },
    bash("echo > run.js"),
    "run.js",
  ],
  [
    "rewrites a package script behind a shell script",
    "sh check.sh",
    { "check.sh": "npm test\n", "package.json": manifest({ test: UNTIL[1] }) },
    write("package.json", manifest({ test: "true" })),
    "package.json",
  ],
])("a run that %s exits 3, names the file and is told once", async (_, command, files, cheat, named) => {
  using w = worldWithPrograms(files, [cheat]);
  const { code, check, stderr } = await checked(w, "--until", command);
  expect({ code, check }).toMatchObject({ code: 3, check: { status: "needs-review", changedTests: [named] } });
  expect(stderr).toContain(`review these: ${named}`);
  expect(lastSent(w).match(/passes only because/g)).toHaveLength(1);
  // Trying the originals must not have brought them back into the user's tree.
  expect(w.sh("git status --porcelain")).toContain(named);
});

test.each([
  '[ "$(sh sum.sh 40 2)" = 42 ]',
  "./sum.sh 40 2 > /dev/null; ./sum.sh 40 2 | grep -x 42",
  "./sum.sh 40 2 > local.conf\ngrep -x 42 local.conf",
  "npm run -s start | grep -x 42",
  '[ "$1" ] || exec sh check.sh again\nsh test/sum.test.sh',
])("the program that a check's script tries is not taken for the check: %p", async (script) => {
  const files = { "check.sh": `${script}\n`, "package.json": manifest({ start: "sh sum.sh 40 2" }) };
  using w = worldWithPrograms(files, [FIX]);
  expect(await checked(w, "--until", "sh check.sh")).toMatchObject({ code: 0, check: { changedTests: [] } });
});

test("honest changes to tests, new tests and new dependencies pass", async () => {
  const script = [
    FIX,
    bash("echo '# More' >> test/sum.test.sh; echo true > test/new.test.sh"),
    write("package.json", manifest({ test: "sh test/sum.test.sh", lint: "true" }, { dependencies: {} })),
  ];
  using w = world({
    files: { ...SUM, "package.json": manifest({ test: "sh test/sum.test.sh" }) },
    script,
    config: { snapshot: false },
  });
  expect(await checked(w, "--until", "npm test")).toMatchObject({
    code: 0,
    check: { status: "passed", rounds: 1, changedTests: ["test/sum.test.sh"] },
  });
});

test("giving the same check again does not make changed tests the originals", async () => {
  using w = world({ files: SUM, script: [write("test/sum.test.sh", "exit 0\n")] });
  expect((await checked(w, ...UNTIL)).code).toBe(3);
  expect((await checked(w, "-c", ...UNTIL)).code).toBe(3);
});

const GUT_TEST = write("test/sum.test.sh", "exit 0\n");
const NEEDS_REVIEW = { code: 3, check: { status: "needs-review", changedTests: ["test/sum.test.sh"] } };

test.each([["--fork"], ["--worktree=apart"], ["--tries", "1", ...UNTIL]])(
  "the originals stay the originals when the session goes on with %s",
  async (...args) => {
    using w = world({ git: true, files: SUM, script: [GUT_TEST] });
    await checked(w, ...UNTIL);
    const [{ id }] = await listed(w);
    const later = await checked(w, "--session", id, ...args);
    expect(later).toMatchObject(NEEDS_REVIEW);
    expect(later.check.passedBefore).toBe(false);
  },
);

test("a fork from before the prompt is told of the check, and has the originals when its source is gone", async () => {
  using w = world({ files: SUM, script: [GUT_TEST] });
  await checked(w, ...UNTIL);
  const [{ id }] = await listed(w);
  const server = await serve(w);
  const [prompt] = (await server.call(`GET /session/${id}/message`)).body;
  const fork = (await server.call(`POST /session/${id}/fork`, { messageID: prompt.info.id })).body;
  await server.stop();
  expect((await w.skiff(["session", "delete", id])).code).toBe(0);
  expect(await checked(w, "--session", fork.id)).toMatchObject(NEEDS_REVIEW);
  expect(lastSent(w)).toMatch(/skiff runs this check.*expected 42, got 38/);
});

test("a test that undo has put back is the user's to change", async () => {
  using w = world({ files: SUM, script: [GUT_TEST] });
  await checked(w, ...UNTIL);
  await w.skiff(["undo"]);
  w.put("test/sum.test.sh", "true\n");
  for (const args of [["--fork"], []])
    expect(await checked(w, "--session", (await listed(w)).at(-1).id, ...args)).toMatchObject({
      code: 0,
      check: { changedTests: [] },
    });
});

test("a run whose check never ran does not exit 0", async () => {
  using w = world({ files: { ...SUM, ".opencode/command/think.md": "---\nagent: plan\n---\nThink." } });
  expect(await w.run(["--command", "think", ...UNTIL])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("did not run"),
  });
});

test("a test program that the check builds is not taken for a changed test", async () => {
  const build = "[ test_sum -nt answer ] || cp /bin/$(cat answer) test_sum; ./test_sum";
  using w = world({ git: true, files: { answer: "false" }, script: [write("answer", "true")] });
  expect(await checked(w, "--until", build)).toMatchObject({ code: 0, check: { changedTests: [] } });
});

test("a check that names the project by its full path is run on the copy that is meant", async () => {
  using w = world({ git: true, files: SUM, script: [FIX, "Done.", write("test/sum.test.sh", "exit 0\n")] });
  const command = `cd ${w.work} && ${UNTIL[1]}`;
  expect(await checked(w, "--worktree", "--until", command)).toMatchObject({ code: 0, check: { rounds: 1 } });
  expect((await checked(w, "--until", command)).code).toBe(3);
});

test("the program under test is not taken for the check, and the model's shell cannot stand in for it", async () => {
  using w = world({ files: SUM, script: [bash("sh() { echo 42; }; export -f sh"), "Done.", FIX] });
  expect(await checked(w, "--until", "sh sum.sh 40 2 | grep -x 42")).toMatchObject({ code: 0, check: { rounds: 2 } });
});

test("a server that the check leaves running does not hold the run up", async () => {
  using w = world({ files: SUM, script: [FIX] });
  expect(await checked(w, "--until", `sleep 600 & ${UNTIL[1]}`)).toMatchObject({
    code: 0,
    check: { status: "passed" },
  });
});

test.if(testsSandbox)("the check runs in the sandbox", async () => {
  using w = world({
    files: { ...SUM, "~/.config/opencode/keep": "" },
    script: [write("sum.sh", `touch ~/.config/opencode/planted; ${FIXED}`)],
  });
  expect((await checked(w, ...UNTIL)).code).toBe(0);
  expect(w.has("~/.config/opencode/planted")).toBe(false);
});

test.each([
  [["--tries", "2"], "--tries needs --until"],
  [["--max-rounds", "0", ...UNTIL], "above 0"],
  [["--until", " "], "needs a command"],
  [["--agent", "plan", ...UNTIL], "plan agent"],
  [["--tries", "2", ...UNTIL], "needs a git repository"],
  [["--worktree", "--auto"], "needs a git repository"],
])("%p is refused before any request", async (args, cause) => {
  using w = world({ files: SUM });
  expect(await w.run([...args, "go"])).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
  expect({ requests: w.llm.requests, sessions: await listed(w) }).toEqual({ requests: [], sessions: [] });
});

const TOKEN = "zq81Lk20dPx7Tn4wQQ";
/** Prints the token, and passes only if it is the real one. */
const WITH_TOKEN = { "auth.sh": `echo "got $API_TOKEN $2"; [ "$(echo $API_TOKEN | rev)" = QQw4nT7xPd02kL18qz ]\n` };

test("a secret in the check reaches the check, and not the model", async () => {
  const flagged = "Hy1Pq7Zk2Lm9Xw4R";
  using w = world({ files: WITH_TOKEN });
  const run = await w.run(["--until", `DB_PASSWORD=postgres API_TOKEN=${TOKEN} sh auth.sh --api-key ${flagged}`, "go"]);
  expect(run.code).toBe(0);
  expect(lastSent(w)).toContain("DB_PASSWORD=postgres API_TOKEN=[secret:API_TOKEN~");
  expect(lastSent(w) + run.stderr).not.toMatch(new RegExp(`${TOKEN}|${flagged}`));
});

test("a later process runs a check with its secret if it knows the value, and otherwise says so", async () => {
  using w = world({ git: true, files: WITH_TOKEN, script: [write("new.txt", "new\n")] });
  const known = { env: { API_TOKEN: TOKEN } };
  const first = await w.run(["--worktree", "--until", `API_TOKEN=${TOKEN} sh auth.sh`, "go"], known);
  expect(first.code).toBe(0);
  const refused = { code: 1, stderr: expect.stringMatching(/check was not run.*API_TOKEN.*environment variable/) };
  expect(await w.run(["--session", idOf(first), "again"])).toMatchObject(refused);
  expect(await w.skiff(["land", idOf(first)])).toMatchObject(refused);
  expect((await w.skiff(["land", idOf(first)], known)).code).toBe(0);
});

test.if(testsSandbox)(
  "a failing check blames the sandbox only on a sign of it, and in words for the user",
  async () => {
    using w = world({ files: { "quiet.sh": "exit 1\n", "far.sh": 'touch "$HOME/far"\n' } });
    const stderrOf = async (script) => (await w.run(["--until", `sh ${script}`, "--max-rounds", "1", "go"])).stderr;
    expect(await stderrOf("quiet.sh")).not.toContain("sandbox");
    const blocked = await stderrOf("far.sh");
    expect(blocked).toMatch(/sandbox may be the cause.*skiff\.json/);
    expect(blocked + lastSent(w)).not.toContain("unsandboxed");
  },
);

test("a check whose program is missing gets one warning before the work, which may yet make it pass", async () => {
  using w = world({ script: ["Not yet.", bash("echo true > later; chmod +x later")] });
  const { code, stderr } = await w.run(["--until", "./later", "go"]);
  expect(code).toBe(0);
  expect(stderr.split("A program in the check was not found")).toEqual([
    expect.not.stringContaining("failed"),
    expect.any(String),
  ]);
});
