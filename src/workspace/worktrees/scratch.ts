import { existsSync, mkdirSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { log } from "../../base/log.ts";
import { realPath } from "../../base/real-path.ts";
import { copyProject } from "./copy-project.ts";
import { removeTree } from "./remove-tree.ts";
import { type Checkout, git } from "./repository.ts";

/** A throwaway copy of a project, for running something that must not touch the real one. */
export async function scratchCopy(from: Checkout | { root: string }): Promise<{ root: string } & AsyncDisposable> {
  const folder = realPath(mkdtempSync(join(tmpdir(), "skiff-scratch-")));
  const root = join(folder, basename(from.root) || "project");
  // What cannot be deleted, such as a container's files, must not cost the result of what ran there.
  const discard = () => removeTree(folder).catch((error: unknown) => log("WARN", messageOf(error)));
  try {
    if ("gitDir" in from) {
      // Builds and tests often ask git about the project. This clone borrows the history, and leaves no trace in it.
      await git({ root: folder }, ["clone", "--quiet", "--shared", "--no-checkout", from.gitDir, root]);
      if (existsSync(join(from.gitDir, "index"))) await git({ root }, ["reset", "--quiet"]);
    } else mkdirSync(root);
    await copyProject(from, root);
    return { root, [Symbol.asyncDispose]: discard };
  } catch (error) {
    await discard();
    throw error;
  }
}
