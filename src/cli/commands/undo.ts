import { firstLine } from "../../agent/title.ts";
import { textOf } from "../../agent/transcript.ts";
import { undo } from "../../session/revert.ts";
import { Runtime } from "../../session/runtime.ts";
import { defineCommand } from "../command.ts";
import { stdout } from "../output.ts";
import { restoredLines, SESSION_FLAG } from "../restored.ts";
import { chosenSession } from "../resume.ts";

export default defineCommand({
  flags: SESSION_FLAG,
  details:
    "A file that you have changed since is kept as it is. `skiff redo` takes an undo back, until the next prompt.",
  async run(_, flags) {
    const restored = await undo(chosenSession(new Runtime(), flags.session));
    stdout.line(
      [`Undid: ${firstLine(textOf(restored.prompt.parts))}`, ...restoredLines(restored, process.cwd())].join("\n  "),
    );
  },
});
