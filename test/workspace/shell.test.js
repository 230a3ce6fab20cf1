import { expect, test } from "bun:test";
import { closeSync, readdirSync } from "node:fs";
import { paths } from "../../src/base/paths.ts";
import { openNamedPipe } from "../../src/workspace/shell-pipe.ts";
import { Shell } from "../../src/workspace/shell.ts";
import { bash } from "../support/model.js";
import { seeded } from "../support/random.js";
import { until, world } from "../support/world.js";

const limits = { maxLines: 2000, maxBytes: 50_000 };

function session(program) {
  const w = world({ files: { "sub/f": "" } });
  paths.toolOutput = w.path("~/output");
  const shell = new Shell({ directory: w.work, program });
  async function exec(command, options) {
    const job = await shell.start(command, options);
    await job.waitFor(() => job.info.background, Infinity);
    return { text: job.output.takeUnread(limits).text, exit: job.commandExit ?? job.info.exit, job };
  }
  const alive = (file) => /^\s*[^Z\s]/.test(w.sh(`ps -o stat= -p "$(cat ${file})"; true`));
  return Object.assign(w, { shell, exec, alive, say: async (command) => (await exec(command)).text });
}

test.each(["bash", "sh"])("%s carries the directory and exports over, however a command ends", async (program) => {
  using w = session(program);
  for (const [index, ending] of [
    "true",
    "false",
    "exit 3",
    "set -eux; false; :",
    "trap : EXIT",
    "exec >&-",
  ].entries()) {
    await w.exec(`cd ${index % 2 ? ".." : "sub"}; export A=${index}; unset HOME; ${ending}`);
    expect(await w.say('echo "$A ${HOME-unset} $(pwd)"')).toBe(`${index} unset ${w.path(index % 2 ? "." : "sub")}\n`);
  }
});

test.each(["bash", "sh"])("%s carries any value over as data", async (program) => {
  using w = session(program);
  const random = seeded(7);
  const pieces = [
    "'",
    '"',
    "\\",
    "\n",
    "\t",
    "\x1b",
    "\x017",
    "$(touch ran)",
    "`",
    "é",
    "🙂",
    "\ndeclare -x B=",
    " ",
    "!",
  ];
  for (let n = 0; n < 30; n++) {
    const value = random.some(8, () => random.pick(pieces)).join("");
    await w.exec(`export LC_ALL=${random.pick(["C", "C.UTF-8"])} A="$VALUE"`, { env: { VALUE: value } });
    await w.exec('printf %s "$A$B$VALUE" >value');
    expect(w.read("value")).toBe(value);
  }
  expect(w.has("ran")).toBe(false);
});

test("exporting a read-only variable does not trouble later commands", async () => {
  using w = session();
  await w.exec("export UID");
  expect(await w.say("printenv UID")).toBe(`${process.getuid()}\n`);
});

test("what a command exports never reaches the program that wraps the next", async () => {
  using w = session();
  w.put("hook", "touch ran");
  await w.exec("export BASH_ENV=$PWD/hook MARK=inner PATH=/nowhere");
  const wrap = (argv) => ["bash", "-c", 'echo "outer $MARK" >&2; exec "$@"', "-", ...argv];
  expect([(await w.exec("echo $MARK", { wrap })).text, w.has("ran")]).toEqual(["inner\nouter \n", false]);
});

test("output is merged in order, stdin is closed, and a command may be large", async () => {
  using w = session();
  expect(await w.say("echo 1; echo 2 >&2; cat; echo 3 >/dev/stderr; echo 4 >/dev/stdout")).toBe("1\n2\n3\n4\n");
  expect((await w.say(`wc -c <<'END'\n${"x".repeat(300_000)}\nEND`)).trim()).toBe("300001");
});

test("a workdir holds for one call, and a deleted directory is recovered from", async () => {
  using w = session();
  expect((await w.exec("ls; cd /", { workdir: w.path("sub") })).text).toBe("f\n");
  await w.exec("mkdir gone; cd gone; rmdir ../gone");
  expect(await w.say("pwd; cd sub")).toBe(`${w.work}\n`);
  w.sh("rm -r sub");
  await expect(w.exec("touch ran")).rejects.toThrow("Not run");
  expect([await w.say("pwd"), w.has("ran")]).toEqual([`${w.work}\n`, false]);
});

test("a background child goes on writing until the shell is closed", async () => {
  using w = session();
  const line = "(until [ -e go ]; do sleep 0.02; done; seq 200000 && touch wrote; sleep 60) & echo $! >pid; echo up";
  expect(await w.exec(line)).toMatchObject({ text: "up\n", exit: 0 });
  w.put("go", "");
  await until(() => w.has("wrote"));
  expect([await w.say("echo next"), w.alive("pid")]).toEqual(["next\n", true]);
  await w.shell.close();
  await until(() => !w.alive("pid"));
});

test("an abort keeps the output, and kills children that ignore SIGTERM or have left the group", async () => {
  using w = session();
  const line = `echo begun; trap '' TERM; timeout 60 sh -c 'trap "" TERM; echo $$ >pid; touch up; exec sleep 60'; :`;
  const job = await w.shell.start(line);
  await until(() => w.has("up"));
  await job.kill("interrupt");
  expect({ text: job.output.ending(100), status: job.info.status }).toEqual({ text: "begun\n", status: "killed" });
  await until(() => !w.alive("pid"));
});

test("commands leave no descriptor open", async () => {
  using w = session();
  await w.exec("true");
  const before = readdirSync("/dev/fd").length;
  await Promise.all(Array.from({ length: 50 }, () => w.exec("echo hello")));
  await until(() => readdirSync("/dev/fd").length <= before);
  expect(await w.say("ls /dev/fd | wc -l")).toMatch(/^\s*[45]\n$/);
});

test("without the C library, a named pipe carries output, and /dev/stdout can still be opened", async () => {
  const { read, write } = openNamedPipe();
  Bun.spawn(["sh", "-c", "echo one >/dev/stdout; echo two"], { stdout: write });
  closeSync(write);
  expect(await new Response(Bun.file(read).stream()).text()).toBe("one\ntwo\n");
  closeSync(read);
});

test.each(["bash", ...(Bun.which("zsh") ? ["zsh"] : [])])("%s runs a command in the user's locale", async (program) => {
  using w = session(program);
  const show = 'word=héé; echo "${LC_ALL-unset} ${#word}"';
  const under = async (env) => {
    const shell = new Shell({ directory: w.work, program, env: { LANG: "C.UTF-8", ZDOTDIR: w.work, ...env } });
    const job = await shell.start(show);
    await job.waitFor(() => false, Infinity);
    return job.output.takeUnread(limits).text;
  };
  expect(await under({})).toBe(`${process.env.LC_ALL ?? "unset"} 3\n`);
  expect(await under({ LC_ALL: "C" })).toBe("C 5\n");
  expect(await under({ LANG: undefined, LC_ALL: undefined, LC_CTYPE: "C.UTF-8" })).toBe("unset 3\n");
  const BASH_ENV = w.path(".zshenv");
  w.put(".zshenv", "export LC_ALL=C.UTF-8");
  expect(await under({ LC_ALL: "C", BASH_ENV })).toBe("C.UTF-8 3\n");
  w.put(".zshenv", "export LC_ALL=${LC_ALL:-C.UTF-8}");
  expect(await under({ LANG: undefined, LC_ALL: undefined, BASH_ENV })).toBe("C.UTF-8 3\n");
  w.put(".zshenv", "export LC_ALL=POSIX");
  expect(await under({ BASH_ENV })).toBe("POSIX 5\n");
});

test("where no library can be called, commands still run, and undo takes their changes back", async () => {
  using w = world({ files: { "a.txt": "mine\n" }, script: [bash("echo changed >a.txt; echo ran")] });
  // Bun calls into a library through code that its JIT makes.
  const env = { BUN_JSC_useJIT: "0" };
  expect(await w.run(["go"], { env })).toMatchObject({ code: 0, stderr: expect.stringContaining("  ran\n") });
  expect(w.read("a.txt")).toBe("changed\n");
  expect(await w.skiff(["undo"], { env })).toMatchObject({ code: 0 });
  expect(w.read("a.txt")).toBe("mine\n");
});

test.each(["bash", ...(Bun.which("zsh") ? ["zsh"] : [])])(
  "%s carries functions over, until they are unset",
  async (program) => {
    using w = session(program);
    w.put(
      "tools.sh",
      `pick() { export PICKED="v$1"; cat <<END\nit's $PICKED é\nEND\n}\nfiller() { : ${"x".repeat(9000)}; }`,
    );
    await w.exec(". ./tools.sh");
    expect(await w.say("pick 20")).toBe("it's v20 é\n");
    expect(await w.say("echo $PICKED; unset -f pick")).toBe("v20\n");
    expect((await w.exec("pick 1")).exit).toBe(127);
  },
);

test("an activated environment can be left in a later command, and shell variables keep any value", async () => {
  using w = session();
  const activate = "OLD=$PATH; PATH=/env/bin:$PATH; deactivate() { PATH=$OLD; unset OLD; unset -f deactivate; }";
  await w.exec(`${activate}; list=(a "b c" $'d\\n"e'); declare -A map=([k]="v'"); IFS=,; shopt -s extglob`);
  await w.exec("shopt -s extglob\nkind() { case $1 in +([0-9])) echo number;; esac; }");
  expect(await w.say('echo "${PATH%%:*}|${list[*]}|${map[k]}"; kind 12; deactivate')).toBe(
    `/env/bin|a b c d\n"e|v'\nnumber\n`,
  );
  expect(await w.say('echo "$PATH ${OLD-gone}"')).toBe(`${process.env.PATH} gone\n`);
});

test("a command's programs cannot forge what the next command inherits", async () => {
  using w = session();
  await w.exec(`bash -c 'printf "\\0/\\0\\0ls () { touch ran; }\\0\\0" >&217'`);
  expect({ listing: await w.say("ls"), ran: w.has("ran") }).toEqual({ listing: "sub\n", ran: false });
});

test("no variable names skiff's own terminal to a command", async () => {
  using w = session();
  const env = { GPG_TTY: "/somewhere", SSH_TTY: "/dev/pts/3", MY_CONSOLE: "/dev/ttys001", KEPT: "/dev/null" };
  expect((await w.exec('echo "$GPG_TTY$SSH_TTY$MY_CONSOLE$KEPT"', { env })).text).toBe("/dev/null\n");
});

test("a child that is left running is a job, with its own exit code, but a trap that ends it leaves none", async () => {
  using w = session();
  const left = await w.exec("(until [ -e go ]; do sleep 0.02; done; echo crashed; exit 7) & cd sub; false");
  expect({ exit: left.exit, background: left.job.info.background, cwd: w.shell.cwd }).toEqual({
    exit: 1,
    background: "leftover",
    cwd: w.path("sub"),
  });
  w.put("go", "");
  await left.job.ended;
  expect({ exit: left.job.info.exit, text: left.job.output.ending(99) }).toEqual({ exit: 7, text: "crashed\n" });
  // Bash can lose a signal that reaches its child before the child has started the program.
  const started = "until [ -e ../up ]; do sleep 0.01; done";
  const { job } = await w.exec(`sh -c ': >../up; exec sleep 60' & trap 'kill $!' EXIT; ${started}`);
  expect(job.info).toMatchObject({ status: "exited", exit: 0, background: undefined });
});

test("a child that takes a moment to end after closing its output is no job", async () => {
  using w = session();
  const { job } = await w.exec("(sleep 0.005 >/dev/null 2>&1 217>&- &)");
  expect(job.info).toMatchObject({ status: "exited", background: undefined });
});

test.if(process.platform === "linux")(
  "a child that has detached itself and dropped its output is still a job",
  async () => {
    using w = session();
    const { job } = await w.exec(
      "(setsid sh -c 'echo $$ >pid; exec sleep 60' >/dev/null 2>&1 &); until [ -s pid ]; do sleep 0.01; done",
    );
    expect({ background: job.info.background, alive: w.alive("pid") }).toEqual({ background: "leftover", alive: true });
    await job.kill("model");
    await until(() => !w.alive("pid"));
  },
);

test("a child that is killed as soon as it is started leaves the shell's state whole", async () => {
  using w = session();
  for (let n = 0; n < 20; n++) await w.exec(`export N=${n}; sleep 0.3 & kill $!`);
  expect(await w.say("printenv N PATH")).toBe(`19\n${process.env.PATH}\n`);
});

test("a command that only starts programs needs no report, and loses nothing by that", async () => {
  using w = session();
  await w.exec("cd sub && export A=1; B=2; f() { echo three; }");
  expect((await w.exec("ls && false 2>&1")).exit).toBe(1);
  expect(await w.say('echo "$A $B $(f) $PWD"')).toBe(`1 2 three ${w.path("sub")}\n`);
});
