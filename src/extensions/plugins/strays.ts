// A program that a plugin leaves running holds skiff's stdout or stderr open, so a script that reads them would never end.
import { attempt } from "../../base/attempt.ts";
import { listProcesses, type ProcessRow } from "../../workspace/process-table.ts";

/** skiff's own programs, and those that a plugin starts as `detached`, are in other process groups and are left alone. */
export function endStraysAtExit(): void {
  // A process that is older than skiff is not a plugin's, such as the reader in `exec skiff > >(tee log)`.
  const inherited = new Set(descendantsOf(process.pid, listProcesses()).map(({ pid }) => pid));
  process.on("exit", () => {
    const running = listProcesses();
    const ownGroup = running.find(({ pid }) => pid === process.pid)?.group;
    const candidates = running.filter(({ pid, group }) => group === ownGroup && !inherited.has(pid));
    // One may have ended after the listing.
    for (const { pid } of descendantsOf(process.pid, candidates)) attempt(() => process.kill(pid, "SIGTERM"));
  });
}

const descendantsOf = (ancestor: number, rows: ProcessRow[]): ProcessRow[] =>
  rows.filter(({ parent }) => parent === ancestor).flatMap((child) => [child, ...descendantsOf(child.pid, rows)]);
