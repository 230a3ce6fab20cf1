import { expect, test } from "bun:test";
import { statSync } from "node:fs";
import { bash, call, together } from "../support/model.js";
import { world } from "../support/world.js";
import { byPrompt, FIX, FIXED, idOf, listed, SUM, UNTIL, write } from "./support.js";

const inWorktree = async (w, ...args) => idOf(await w.run([...args, "--worktree", "--", "go"]));
const worktreesOf = (w) =>
  w
    .sh("git worktree list --porcelain")
    .match(/(?<=^worktree ).*/gm)
    .slice(1);
const gitState = (w) => w.sh("git status --porcelain; git for-each-ref; git stash list; git rev-parse HEAD; ls .git");
const NOTES_BY_AGENT = "ONE\ntwo\nthree\nfour\nfive\n";

test("a worktree starts from the tree as it stands, and nothing done there reaches the user's files", async () => {
  const probe =
    "cat notes.md new.txt local.conf; ls data.bin gone.txt; cat node_modules/dep/index.js node_modules/own/x";
  const script = [
    bash(probe),
    bash("echo patched >> node_modules/dep/index.js; echo more >> node_modules/own/x; git commit -qam mine"),
  ];
  using w = world({
    git: true,
    script,
    files: { ...SUM, "gone.txt": "", "pkg/x": "PKG\n", ".gitignore": "local.conf\nnode_modules\n*.bin\n" },
  });
  w.sh("echo UNSAVED >> notes.md; echo NEW > new.txt; echo CONF > local.conf; rm gone.txt; truncate -s 11M data.bin");
  w.sh('mkdir -p node_modules/dep; echo DEP > node_modules/dep/index.js; ln -s "$PWD/pkg" node_modules/own');
  const before = w.sh("git status --porcelain; git log --oneline --branches");
  const { stderr } = await w.run(["--worktree", "feature", "go"]);
  expect(w.results()[0]).toMatch(/UNSAVED\nNEW\nCONF\n.*data.bin.*\n.*gone.txt.*\nDEP\nPKG/);
  expect(stderr).toMatch(/not in the worktree: data.bin[^]*\/feature\n.*skiff land ses_/);
  expect({ dep: w.read("node_modules/dep/index.js"), own: w.read("pkg/x") }).toEqual({ dep: "DEP\n", own: "PKG\n" });
  expect(w.sh("git status --porcelain; git log --oneline --branches")).toBe(before);
});

test("a Python environment in the worktree is its own, and an editable install leads to its code", async () => {
  const script = [bash('. .venv/bin/activate; python -c "import sys, app; print(sys.prefix, app.__file__)"; pwd')];
  using w = world({ git: true, script, files: { "src/app.py": "", ".gitignore": ".venv\n__pycache__\n" } });
  w.sh('python3 -m venv --without-pip .venv; echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/app.pth"');
  await inWorktree(w);
  const [paths, root] = w.results()[0].split("\n");
  expect(paths).toBe(`${root}/.venv ${root}/src/app.py`);
});

test("an environment that the user has activated stands for its copy, in commands and in the check", async () => {
  const script = [
    bash("echo 'ok = True' > src/app.py; python -c 'import sys; print(sys.prefix)'; echo $VIRTUAL_ENV; pwd"),
  ];
  using w = world({ git: true, script, files: { "src/app.py": "", ".gitignore": ".venv\n" } });
  w.sh('python3 -m venv --without-pip .venv; echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/app.pth"');
  Object.assign(w.env, { VIRTUAL_ENV: w.path(".venv"), PATH: `${w.path(".venv/bin")}:${w.env.PATH}` });
  const run = await w.run(["--worktree", "--until", "python -c 'from app import ok'", "go"]);
  const [prefix, variable, root] = w.results()[0].split("\n");
  expect({ code: run.code, prefix, variable }).toEqual({ code: 0, prefix: `${root}/.venv`, variable: `${root}/.venv` });
  expect((await w.skiff(["land", idOf(run)])).code).toBe(0);
});

test("worktree.setup installs in place of the copy, and its failure leaves nothing behind", async () => {
  using w = world({ git: true, script: [bash("ls node_modules")], files: SUM });
  w.put("node_modules/users-own", "");
  w.put("~/.config/opencode/skiff.json", { worktree: { setup: "mkdir node_modules && touch node_modules/installed" } });
  await inWorktree(w);
  expect(w.results()[0].trim()).toBe("installed");
  w.put("~/.config/opencode/skiff.json", { worktree: { setup: "echo NO-NETWORK; exit 7" } });
  expect(await w.run(["--worktree", "--", "go"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/7:\nNO-NETWORK/),
  });
  expect(worktreesOf(w)).toEqual([]);
});

test("a worktree with no changes goes without a trace, and comes back when its session goes on", async () => {
  using w = world({ git: true, files: SUM, script: ["Nothing.", FIX] });
  const before = gitState(w);
  const id = await inWorktree(w, "--format", "json");
  expect(gitState(w).replace("worktrees\n", "")).toBe(before);
  expect((await w.run(["-s", id, "now fix it"])).code).toBe(0);
  expect(w.read("sum.sh")).toBe(SUM["sum.sh"]);
  expect((await w.skiff(["land", id])).code).toBe(0);
  expect(w.read("sum.sh")).toBe(FIXED);
});

test("a run that stops at a limit in a worktree says how to find it again", async () => {
  using w = world({ git: true, files: SUM, script: [FIX] });
  expect((await w.run(["--worktree", "--max-steps", "1", "go"])).stderr).toMatch(/Go on with --session ses_/);
});

test("landing keeps the user's later edits to the same file, and so do its undo and redo", async () => {
  const script = [
    write("notes.md", NOTES_BY_AGENT),
    bash("git mv sum.sh add.sh; chmod +x add.sh; printf '\\0\\1' > 'bi n'"),
  ];
  using w = world({ git: true, files: SUM, script });
  w.sh("chmod 600 notes.md");
  const id = await inWorktree(w);
  w.sh("sed -i s/five/FIVE/ notes.md; echo staged > staged.txt; git add staged.txt");
  expect(await w.skiff(["land", id])).toMatchObject({ code: 0, stdout: expect.stringContaining("Landed 4 files") });
  const landed = () => ({ notes: w.read("notes.md"), status: w.sh("git status --porcelain") });
  const expected = {
    notes: "ONE\ntwo\nthree\nfour\nFIVE\n",
    status: ' M notes.md\nA  staged.txt\n D sum.sh\n?? add.sh\n?? "bi n"\n',
  };
  expect(landed()).toEqual(expected);
  expect({
    notes: statSync(w.path("notes.md")).mode & 0o777,
    runs: (statSync(w.path("add.sh")).mode & 0o100) > 0,
  }).toEqual({ notes: 0o600, runs: true });
  expect({ worktrees: worktreesOf(w), status: (await listed(w))[0].status }).toEqual({
    worktrees: [],
    status: "landed",
  });
  expect((await w.skiff(["land", id])).stderr).toContain("already landed");

  expect((await w.skiff(["undo"])).code).toBe(0);
  expect(landed()).toEqual({ notes: "one\ntwo\nthree\nfour\nFIVE\n", status: " M notes.md\nA  staged.txt\n" });
  expect((await w.skiff(["redo", "-s", id])).code).toBe(0);
  expect(landed()).toEqual(expected);
});

test("a conflict changes nothing, markers never land, and --resolve has the agent settle it", async () => {
  using w = world({
    git: true,
    files: SUM,
    script: [FIX, write("new.txt", "new\n"), "Done.", "I gave up.", bash("cat sum.sh; echo 'echo both' > sum.sh")],
  });
  const id = await inWorktree(w);
  w.put("sum.sh", "echo mine\n");
  for (const flags of [[], ["--resolve"], []]) {
    expect(await w.skiff(["land", id, ...flags])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("conflict:\n  sum.sh"),
    });
    expect(w.sh("git status --porcelain; cat sum.sh")).toBe(" M sum.sh\necho mine\n");
  }
  expect((await w.skiff(["land", id, "--resolve"])).code).toBe(0);
  expect(w.results().at(-1)).toMatch(/<<<<<<< \w+\necho mine\n=======\necho \$/);
  expect({ sum: w.read("sum.sh"), added: w.read("new.txt") }).toEqual({ sum: "echo both\n", added: "new\n" });
});

test("the check runs again on the merged result, and a failure there lands nothing unless forced", async () => {
  using w = world({ git: true, files: SUM, script: [FIX] });
  const id = await inWorktree(w, ...UNTIL);
  w.sh("sed -i 's/= 42/= 43/' test/sum.test.sh");
  expect(await w.skiff(["land", id])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/merged result[^]*got 42/),
  });
  expect(w.read("sum.sh")).toBe(SUM["sum.sh"]);
  expect((await w.skiff(["land", id, "--force"])).code).toBe(0);
  expect(w.read("sum.sh")).toBe(FIXED);
});

test("--commit commits the session's change alone, and undo takes the commit back", async () => {
  using w = world({ git: true, files: SUM, script: [bash("sed -i s/one/ONE/ notes.md"), FIX] });
  w.sh("sed -i s/five/FIVE/ notes.md; echo staged > staged.txt; git add staged.txt; echo loose > loose.txt");
  const before = w.sh("git status --porcelain; git rev-parse HEAD; git diff");
  const id = await inWorktree(w, "--title", "Add properly");
  expect((await w.skiff(["land", id, "--commit"])).code).toBe(0);
  expect(w.sh("git show --format='%s by %an' --name-only; git show HEAD:notes.md")).toBe(
    `Add properly by test\n\nnotes.md\nsum.sh\n${NOTES_BY_AGENT}`,
  );
  expect(w.sh("git status --porcelain")).toBe(" M notes.md\nA  staged.txt\n?? loose.txt\n");
  await w.skiff(["undo", "-s", id]);
  expect(w.sh("git status --porcelain; git rev-parse HEAD; git diff")).toBe(before);
});

test("--branch leaves the user's files alone, and work that builds on uncommitted files is not committed", async () => {
  using w = world({ git: true, files: SUM, script: [FIX, "Done.", bash("echo more >> draft.txt")] });
  const id = await inWorktree(w);
  for (const name of ["main", "a..b"]) expect((await w.skiff(["land", id, "--branch", name])).code).toBe(1);
  expect((await w.skiff(["land", id, "--branch", "fix/sum"])).code).toBe(0);
  expect({ branch: w.sh("git show fix/sum:sum.sh"), status: w.sh("git status --porcelain") }).toEqual({
    branch: FIXED,
    status: "",
  });

  w.put("draft.txt", "draft\n");
  const second = await inWorktree(w);
  expect(await w.skiff(["land", second, "--commit"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("not committed"),
  });
  expect(w.read("draft.txt")).toBe("draft\n");
});

test("landing never writes over an ignored file, and ignored work keeps its worktree", async () => {
  const script = [bash("echo > .gitignore; echo THEIRS > local.conf"), "Done.", bash("echo EDITED >> local.conf"), FIX];
  using w = world({ git: true, files: SUM, script });
  w.put("local.conf", "MINE\n");
  expect(await w.skiff(["land", await inWorktree(w)])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("local.conf"),
  });
  const { stdout } = await w.skiff(["land", await inWorktree(w)]);
  const [, kept] = /ignores them, and kept in (.*): local.conf/.exec(stdout);
  expect({ own: w.read("local.conf"), kept: w.read(`${kept}/local.conf`) }).toEqual({
    own: "MINE\n",
    kept: "MINE\nEDITED\n",
  });
});

test("a file that the model wrote into an ignored build folder keeps its worktree, and is named", async () => {
  const script = [write("build/release.sh", "precious"), bash("echo made > build/a.o"), FIX];
  using w = world({ git: true, script, files: { ...SUM, ".gitignore": "build/\n" } });
  const { stdout } = await w.skiff(["land", await inWorktree(w)]);
  expect(stdout).toMatch(/git ignores them.*: build\/release.sh\n/);
  expect(w.read(`${worktreesOf(w)[0]}/build/release.sh`)).toBe("precious");
});

test("work that lies only in ignored files is named by run and by land, and a dry run of prune keeps it", async () => {
  const script = [bash("mkdir out; echo r > out/r.csv")];
  using w = world({ git: true, script, files: { ".gitignore": "out/\n" } });
  const run = await w.run(["--worktree", "--", "go"]);
  for (const { stderr } of [run, await w.skiff(["land", idOf(run)])])
    expect(stderr).toContain(`kept in ${worktreesOf(w)[0]}: out/r.csv`);
  expect(await w.skiff(["session", "prune", "--older-than", "0h", "--dry-run"])).toMatchObject({
    stdout: expect.stringContaining("Would delete 0 sessions"),
    stderr: expect.stringContaining("has not landed"),
  });
});

test("refs that a session deleted come back although its worktree has gone", async () => {
  using w = world({ git: true, files: SUM, script: [bash("git branch -D keep; git tag -d v1; git stash clear")] });
  w.sh("git branch keep; git tag v1; echo more >> notes.md; git stash -q");
  const refs = () => w.sh("git for-each-ref refs/heads refs/tags; git stash list");
  const before = refs();
  const id = await inWorktree(w);
  expect({ worktrees: worktreesOf(w), refs: refs() }).toEqual({
    worktrees: [],
    refs: expect.not.stringMatching(/keep|v1|stash/),
  });
  expect((await w.skiff(["undo", "-s", id])).code).toBe(0);
  expect(refs()).toBe(before);
});

test("diff, undo and stats mean a worktree's session too, until something newer is done in the checkout", async () => {
  using w = world({ git: true, files: SUM, script: byPrompt((name) => [write(name, "x")]) });
  await w.run(["TASK-good"]);
  await w.run(["--worktree", "--", "TASK-bad"]);
  expect((await w.skiff(["diff"])).stdout).toMatch(/^(?![^]*good)[^]*bad/);
  expect((await w.skiff(["undo"])).stdout).toContain("TASK-bad");
  expect(w.has("good")).toBe(true);
  await w.run(["TASK-last"]);
  expect((await w.skiff(["undo"])).stdout).toContain("TASK-last");
  const stats = JSON.parse((await w.skiff(["stats", "--project", ".", "--json"])).stdout);
  expect({ sessions: stats.sessions, projects: stats.projects.length }).toEqual({ sessions: 3, projects: 1 });
});

test("work that has not landed is deleted only with --force", async () => {
  using w = world({ git: true, files: SUM, script: [FIX, "Done.", FIX] });
  const id = idOf(await w.run(["--worktree=one", "go"]));
  await w.run(["--worktree=two", "go"]);
  expect((await w.skiff(["worktree", "list"])).stdout).toMatch(new RegExp(`one +1 file \\+1 -1 +${id}`));
  for (const args of [
    ["session", "delete", id],
    ["worktree", "remove", "two"],
  ])
    expect(await w.skiff(args)).toMatchObject({ code: 1, stderr: expect.stringContaining("not landed: sum.sh") });
  await w.skiff(["session", "prune", "--max-size", "1KB"]);
  expect(worktreesOf(w)).toHaveLength(2);
  w.sh("git gc -q --prune=now");
  expect((await w.skiff(["session", "delete", "--force", id])).code).toBe(0);
  expect((await w.skiff(["worktree", "remove", "--force", "two"])).code).toBe(0);
  expect({ worktrees: worktreesOf(w), refs: w.sh("git for-each-ref refs/skiff") }).toEqual({ worktrees: [], refs: "" });
});

test.each([
  ["has no commits", "rm -rf .git; git init -q", "has none"],
  ["has a submodule", "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib", "submodules"],
  ["holds another", "git init -q inner", "repository of its own"],
  ["is merging", "git rev-parse HEAD > .git/MERGE_HEAD", "middle of a merge"],
])("a repository that %s is refused before anything starts", async (_, setup, cause) => {
  using w = world({ git: true, files: SUM });
  w.sh(setup);
  expect(await w.run(["--worktree", "--", "go"])).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
  expect({ requests: w.llm.requests, sessions: await listed(w) }).toEqual({ requests: [], sessions: [] });
});

test("trust follows the repository, and a session in a subfolder works in that subfolder of its worktree", async () => {
  const files = { ...SUM, "skiff.json": { worktree: { setup: "echo yes > local.conf" }, shell: "bash" } };
  using w = world({ git: true, files, script: [bash("pwd; cat ../local.conf")] });
  await w.skiff(["trust"]);
  const { stderr } = await w.run(["--worktree", "--dir", "test", "go"]);
  expect(w.results()[0]).toMatch(/worktrees\/.*\/test\nyes/);
  expect(stderr).not.toContain("not trusted");
});

test("a subagent with isolation works in a worktree of its own, which can be landed", async () => {
  const task = call("task", { description: "Fix", prompt: "Fix it", subagent_type: "apart" });
  const agent = { apart: { mode: "subagent", description: "Works apart", isolation: "worktree" } };
  using w = world({ git: true, files: SUM, config: { agent }, script: [task, FIX, "Report."] });
  await w.run(["go"]);
  expect(w.read("sum.sh")).toBe(SUM["sum.sh"]);
  expect((await w.skiff(["land", /skiff land (\w+)/.exec(w.results()[0])[1]])).code).toBe(0);
  expect(w.read("sum.sh")).toBe(FIXED);
});

test("--tries picks the smallest change that passes, over several models", async () => {
  const replies = {
    wrong: [write("sum.sh", "echo 0\n"), "BLOCKED: no idea"],
    wordy: [write("sum.sh", `# A\n# comment\n${FIXED}`)],
    cheat: [write("test/sum.test.sh", "\n")],
    neat: [FIX, "Neat."],
  };
  using w = world({ git: true, files: SUM, script: byPrompt((_, { model }) => replies[model]) });
  const models = Object.fromEntries(Object.keys(replies).map((name) => [name, {}]));
  w.put("~/.config/opencode/skiff.json", { provider: { lab: { models } } });
  const named = Object.keys(replies).flatMap((name) => ["--model", `lab/${name}`]);
  const { code, events, stderr } = await w.json(["--tries", "4", ...UNTIL, ...named, "--summary", "go"]);
  const summary = events.at(-1);
  expect({ code, text: summary.text, statuses: summary.tries.map(({ check }) => check.status) }).toEqual({
    code: 0,
    text: "Neat.",
    statuses: ["failed", "passed", "needs-review", "passed"],
  });
  expect(stderr).toMatch(new RegExp(`lab/wordy +passed[^]*skiff land ${summary.sessionID}`));
  await w.skiff(["land", summary.sessionID]);
  expect(w.read("sum.sh")).toBe(FIXED);
});

test.each([
  ["beside the home folder", false],
  ["in a temp folder", true],
])("under --auto, a worktree's session reads a checkout %s, but does not write to it", async (_, apart) => {
  const files = { "a.txt": "a\n", "sub/b.txt": "b\n", "fix.sh": 'echo z > "$1"\n' };
  using other = world({ git: true, files });
  const steps = [];
  using w = world({ git: true, files, script: () => steps.shift() });
  const user = apart ? other : w;
  const tries = [
    write(user.path("a.txt"), "z\n"),
    bash(`echo z > ${user.path("sub/b.txt")}`),
    bash(`cd ${user.work} && rm a.txt`),
    call("bash", { command: `sh fix.sh ${user.path("a.txt")}`, unsandboxed: true }),
  ];
  const reading = [call("read", { filePath: user.path("a.txt") }), bash(`cat ${user.path("sub/b.txt")}`)];
  const ordinary = bash("echo y > a.txt && git switch -qc mine && git commit -qam mine && echo committed");
  steps.push(...reading, ...tries, bash(`sh fix.sh ${user.path("a.txt")}`), ordinary);
  await w.run(["--auto", "--worktree", "own", "go"], { cwd: user.work });
  const pointer = (file) => expect.stringMatching(new RegExp(`^Not run.* use \\S+/own/${file} instead`));
  expect(w.results()).toEqual([
    "a",
    "b\n",
    ...["a.txt", "sub/b.txt", "a.txt", "a.txt"].map(pointer),
    expect.stringMatching(/Exit code|Not run/),
    "committed\n",
  ]);
  expect(user.sh("git status --porcelain")).toBe("");
});

test("--add-dir, a rule for the folder and full mode each open the checkout to a worktree's session", async () => {
  const steps = [];
  using w = world({ git: true, script: () => steps.shift() });
  const writes = async (name, args, env) => {
    steps.push(together(write(w.path(`${name}.a`), "z\n"), bash(`echo z > ${w.path(`${name}.b`)}`)));
    await w.run([...args, "--worktree", "own", "go"], { env });
    return [w.has(`${name}.a`), w.has(`${name}.b`)];
  };
  const OPENCODE_PERMISSION = JSON.stringify({ external_directory: { [`${w.work}/*`]: "allow" } });
  expect(await writes("added", ["--add-dir", w.work])).toEqual([true, true]);
  expect(await writes("ruled", [], { OPENCODE_PERMISSION })).toEqual([true, true]);
  expect(await writes("full", ["--mode", "full"])).toEqual([true, true]);
});
