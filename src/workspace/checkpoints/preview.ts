import { relative } from "node:path";
import type { FileChange, UndoPreview } from "../types.ts";
import { describeGit } from "./git-names.ts";
import { planUndo } from "./plan.ts";

/** What taking these changes back would do. Folders are left out, as they follow from their files. */
export async function previewOf(root: string, recorded: FileChange[], keep?: string[]): Promise<UndoPreview> {
  const { changes, kept, notes } = await planUndo(recorded, keep);
  const items = [...Map.groupBy(changes, ({ git }) => git)].flatMap(([git, own]): UndoPreview["items"] => {
    if (!git) {
      const files = own.filter(({ path }) => !path.endsWith("/"));
      return files.map(({ path, after }) => ({ path, action: after === null ? "remove" : "restore" }));
    }
    const detail = describeGit(own, (folder) => relative(root, folder)).join(", ");
    return detail ? [{ path: git, action: "git", detail }] : [];
  });
  return { items, kept, notes };
}
