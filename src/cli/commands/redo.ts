import { redo } from "../../session/revert.ts";
import { Runtime } from "../../session/runtime.ts";
import { defineCommand } from "../command.ts";
import { stdout } from "../output.ts";
import { restoredLines, SESSION_FLAG } from "../restored.ts";
import { chosenSession } from "../resume.ts";

export default defineCommand({
  flags: SESSION_FLAG,
  async run(_, flags) {
    const restored = await redo(chosenSession(new Runtime(), flags.session));
    stdout.line(["Redid the turn.", ...restoredLines(restored, process.cwd())].join("\n  "));
  },
});
