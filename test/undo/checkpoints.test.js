import { describe, expect, test } from "bun:test";
import { readdirSync, rmSync, statSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { paths } from "../../src/base/paths.ts";
import { diffChanges, undoChanges } from "../../src/workspace/checkpoints/restore.ts";
import { checkpointStoreSize } from "../../src/workspace/checkpoints/store.ts";
import { project } from "./support.js";

const FILES = { "a.txt": "one\n", "b.txt": "two\n", "src/deep/c.txt": "three\n", ".gitignore": "*.log\nbuild/\n" };
const USERS_WORK = `chmod 600 b.txt; ln -s a.txt link; git add link; git commit -qm link
  echo dirty >> a.txt; mkdir -p notes/empty; echo mine > notes/todo; sleep 0.05`;

/** Undo gives the tree as it was, and redo as the turn left it. */
async function expectRoundTrip(w, ...steps) {
  const before = w.picture();
  const changes = await w.turn(...steps);
  const after = w.picture();
  expect(after).not.toEqual(before);
  const undone = await undoChanges(changes);
  expect([undone.kept, w.picture()]).toEqual([[], before]);
  expect([(await undoChanges(undone.applied)).kept, w.picture()]).toEqual([[], after]);
}

describe("a command is undone and redone", () => {
  test.each([
    "echo more | tee -a a.txt b.txt notes/todo src/deep/c.txt",
    "rm -r a.txt b.txt link notes src",
    "mkdir -p new/deep; echo x > new/deep/f; echo x > notes/empty/f",
    "chmod 755 a.txt; chmod 444 b.txt; chmod 700 src",
    "ln -sf b.txt link; rm a.txt; ln -s b.txt a.txt; ln -s nowhere dangling",
    "rm link; echo plain > link",
    "mv b.txt moved; echo more >> moved; mv src lib",
    "mv src x; mv notes src; mv x notes",
    "rm -r src; echo file > src; rm b.txt; mkdir b.txt; echo x > b.txt/f",
    "rm -r src; ln -s notes src",
    "echo more >> b.txt; git add -A; git commit -qm agent",
    "git stash -u -q",
    "git switch -qc other; git rm -rq src; git commit -qam other; git switch -q main",
    `printf '\\0\\377' > ':(odd) "name"'$'\\n'é; echo x > ./-n`,
  ])("%s", async (line) => {
    using w = project(FILES);
    w.sh(USERS_WORK);
    await expectRoundTrip(w, line);
  });

  test.each([
    "git update-index --index-version 4",
    "git update-index --split-index",
    "git update-index --assume-unchanged b.txt; git update-index --skip-worktree a.txt; echo x | tee -a a.txt b.txt",
    "echo new > n; git add -N n",
    "rm -rf .git; git init -q",
    "rm -rf .git; git init -q --object-format=sha256; git add -A; git commit -qm start",
    "git config core.autocrlf true; rm b.txt; git checkout -q b.txt",
    "echo '*.txt ident' > .gitattributes; echo '$Id$' > b.txt; git add -A; git commit -qm i; rm b.txt; git checkout -q .",
  ])("after %s", async (setup) => {
    using w = project(FILES);
    w.sh(setup);
    await expectRoundTrip(w, "echo agent | tee -a a.txt b.txt n; rm -r src");
  });

  test("in a folder that an earlier command made and renamed", async () => {
    using w = project(FILES);
    await expectRoundTrip(w, "mkdir -p x/y; echo 1 > x/y/f", "mv x z", "echo 2 >> z/y/f; echo 3 > z/y/g");
  });

  test("when it causes more events than the kernel will queue", async () => {
    using w = project(FILES);
    await expectRoundTrip(w, "for n in {1..9000}; do : > p; : > q; done; echo x >> src/deep/c.txt; rm b.txt");
  });
});

test("the repository is only read, and none of its programs run", async () => {
  using w = project({ ...FILES, ".gitattributes": "*.txt filter=rot\n" });
  w.put("../rot", `#!/bin/sh\ntouch ${w.root}/ran; exec tr a-z n-za-m\n`);
  w.sh(`chmod +x ../rot; git config filter.rot.clean ${w.root}/rot; git config filter.rot.smudge ${w.root}/rot
    git config filter.rot.required true; git add --renormalize .; git commit -qm rot; touch a.txt
    git config core.fsmonitor ${w.root}/rot; cp ../rot .git/hooks/post-index-change; rm ../ran`);
  const repository = () => w.sh("find .git -type f -printf '%p %s %T@\\n' | sort");
  const before = repository();
  await expectRoundTrip(w, "echo agent | tee -a a.txt b.txt; rm -r src");
  expect([repository(), w.has("../ran")]).toEqual([before, false]);
});

test("file tools are covered outside git and in ignored folders, with the folders that they made", async () => {
  for (const git of [false, true]) {
    using w = project(FILES, { git });
    w.sh("ln -s b.txt link");
    await expectRoundTrip(w, w.write("a.txt", "1"), w.write("build/x/new", "2"), w.write("link", "3"));
  }
});

describe("the user's work", () => {
  test("is left alone when made between commands, and is what a later command's undo returns to", async () => {
    using w = project(FILES);
    const changes = await w.turn(
      "echo agent >> a.txt",
      w.user("echo user >> b.txt; echo user > mine; rm src/deep/c.txt"),
      "echo agent >> b.txt",
    );
    expect((await undoChanges(changes)).kept).toEqual([]);
    expect(["a.txt", "b.txt", "mine"].map((name) => w.read(name))).toEqual(["one\n", "two\nuser\n", "user\n"]);
    expect(w.has("src/deep/c.txt")).toBe(false);
  });

  test("keeps a file that was changed since, or between the agent's changes", async () => {
    using w = project(FILES);
    const changes = await w.turn(
      "mkdir d; echo agent | tee -a a.txt b.txt d/new d/other",
      w.user("echo user >> b.txt"),
      "echo agent >> b.txt",
    );
    w.sh("echo user | tee -a a.txt d/new");
    const { "d/other": _, ...expected } = w.picture();
    expect(w.reasons(await undoChanges(changes))).toEqual({
      "a.txt": expect.stringContaining("changed since"),
      "d/new": expect.stringContaining("changed since"),
      "b.txt": expect.stringContaining("between"),
    });
    expect(w.picture()).toEqual(expected);
  });

  test("comes back if the agent went on to move it", async () => {
    using w = project(FILES);
    await undoChanges(await w.turn("echo agent >> a.txt", w.user("echo user >> a.txt"), "mv a.txt z.txt"));
    expect([w.read("a.txt"), w.has("z.txt")]).toEqual(["one\nagent\nuser\n", false]);
  });

  test.each(["mv a.txt z; echo more >> z", "{ echo top; cat a.txt; } > z; rm a.txt"])(
    "is not deleted when it was changed on the way and its old place is taken: %s",
    async (line) => {
      using w = project(FILES);
      const changes = await w.turn(`${line}; echo unrelated > new`);
      w.put("a.txt", "another");
      expect(Object.keys(w.reasons(await undoChanges(changes))).sort()).toEqual(["a.txt", "z"]);
      expect([w.read("z").includes("one\n"), w.has("new")]).toEqual([true, false]);
    },
  );

  test("is not deleted for having been moved into view, or no longer being ignored", async () => {
    using w = project({ ...FILES, "x.log": "mine", "y.log": "mine too", "../outside": "also mine" });
    await Bun.sleep(50);
    const changes = await w.turn("mv x.log x; mv ../outside o; mv a.txt z; : > .gitignore", "echo more >> y.log");
    w.put("a.txt", "another");
    expect(Object.keys(w.reasons(await undoChanges(changes))).sort()).toEqual(["a.txt", "o", "x", "z"]);
    expect(["x", "o", "z", "y.log"].map((name) => w.read(name))).toEqual([
      "mine",
      "also mine",
      "one\n",
      "mine toomore\n",
    ]);
  });

  test("is not reached through a folder that has become a link", async () => {
    using w = project(FILES);
    const changes = await w.turn("echo agent > src/deep/new");
    w.sh("mv src ../elsewhere; ln -s ../elsewhere src");
    expect(w.reasons(await undoChanges(changes))).toEqual({ "src/deep/new": expect.stringContaining("link") });
    expect(w.has("../elsewhere/deep/new")).toBe(true);
  });
});

test("what happens during a command is told apart from other tools and sessions", async () => {
  using w = project(FILES);
  const [first, second] = [w.tracker(), w.tracker()];
  await first.command(async () => {
    w.sh("echo first >> a.txt");
    await w.write("b.txt", "second")(second);
    await second.command(async () => w.sh("echo either > c.txt"));
  });
  const undone = await undoChanges(await first.finish());
  await second.finish();
  expect(w.reasons(undone)).toEqual({ "c.txt": expect.stringContaining("another session") });
  expect([w.read("a.txt"), w.read("b.txt")]).toEqual(["one\n", "second"]);
});

describe("the store", () => {
  test("gets nothing from a clean tree, an ignored file or one over 10 MB, which is never deleted", async () => {
    using w = project(FILES);
    w.sh("truncate -s 11M old; sleep 0.05");
    const changes = await w.turn("truncate -s 11M new; echo x >> old; echo x > run.log; mkdir build; echo x > build/f");
    const large = expect.stringContaining("10 MB");
    expect(w.reasons(await undoChanges(changes))).toEqual({ new: large, old: large });
    expect([checkpointStoreSize(), w.has("new"), w.has("run.log")]).toEqual([0, true, true]);
  });

  test("is private, and content that is gone or damaged is reported", async () => {
    using w = project(FILES);
    const changes = await w.turn("echo agent | tee -a a.txt b.txt");
    const stored = (name) =>
      join(paths.checkpoints, changes.find(({ path }) => path.endsWith(name)).before.split(":")[2]);
    expect([paths.checkpoints, stored("a.txt")].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
    rmSync(stored("a.txt"));
    writeFileSync(stored("b.txt"), "junk");
    const gone = expect.stringContaining("no longer has");
    expect(w.reasons(await undoChanges(changes))).toEqual({ "a.txt": gone, "b.txt": gone });
    expect(w.read("a.txt")).toBe("one\nagent\n");
  });

  test("loses its oldest content once it is over its cap or its age", async () => {
    using w = project(FILES);
    const plant = (name, megabytes, days) => {
      w.put(`~/checkpoints/${name}`, "");
      truncateSync(w.path(`~/checkpoints/${name}`), megabytes * 2 ** 20);
      utimesSync(w.path(`~/checkpoints/${name}`), 0, Date.now() / 1000 - days * 86400);
    };
    plant("recent", 300, 1);
    plant("older", 300, 2);
    plant("ancient", 0, 40);
    w.put("~/checkpoints/tally", ".".repeat(63));
    const changes = await w.turn(w.write("a.txt", "agent"));
    expect(
      readdirSync(paths.checkpoints)
        .filter((name) => name.length < 40)
        .sort(),
    ).toEqual(["recent", "tally"]);
    expect((await undoChanges(changes)).kept).toEqual([]);
  });

  test("that cannot be written fails no command, and nor does a broken repository", async () => {
    using w = project(FILES);
    w.put("~/checkpoints", "in the way");
    const changes = await w.turn("echo agent >> a.txt", w.write("b.txt", "agent"));
    expect(Object.keys(w.reasons(await undoChanges(changes)))).toEqual(["a.txt", "b.txt"]);
    w.put(".git/config", "[broken");
    expect(w.reasons(await undoChanges(await w.turn("touch ran")))).toEqual({
      "": expect.stringContaining("not recorded"),
    });
    expect([w.read("a.txt"), w.has("ran")]).toEqual(["one\nagent\n", true]);
  });
});

test("a diff shows each file's net change", async () => {
  using w = project(FILES);
  const changes = [
    ...(await w.turn("echo 1 >> a.txt; mkdir d; printf '\\0' > d/bin; echo x > brief")),
    ...(await w.turn("echo 2 >> a.txt; rm b.txt brief; chmod 755 .gitignore")),
  ];
  expect(await diffChanges(w.work, changes)).toMatchObject([
    { file: ".gitignore", status: "modified", patch: expect.stringContaining("new mode 100755") },
    { file: "a.txt", status: "modified", additions: 2, patch: expect.stringContaining(" one\n+1\n+2\n") },
    { file: "b.txt", status: "deleted", deletions: 1 },
    { file: "d/bin", status: "added", patch: expect.stringContaining("binary") },
  ]);
});
