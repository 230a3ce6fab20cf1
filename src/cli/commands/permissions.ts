// `skiff permissions`: the "always" answers that are saved for a project.
import { Problem } from "../../base/errors.ts";
import { stdout } from "../../base/output.ts";
import { oneLine } from "../../base/text.ts";
import { describeGrant } from "../../policy/wording.ts";
import { localBackend } from "../../session/backend/local.ts";
import { defineCommand } from "../command.ts";

const DIR_FLAG = { dir: { value: "DIR", help: "A directory of the project" } } as const;
const NONE = "No approval is saved for this project.";

export const list = defineCommand({
  flags: {
    ...DIR_FLAG,
    format: { value: "FORMAT", choices: ["default", "json"], help: "json prints an array" },
  },
  details: "They hold in every session and worktree of the project. `skiff permissions revoke ID` takes one back.",
  async run(_, { dir = ".", format }) {
    const approvals = await localBackend().approvals({ directory: dir });
    if (format === "json") return stdout.line(JSON.stringify(approvals, null, 2));
    if (!approvals.length) return stdout.line(NONE);
    for (const approval of approvals) stdout.line(`${approval.id}  ${oneLine(describeGrant(approval))}`);
  },
});

export const revoke = defineCommand({
  words: "[ID]",
  flags: {
    all: { help: "Revoke all that are saved for the project" },
    ...DIR_FLAG,
  },
  details: "It holds at once, also in sessions that are running.",
  async run([given], { all, dir: directory = "." }) {
    if (!given === !all) throw new Problem("Give either --all or an id, which `skiff permissions list` shows.");
    const backend = localBackend();
    const ids = given ? [given] : (await backend.approvals({ directory })).map(({ id }) => id);
    if (!ids.length) stdout.line(NONE);
    for (const id of ids)
      stdout.line(`Revoked: ${oneLine(describeGrant(await backend.revokeApproval({ directory, id })))}`);
  },
});
