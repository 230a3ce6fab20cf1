// Takes a landing back out of the user's checkout, and returns the work to its worktree.
import { join } from "node:path";
import { Problem } from "../../base/errors.ts";
import {
  branchesOf,
  currentBranch,
  mergeIntoFiles,
  moveHead,
  prepareIndex,
  withChange,
} from "../../workspace/worktrees/landing.ts";
import { saveWorktree } from "../../workspace/worktrees/record.ts";
import { keepTrees } from "../../workspace/worktrees/remove.ts";
import { type Checkout, git, resolveName, snapshot, treeOf } from "../../workspace/worktrees/repository.ts";
import { applyTree, restoreForms } from "../../workspace/worktrees/trees.ts";
import type { Restored } from "../../workspace/types.ts";
import { landingText } from "../../present/landing.ts";
import type { Landing } from "../../present/work-shapes.ts";
import type { Session } from "../session.ts";
import { land, withWorktree } from "./land.ts";
import { requireLanded, someOf } from "./lifecycle.ts";

/** The user's later edits stay, even those in the same files. If they conflict with taking it back, nothing changes. */
export async function undoLanding(session: Session, landing: Landing): Promise<Restored> {
  const { place } = session.state.info;
  const back = { from: landing.after, to: landing.before };
  const { before = [], work = [] } = landing.forms ?? {};
  // This comes first so that a refusal does not even make the worktree again.
  await withWorktree(session, (_, origin) => requireRightBranch(origin, landing));
  await session.exclusively(() => session.enterWorktree());
  return withWorktree(session, async (worktree, origin) => {
    using now = await snapshot({ ...worktree, base: landing.work });
    // An undo that was cut short may have put the work back already.
    if (now.tree !== landing.work) await requireLanded(session.runtime, place.root, "Land that, or undo it, first.");
    const { conflicts, files } = await mergeIntoFiles(origin, back, { from: work, to: before }, (_, planned) => {
      if (planned.length) saveWorktree({ ...worktree, undoing: landing.after });
    });
    if (conflicts.length)
      throw new Problem(`The landing was not undone, since you have changed the same lines of ${someOf(conflicts)}.`);
    // Git finishes its writing even if skiff is killed, so the forms may be all that such an undo lacks.
    if (!files.length && worktree.undoing === landing.after) await restoreForms(origin, back, before);
    const notes = [await undoCommit(origin, landing), "The work is back in its worktree, and can be landed again."];
    await applyTree(now, landing.work, { from: before, to: work });
    await keepTrees(worktree, { base: landing.base });
    saveWorktree({ ...worktree, base: landing.base, landing: undefined, undoing: undefined });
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

/** Refuses an undo that would miss the branch that holds the landing, or take a branch from under a checkout. */
async function requireRightBranch(origin: Checkout, landing: Landing): Promise<void> {
  const { branch, commit, before, after } = landing;
  if (branch) {
    const checkout = await git(origin, ["for-each-ref", "--format=%(worktreepath)", `refs/heads/${branch}`]);
    if (!checkout || (await whyCommitStays(origin, landing))) return;
    throw new Problem(
      `The landing was not undone, since its branch ${branch} is checked out in ${checkout}. Switch to another branch there, and undo again.`,
    );
  }
  const home = await branchHolding(origin, landing);
  if (!home || home === (await currentBranch(origin))) return;
  if (!commit) {
    // Uncommitted work goes along to another branch, and can be taken back there.
    const files = await treeOf({ ...origin, base: after });
    const { tree, conflicts } = await withChange(origin, files, { from: after, to: before });
    if (tree !== files && !conflicts.length) return;
  }
  throw new Problem(
    `The landing was not undone, since it was made on the branch ${home}. Switch to that, and undo again.`,
  );
}

/** The branch that it landed on or, if that has gone or is not known, one that has its commit while HEAD does not. */
async function branchHolding(origin: Checkout, { onto, commit }: Landing): Promise<string | undefined> {
  if (onto && (await resolveName(origin, `refs/heads/${onto}`))) return onto;
  if (!commit || !(await resolveName(origin, `${commit}^{commit}`))) return undefined;
  const isInHead = (await git(origin, ["merge-base", commit, "HEAD"], { alsoFine: 1 })) === commit;
  return isInHead ? undefined : (await branchesOf(origin, `--contains=${commit}`))[0];
}

async function whyCommitStays(origin: Checkout, { commit, branch }: Landing): Promise<string | undefined> {
  if ((await resolveName(origin, branch ? `refs/heads/${branch}` : "HEAD")) !== commit)
    return `${branch ?? "HEAD"} has moved`;
  return (await git(origin, ["branch", "--remotes", `--contains=${commit}`])) ? "it was pushed" : undefined;
}

/** Resolves with what the user should know. */
async function undoCommit(origin: Checkout, landing: Landing): Promise<string | undefined> {
  const { commit, branch } = landing;
  if (!commit) return undefined;
  const what = branch ? `The branch ${branch}` : `The commit ${commit.slice(0, 8)}`;
  const reason = await whyCommitStays(origin, landing);
  if (reason) return `${what} was left as it is, since ${reason}.`;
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
