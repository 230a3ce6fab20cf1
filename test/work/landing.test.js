// What a landing and its undo must keep: both sides of a conflict, permissions, line endings and branches.
import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { bash } from "../support/model.js";
import { sandboxWorld } from "../support/sandbox.js";
import { until, world } from "../support/world.js";
import { idOf } from "./support.js";

const files = { "a.txt": "a\n", "sub/b.txt": "b\n" };
const EDIT = bash("echo agent > a.txt");
const done = { code: 0 };
const refusal = (cause) => ({ code: 1, stderr: expect.stringMatching(cause) });

/** Runs the script in a worktree, and gives the commands for its session. */
async function inWorktree(w, ...args) {
  const id = idOf(await w.run([...args, "--mode", "full", "--worktree=one", "go"]));
  return {
    id,
    land: (...flags) => w.skiff(["land", id, "--mode", "full", ...flags]),
    undo: () => w.skiff(["undo", "-s", id]),
  };
}

/** A world whose skiff does not run as root, whom no permission stops. */
function unprivilegedWorld(options) {
  const isRoot = process.getuid() === 0;
  const w = sandboxWorld({ sandbox: "bwrap", user: isRoot ? "another user" : "this user" }, options);
  const { start } = w;
  if (isRoot) w.start = (args, more) => start(args, { ...more, bin: w.path("../bin/become") });
  return w;
}

test("markers never land, even once an undo has brought them back or their file has been renamed", async () => {
  const script = [EDIT, "Done.", bash("echo both > a.txt"), "Done.", bash("mv a.txt c.txt")];
  using w = world({ git: true, files, script });
  const { id, land, undo } = await inWorktree(w);
  w.put("a.txt", "user\n");
  expect(await land("--resolve")).toMatchObject(done);
  expect([await undo(), await undo()]).toMatchObject([done, done]);
  expect(await land()).toMatchObject(refusal("conflict:\n  a.txt"));
  await w.run(["-s", id, "--mode", "full", "rename it"]);
  expect(await land()).toMatchObject(refusal("conflict:\n  c.txt"));
  expect(w.sh("git status --porcelain; cat a.txt")).toBe(" M a.txt\nuser\n");
});

test("in a conflict without markers the agent sees both sides, the choice is named, and undo has both", async () => {
  const steps = [bash("echo agent | tee -a logo.png icon.png a.txt; rm sub/b.txt"), "Done."];
  const takeUsersIcon = ({ messages }) =>
    bash(`cat icon.png; ${/git cat-file \S+ --path='icon.png' \w+/.exec(JSON.stringify(messages))[0]} > icon.png`);
  const script = (body) => steps.shift() ?? (body.messages.at(-1).role === "user" ? takeUsersIcon(body) : "Done.");
  using w = world({ git: true, files: { ...files, "logo.png": "\0logo", "icon.png": "\0icon" }, script });
  const { land, undo } = await inWorktree(w);
  w.sh("echo user | tee -a logo.png icon.png sub/b.txt; rm a.txt");
  const { stdout } = await land("--resolve");
  const told = JSON.stringify(w.turns().at(-1).messages);
  expect(told).toMatch(/- a.txt: [^\\]*deleted in the user's side[^\\]*It holds your version/);
  expect(told).toMatch(/- logo.png: Both sides changed it/);
  expect(w.results().at(-1)).toContain("iconagent");
  expect(stdout.match(/.* was in conflict.*/g)).toEqual([
    "a.txt was in conflict: the session's version was kept, where you had no such file.",
    "icon.png was in conflict: your version was kept, and the session's dropped.",
    "logo.png was in conflict: the session's version replaces yours.",
    "sub/b.txt was in conflict: your version was kept, where the session had no such file.",
  ]);
  expect(w.sh("cat logo.png icon.png")).toBe("\0logoagent\n\0iconuser\n");
  await undo();
  await undo();
  expect(w.sh("cat logo.png ~/.local/share/skiff/worktrees/*/one/icon.png")).toBe("\0logouser\n\0iconagent\n");
});

test("a file that git has set aside for a folder does not land under its made-up name", async () => {
  using w = world({ git: true, files, script: [bash("echo agent > new")] });
  const { land } = await inWorktree(w);
  w.put("new/file", "user\n");
  expect(await land("--resolve")).toMatchObject(refusal("conflict:\n  new~"));
});

test("private files and folders stay private through a landing and its undo", async () => {
  const work = `mv secret moved; mv keys vault; mv lone/x lone/y; rm gone; chmod +x tool; echo token >> a.txt; chmod 600 a.txt
    echo open > open; umask 077; mkdir new; echo key > new/key`;
  const own = Object.fromEntries(["secret", "keys/k", "lone/x", "gone", "tool"].map((name) => [name, `${name}\n`]));
  using w = world({ git: true, files: { ...files, ...own }, script: [bash(`umask 022; ${work}`)] });
  w.sh("chmod 644 a.txt secret; chmod 600 gone tool; chmod 700 keys lone");
  const { land, undo } = await inWorktree(w);
  w.sh("chmod 600 secret");
  const modes = (names) => w.sh(`stat -c '%n %a' ${names}`).trim().replaceAll("\n", ", ");
  await land();
  expect(modes("moved vault lone tool a.txt open new new/key")).toBe(
    "moved 600, vault 700, lone 700, tool 700, a.txt 600, open 644, new 700, new/key 600",
  );
  await undo();
  expect(modes("secret keys lone gone tool a.txt")).toBe(
    "secret 600, keys 700, lone 700, gone 600, tool 600, a.txt 644",
  );
});

test("a landing or an undo that is killed leaves no private file open, and the next one finishes it", async () => {
  const script = [bash("mv secret moved; echo agent | tee a.txt z.txt")];
  const own = { secret: "key\n", "z.txt": "z\n", ".gitattributes": "z.txt filter=slow\n" };
  using w = world({ git: true, files: { ...files, ...own }, script });
  w.sh("chmod 600 secret; chmod 644 a.txt");
  const { id } = await inWorktree(w);
  w.sh("git config filter.slow.smudge 'touch ~/writing; while [ -e ~/hold ]; do sleep 0.01; done; cat'");
  for (const [args, key, last] of [
    [["land", id], "moved", "agent\n"],
    [["undo", "-s", id], "secret", "z\n"],
  ]) {
    w.sh("rm -f ~/writing; touch ~/hold");
    const { child, done: ended } = w.start(args);
    await until(() => w.has("~/writing"));
    child.kill("SIGKILL");
    await ended;
    w.sh("rm ~/hold");
    await until(() => w.has("z.txt") && w.read("z.txt") === last);
    expect(w.sh(`stat -c %a ${key}`)).toBe("600\n");
    expect(await w.skiff(args)).toMatchObject(done);
    expect(w.sh(`stat -c %a ${key} a.txt`)).toBe("600\n644\n");
  }
});

test("with core.autocrlf, new, renamed and restored files keep their line endings, in the check too", async () => {
  const script = [bash("printf '#!/bin/sh\\ntrue\\n' > new.sh; chmod 700 new.sh; mv sub/b.txt c.txt; rm a.txt")];
  using w = world({ git: true, files, script });
  w.sh("git config core.autocrlf true");
  const { land, undo } = await inWorktree(w, "--until", "./new.sh");
  expect([await land("--branch", "side"), await undo(), await land()]).toMatchObject([done, done, done]);
  expect(w.sh("cat new.sh c.txt; stat -c %a new.sh")).toBe("#!/bin/sh\ntrue\nb\n700\n");
  await undo();
  expect(w.sh("cat a.txt sub/b.txt")).toBe("a\nb\n");
});

test("undo refuses on another branch than the landing's, and names that", async () => {
  using w = world({ git: true, files, script: [EDIT] });
  w.sh("git branch old");
  const { land, undo } = await inWorktree(w);
  const state = () => w.sh("git for-each-ref; git status --porcelain; git worktree list");
  async function refusedAfter(line, cause) {
    w.sh(line);
    const before = state();
    expect(await undo()).toMatchObject(refusal(cause));
    expect(state()).toBe(before);
  }
  await land("--commit");
  await refusedAfter("git checkout -qb other", "made on the branch main");
  await refusedAfter("git checkout -q old", "made on the branch main");
  w.sh("git checkout -q main");
  expect((await undo()).stdout).toContain("was taken back");

  await land("--branch", "feat");
  await refusedAfter("git checkout -q feat", "its branch feat is checked out");
  w.sh("git checkout -q main");
  expect((await undo()).stdout).toContain("feat was deleted");

  await land();
  await refusedAfter("git stash -q; git checkout -q old", "made on the branch main");
  w.sh("git stash pop -q");
  expect(await undo()).toMatchObject(done);
  expect(w.read("a.txt")).toBe("a\n");
});

test("a name that git cannot give a branch is refused in plain words", async () => {
  using w = world({ git: true, files, script: [EDIT] });
  const { land } = await inWorktree(w);
  for (const name of ["HEAD", "@"]) expect(await land("--branch", name)).toMatchObject(refusal("cannot name a branch"));
  expect(await land("--branch", "main/x")).toMatchObject(refusal("beside the branch main"));
});

test("read-only folders in the worktree or the check's copy stop nothing, and no link is followed", async () => {
  const lock = (folder) => `mkdir -p ${folder}; ln -sfn "$HOME/own" ${folder}/link; chmod 555 ${folder}`;
  const script = [bash(`echo agent > a.txt; ${lock("ro")}`), "Done.", bash(lock("more"))];
  const setUp = "mkdir ../tmp; mkdir -m 555 ~/own";
  using w = unprivilegedWorld({ git: true, files: { ...files, ".gitignore": ".cache\n" }, script, setUp });
  w.env.TMPDIR = w.path("../tmp");
  const { id, land, undo } = await inWorktree(w, "--until", `test -d .cache/$$ || { ${lock(".cache/$$")}; }`);
  expect([await land(), await undo()]).toMatchObject([done, done]);
  await w.run(["-s", id, "--mode", "full", "more"]);
  expect(await w.skiff(["session", "delete", "--force", id])).toMatchObject(done);
  expect(readdirSync(w.env.TMPDIR).filter((name) => name.includes("scratch"))).toEqual([]);
  expect(w.sh("stat -c %a ~/own; ls -d ~/.local/share/skiff/worktrees/*/one* 2>/dev/null || true")).toBe("555\n");
});

test("a file that cannot be read stops a landing only if it is part of it", async () => {
  const script = [bash("echo agent > a.txt; mkdir shut; echo work > shut/w; chmod 000 shut")];
  using w = unprivilegedWorld({ git: true, files, script });
  const { land, undo } = await inWorktree(w);
  expect(await land()).toMatchObject(refusal("shut/ cannot be read"));
  w.sh("chmod 755 ~/.local/share/skiff/worktrees/*/one/shut; echo x > locked; chmod 000 locked a.txt sub/b.txt");
  expect(await land()).toMatchObject(refusal("a.txt cannot be read"));
  w.sh("chmod 644 a.txt");
  expect([await land(), w.read("a.txt"), await undo()]).toMatchObject([done, "agent\n", done]);
  expect(w.sh("stat -c %a locked sub/b.txt")).toBe("0\n0\n");
});

test("once the project has been moved, deleting its session says so and offers --force", async () => {
  using w = world({ git: true, files, script: [EDIT] });
  const { id } = await inWorktree(w);
  w.sh("mv ../work ../moved");
  const remove = (...flags) => w.skiff(["session", "delete", id, ...flags], { cwd: w.path("../moved") });
  expect(await remove()).toMatchObject(refusal(/moved or deleted.*--force/));
  expect(await remove("--force")).toMatchObject(done);
});
