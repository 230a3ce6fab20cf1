// How a landing went, in words.
import { atMost, plural } from "../base/text.ts";
import type { TreeChange } from "../workspace/worktrees/trees.ts";
import type { LandingResult } from "./work-shapes.ts";

const MOST_FILES = 30;

const listed = (lines: string[]) => atMost(MOST_FILES, lines).map((line) => `  ${line}`);

export const changeLine = ({ file, status }: TreeChange): string => `${status.padEnd(8)} ${file}`;

const shellCommands = (sessionID: string) => ({
  undo: `skiff undo --session ${sessionID}`,
  resolve: `skiff land ${sessionID} --resolve`,
  force: `skiff land ${sessionID} --force`,
});

/** `commands` are what the reader would type next. */
export function landingText(sessionID: string, result: LandingResult, commands = shellCommands(sessionID)): string {
  switch (result.status) {
    case "landed": {
      const { files, notes, landing } = result;
      const commit = landing.commit ? `as commit ${landing.commit.slice(0, 8)}` : "uncommitted";
      const where = landing.branch ? `on the branch ${landing.branch}` : `in ${landing.origin}`;
      return [
        `Landed ${plural(files.length, "file")} ${where}, ${commit}:`,
        ...listed(files.map(changeLine)),
        ...notes,
        `To take it back: ${commands.undo}`,
      ].join("\n");
    }
    case "conflict":
      return [
        `Nothing was landed, since these files conflict${result.uncommitted ? " with the last commit" : ""}:`,
        ...listed(result.files),
        result.uncommitted
          ? "The change builds on work that you have not committed. Commit that first, or land it uncommitted."
          : `To have the agent settle them: ${commands.resolve}`,
      ].join("\n");
    case "check-failed":
      return [
        `Nothing was landed, since the check fails on the merged result: ${result.check.command}`,
        result.check.output,
        `To land it all the same: ${commands.force}`,
      ].join("\n");
  }
}

/** `unlanded` names what the worktree at `root` holds all the same, such as ignored files. */
export function nothingToLand(sessionID: string, root: string, unlanded: string[]): string {
  const plain = `Session ${sessionID} has no change to land.`;
  if (!unlanded.length) return plain;
  return `${plain} What git ignores or has left behind does not land, and is kept in ${root}: ${atMost(MOST_FILES, unlanded).join(", ")}`;
}
