import { Problem } from "../../base/errors.ts";
import { findPlace } from "../../config/place.ts";
import { isFolder } from "../../workspace/files.ts";
import { defineCommand } from "../command.ts";
import { RESUME_FLAGS } from "../resume.ts";
import { AGENT_FLAGS, CHECK_FLAGS, checkOf, fromHere, isWorktreeName, RUN_FLAGS } from "../run/flags.ts";

export const TUI_FLAGS = {
  model: AGENT_FLAGS.model,
  agent: AGENT_FLAGS.agent,
  mode: AGENT_FLAGS.mode,
  "add-dir": RUN_FLAGS["add-dir"],
  prompt: { value: "TEXT", help: "Send this at once" },
  ...CHECK_FLAGS,
  until: { ...CHECK_FLAGS.until, help: "An answer counts only once this command passes" },
  worktree: {
    ...RUN_FLAGS.worktree,
    isValue: (word: string, otherWords: number) => isWorktreeName(word) && (otherWords > 0 || !isFolder(word)),
    help: "Work in a git worktree, a copy of your files as they stand; /land brings the work back",
  },
  ...RESUME_FLAGS,
} as const;

export default defineCommand({
  words: "[project]",
  flags: {
    ...TUI_FLAGS,
    mini: { aliases: ["standalone"], help: "Changes nothing: skiff always draws inline, and needs no service" },
    auto: AGENT_FLAGS.auto,
  },
  async run([project = "."], { auto, ...flags }) {
    if (!isFolder(project))
      throw new Problem(`"${project}" is neither a command nor a folder. \`skiff --help\` lists the commands.`);
    const check = checkOf(flags);
    const [{ localBackend }, { withRelay }, { shareSessions }, { startTui }] = await Promise.all([
      import("../../session/backend/local.ts"),
      import("../../server/relay/relay.ts"),
      import("../../server/relay/share.ts"),
      import("../../tui/index.ts"),
    ]);
    const backend = localBackend({ titles: true, keepOpen: true, terms: { planExit: true, auto } });
    shareSessions(backend);
    try {
      const { directory } = findPlace(project);
      let detaches = false;
      const code = await startTui(withRelay(backend), {
        ...flags,
        directory,
        localDirectory: directory,
        folders: fromHere(flags["add-dir"]),
        check,
        onDetach: () => (detaches = true),
      });
      return detaches ? await (await import("../hand-over.ts")).handOver(backend, { auto }) : code;
    } finally {
      await backend.close();
    }
  },
});
