import { redactedSettings } from "../../config/redact.ts";
import { defineCommand } from "../command.ts";
import { CONFIG_FLAGS, show } from "./debug-shared.ts";

export default defineCommand({
  flags: { ...CONFIG_FLAGS, sources: { help: "List the files and variables that were read, weakest first" } },
  run: (_words, flags) => show(flags, flags.sources ? ({ sources }) => sources : redactedSettings),
});
