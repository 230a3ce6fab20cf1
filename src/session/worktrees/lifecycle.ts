// A session's worktree: made for it, gone once it holds no work, and made again if the session goes on.
import { existsSync, mkdirSync } from "node:fs";
import { join, relative } from "node:path";
import { Problem } from "../../base/errors.ts";
import { withLock } from "../../base/file-lock.ts";
import { type Place, repositoryOf } from "../../base/paths.ts";
import { atMost } from "../../base/text.ts";
import { findPlace } from "../../config/place.ts";
import type { Config } from "../../config/types.ts";
import { openWorktree, remakeWorktree, type WorktreeRequest } from "../../workspace/worktrees/create.ts";
import {
  isPresent,
  originsOf,
  type Worktree,
  worktreeAt,
  worktreeLock,
  worktreesOf,
} from "../../workspace/worktrees/record.ts";
import { removeFolder, unlandedFiles } from "../../workspace/worktrees/remove.ts";
import { treeOf } from "../../workspace/worktrees/repository.ts";
import { type ChangeSize, sizeBetween } from "../../workspace/worktrees/trees.ts";
import type { DoomedWorktree, WorktreeInfo } from "../../present/work-shapes.ts";
import { isAlive } from "../owner.ts";
import type { Runtime } from "../runtime.ts";
import type { SessionInfo } from "../state.ts";

const NAMED_FILES = 5;

/** Opens a worktree of the config's project, and gives the folder in it that matches the config's directory. */
export async function enterWorktree(runtime: Runtime, config: Config, request: WorktreeRequest): Promise<string> {
  const { place, settings } = config;
  const { root } = noteMade(runtime, place, await openWorktree(place, { ...request, setup: settings.worktree?.setup }));
  const directory = join(root, relative(place.root, place.directory));
  mkdirSync(directory, { recursive: true });
  return directory;
}

function noteMade(runtime: Runtime, { directory }: Place, worktree: Worktree): Worktree {
  const { root, leftOut } = worktree;
  if (leftOut.length) runtime.notify(directory, `Ignored and over 10 MB, so not in the worktree: ${someOf(leftOut)}`);
  runtime.usedWorktrees.add(root);
  return worktree;
}

/** The folder that a place in a worktree was copied from. Undefined for any other place. */
export function originOf({ root, directory }: Place): string | undefined {
  const origin = originsOf(root).find(existsSync);
  return origin && [join(origin, relative(root, directory)), origin].find(existsSync);
}

/** Before a run: a worktree that has gone is made again, from the user's files as they now stand. */
export async function reenterWorktree(runtime: Runtime, place: Place, config: () => Promise<Config>): Promise<void> {
  const worktree = worktreeAt(place.root);
  if (!worktree) return;
  runtime.usedWorktrees.add(place.root);
  if (!isPresent(worktree)) await enterWorktree(runtime, await config(), { name: worktree.name });
}

export const isInUse = (runtime: Runtime, root: string): boolean =>
  runtime.store.list({ root }).some(({ owner }) => owner && isAlive(owner));

const hasSession = ({ store }: Runtime, root: string) => store.list({ root, limit: 1 }).length > 0;

/** Names what the worktree holds that has not landed. */
export function unlandedIn({ store }: Runtime, worktree: Worktree): Promise<string[]> {
  const facts = store.list({ root: worktree.root }).flatMap(({ id }) => store.factsOf(id, "files.changed"));
  // What a command did to an ignored file is marked so, and what a file tool did is not.
  const edits = facts.flatMap(({ changes }) => changes).filter(({ ignored, path }) => !ignored && !path.endsWith("/"));
  return unlandedFiles(worktree, [...new Set(edits.map(({ path }) => path))]);
}

/** The caller holds its lock. Resolves with the files that kept it. */
export async function removeIfUnchanged(runtime: Runtime, worktree: Worktree): Promise<string[]> {
  const unlanded = await unlandedIn(runtime, worktree);
  if (unlanded.length || worktree.kept || isInUse(runtime, worktree.root)) return unlanded;
  await removeFolder(worktree, { forget: !hasSession(runtime, worktree.root) });
  return [];
}

export async function leaveWorktree(runtime: Runtime, root: string): Promise<void> {
  if (!worktreeAt(root)) return;
  await withLock(worktreeLock(root), async () => {
    const worktree = worktreeAt(root);
    if (worktree) await removeIfUnchanged(runtime, worktree);
  });
}

/** Says what would be lost with the worktree, if anything may be. */
async function lossWith(runtime: Runtime, worktree: Worktree): Promise<string | undefined> {
  try {
    const unlanded = await unlandedIn(runtime, worktree);
    if (!unlanded.length) return undefined;
    return `The worktree ${worktree.name} holds work that has not landed: ${someOf(unlanded)}.`;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return `The worktree ${worktree.name} may hold work that has not landed. ${error.message}`;
  }
}

/** Refuses to go on if the worktree at `root` holds work that has not landed, or if that cannot be told. */
export async function requireLanded(runtime: Runtime, root: string, advice: string): Promise<void> {
  const worktree = worktreeAt(root);
  const loss = worktree && (await lossWith(runtime, worktree));
  if (loss) throw new Problem(`${loss} ${advice}`, "busy");
}

export async function doomedWorktrees(runtime: Runtime, sessionID: string): Promise<DoomedWorktree[]> {
  const worktrees = (await runtime.worktreesToRemove(sessionID, true)).flatMap((root) => worktreeAt(root) ?? []);
  return Promise.all(worktrees.map(async (one) => ({ name: one.name, loss: await lossWith(runtime, one) })));
}

/** The roots of the worktrees that only these sessions use, and that go with them. */
export function worktreesOnlyOf(runtime: Runtime, sessions: SessionInfo[]): string[] {
  const isAmongThem = ({ id }: SessionInfo) => sessions.some((one) => one.id === id);
  return [...new Set(sessions.map(({ place }) => place.root))].filter(
    (root) => worktreeAt(root) && !worktreeAt(root)!.kept && runtime.store.list({ root }).every(isAmongThem),
  );
}

/** A worktree is named by its name or by its folder. */
export function worktreeNamed(directory: string, wanted: string): Worktree {
  const found = worktreesOf(repositoryOf(findPlace(directory))).find(({ name, root }) => [name, root].includes(wanted));
  if (!found) throw new Problem(`There is no worktree ${wanted}. \`skiff worktree list\` shows them.`, "not-found");
  return found;
}

/** Runs `discard` with the worktree's lock, unless it is in use or, without `force`, holds work. */
function discarding(runtime: Runtime, root: string, force: boolean, discard: (worktree: Worktree) => Promise<void>) {
  return withLock(worktreeLock(root), async () => {
    const worktree = worktreeAt(root);
    if (!worktree) return;
    if (isInUse(runtime, root)) throw new Problem(`A session is working in ${worktree.name}. Stop it first.`, "busy");
    if (!force) await requireLanded(runtime, root, "Land it, or add --force to throw it away.");
    await discard(worktree);
  });
}

export const discardWorktree = (runtime: Runtime, root: string, force = false): Promise<void> =>
  discarding(runtime, root, force, (worktree) => removeFolder(worktree, { forget: !hasSession(runtime, root) }));

/** `config` is that of the checkout that it came from. */
export const resetWorktree = (runtime: Runtime, { place, settings }: Config, root: string, force = false) =>
  discarding(runtime, root, force, async (worktree) => {
    if (!isPresent(worktree)) throw new Problem(`The worktree ${worktree.name} has been removed.`, "not-found");
    noteMade(runtime, place, await remakeWorktree(worktree, settings.worktree?.setup));
  });

/** Undefined unless there is a worktree of skiff's at `root`. */
export async function sizeOfWork(root: string): Promise<ChangeSize | undefined> {
  const worktree = worktreeAt(root);
  return worktree && isPresent(worktree) ? sizeOf(worktree) : undefined;
}

const sizeOf = async (worktree: Worktree) => sizeBetween(worktree, worktree.base, await treeOf(worktree));

async function describeWorktree(runtime: Runtime, worktree: Worktree): Promise<WorktreeInfo> {
  const { name, root, origin } = worktree;
  return { name, root, origin, size: await sizeOf(worktree), unlanded: await unlandedIn(runtime, worktree) };
}

export const listWorktrees = (runtime: Runtime, directory: string, name?: string): Promise<WorktreeInfo[]> =>
  Promise.all(
    worktreesOf(repositoryOf(findPlace(directory)))
      .filter((worktree) => isPresent(worktree) && worktree.name === (name ?? worktree.name))
      .map((worktree) => describeWorktree(runtime, worktree)),
  );

export const someOf = (names: string[]): string => atMost(NAMED_FILES, names).join(", ");
