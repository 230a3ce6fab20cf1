// `skiff debug`: what config adds up to, and where things are kept.
import { Problem } from "../../base/errors.ts";
import { columns, stderr, stdout } from "../../base/output.ts";
import { home, paths } from "../../base/paths.ts";
import { mask, maskDeep } from "../../base/secrets.ts";
import { printable } from "../../base/text.ts";
import { loadConfig } from "../../config/load.ts";
import { redact, redactedSettings } from "../../config/redact.ts";
import type { Config } from "../../config/types.ts";
import { defineCommand, type Values } from "../command.ts";
import { CONFIG_FLAGS } from "./with-project.ts";

/** Loads config, prints what `pick` takes from it as JSON, and says on stderr what was left out. */
async function show(
  { dir = ".", clean }: Values<typeof CONFIG_FLAGS>,
  pick: (config: Config) => unknown,
): Promise<void> {
  const config = await loadConfig({ directory: dir, clean });
  stdout.line(printable(JSON.stringify(await pick(config), null, 2)));
  const { skipped } = config.trust;
  const untrusted = skipped.length
    ? ["Left out until you run `skiff trust`:", ...skipped.map((line) => `  ${line}`)]
    : [];
  for (const line of [...config.warnings, ...untrusted]) stderr.line(printable(mask(line)));
}

export const config = defineCommand({
  flags: { ...CONFIG_FLAGS, sources: { help: "List the files and variables that were read, weakest first" } },
  run: (_words, flags) => show(flags, flags.sources ? ({ sources }) => sources : redactedSettings),
});

export const agent = defineCommand({
  words: "NAME",
  flags: CONFIG_FLAGS,
  details:
    "`permission` lists the rules from config, in order; the last that matches wins. The defaults come before them.",
  run: ([name], flags) =>
    show(flags, ({ agents, rules: shared }) => {
      const found = agents.get(name!);
      if (!found)
        throw new Problem(`There is no agent "${name}". Choose from: ${[...agents.keys()].join(", ")}.`, "not-found");
      const { rules, ...agent } = found;
      return redact({ ...agent, permission: [...shared, ...rules] });
    }),
});

export const skill = defineCommand({
  flags: CONFIG_FLAGS,
  run: (_words, flags) =>
    show(flags, async (config) => {
      await config.fetchSkills();
      return maskDeep([...config.skills.values()].map(({ body, ...skill }) => ({ ...skill, content: body })));
    }),
});

export const places = defineCommand({
  run: () => stdout.line(columns(Object.entries({ home, ...paths }))),
});
