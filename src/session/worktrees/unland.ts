// Takes a landing back out of the user's checkout, and returns the work to its worktree.
import { join } from "node:path";
import { Problem } from "../../base/errors.ts";
import { mergeIntoFiles, moveHead, prepareIndex } from "../../workspace/worktrees/landing.ts";
import { saveWorktree } from "../../workspace/worktrees/record.ts";
import { keepTrees } from "../../workspace/worktrees/remove.ts";
import { type Checkout, git, resolveName, snapshot } from "../../workspace/worktrees/repository.ts";
import { applyTree } from "../../workspace/worktrees/trees.ts";
import type { Restored } from "../../workspace/types.ts";
import { landingText } from "../../present/landing.ts";
import type { Landing } from "../../present/work-shapes.ts";
import type { Session } from "../session.ts";
import { land, withWorktree } from "./land.ts";
import { requireLanded, someOf } from "./lifecycle.ts";

/** The user's later edits stay, even those in the same files. If they conflict with taking it back, nothing changes. */
export async function undoLanding(session: Session, landing: Landing): Promise<Restored> {
  const { place } = session.state.info;
  await session.exclusively(() => session.enterWorktree());
  return withWorktree(session, async (worktree, origin) => {
    using now = await snapshot({ ...worktree, base: landing.work });
    // An undo that was cut short may have put the work back already.
    if (now.tree !== landing.work) await requireLanded(session.runtime, place.root, "Land that, or undo it, first.");
    const { conflicts, files } = await mergeIntoFiles(origin, { from: landing.after, to: landing.before });
    if (conflicts.length)
      throw new Problem(`The landing was not undone, since you have changed the same lines of ${someOf(conflicts)}.`);
    const notes = [await undoCommit(origin, landing), "The work is back in its worktree, and can be landed again."];
    await applyTree(now, landing.work);
    await keepTrees(worktree, { base: landing.base });
    saveWorktree({ ...worktree, base: landing.base, landing: undefined });
    session.log.record({ type: "landing.undone" });
    const applied = files.map(({ file, status }) => ({
      path: join(origin.root, file),
      before: status === "added" ? null : landing.after,
      after: status === "deleted" ? null : landing.before,
    }));
    return { applied, kept: [], notes: notes.filter((note) => note !== undefined) };
  });
}

export async function redoLanding(session: Session, { commit, branch }: Landing): Promise<Restored> {
  const result = await land(session, { branch, commit: commit !== undefined && branch === undefined });
  const text = landingText(session.id, result);
  if (result.status !== "landed") throw new Problem(text);
  return { applied: [], kept: [], notes: text.split("\n") };
}

/** Resolves with what the user should know. */
async function undoCommit(origin: Checkout, { commit, branch }: Landing): Promise<string | undefined> {
  if (!commit) return undefined;
  const what = branch ? `The branch ${branch}` : `The commit ${commit.slice(0, 8)}`;
  const ref = branch ? `refs/heads/${branch}` : "HEAD";
  if ((await resolveName(origin, ref)) !== commit)
    return `${what} was left as it is, since ${branch ?? "HEAD"} has moved.`;
  if (await git(origin, ["branch", "--remotes", "--contains", commit]))
    return `${what} was left as it is, since it was pushed.`;
  if (branch) {
    await git(origin, ["branch", "--quiet", "-D", branch]);
    return `${what} was deleted.`;
  }
  const move = { from: commit, to: `${commit}^` };
  const index = await prepareIndex(origin, move);
  if (index.conflicts.length) return `${what} was left as it is, since you have staged changes to the same lines.`;
  await moveHead(origin, move, index, "skiff undo");
  return `${what} was taken back.`;
}
