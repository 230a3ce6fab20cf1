import { describe, expect, test } from "bun:test";
import { project, roundTrip } from "./support.js";

const FILES = { "a.txt": "one\n", "b.txt": "two\n" };
const HISTORY = `git tag -am old v1; git switch -qc side; echo side >> a.txt; git commit -qam side; git switch -q main
  echo main >> a.txt; git commit -qam second
  for n in 1 2; do echo stash$n >> b.txt; git stash -q; done; echo staged > new; git add new; echo dirty >> b.txt`;

describe("files and history come back after", () => {
  test.each([
    "rm -rf .git",
    "rm -rf .git && git init -q && git add -A && git commit -qm fresh",
    "rm -rf .git *",
    "git branch -qD side; git tag -d v1; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now",
    "git stash drop -q stash@{1}",
    "git reset -q --hard HEAD~",
    "git commit -qam agent; git rebase side >/dev/null 2>&1; true",
    "git stash -q; git switch -q --detach side",
    "git switch -qc fix; git mv a.txt z.txt; git commit -qam fix; git branch -m side side/renamed",
  ])("%s", async (line) => {
    using w = project(FILES);
    w.sh(HISTORY);
    const { actual, expected } = await roundTrip(w, [line]);
    expect(actual).toEqual(expected);
  });

  test("the loss of a packed repository, and of the project's own folder", async () => {
    using w = project(FILES);
    w.sh(`${HISTORY}; git gc -q`);
    const before = { files: w.picture(), git: w.gitState() };
    const changes = await w.turn("git branch -qD side", "cd ..; rm -rf work");
    expect({ kept: (await w.undo(changes)).kept, files: w.picture(), git: w.gitState() }).toEqual({
      kept: [],
      ...before,
    });
  });

  test.each(["rm -rf lib", "mv lib moved", "cd lib; git reset -q --hard HEAD~"])(
    "%s, in a nested repository",
    async (line) => {
      using w = project(FILES);
      w.sh(
        "git init -q lib; cd lib; for n in 1 2; do echo $n >> l; git add l; git commit -qm $n; done; echo more >> l",
      );
      const { actual, expected } = await roundTrip(w, [line], "lib");
      expect(actual).toEqual(expected);
    },
  );
});

test("a submodule comes back with its history", async () => {
  using w = project(FILES);
  w.sh(`git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib
    cd lib; echo mine >> a.txt; git commit -qam unpushed; echo dirty >> b.txt`);
  const { actual, expected } = await roundTrip(w, ["git submodule -q deinit -f lib; rm -rf .git/modules"], "lib");
  expect(actual).toEqual(expected);
});

describe("a repository that the turn made", () => {
  const steps = ["git init -q", "git add -A; git commit -qm first"];

  test("goes, and comes back", async () => {
    using w = project(FILES, { git: false });
    const { actual, expected } = await roundTrip(w, steps);
    expect(actual).toEqual(expected);
  });

  test("stays once the user has used it", async () => {
    using w = project(FILES, { git: false });
    const changes = await w.turn(...steps);
    w.sh("git branch mine");
    const before = w.gitState();
    expect(w.reasons(await w.undo(changes))).toEqual({ ".git/": "this repository has been used since" });
    expect(w.gitState()).toBe(before);
  });
});

describe("what has moved since", () => {
  test("stays, with HEAD and the index, and undo says where it was", async () => {
    using w = project(FILES);
    w.sh("git tag v1");
    const changes = await w.turn("git tag -d v1; git switch -qc fix; echo agent >> a.txt; git commit -qam agent");
    w.sh("git commit -q --allow-empty -m mine");
    expect(w.reasons(await w.undo(changes))).toEqual({
      ".git/HEAD": "HEAD has moved since (it was at main)",
      ".git/index": "HEAD has moved since",
      ".git/refs/heads/fix": "it has moved since",
    });
    expect(w.sh("git log --format=%s; git tag; git status --short")).toBe("mine\nagent\nstart\nv1\n M a.txt\n");
  });

  test("does not include an index that git has only refreshed, or refs that it has only packed", async () => {
    using w = project(FILES);
    const before = w.gitState();
    const changes = await w.turn("echo agent >> a.txt; git commit -qam agent; git branch extra");
    w.sh("touch -d yesterday b.txt; git status; git gc -q");
    expect({ kept: (await w.undo(changes)).kept, git: w.gitState() }).toEqual({ kept: [], git: before });
  });

  test("does not stop a dropped stash from coming back", async () => {
    using w = project(FILES);
    w.sh(HISTORY);
    const before = w.sh("git stash list");
    const changes = await w.turn("git stash drop -q; echo agent >> a.txt");
    w.put("a.txt", "later\n");
    await w.undo(changes);
    expect(w.sh("git stash list")).toBe(before);
  });

  test("keeps the agent's stash when a file that it took cannot go back", async () => {
    using w = project(FILES);
    w.put("a.txt", "mine\n");
    const changes = await w.turn("git stash -q");
    w.put("a.txt", "later\n");
    await w.undo(changes);
    expect(w.sh("git show stash:a.txt")).toBe("mine\n");
  });
});

test("a pushed commit is pointed out, and the remote's branch stays", async () => {
  using w = project(FILES);
  w.sh("git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git fetch -q");
  const changes = await w.turn(
    "git commit -q --allow-empty -m pushed; git push -q origin main; git commit -q --allow-empty -m local",
  );
  const pushed = w.sh("git rev-parse --short=7 origin/main").trim();
  const { notes } = await w.undo(changes);
  expect({ notes, log: w.sh("git log --format=%s main; git log -1 --format=%s origin/main") }).toEqual({
    notes: [expect.stringContaining(`Commit ${pushed} of branch main had been pushed`)],
    log: "start\npushed\n",
  });
});

test.each([
  { root: "../linked", other: "." },
  { root: ".", other: "../linked" },
])("undo in $root moves no ref of the worktree in $other", async ({ root, other }) => {
  using w = project(FILES, { root });
  w.sh("git worktree add -q -b task ../linked");
  const commit = (folder, name) => `(cd ${folder}; echo ${name} >> a.txt; git commit -qam ${name})`;
  const changes = await w.turn(`${commit(root, "agent")}; ${commit(other, "theirs")}`);
  const seen = (folder) => w.sh(`cd ${folder}; git log --format=%s; git status --short`);
  expect({ kept: (await w.undo(changes)).kept, own: seen(root), other: seen(other) }).toEqual({
    kept: [],
    own: "start\n",
    other: "theirs\nstart\n",
  });
});

describe("in a linked worktree", () => {
  function linked() {
    const w = project(FILES, { root: "../linked" });
    w.sh(`${HISTORY}; git worktree add -q -b task ../linked`);
    return w;
  }

  test.each(["git stash drop -q", "git stash drop -q stash@{1}", "git stash clear", "git stash pop -q"])(
    "the stashes come back after %s",
    async (line) => {
      using w = linked();
      const stashes = () => w.sh("git stash list --format=%H; git rev-parse stash");
      const before = stashes();
      const { kept } = await w.undo(await w.turn(`cd ../linked; ${line}`));
      expect({ kept, stashes: stashes() }).toEqual({ kept: [], stashes: before });
    },
  );

  test.each(["git stash -q", "git stash drop -q; git stash -q"])(
    "a stash that the user makes meanwhile stays: %s",
    async (line) => {
      using w = linked();
      const changes = await w.turn(`cd ${w.sh("pwd").trim()}; ${line}`);
      const stashes = w.sh("git stash list --format=%H");
      await w.undo(changes);
      expect(w.sh("git stash list --format=%H")).toBe(stashes);
    },
  );

  test("another branch that was moved stays, and undo says where it was", async () => {
    using w = linked();
    const was = w.sh("git rev-parse --short=7 side").trim();
    const { kept } = await w.undo(await w.turn("cd ../linked; git branch -f side HEAD"));
    expect(kept).toEqual([{ path: expect.stringMatching(/refs\/heads\/side$/), reason: expect.stringContaining(was) }]);
    expect(w.sh("git rev-parse side")).toBe(w.sh("git rev-parse task"));
  });
});
