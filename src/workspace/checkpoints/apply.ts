// Carries out a plan. Every path is checked just before it is written and replaced in one step, so the same plan can
// be applied again after a kill or a full disk, and finishes the job.
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { codeOf, messageOf } from "../../base/errors.ts";
import { realPath } from "../../base/real-path.ts";
import { causeOf } from "../files.ts";
import { startGit } from "../git.ts";
import type { FileChange, Kept } from "../types.ts";
import { writeAtomic } from "../write-atomic.ts";
import { PRUNED } from "./decision.ts";
import { commonFolderOf, headText, namesIn } from "./git-folder.ts";
import { isRefChange, nameInGit, shortValue } from "./git-names.ts";
import { contentHashOf } from "./moves.ts";
import { caseless, isAt, CurrentVersions } from "./current-versions.ts";
import { copyWithTime, hashOf, linkOrCopy, load, storedFile } from "./store.ts";
import { LARGEST_HASHED, lstatOf, parseVersion } from "./version.ts";

const CHANGED_MEANWHILE = "it has been changed since";

/** `changes` are sorted by path. Returns those that were not made. */
export async function applyChanges(changes: FileChange[]): Promise<Kept[]> {
  const kept = await applyInOrder(changes);
  // The files that went last may have made the room that the others lacked.
  return kept.some(({ failed }) => failed) ? applyInOrder(changes) : kept;
}

async function applyInOrder(changes: FileChange[]): Promise<Kept[]> {
  const kept: Kept[] = [];
  /** Contents that did not get back to their place, so that a moved copy of one must stay. */
  const stranded = new Set<string | undefined>();
  let count = 0;
  const each = async (some: FileChange[], work: (change: FileChange) => string | undefined | void) => {
    for (const change of some) {
      // A long restore must not stall a server.
      if (++count % 256 === 0) await Bun.sleep(0);
      const before = kept.length;
      try {
        const reason = work(change);
        if (reason) kept.push({ path: change.path, reason });
      } catch (error) {
        const reason =
          causeOf(error) ?? messageOf(error).replace(`Cannot write ${change.path}: `, "").replace(/\.$/, "");
        kept.push({ path: change.path, reason, failed: true });
      }
      if (kept.length > before) stranded.add(contentHashOf(change.after) ?? "");
    }
  };

  const real = changes.filter(({ before, after }) => before !== after);
  const { refs = [], reflogs = [], leaving = [], arriving = [] } = Object.groupBy(real, phaseOf);
  // Files come back before others go, except for those that are in the way.
  const taken = new Set(arriving.map(({ path }) => caseless(path)));
  const { first = [], last = [] } = Object.groupBy(leaving.reverse(), ({ path }) =>
    isInTheWay(caseless(path), taken) ? "first" : "last",
  );
  await each(first, applyOne);
  await each(arriving, applyOne);
  await each(last, (change) =>
    stranded.has(contentHashOf(change.before))
      ? "its content could not go back to where it came from"
      : applyOne(change),
  );
  for (const [git, own] of Map.groupBy(refs, (change) => change.git!)) kept.push(...(await updateRefs(git, own)));
  // Git has just added to the reflogs, so they cannot be checked against the plan.
  const keptPaths = new Set(kept.map(({ path }) => path));
  const due = reflogs.filter((change) => !keptPaths.has(change.git + nameInGit(change).slice("logs/".length)));
  await each(due, ({ path, after }) => (after ? putBack(path, after) : fs.rmSync(path, { force: true })));
  await each(arriving.filter(({ path }) => path.endsWith("/") && !keptPaths.has(path)).reverse(), setFolderMode);
  return kept;
}

function phaseOf(change: FileChange) {
  const name = change.git ? nameInGit(change) : "";
  if (isRefChange(change) && name !== "HEAD") return "refs";
  if (change.after === null) return "leaving";
  return name.startsWith("logs/") && !name.endsWith("/") ? "reflogs" : "arriving";
}

function isInTheWay(path: string, taken: Set<string>): boolean {
  for (let part = path; part !== dirname(part); part = dirname(part)) if (taken.has(part)) return true;
  return false;
}

/** Returns the reason for leaving the path as it is, if there is one. */
function applyOne(change: FileChange): string | undefined {
  const { path, before, after } = change;
  const folder = dirname(path);
  if (realPath(folder) !== folder) return after === null ? undefined : "its folder has since become a link";
  const found = new CurrentVersions().versionOf(change);
  // A disk that ignores case may, for a moment, still claim to have a file that was removed under another spelling.
  const isPhantom = found !== null && before === null && !isListed(path);
  const current = isPhantom ? null : found;
  if (isAt(path, current, after)) return undefined;
  if (path.endsWith("/")) return void (after === null ? removeIfEmpty(path) : makeFolder(path));
  if (!isAt(path, current, before)) return CHANGED_MEANWHILE;
  if (after === null) fs.unlinkSync(path);
  else putBack(path, after, current !== null);
  return undefined;
}

const isListed = (path: string) => namesIn(dirname(path)).some((name) => caseless(name) === caseless(basename(path)));

function removeIfEmpty(folder: string): void {
  try {
    fs.rmdirSync(folder);
  } catch (error) {
    if (codeOf(error) !== "ENOTEMPTY") throw error;
  }
}

/** It is open to its owner until its contents are back. */
function makeFolder(path: string): void {
  fs.mkdirSync(path, { recursive: true });
  const { mode } = fs.statSync(path);
  if ((mode & 0o700) !== 0o700) fs.chmodSync(path, mode | 0o700);
}

function setFolderMode({ path, after }: FileChange): void {
  const version = parseVersion(after!);
  if (version.kind === "folder" && (fs.statSync(path).mode & 0o7777) !== version.mode) fs.chmodSync(path, version.mode);
}

/** Gives a path a file's or a link's version. `mayExist` is false if it is known to have no file. */
export function putBack(path: string, name: string, mayExist = true): void {
  const version = parseVersion(name);
  const present = lstatOf(path);
  if (present?.isDirectory()) throw new Error("a folder now stands in its place");
  // The name is always the same, so that a second try clears away what a killed one left.
  const temporary = join(dirname(path), `.skiff-${hashOf(path).slice(0, 12)}.tmp`);
  fs.rmSync(temporary, { force: true });
  if (version.kind === "ref") return writeAtomic(path, headText(version.value), { temporary });
  if (!("hash" in version)) throw new Error(PRUNED);
  const isWhole = version.kind === "sampled" || version.kind === "object";
  const content = isWhole ? undefined : load(version.hash);
  if (!isWhole && !content) throw new Error(PRUNED);
  const isOrdinary =
    !present || (mayExist && present.isFile() && present.mode & 0o200 && present.size <= LARGEST_HASHED);
  if (version.kind === "file" && isOrdinary) return writeAtomic(path, content!, { mode: version.mode, temporary });

  // A link, a read-only file or a large one, of which the store may hold a hard link, is replaced and never written to.
  fs.mkdirSync(dirname(path), { recursive: true });
  try {
    if (version.kind === "link") fs.symlinkSync(content!, temporary);
    else if (version.kind === "object") linkOrCopy(storedFile(version.hash), temporary);
    else {
      if (content) fs.writeFileSync(temporary, content, { mode: 0o600, flush: true });
      else copyWithTime(storedFile(version.hash), temporary);
      fs.chmodSync(temporary, version.mode);
    }
    fs.renameSync(temporary, path);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}

/** Git does this, since it takes the locks, checks that the commits exist and writes the reflogs. */
async function updateRefs(git: string, changes: FileChange[]): Promise<Kept[]> {
  const kept: Kept[] = [];
  const disk = new CurrentVersions();
  const due = changes.filter((change) => {
    const current = disk.versionOf(change);
    if (current !== change.before && current !== change.after)
      kept.push({ path: change.path, reason: CHANGED_MEANWHILE });
    return current === change.before;
  });
  // A branch `a` has to go before `a/b` can come.
  for (const batch of [due.filter(({ after }) => after === null), due.filter(({ after }) => after !== null)]) {
    if (!batch.length || (await updateTogether(git, batch))) continue;
    for (const change of batch) {
      if (await updateTogether(git, [change])) continue;
      const what = change.after ? `set it to ${shortValue(change.after)}` : "delete it";
      const reason = `git would not ${what}. It may be locked, or the commit may be gone`;
      kept.push({ path: change.path, reason, failed: true });
    }
  }
  return kept;
}

async function updateTogether(git: string, changes: FileChange[]): Promise<boolean> {
  const lines = changes.map((change) => {
    const [name, from, to] = [nameInGit(change), change.before?.slice(4), change.after?.slice(4)];
    if (!from) return `create ${name}\0${to}\0`;
    return to ? `update ${name}\0${to}\0${from}\0` : `delete ${name}\0${from}\0`;
  });
  try {
    const folder = lstatOf(git) ? git : commonFolderOf(git);
    const args = [`--git-dir=${folder}`, "update-ref", "-m", "skiff undo", "--no-deref", "--stdin", "-z"];
    const child = startGit(folder, args, "pipe");
    await Promise.allSettled([child.stdin.write(lines.join("")), child.stdin.end()]);
    return (await child.exited) === 0;
  } catch {
    return false;
  }
}
