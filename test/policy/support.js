// A guard over real folders, with rules given as config has them and a person who notes each ask.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createGuard } from "../../src/policy/guard.ts";
import { Refusal } from "../../src/policy/types.ts";

export const rules = (permissions = {}, more) =>
  Object.entries(permissions).flatMap(([permission, value]) =>
    Object.entries(typeof value === "string" ? { "*": value } : value).map(([pattern, action]) => ({
      permission,
      pattern,
      action,
      ...more,
    })),
  );

/** `work` is the project, and `away` a folder beside it. */
export function folders(files = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "skiff-policy-")));
  const [work, away] = [join(root, "work"), join(root, "away")];
  for (const [name, content] of Object.entries({ "src/a.txt": "a\n", "../away/far.txt": "far\n", ...files })) {
    mkdirSync(dirname(join(work, name)), { recursive: true });
    writeFileSync(join(work, name), content, { mode: 0o755 });
  }
  return { root, work, away, [Symbol.dispose]: () => rmSync(root, { recursive: true, force: true }) };
}

export function policyOf({ work = "/project", permission, untrusted, agent = "build", own, ...rest } = {}) {
  return {
    config: {
      place: { directory: work, root: work, git: false },
      settings: { sandbox: false },
      rules: [...rules(permission), ...rules(untrusted, { untrusted: true })],
      bans: [],
      skills: new Map(),
    },
    agent: { name: agent, builtIn: ["build", "plan", "general", "explore"].includes(agent), rules: rules(own) },
    sessionRules: [],
    grants: [],
    auto: false,
    ...rest,
  };
}

/** The asks that `act` raises when each is approved, or "denied". */
export async function asksOf(policy, act) {
  const asks = [];
  try {
    await act(
      createGuard(
        () => policy,
        async (access) => void asks.push(access),
      ),
    );
    return asks;
  } catch (error) {
    if (error instanceof Refusal) return error.reason;
    throw error;
  }
}

/** "free", "denied", or the permissions asked for, with `!` after one that needs a person. */
export async function outcome(policy, act) {
  const asks = await asksOf(policy, act);
  if (asks === "denied") return asks;
  return asks.map(({ permission, personal }) => permission + (personal ? "!" : "")).join(" ") || "free";
}

export const running = (policy, line) =>
  outcome(policy, (guard) => guard.permitCommand(line, policy.config.place.root));

/** The lines whose outcome is not `expected`, each with the one that it had. */
export async function otherThan(expected, policy, lines) {
  const outcomes = await Promise.all(lines.map(async (line) => [line, await running(policy, line)]));
  return outcomes.filter(([, result]) => result !== expected);
}

/** One command a line, with `⏎` for a line break inside it. */
export const lines = (strings) =>
  strings.raw[0]
    .trim()
    .split(/\n\s*/)
    .map((line) => line.replaceAll("⏎", "\n").replaceAll("´", "`").replaceAll("＄", "$"));
