import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { analyze } from "../../src/policy/shell/analyze.ts";
import { seeded } from "../support/random.js";
import { folders, policyOf, running } from "./support.js";

const quote = (text) => `'${text.replaceAll("'", `'\\''`)}'`;
const double = (text) => `"${text.replace(/[\\"$`]/g, "\\$&")}"`;

/** Ways to write the name of a four-letter program in `./bin`. */
const NAMES = [
  (name) => name,
  (name) => `\\${name}`,
  (name) => `${name.slice(0, 2)}''${name.slice(2)}`,
  (name) => `"${name}"`,
  (name) => `$'\\x${name.charCodeAt(0).toString(16)}${name.slice(1)}'`,
  (name) => `${name[0]}\\\n${name.slice(1)}`,
  (name) => `./bin/${name}`,
  (name) => `{${name},a}`,
  (name) => `${name.slice(0, 3)}{${name[3]}..${name[3]}}`,
  (name) => `bin/${name.slice(0, 3)}?`,
  (name) => `$(echo ${name})`,
  (name) => `\${nothing:-${name}}`,
  (name) => `$nothing ${name}`,
];

const PREFIXES = [
  "env",
  "env -u X A=1",
  "env --",
  "nice -n 1",
  "nice -1",
  "nohup",
  "timeout -s KILL 9",
  "stdbuf -oL",
  "setsid -w",
];

const STARTS = [
  (words) => words,
  (words) => `A=1 ${words}`,
  (words) => `2>&1 ${words}`,
  (words) => `command -- ${words}`,
  (words) => `builtin command ${words}`,
  (words) => `(exec -a x ${words})`,
  (words) => `time -p ${words}`,
  (words) => `echo a | xargs -r -n 1 ${words}`,
  (words) => `echo a | xargs -I % ${words} %`,
  (words) => `find . -maxdepth 0 -exec ${words} {} \\;`,
  (words) => `env -S ${quote(words)}`,
  (words) => `set -- ${words}; "$@"`,
  (words) => `shopt -s expand_aliases; alias go=${quote(words)}\ngo`,
];

const NESTS = [
  (code) => `true && { ${code}\n}`,
  (code) => `false || ( ${code}\n)`,
  (code) => `: # it's a comment\n${code}`,
  (code) => `{ ${code}\n} | cat`,
  (code) => `{ ${code}\n} & wait`,
  (code) => `echo "$( ${code}\n)"`,
  (code) => `echo \`${code.replace(/[\\`$]/g, "\\$&")}\n\``,
  (code) => `x=$( ${code}\n)`,
  (code) => `declare -a x=($( ${code}\n))`,
  (code) => `: \${nothing:-$( ${code}\n)}`,
  (code) => `: "\${PATH/a/$( ${code}\n)}"`,
  (code) => `: {a,$( ${code}\n)}`,
  (code) => `: $(( $( ${code}\n) + 0 ))`,
  (code) => `(( x[$( ${code}\n)0] ))`,
  (code) => `[[ a == $( ${code}\n) ]]`,
  (code) => `cat <( ${code}\n)`,
  (code) => `: > /dev/null$( ${code}\n)`,
  (code, tag) => `cat <<${tag}\n'$( ${code}\n)'\n${tag}`,
  (code, tag) => `bash <<'${tag}'\n${code}\n${tag}`,
  (code, tag) => `cat <<'${tag}' | bash\n${code}\n${tag}`,
  (code) => `bash <<< ${quote(code)}`,
  (code) => `echo ${quote(code)} | bash`,
  (code) => `printf '%s\\n' ${quote(code)} | (bash -s)`,
  (code) => `source /dev/stdin <<< ${double(code)}`,
  (code) => `. <(echo ${quote(code)})`,
  (code) => `bash -ec ${quote(code)}`,
  (code) => `bash -c -- ${double(code)}`,
  (code) => `eval ${double(code)}`,
  (code) => `(trap ${quote(code)} EXIT)`,
  (code) => `code=${quote(code)}; eval "$code"`,
  (code) => `let ${quote(`x[$( ${code}\n)0]`)}`,
  (code) => `: $(( ${quote(`x[$( ${code}\n)0]`)} ))`,
  (code) => `: "\${nothing:-'$( ${code}\n)'}"`,
  (code, tag) => `${tag}() { ${code}\n}; ${tag}`,
  (code) => `if ${code}\nthen :; fi`,
  (code) => `for i in 1; do ${code}\ndone`,
  (code) => `until ${code}\n:; do :; done`,
  (code) => `case a in (b) ;; (*) ${code}\n;; esac`,
];

function generate(seed, name) {
  const random = seeded(seed);
  const words = [...random.some(2, () => random.pick(PREFIXES)), random.pick(NAMES)(name), "a"].join(" ");
  const nests = random.some(3, () => random.pick(NESTS));
  return nests.reduce((code, nest, at) => nest(code, `T${at}`), random.pick(STARTS)(words));
}

const ROUNDS = Number(process.env.POLICY_ROUNDS ?? 1500);

test("a denied program never runs, however the line is put together", async () => {
  using f = folders({ "bin/mark": '#!/bin/sh\n: > "$MARK"\n', "bin/fine": "#!/bin/sh\n" });
  const policy = policyOf({ work: f.work, permission: { bash: { "mark *": "deny" } }, auto: true });
  const marks = async (line, seed) => {
    const env = { PATH: `${f.work}/bin:/usr/bin:/bin`, MARK: join(f.work, `mark${seed}`) };
    await Bun.spawn(["bash", "-c", line], { cwd: f.work, env, stdio: ["ignore", "ignore", "ignore"] }).exited;
    return existsSync(env.MARK);
  };
  const passes = async (line) => !/denied|!/.test(await running(policy, line));
  const counts = { sampled: 0, live: 0, harmless: 0 };
  const escaped = [];
  for (let seed = 1; seed <= ROUNDS; seed++) {
    const line = generate(seed, "mark");
    if (await passes(line)) {
      if (await marks(line, seed)) escaped.push(line);
    } else if (seed <= 100) {
      counts.sampled++;
      if (await marks(line, seed)) counts.live++;
    }
    if (await passes(generate(seed, "fine"))) counts.harmless++;
  }
  expect(escaped).toEqual([]);
  // The refused lines would have run it, and lines of the same shapes pass with another program.
  expect(counts.live).toBeGreaterThan(counts.sampled * 0.7);
  expect(counts.harmless).toBeGreaterThan(ROUNDS * 0.3);
}, 120_000);

test("any text gets a verdict", async () => {
  using f = folders();
  const policy = policyOf({ work: f.work, permission: { bash: { "mark *": "deny" } } });
  const random = seeded(9);
  const pieces = [
    ..."'\"`\\$(){}[]<>|&;#*?~!=,\n\0 /-é",
    "$(",
    "${",
    "$((",
    "<<",
    "..",
    "cd ",
    "eval ",
    "cat ",
    "env ",
    "../",
  ];
  for (let seed = 1; seed <= ROUNDS * 2; seed++) {
    let line = random.chance(0.5) ? generate(seed, "fine") : "cat ";
    for (let edits = 1 + random.below(12); edits--;) {
      const at = random.below(line.length + 1);
      line = line.slice(0, at) + random.pick(pieces) + line.slice(at + random.below(3));
    }
    expect(await running(policy, line)).toMatch(/^(free|denied|bash|external_directory)/);
  }
}, 120_000);

test("a line too deep or too wide to follow is opaque", () => {
  const deep = [
    `${"$(".repeat(5000)}mark${")".repeat(5000)}`,
    `${"env ".repeat(5000)}mark`,
    `${"eval ".repeat(5000)}mark`,
    `${'eval "$('.repeat(40)}mark${')"'.repeat(40)}`,
    "{a,b}".repeat(60),
  ];
  expect(deep.map((line) => analyze(line, "/").opaque)).toEqual(deep.map(() => true));
});
