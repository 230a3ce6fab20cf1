import { Problem } from "../../base/errors.ts";
import { stderr, stdout } from "../../base/output.ts";
import { printable } from "../../base/text.ts";
import { landingText } from "../../present/landing.ts";
import { modeRules } from "../../policy/builtin.ts";
import { failureText } from "../../present/failures.ts";
import type { LandingResult } from "../../present/work-shapes.ts";
import type { Backend } from "../../session/backend.ts";
import { localBackend } from "../../session/backend/local.ts";
import { defineCommand } from "../command.ts";
import { AGENT_FLAGS } from "../run/flags.ts";
import { note, printNotes } from "../run/notes.ts";
import { textPrinter } from "../run/text.ts";

export default defineCommand({
  words: "ID",
  flags: {
    commit: { help: "Also commit the change, and nothing else of yours" },
    branch: { value: "NAME", help: "Leave the change on a new branch, and your files as they are" },
    resolve: { help: "On a conflict, have the agent settle it in its worktree, then land" },
    force: { help: "Land even if the session's check fails on the merged result" },
    format: { value: "FORMAT", choices: ["default", "json"], help: "json prints the result as one line" },
    mode: AGENT_FLAGS.mode,
    auto: AGENT_FLAGS.auto,
  },
  details:
    "It merges what a session did in its worktree into your files, and keeps what you have done since. A conflict, or a " +
    "check that fails on the result, changes nothing and exits 1. `skiff undo --session ID` takes a landing back. " +
    "A worktree's name can stand for the ID, even if its sessions have been deleted.",
  async run([id], { resolve, format, mode, auto, ...request }) {
    const backend = localBackend({ terms: { unattended: true, auto, rules: mode ? modeRules(mode) : [] } });
    backend.onNotice(({ message }) => note(message));
    backend.subscribe(printNotes);
    try {
      const sessionID = await sessionFor(backend, id!);
      let result = await backend.land({ sessionID, ...request });
      if (resolve && result.status === "conflict" && !result.uncommitted) {
        await resolveConflicts(backend, sessionID);
        result = await backend.land({ sessionID, ...request });
      }
      if (format === "json") stdout.line(JSON.stringify(resultForScripts(result)));
      else (result.status === "landed" ? stdout : stderr).line(printable(landingText(sessionID, result)));
      return result.status === "landed" ? 0 : 1;
    } finally {
      await backend.close();
    }
  },
});

/** A landing is recorded in a session, by which it can be undone, so a worktree that has none is given one. */
async function sessionFor(backend: Backend, idOrName: string): Promise<string> {
  if ((await backend.list({ id: idOrName })).length) return idOrName;
  const [worktree] = await backend.worktrees({ directory: process.cwd(), name: idOrName });
  if (!worktree) return idOrName;
  const { name, root, unlanded } = worktree;
  const [newest] = await backend.list({ root, limit: 1 });
  if (newest) return newest.id;
  if (!unlanded.length) throw new Problem(`The worktree ${name} has no change to land.`);
  return (await backend.create({ directory: root, title: `Work from the worktree ${name}` })).id;
}

function resultForScripts(result: LandingResult): object {
  if (result.status === "conflict") return result;
  if (result.status === "check-failed") return { status: result.status, output: result.check.output };
  const { status, files, landing, notes } = result;
  return { status, files, commit: landing.commit, notes };
}

async function resolveConflicts(backend: Backend, sessionID: string): Promise<void> {
  backend.subscribe(textPrinter(sessionID, false, true));
  await backend.resolveConflicts({ sessionID });
  const failure = (await backend.settled(sessionID))?.error;
  if (failure) throw new Problem(`Nothing was landed. ${failureText(failure)}`);
}
