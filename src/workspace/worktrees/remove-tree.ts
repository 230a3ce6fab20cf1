import { chmodSync, lstatSync, readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { messageOf, Problem } from "../../base/errors.ts";

/** Deletes a folder of skiff's own, even if a program has left read-only folders in it, as Go's module cache does. */
export async function removeTree(folder: string): Promise<void> {
  const remove = () => rm(folder, { recursive: true, force: true });
  try {
    await remove().catch(() => {
      openFolders(Buffer.from(folder));
      return remove();
    });
  } catch (error) {
    throw new Problem(`Cannot delete ${folder} (${messageOf(error)}). Delete it yourself.`, "storage");
  }
}

/** No link is followed, and no file is changed, since either may lead to the user's own. Names need not be valid UTF-8. */
function openFolders(path: Buffer): void {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return;
  if ((stats.mode & 0o700) !== 0o700) chmodSync(path, stats.mode | 0o700);
  for (const name of readdirSync(path, "buffer")) openFolders(Buffer.concat([path, Buffer.from("/"), name]));
}
