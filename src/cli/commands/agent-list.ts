import { clip, printable } from "../../base/text.ts";
import { loadConfig } from "../../config/load.ts";
import { defineCommand } from "../command.ts";
import { columns, stdout } from "../output.ts";
import { noteConfig } from "../run/notes.ts";
import { CONFIG_FLAGS } from "./debug-load.ts";

export default defineCommand({
  flags: CONFIG_FLAGS,
  details:
    "It starts no plugin, so agents that a plugin adds are not listed. `skiff debug agent NAME` shows one in full.",
  async run(_, { dir = ".", clean }) {
    const config = await loadConfig({ directory: dir, clean });
    const rows = [...config.agents.values()]
      .sort((a, b) => Number(b.builtIn) - Number(a.builtIn) || a.name.localeCompare(b.name))
      .map(({ name, mode, model, description = "" }) => [`${name} (${mode})`, clip(description, 100), model ?? ""]);
    stdout.line(columns(rows.map((row) => row.map((cell) => printable(cell).replace(/\s+/g, " ")))));
    noteConfig(config);
  },
});
