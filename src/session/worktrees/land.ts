// Brings the work of a session's worktree into the user's checkout: all of it, or nothing.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, Problem } from "../../base/errors.ts";
import { withLock } from "../../base/file-lock.ts";
import { requireSettled } from "../../workspace/worktrees/create.ts";
import { type Form, formsOf, giveForms, planForms } from "../../workspace/worktrees/forms.ts";
import {
  type Change,
  currentBranch,
  mergeIntoFiles,
  moveHead,
  prepareCommit,
  prepareIndex,
  requireNewBranch,
  withChange,
} from "../../workspace/worktrees/landing.ts";
import {
  isPresent,
  originsOf,
  saveWorktree,
  type Worktree,
  worktreeAt,
  worktreeLock,
} from "../../workspace/worktrees/record.ts";
import { keepTrees } from "../../workspace/worktrees/remove.ts";
import {
  type Checkout,
  checkoutAt,
  firstNonFolder,
  git,
  resolveName,
  type Snapshot,
  snapshot,
  treeOf,
} from "../../workspace/worktrees/repository.ts";
import { scratchCopy } from "../../workspace/worktrees/scratch.ts";
import { applyTree, changesBetween, type TreeChange } from "../../workspace/worktrees/trees.ts";
import { placeInCopy, runCheck } from "../checks/run-check.ts";
import { nothingToLand } from "../../present/landing.ts";
import type { Landing, LandingRequest, LandingResult } from "../../present/work-shapes.ts";
import type { Session } from "../session.ts";
import { isInUse, removeIfUnchanged, someOf, unlandedIn } from "./lifecycle.ts";
import { choicesIn, mergeForResolving, unsettledIn } from "./resolve.ts";

const NAMES_DEPENDENCIES =
  /(^|\/)(package\.json|[^/]+[.-]lock(b|\.json|\.yaml)?|requirements[^/]*\.txt|pyproject\.toml|go\.mod|Gemfile|composer\.json)$/;

function worktreeOf({ id, state }: Session): Worktree {
  const { root } = state.info.place;
  const worktree = worktreeAt(root);
  if (!worktree) throw new Problem(`Session ${id} did not work in a worktree, so its changes are in ${root} already.`);
  return worktree;
}

/** Runs `work` with the session idle, and with no other landing under way in its repository. */
export function withWorktree<T>(
  session: Session,
  work: (worktree: Worktree, origin: Checkout) => Promise<T>,
): Promise<T> {
  const { root } = worktreeOf(session);
  const locked = async () => {
    const worktree = worktreeAt(root)!;
    if (isInUse(session.runtime, root))
      throw new Problem(`A session is working in ${worktree.name}. Wait for it.`, "busy");
    // A worktree that was made from another may outlast it, and then lands where that one would have.
    const target = originsOf(root).find(existsSync);
    if (!target)
      throw new Problem(`${worktree.origin}, which the worktree came from, is gone. The work is in ${root}.`);
    const origin = await checkoutAt(target);
    await requireSettled(origin);
    return work({ ...worktree, origin: target }, origin);
  };
  return session.exclusively(() =>
    withLock(join(dirname(root), ".landing"), () => withLock(worktreeLock(root), locked)),
  );
}

/** What the session has made of its worktree. */
async function changeOf({ id, state, runtime }: Session, worktree: Worktree): Promise<Change> {
  using now = isPresent(worktree) ? await snapshot(worktree) : undefined;
  const nested = now && (await repositoriesIn(now, worktree.base))[0];
  if (nested)
    throw new Problem(
      `Nothing was landed, since ${nested} is a repository of its own, whose files git leaves out. In ${worktree.root}, delete its .git folder and unstage it, or add it to .gitignore.`,
    );
  if (now?.unreadable.length)
    throw new Problem(
      `Nothing was landed, since ${someOf(now.unreadable)} cannot be read. In ${worktree.root}, make that readable or delete it.`,
    );
  if (now && now.tree !== worktree.base) return { from: worktree.base, to: now.tree };
  if (state.info.landed) throw new Problem(`Session ${id} has already landed.`);
  const choices = now ? await choicesIn(worktree, now.tree) : [];
  throw new Problem([nothingToLand(id, worktree.root, await unlandedIn(runtime, worktree)), ...choices].join("\n"));
}

/** All that differs in the session's worktree, whoever changed it. */
export async function filesToLand(session: Session): Promise<TreeChange[]> {
  const worktree = worktreeOf(session);
  const { from, to } = await changeOf(session, worktree);
  return changesBetween(worktree, from, to);
}

/** The repositories that were made inside a worktree. One that was staged is in the tree, as a commit with no files. */
async function repositoriesIn(now: Snapshot, base: string): Promise<string[]> {
  const changes = await changesBetween(now, base, now.tree);
  const staged = changes.filter(({ file, status }) => status !== "deleted" && !firstNonFolder(now.root, file));
  return [
    ...now.repositories,
    ...staged.map(({ file }) => `${file}/`).filter((folder) => existsSync(join(now.root, folder))),
  ];
}

const usersTree = (origin: Checkout, { from }: Change) => treeOf({ ...origin, base: from });

/** What each step of one landing works with. */
interface Context {
  session: Session;
  worktree: Worktree;
  origin: Checkout;
  change: Change;
  files: TreeChange[];
  /** Those that the files have in the worktree. */
  forms: Form[];
  request: LandingRequest;
}

const conflictWithCommit = (files: string[]): LandingResult => ({ status: "conflict", files, uncommitted: true });

const commitFor = ({ origin, change, session }: Context) =>
  prepareCommit(origin, change, `${session.state.info.title}\n`);

export function land(session: Session, request: LandingRequest): Promise<LandingResult> {
  const { branch, commit } = request;
  if (commit && branch !== undefined) throw new Problem("Choose either --commit or --branch.");
  return withWorktree(session, async (worktree, origin) => {
    const change = await changeOf(session, worktree);
    const unsettled = await unsettledIn(worktree, change);
    if (unsettled.length) return { status: "conflict", files: unsettled };
    const files = await changesBetween(worktree, change.from, change.to);
    const context = { session, worktree, origin, change, files, forms: formsOf(worktree.root, files), request };
    return branch === undefined ? landInCheckout(context) : landOnBranch(context, branch);
  });
}

async function landOnBranch(context: Context, branch: string): Promise<LandingResult> {
  const { origin, change } = context;
  await requireNewBranch(origin, branch);
  const { conflicts, commit } = await commitFor(context);
  if (conflicts.length) return conflictWithCommit(conflicts);
  if (!commit) throw new Problem("The last commit holds this change already, so no branch was made.");
  const refusal = await checkMerged(context, commit);
  if (refusal) return refusal;
  await git(origin, ["update-ref", "-m", "skiff land", `refs/heads/${branch}`, commit, ""]);
  return finish(context, { before: change.from, after: change.from, commit, branch }, []);
}

async function landInCheckout(context: Context): Promise<LandingResult> {
  const { origin, change, request } = context;
  const merged = await withChange(origin, await usersTree(origin, change), change);
  if (merged.conflicts.length) return { status: "conflict", files: merged.conflicts };
  let prepared = request.commit ? await commitFor(context) : undefined;
  if (prepared?.conflicts.length) return conflictWithCommit(prepared.conflicts);
  const refusal = await checkMerged(context, merged.tree);
  if (refusal) return refusal;

  // The check may have taken long, and the user may have committed meanwhile.
  if (prepared && prepared.parent !== (await resolveName(origin, "HEAD"))) prepared = await commitFor(context);
  if (prepared?.conflicts.length) return conflictWithCommit(prepared.conflicts);
  return writeFiles(context, prepared?.commit ? { from: prepared.parent, to: prepared.commit } : undefined);
}

/** `move` takes HEAD to the landing's commit, if it has one. */
async function writeFiles(context: Context, move?: Change): Promise<LandingResult> {
  const { session, worktree, origin, change } = context;
  const index = move && (await prepareIndex(origin, move));
  if (index?.conflicts.length) return conflictWithCommit(index.conflicts);
  const earlier = worktree.landing?.work === change.to ? worktree.landing : undefined;
  const given = { to: context.forms };
  const { conflicts, files } = await mergeIntoFiles(origin, change, given, ({ from: before, to: after }, planned) => {
    // An earlier landing of this work may have been cut short after it began to write, and then its note stands.
    const isRepeat = earlier && before !== earlier.before && [before, earlier.after].includes(after);
    worktree.landing = isRepeat ? earlier : { work: change.to, before, after, forms: formsOf(origin.root, planned) };
    saveWorktree(worktree);
  });
  if (conflicts.length) return { status: "conflict", files: conflicts };
  const { before, after, forms = [] } = worktree.landing!;
  // Git finishes its writing even if skiff is killed, so the forms may be all that such a landing lacks.
  if (!files.length) await giveForms(origin, after, await planForms(origin, { from: before, to: after }, forms, given));
  if (move) await moveHead(origin, move, index!, `skiff land: ${session.state.info.title}`);
  return finish(context, { before, after, commit: move?.to, onto: await currentBranch(origin) }, forms);
}

async function finish(
  { session, worktree, change: { from: base, to: work }, files, forms }: Context,
  outcome: Omit<Landing, "origin" | "base" | "work" | "forms">,
  formsBefore: Form[],
): Promise<LandingResult> {
  const { before, after } = outcome;
  const landing = { ...outcome, origin: worktree.origin, base, work, forms: { before: formsBefore, work: forms } };
  await keepTrees(worktree, { base, work, before, after });
  const choices = await choicesIn(worktree, work);
  session.claim();
  if (!Bun.deepEquals(session.state.landings?.at(-1)?.landing, landing))
    session.log.record({ type: "landed", landing });
  const landed = { ...worktree, base: work, landing: { work, before, after } };
  saveWorktree(landed);
  await session.runtime.jobs.close(session.id);
  // The work has landed by now, so a worktree that cannot be removed is only worth a note.
  const leftBehind = await removeIfUnchanged(session.runtime, landed).then(
    (ignored) =>
      ignored.length && `Not landed, since git ignores them, and kept in ${worktree.root}: ${someOf(ignored)}`,
    (error: unknown) => `The worktree was not removed. ${messageOf(error)}`,
  );
  const { verdict } = session.state.info;
  const notes = [
    ...choices,
    leftBehind,
    verdict?.status === "needs-review" && `The check passes only with the changes to ${someOf(verdict.changedTests)}.`,
  ];
  return { status: "landed", landing, files, notes: notes.filter((note) => typeof note === "string") };
}

/** Runs the session's check, if it has one, in a throwaway copy that holds `tree`. Gives a result if that ends the landing. */
async function checkMerged(context: Context, tree: string): Promise<LandingResult | undefined> {
  const { session, worktree, origin, files, forms, request } = context;
  const { check, place } = session.state.info;
  if (!check?.command) return undefined;
  // The user's installed dependencies are the newer ones, unless the session has changed what is needed.
  const source = files.some(({ file }) => NAMES_DEPENDENCIES.test(file)) ? worktree : origin;
  await using copy = await scratchCopy(source);
  using now = await snapshot({ root: copy.root, gitDir: source.gitDir, base: tree });
  const usersForms = formsOf(origin.root, await changesBetween(now, now.tree, tree));
  await applyTree(now, tree, { to: [...usersForms, ...forms] });
  const run = await runCheck(session, await session.project(), {
    purpose: "landing",
    place: placeInCopy(place, copy.root),
  });
  session.claim();
  session.log.record({ type: "check.ran", run });
  return run.passed || request.force ? undefined : { status: "check-failed", check: run };
}

/** Gives the prompt that has the agent settle the conflicts, which are then in its worktree. */
export const prepareResolving = (session: Session): Promise<string> =>
  withWorktree(session, async (worktree, origin) =>
    mergeForResolving(worktree, origin, await changeOf(session, worktree)),
  );
