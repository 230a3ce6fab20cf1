// Hands a landing's conflicts to the agent, and says afterwards how it has settled them.
import { Problem } from "../../base/errors.ts";
import { shellWord } from "../../base/text.ts";
import { type UnmarkedConflict, unsettledFiles, withAgentsVersions } from "../../workspace/worktrees/conflicts.ts";
import { formsOf } from "../../workspace/worktrees/forms.ts";
import { type Change, withChange } from "../../workspace/worktrees/landing.ts";
import { saveWorktree, type Worktree } from "../../workspace/worktrees/record.ts";
import { keepTrees } from "../../workspace/worktrees/remove.ts";
import { type Checkout, resolveName, snapshot, treeOf } from "../../workspace/worktrees/repository.ts";
import { applyTree, changesBetween, type Merge } from "../../workspace/worktrees/trees.ts";

const labelsOf = ({ resolving }: Worktree) => resolving?.labels ?? [];

const unmarkedIn = ({ resolving, base }: Worktree) => (resolving?.base === base ? resolving.unmarked : []);

export const unsettledIn = (worktree: Worktree, { from, to }: Change): Promise<string[]> =>
  unsettledFiles(worktree, from, to, labelsOf(worktree));

/** Merges the user's later work into the worktree, with conflicts marked. Gives the prompt that has the agent settle them. */
export async function mergeForResolving(worktree: Worktree, origin: Checkout, change: Change): Promise<string> {
  const base = await treeOf({ ...origin, base: change.from });
  const merge = await withChange(origin, base, change);
  const conflicts = [...new Set([...(await unsettledIn(worktree, change)), ...merge.conflicts])];
  if (!conflicts.length) throw new Problem("There is no conflict to resolve.");
  const { tree, unmarked } = await withAgentsVersions(origin, merge);
  const resolving = {
    labels: [...labelsOf(worktree), merge.labels.ours, merge.labels.theirs],
    base,
    unmarked: [...unmarkedIn(worktree).filter(({ file }) => !merge.conflicts.includes(file)), ...unmarked],
  };
  await keepTrees(worktree, { base, earlierBase: change.from, earlierWork: change.to });
  // Noted first, so that markers can never land, wherever this is cut short.
  saveWorktree({ ...worktree, resolving: { ...resolving, base: worktree.base } });
  using now = await snapshot(worktree);
  await applyTree(now, tree, { to: formsOf(origin.root, await changesBetween(origin, change.from, base)) });
  saveWorktree({ ...worktree, base, resolving });
  return [
    "The user has changed the project since you began, and those changes are now merged into your files. These conflict with your work:",
    ...conflicts.map((file) => `- ${file}: ${describeConflict(file, merge, unmarked)}`),
    "Between conflict markers, the user's side comes first and yours second. Settle each conflict so that both sides' aims hold, and leave no marker. A file without markers will land as you leave it, so keep, replace or delete it, and say why.",
  ].join("\n");
}

function describeConflict(file: string, merge: Merge, unmarked: UnmarkedConflict[]): string {
  const named = (text: string) =>
    text.replaceAll(` ${merge.labels.ours}`, " the user's side").replaceAll(` ${merge.labels.theirs}`, " your side");
  const reasons = merge.messages.filter(({ paths }) => paths.includes(file)).map(({ text }) => named(text));
  const { users, agents } = unmarked.find((one) => one.file === file) ?? {};
  if (/~[0-9a-f]{40}/.test(file)) reasons.push("Git has set it aside under this name. Rename it or delete it.");
  else if (users && agents)
    reasons.push(
      `Both sides changed it, and git cannot merge it. It holds your version. This prints the user's: git cat-file --filters --path=${shellWord(file)} ${users}`,
    );
  else if (users ?? agents) reasons.push(`It holds ${users ? "the user's" : "your"} version.`);
  else if (!reasons.length) reasons.push("It has conflict markers.");
  return reasons.join(" ");
}

/** What `work` has made of each conflict that had no markers, since nothing in the files shows that a choice was made. */
export async function choicesIn(worktree: Worktree, work: string): Promise<string[]> {
  const choices: string[] = [];
  for (const conflict of unmarkedIn(worktree)) {
    const chosen = await resolveName(worktree, `${work}:${conflict.file}`);
    choices.push(`${conflict.file} was in conflict: ${describeChoice(conflict, chosen)}.`);
  }
  return choices;
}

function describeChoice({ users, agents }: UnmarkedConflict, chosen: string | undefined): string {
  if (!chosen) return `${users ? "your" : "the session's"} version was deleted or moved`;
  if (chosen === users)
    return `your version was kept, ${agents ? "and the session's dropped" : "where the session had no such file"}`;
  const version = chosen === agents ? "the session's version" : "a new version";
  return users ? `${version} replaces yours` : `${version} was kept, where you had no such file`;
}
