import { expect, test } from "bun:test";
import { statSync } from "node:fs";
import { connect } from "../../src/client/connect.ts";
import { VERSION } from "../../src/base/version.ts";
import { bash } from "../support/model.js";
import { seeded } from "../support/random.js";
import { until, world } from "../support/world.js";
import { byPrompt, endingDetached, FIX, idOf, listed, socketFiles, SOCKETS, SUM, UNTIL, write } from "./support.js";

const statusOf = async (w, id) => (await listed(w)).find((session) => session.id === id)?.status;
const waitFor = (file) => `touch began; until [ -e ${file} ]; do sleep 0.02; done`;

test("--detach returns with the id, keeps its environment, and `session wait` gives the run's exit code", async () => {
  using w = world({ files: SUM, script: [bash(`${waitFor("go")}; echo "$MINE/$SKIFF_DETACHED"; sleep 600 &`), FIX] });
  using _ = endingDetached(w);
  const { code, stdout } = await w.run(["--detach", ...UNTIL, "fix"], { env: { MINE: "kept" }, stdin: "PIPED" });
  expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringMatching(/^ses_\w+\n$/) });
  const id = stdout.trim();
  expect(await statusOf(w, id)).toBe("working");
  const waiting = w.start(["session", "wait", id]);
  w.put("go", "");
  expect(await waiting.done).toMatchObject({ code: 0, stdout: `${id}  passed\n` });
  expect(JSON.stringify(w.turns().at(-1).messages)).toMatch(/fix\\nPIPED.*kept\/\\n/);
  // It exits by itself, although the model has left a job running.
  await until(() => !socketFiles(w, "").some((name) => name.includes("-")));
});

test("what is refused before the work starts is reported by the command that was typed", async () => {
  using w = world();
  expect(await w.run(["--detach", "--model", "lab/nope", "go"])).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("Unknown model lab/nope"),
  });
});

test("in a project that is not trusted, it says what is skipped and goes on", async () => {
  const files = { "opencode.json": { mcp: { x: { type: "local", command: ["touch", "started"] } } } };
  using w = world({ files, script: [write("made", "x")] });
  using _ = endingDetached(w);
  const { stdout, stderr } = await w.run(["--detach", "go"]);
  expect(stderr).toContain("were skipped");
  await until(async () => (await statusOf(w, stdout.trim())) === "done");
  expect({ made: w.has("made"), started: w.has("started") }).toEqual({ made: true, started: false });
});

test("an ask waits for a person, whose socket needs the private password, and `session stop` interrupts", async () => {
  using w = world({
    script: [bash("touch asked"), bash(waitFor("never"))],
    config: { permission: { bash: { "touch asked": "ask" } } },
  });
  using _ = endingDetached(w);
  const id = idOf(await w.run(["--detach", "go"]));
  await until(async () => (await statusOf(w, id)) === "waiting");
  expect((await w.skiff(["session", "list"])).stdout).toContain("waiting for you");

  const [unix, passwordFile] = [".sock", ".password"].map((ending) =>
    w.path(`${SOCKETS}/${socketFiles(w, ending)[0]}`),
  );
  expect({ folder: statSync(w.path(SOCKETS)).mode & 0o777, file: statSync(passwordFile).mode & 0o777 }).toEqual({
    folder: 0o700,
    file: 0o600,
  });
  const endpoint = { address: "http://skiff", username: "skiff", version: VERSION, requestOptions: { unix } };
  await expect(connect({ ...endpoint, password: "wrong" })).rejects.toThrow("did not accept the password");
  const remote = await connect({ ...endpoint, password: w.read(passwordFile) });
  const { asks } = await remote.backend.follow(id);
  await remote.backend.answer({ sessionID: id, askID: asks[0].id, answer: { type: "once" } });
  remote.close();

  await until(() => w.has("began"));
  expect(await w.skiff(["session", "stop", id])).toMatchObject({ code: 0, stdout: `Stopped ${id}\n` });
  expect(await w.skiff(["session", "wait", id])).toMatchObject({ code: 1, stdout: `${id}  stopped\n` });
  expect(w.has("asked")).toBe(true);
});

const lines = (count, changed = () => "") =>
  Array.from({ length: count }, (_, at) => `line ${at}${changed(at)}\n`).join("");

test("ten detached sessions all land, one after another, while the user keeps editing", async () => {
  const script = byPrompt((n) => [bash(`sed -i '${n * 5 + 1}s/$/ agent/' shared.txt; echo ${n} > own-${n}.txt`)]);
  using w = world({ git: true, script, files: { "shared.txt": lines(60), "diary.txt": "" } });
  using _ = endingDetached(w);
  const started = Array.from({ length: 10 }, (__, n) =>
    w.run(["--detach", "--worktree", "--until", `test -e own-${n}.txt`, `TASK-${n}`]),
  );
  let entries = "";
  const editing = setInterval(() => w.put("diary.txt", (entries += "entry\n")), 15);
  using __ = { [Symbol.dispose]: () => clearInterval(editing) };
  const ids = (await Promise.all(started)).map(idOf);
  expect((await w.skiff(["session", "wait", ...ids])).code).toBe(0);
  w.sh("sed -i '60s/$/ user/' shared.txt");
  const landings = await Promise.all(ids.map((id) => w.skiff(["land", id])));
  clearInterval(editing);

  expect(landings.filter(({ code }) => code !== 0)).toEqual([]);
  const marks = (at) => (at === 59 ? " user" : at % 5 === 0 && at < 50 ? " agent" : "");
  expect({ shared: w.read("shared.txt"), diary: w.read("diary.txt") }).toEqual({
    shared: lines(60, marks),
    diary: entries,
  });
  expect(w.sh("cat own-*.txt; git worktree list | wc -l; git fsck --no-dangling")).toBe(
    "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n1\n",
  );
}, 180_000);

test("a kill at any point of starting, running or landing leaves no half-changed tree and no dead session at work", async () => {
  const FILES = 150;
  const files = Object.fromEntries(Array.from({ length: FILES }, (_, at) => [`src/${at}.txt`, "old\n"]));
  using w = world({
    git: true,
    files,
    script: byPrompt((n) => [bash(`for f in src/*; do echo ${n} > $f; done`), write(`made-${n}`, "x")]),
  });
  using detached = endingDetached(w);
  const contents = () => w.sh("cat src/* | sort | uniq -c").trim();
  const { below } = seeded(16);
  const next = () => below(1000) / 1000;
  const timed = async (work) => {
    const begun = performance.now();
    return { result: await work, ms: performance.now() - begun };
  };
  const runToEnd = (n) => timed(w.run(["--worktree", "--", `TASK-${n}`]));
  const first = await runToEnd("first");
  const { ms: landingMs } = await timed(w.skiff(["land", idOf(first.result)]));

  for (let round = 0; round < 5; round++) {
    const before = contents();
    const starting = w.start(["run", "--detach", "--worktree", "--", "TASK-killed"]);
    await Bun.sleep(next() * first.ms);
    detached.kill();
    await starting.done;
    detached.kill();
    await until(async () => (await listed(w)).every(({ status }) => status !== "working"));
    expect(contents()).toBe(before);

    const id = idOf((await runToEnd(round)).result);
    const landing = w.start(["land", id]);
    await Bun.sleep((0.3 + next() * 0.7) * landingMs);
    if (landing.child.exitCode === null) process.kill(-landing.child.pid, "SIGKILL");
    await landing.done;
    // The git process that writes the files outlives the kill, and finishes by itself.
    await until(() => !Bun.spawnSync(["pgrep", "-f", "^git .*read-tree -m -u"]).success);
    expect([before, `${FILES} ${round}`]).toContain(contents());

    await w.skiff(["land", id]);
    expect({ contents: contents(), status: await statusOf(w, id) }).toEqual({
      contents: `${FILES} ${round}`,
      status: "landed",
    });
    await w.skiff(["undo", "-s", id]);
    expect(contents()).toBe(before);
  }
}, 180_000);
