import { Runtime } from "../../session/runtime.ts";
import { defineCommand } from "../command.ts";
import { stdout } from "../output.ts";

export default defineCommand({
  words: "ID",
  details: "Its subagents' sessions go with it.",
  async run([id]) {
    await new Runtime().remove(id!);
    stdout.line(`Deleted session: ${id}`);
  },
});
