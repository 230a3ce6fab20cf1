import { expect, test } from "bun:test";
import { dirname } from "node:path";
import { COMMANDS } from "../../src/cli/table.ts";
import { SKIFF, until, world } from "../support/world.js";

const SETUP = {
  bash: [["--norc"], 'eval "$(skiff completion bash)"'],
  zsh: [["-f"], 'autoload compinit; compinit -u; eval "$(skiff completion zsh)"'],
};
const LINES = [
  ["sess\tde\t", "session delete"],
  ["providers logi\t", "providers login"],
  ["--pure run --form\tj\t", "--pure run --format json"],
  ["run -f not\t", "run -f notes.txt"],
  ["completion fi\t", "completion fish"],
];

/** A shell that is missing is named, and with `CI` set its test fails. */
function testIn(shell) {
  if (Bun.which(shell) || process.env.CI) return test;
  console.warn(`${shell} is not installed, so its completions are not tested.`);
  return test.skip;
}

const envOf = (w) => ({ ...w.env, TERM: "xterm", PATH: `${dirname(SKIFF)}:${w.env.PATH}` });

for (const [shell, [flags, setup]] of Object.entries(SETUP)) {
  testIn(shell)(`Tab completes commands, flags, choices and files in ${shell}`, async () => {
    using w = world({ files: { "notes.txt": "" } });
    const child = Bun.spawn([shell, ...flags, "-i"], { cwd: w.work, env: envOf(w), terminal: { data() {} } });
    const typed = LINES.map(([keys]) => `skiff ${keys}\x01echo >>lines \r`);
    try {
      child.terminal.write(`bindkey -e; ${setup}; touch ready\r`);
      await until(() => w.has("ready"));
      child.terminal.write(`${typed.join("")}touch done\r`);
      await until(() => w.has("done"));
    } finally {
      child.kill("SIGKILL");
    }
    expect(w.read("lines")).toBe(LINES.map(([, line]) => `skiff ${line}\n`).join(""));
  });
}

testIn("fish")("fish completes commands, choices and files", () => {
  using w = world({ files: { "notes.txt": "" } });
  const asks = ["session de", "run --format j", "run -f not"].map((line) => `complete -C 'skiff ${line}'`);
  const { stdout } = Bun.spawnSync(["fish", "-c", `skiff completion fish | source; ${asks.join(";")}`], {
    cwd: w.work,
    env: envOf(w),
  });
  expect(stdout.toString().match(/^\S+/gm)).toEqual(["delete", "json", "notes.txt"]);
});

test("every command in the table is offered, and an unknown shell is refused", async () => {
  using w = world();
  const { stdout } = await w.skiff(["completion", "--for", "--", ""]);
  expect(new Set(stdout.match(/^\S+/gm))).toEqual(
    new Set(Object.keys(COMMANDS).flatMap((name) => name.split(" ")[0] || [])),
  );
  expect(await w.skiff(["completion", "csh"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("bash, zsh or fish"),
  });
});
