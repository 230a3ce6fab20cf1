// Turns changes to the files in a git folder into changes to what they mean: refs, HEAD and the index. A ref may move
// between a file of its own and `packed-refs` without changing, and some of what changes there is other people's.
import { readFileSync } from "node:fs";
import type { FileChange } from "../types.ts";
import { headIn, idIn, indexVersion, packedRefsIn, Refs, refVersion } from "./git-folder.ts";
import { BOOKKEEPING, CHECKOUT, nameInGit, STASH, STASH_LOG } from "./git-names.ts";
import { load, storedFile } from "./store.ts";
import { hashIn, isKind, sameVersion } from "./version.ts";

/** Changes outside git folders are passed on as they are. */
export function inGitsTerms(changes: FileChange[]): FileChange[] {
  return [...Map.groupBy(changes, ({ git }) => git)].flatMap(([git, own]) => (git ? translate(git, own) : own));
}

function translate(git: string, changes: FileChange[]): FileChange[] {
  const refs = new Refs(git);
  const isNew = changes.some(({ path, before }) => path === git && before === null);
  const refFiles = new Map<string, FileChange>();
  const translated: FileChange[] = [];
  const isLinked = refs.common !== git;
  for (const change of changes) {
    const isOwn = change.path.startsWith(git);
    const name = change.path.slice((isOwn ? git : refs.common).length);
    if (name === "packed-refs" || (name.startsWith("refs/") && readsAs(change, idIn))) refFiles.set(name, change);
    else if (!isOwn) continue;
    else if (name === "HEAD" && readsAs(change, headIn)) translated.push(mapped(change, headVersion));
    else if (name === "index") translated.push(mapped(change, (each) => indexVersion(each, loadContent(each), git)));
    else if (isNew || isWorthRecording(name, change)) translated.push(change);
  }

  const head = translated.find((change) => nameInGit(change) === "HEAD");
  const ownBranches = [refVersion(refs.head()), head?.before];
  const elsewhere = refFiles.size ? refs.checkedOutElsewhere() : undefined;
  let stash: FileChange | undefined;
  for (const change of refChanges(refs, refFiles)) {
    const name = nameInGit(change);
    if (isLinked && name === STASH) stash = change;
    // Bringing back a deleted ref moves nobody's.
    else if (isNew || change.after === null) translated.push(change);
    // A remote's refs mirror the remote, which undo does not change.
    else if (name.startsWith("refs/remotes/") || elsewhere!.has(name)) continue;
    else if (!isLinked || ownBranches.includes(refVersion(name))) translated.push(change);
    // Someone in another worktree may have moved it, so undo only says where it was.
    else if (change.before && /^refs\/(heads|tags)\//.test(name)) translated.push({ ...change, shared: true });
  }
  const stashLog = isLinked ? changes.find(({ path }) => path === refs.common + STASH_LOG) : undefined;
  if (stashLog) translated.push(...lostStashes(refs.common, stashLog, stash));
  const real = translated.filter(({ before, after }) => !sameVersion(before, after));
  return withAnchors(refs, refs.head(), real);
}

/**
 * All worktrees share one list of stashes, so a new stash may be anyone's, and only a loss is recorded. If stashes were
 * both lost and added, putting the old list back could take someone's.
 */
function lostStashes(common: string, list: FileChange, ref: FileChange | undefined): FileChange[] {
  const idsIn = (version: string | null) => new Set(textIn(version).match(/(?<=^[0-9a-f]+ )[0-9a-f]+/gm));
  const [before, after] = [idsIn(list.before), idsIn(list.after)];
  if (before.isSubsetOf(after)) return [];
  const shared = !after.isSubsetOf(before) || undefined;
  const both = ref ? [list, { ...ref, path: common + STASH }] : [list];
  return both.map((change) => ({ ...change, git: common, shared }));
}

/**
 * The index and a rebase or merge in progress make sense only on the commit that was checked out. So HEAD and its branch
 * are recorded with them, as changes that change nothing, and a later undo can tell whether they have moved.
 */
export function withAnchors(refs: Refs, head: string | undefined, changes: FileChange[]): FileChange[] {
  const { git } = refs;
  const names = new Set(changes.map(nameInGit));
  if (!head || !names.values().some((name) => CHECKOUT.test(name))) return changes;
  const anchors = new Map([["HEAD", refVersion(head)]]);
  if (head.startsWith("refs/")) anchors.set(head, refVersion(refs.get(head)));
  const missing = [...anchors].filter(([name]) => !names.has(name));
  return [
    ...changes,
    ...missing.map(([name, version]) => ({ path: git + name, before: version, after: version, git })),
  ];
}

/** Of git's bookkeeping, only what is lost matters. A reflog that has merely grown is left to tell the whole story. */
function isWorthRecording(name: string, { before, after }: FileChange): boolean {
  if (!BOOKKEEPING.test(name) || after === null || name === STASH_LOG) return true;
  return name.startsWith("logs/") && isKind("file", before) && !textIn(after).startsWith(textIn(before));
}

function refChanges(refs: Refs, files: Map<string, FileChange>): FileChange[] {
  if (!files.size) return [];
  const packing = files.get("packed-refs");
  files.delete("packed-refs");
  const packed = (side: "before" | "after") => (packing ? packedRefsIn(textIn(packing[side])) : refs.packed);
  const [packedBefore, packedAfter] = [packed("before"), packed("after")];
  const repacked = packing ? [...packedBefore.keys(), ...packedAfter.keys()] : [];
  const names = new Set([
    ...files.keys(),
    ...repacked.filter((name) => packedBefore.get(name) !== packedAfter.get(name)),
  ]);
  return Array.from(names, (name) => {
    const file = files.get(name);
    const loose = (side: "before" | "after") => (file ? idIn(textIn(file[side])) : refs.loose(name));
    return {
      path: refs.git + name,
      before: refVersion(loose("before") ?? packedBefore.get(name)),
      after: refVersion(loose("after") ?? packedAfter.get(name)),
      git: refs.git,
    };
  });
}

const readsAs = ({ before, after }: FileChange, read: (text: string) => string | undefined) =>
  [before, after].every((version) => version === null || read(textIn(version)) !== undefined);

const headVersion = (version: string) => refVersion(headIn(textIn(version)))!;

const mapped = (change: FileChange, map: (version: string) => string): FileChange => ({
  ...change,
  before: change.before && map(change.before),
  after: change.after && map(change.after),
});

function loadContent(version: string | null): Buffer | undefined {
  const hash = hashIn(version);
  if (!hash) return undefined;
  return isKind("sampled", version) ? readFileSync(storedFile(hash)) : load(hash);
}

const textIn = (version: string | null) => loadContent(version)?.toString() ?? "";
