import { atMost } from "../base/text.ts";

/** `unlanded` names what the worktree at `root` holds all the same, such as ignored files. */
export function nothingToLand(sessionID: string, root: string, unlanded: string[]): string {
  const plain = `Session ${sessionID} has no change to land.`;
  if (!unlanded.length) return plain;
  return `${plain} What git ignores or has left behind does not land, and is kept in ${root}: ${atMost(5, unlanded).join(", ")}`;
}
