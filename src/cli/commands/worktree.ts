// `skiff worktree`: the checkouts that sessions have worked in.
import { columns, stderr, stdout } from "../../base/output.ts";
import { oneLine, plural } from "../../base/text.ts";
import { changedLines } from "../../present/status.ts";
import { localBackend } from "../../session/backend/local.ts";
import { defineCommand } from "../command.ts";

export const list = defineCommand({
  async run() {
    const backend = localBackend();
    const worktrees = await backend.worktrees({ directory: process.cwd() });
    if (!worktrees.length) return stderr.line("This repository has no worktree of skiff's.");
    const rows = worktrees.map(async ({ name, root, size, unlanded }) => {
      const [newest] = await backend.list({ root, limit: 1 });
      const work = unlanded.length ? `${plural(unlanded.length, "file")} ${changedLines(size)}` : "none";
      return [name, work, newest?.id ?? "", root].map(oneLine);
    });
    stdout.line(columns([["Worktree", "Not landed", "Session", "Folder"], ...(await Promise.all(rows))]));
    if (worktrees.some(({ unlanded }) => unlanded.length)) stderr.line("To land a worktree's work: skiff land NAME");
  },
});

export const remove = defineCommand({
  words: "NAME…",
  flags: { force: { help: "Also if it holds work that has not landed, which is then lost" } },
  details: "Its sessions stay. One that goes on gets a new worktree.",
  async run(names, { force }) {
    const backend = localBackend();
    for (const name of names) {
      await backend.removeWorktree({ directory: process.cwd(), name, force });
      stdout.line(`Removed the worktree ${oneLine(name)}`);
    }
  },
});
