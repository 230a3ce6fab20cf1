import { Problem } from "../../base/errors.ts";
import { redact } from "../../config/redact.ts";
import { defineCommand } from "../command.ts";
import { CONFIG_FLAGS, show } from "./debug-shared.ts";

export default defineCommand({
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
