import { maskDeep } from "../../base/secrets.ts";
import { defineCommand } from "../command.ts";
import { CONFIG_FLAGS, show } from "./debug-shared.ts";

export default defineCommand({
  flags: CONFIG_FLAGS,
  run: (_words, flags) =>
    show(flags, async (config) => {
      await config.fetchSkills();
      return maskDeep([...config.skills.values()].map(({ body, ...skill }) => ({ ...skill, content: body })));
    }),
});
