import { Problem } from "../../base/errors.ts";
import { diff, turnsOf } from "../../session/revert.ts";
import { Runtime } from "../../session/runtime.ts";
import { defineCommand } from "../command.ts";
import { stdout } from "../output.ts";
import { positive } from "../parse.ts";
import { SESSION_FLAG } from "../restored.ts";
import { chosenSession } from "../resume.ts";
import { diffLines } from "../run/text.ts";

export default defineCommand({
  flags: { ...SESSION_FLAG, turn: { value: "N|last", help: "Only that turn, counted from 1" } },
  async run(_, { session, turn }) {
    const { state } = chosenSession(new Runtime(), session);
    const turns = turnsOf(state);
    const prompt = turn === undefined ? undefined : turns.at(turn === "last" ? -1 : positive("turn", turn)! - 1);
    if (turn !== undefined && !prompt) throw new Problem(`There is no such turn: the session has ${turns.length}.`);
    for (const { patch } of await diff(state, prompt?.id)) {
      stdout.write(stdout.terminal ? `${diffLines(patch, Infinity, stdout).join("\n")}\n` : patch);
    }
  },
});
