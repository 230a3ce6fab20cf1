// Lines on which a plain analysis overflows the stack or takes minutes. None may get past a rule that way.
import { expect, test } from "bun:test";
import { analyze } from "../../src/policy/shell/analyze.ts";
import { seeded } from "../support/random.js";
import { folders, policyOf, running } from "./support.js";

const permission = { bash: { "*": "allow", "rm *": "deny" }, read: { "*": "allow", "*.txt": "deny" } };

test.each(["$(", "( ", "${a:-$(", "if a; then ", "f(){ ", "eval ", "env ", "cd a;"])(
  "a denied command after a flood of %j is denied or needs a person",
  async (piece) => {
    using place = folders();
    const outcome = await running(policyOf({ work: place.work, permission }), `${piece.repeat(20_000)}rm x`);
    expect(["denied", "bash!"]).toContain(outcome);
  },
);

test("a path is followed however far it goes down and up again", async () => {
  using place = folders();
  const policy = policyOf({ work: place.work, permission });
  const detour = (n) => `${"a/".repeat(700)}${n}/${"../".repeat(701)}`;
  const others = Array.from({ length: 300 }, (_, n) => detour(n)).join(" ");
  expect(await running(policy, `cat ${others} ${detour(0)}src/a.txt`)).toBe("denied");
  expect(await running(policy, `cd -P ${"a/".repeat(50_000)}..; rm x`)).toBe("denied");
});

test("any jumble of shell syntax and odd characters gives a step to judge", () => {
  const pieces = [..."a $()`'\"\\\n;&|<>{},*[]~=\0\ud800😀\u2028", "$((", "${", "<<E", "cd ", "eval ", "sh -c ", "../"];
  for (let seed = 1; seed <= 3000; seed++) {
    const random = seeded(seed);
    const { steps } = analyze(random.some(16, () => random.pick(pieces)).join(""), "/project");
    expect(steps.length).toBeGreaterThan(0);
  }
});
