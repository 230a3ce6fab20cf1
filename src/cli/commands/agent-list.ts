import { columns, stdout } from "../../base/output.ts";
import { clip, oneLine, printable } from "../../base/text.ts";
import { printsForHost } from "../../opencode/version.ts";
import { agentRules } from "../../policy/rules.ts";
import { defineCommand } from "../command.ts";
import { CONFIG_FLAGS, withProject } from "./with-project.ts";

export default defineCommand({
  flags: CONFIG_FLAGS,
  details:
    "Agents that plugins add are listed too, unless you pass --pure. `skiff debug agent NAME` shows one in full. When piped, each name is followed by its rules as JSON, as OpenCode prints them.",
  async run(_, flags) {
    const config = await withProject((project) => project.config, flags);
    const agents = [...config.agents.values()].sort(
      (a, b) => Number(b.builtIn) - Number(a.builtIn) || a.name.localeCompare(b.name),
    );
    if (printsForHost()) {
      for (const agent of agents) {
        const rules = agentRules(config, agent).map(({ permission, action, pattern }) => ({
          permission,
          action,
          pattern,
        }));
        stdout.line(`${oneLine(agent.name)} (${agent.mode})\n  ${printable(JSON.stringify(rules, null, 2))}`);
      }
      return;
    }
    const rows = agents.map(({ name, mode, model, description = "" }) => [
      `${name} (${mode})`,
      clip(description, 100),
      model ?? "",
    ]);
    stdout.line(columns(rows.map((row) => row.map(oneLine))));
  },
});
