// What the user has allowed beyond the rules: approvals that are saved for the project, and opened folders.
import { Problem } from "../../base/errors.ts";
import { describeGrant } from "../../policy/wording.ts";
import type { App } from "../app.ts";
import { tilde } from "../draw/text.ts";
import { pick } from "../panels/picker.ts";

export async function addFolder(app: App, path: string): Promise<void> {
  if (!path) throw new Problem("Name the folder, as in /add-dir ../library");
  const [folder] = await app.conversation.addFolders([path.replace(/^(["'])(.*)\1$/, "$2")]);
  app.say("info", `This session may now read and write ${tilde(folder!)}. /permissions takes that back.`);
}

export async function listPermissions(app: App, query: string): Promise<void> {
  const { backend, conversation } = app;
  const { existingDirectory: directory, folders } = conversation;
  const saved = (await backend.approvals({ directory })).map((approval) => ({
    label: describeGrant(approval, tilde),
    detail: "in this project",
    revoke: () => backend.revokeApproval({ directory, id: approval.id }),
  }));
  const opened = folders.map((folder) => ({
    label: `reading and writing in ${tilde(folder)}`,
    detail: "in this session",
    revoke: () => conversation.revokeFolder(folder),
  }));
  const items = [...saved, ...opened].map((item) => ({ ...item, value: item }));
  if (!items.length)
    return app.say("info", "No approval is saved for this project. /mode chooses what is asked about.");
  const chosen = await pick(app, { title: "Always allowed", note: "Pick one to revoke it.", items, query });
  if (!chosen) return;
  await chosen.revoke();
  app.say("info", `Revoked: ${chosen.label}`);
}
