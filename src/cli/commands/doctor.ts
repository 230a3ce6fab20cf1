import { statSync } from "node:fs";
import { messageOf, Problem } from "../../base/errors.ts";
import { stdout } from "../../base/output.ts";
import { paths } from "../../base/paths.ts";
import { mask } from "../../base/secrets.ts";
import { plural, printable } from "../../base/text.ts";
import { configFile } from "../../config/edit.ts";
import { loadConfig } from "../../config/load.ts";
import { readLogins } from "../../model/logins.ts";
import { createProviders } from "../../model/providers.ts";
import { formatModelRef, parseModelRef } from "../../model/ref.ts";
import { sandboxStatus } from "../../policy/sandbox.ts";
import { count, megabytes } from "../../present/figures.ts";
import { agentNamed, chooseModel, type ModelSources } from "../../session/choice.ts";
import type { LocalBackend } from "../../session/backend.ts";
import { localBackend } from "../../session/backend/local.ts";
import { damageOfCopies } from "../../workspace/checkpoints/database.ts";
import { checkpointStoreSize } from "../../workspace/checkpoints/store.ts";
import { defineCommand } from "../command.ts";

interface Finding {
  lines: string[];
  /** Set when something is less than it could be. */
  fix?: string;
}

const LARGE_STORE = 2 ** 30;
const INDENT = `\n${" ".repeat(16)}`;

function configFinding({ config: { sources, warnings } }: ModelSources): Finding {
  const lines = [...(sources.length ? sources : [`none yet; yours would be ${configFile()}`]), ...warnings];
  return { lines, fix: warnings.length ? "Mend or remove what was passed over." : undefined };
}

async function modelFinding(project: ModelSources, backend: LocalBackend, named?: string): Promise<Finding> {
  const { providers, config } = project;
  const ref = await chooseModel(project, backend, {
    agent: agentNamed(config),
    model: named ? parseModelRef(named) : undefined,
  });
  const { limit } = (await providers.resolve(ref)).info;
  const keySource = providers.list().find(({ id }) => id === ref.providerID)?.keySource;
  const context = limit.context
    ? `context of ${count(limit.context)} tokens`
    : "context unknown, so it compacts only after an overflow";
  const { faults } = readLogins();
  const lines = [`${formatModelRef(ref)}, ${context}`, keySource ? `key from ${keySource}` : "no key", ...faults];
  if (faults.length) return { lines, fix: "Log in again with `skiff auth login`." };
  return { lines, fix: limit.context ? undefined : 'Give the model a "limit": {"context": N} in config.' };
}

function trustFinding({ config: { trust } }: ModelSources): Finding {
  if (trust.skipped.length) {
    return {
      lines: ["not trusted, so these are skipped:", ...trust.skipped],
      fix: "Read them, then run `skiff trust`.",
    };
  }
  return { lines: trust.wanted.length ? ["trusted with:", ...trust.wanted] : ["this project's config needs none"] };
}

async function sandboxFinding({ config }: ModelSources): Promise<Finding> {
  const { active, reason, fix } = await sandboxStatus(config);
  return { lines: [`${active ? "in force" : "off"}: ${reason}`], fix };
}

async function storeFinding(backend: LocalBackend): Promise<Finding> {
  const damage = await backend.findDamage();
  if (damage.length) {
    const fix = `Fix: save the sessions that you need with \`skiff export\`, move ${paths.store} away, and \`skiff import\` them.`;
    throw new Problem([...damage, fix].join("\n"), "storage");
  }
  const ofCopies = damageOfCopies();
  if (ofCopies) throw new Problem(ofCopies, "storage");
  const bytes = ["", "-wal"].reduce(
    (sum, end) => sum + (statSync(paths.store + end, { throwIfNoEntry: false })?.size ?? 0),
    0,
  );
  const lines = [
    `${paths.store}: ${plural(backend.sessionCount(), "session")}, ${megabytes(bytes)}`,
    `undo keeps ${megabytes(checkpointStoreSize())} of copies`,
  ];
  return {
    lines,
    fix:
      bytes > LARGE_STORE
        ? "Remove old sessions with `skiff session list --all` and `skiff session delete ID`."
        : undefined,
  };
}

export default defineCommand({
  flags: { model: { short: "m", value: "PROVIDER/MODEL", help: "Check that model, rather than the default" } },
  details: "It sends no prompt and starts no extension. Exit 1 means that a run would fail.",
  async run(_, flags) {
    const backend = localBackend();
    const loading = loadConfig({ directory: process.cwd() }).then((config) => ({
      config,
      providers: createProviders(config.settings),
    }));
    const withProject = (check: (project: ModelSources) => Promise<Finding> | Finding) => async () => {
      const project = await loading.catch(() => undefined);
      return project ? check(project) : { lines: ["not checked"], fix: "Mend the config first." };
    };
    const checks: Record<string, () => Promise<Finding> | Finding> = {
      Config: async () => configFinding(await loading),
      Model: withProject((project) => modelFinding(project, backend, flags.model)),
      Trust: withProject(trustFinding),
      Sandbox: withProject(sandboxFinding),
      Store: () => storeFinding(backend),
    };
    let failed = false;
    for (const [name, check] of Object.entries(checks)) {
      const print = (mark: string, lines: string[]) =>
        stdout.line(`${mark}  ${name.padEnd(8)}  ${printable(mask(lines.join("\n"))).replaceAll("\n", INDENT)}`);
      try {
        const { lines, fix } = await check();
        if (fix) print(stdout.paint("yellow", "note"), [...lines, `Fix: ${fix}`]);
        else print(stdout.paint("green", "ok  "), lines);
      } catch (error) {
        // A Problem's message holds its own fix.
        print(stdout.paint("red", "FAIL"), [messageOf(error)]);
        failed = true;
      }
    }
    return Number(failed);
  },
});
