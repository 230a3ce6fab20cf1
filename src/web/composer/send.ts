// What becomes of a draft: a prompt, a shell command or a slash command.
import { Problem } from "../../base/errors.ts";
import type { Conversation } from "../../client/conversation.ts";
import type { Delivery } from "../../session/events.ts";
import { shellWork, slashCommand } from "../../session/typed.ts";
import { allCommands } from "../commands.ts";
import { beginSessions } from "../sessions/setup.ts";
import { backend } from "../state/connection.ts";
import { adopt, current } from "../state/current.ts";
import { type DraftFile, draftOf, restoreDraft } from "../state/drafts.ts";
import { refreshSessions } from "../state/sessions.ts";
import { Store } from "../state/store.ts";
import { connectProvider } from "./models.ts";

/** A first prompt is on its way, which can take a moment if worktrees have to be made. */
export const isStarting = new Store(false);

/** The box is emptied at once, and whatever was not sent comes back to it. */
export async function sendDraft(delivery: Delivery): Promise<void> {
  const { sessionID } = current.value;
  const draft = draftOf(sessionID);
  // The first line's indent may be part of pasted code.
  const text = draft.text.value.replace(/^\s*\n/, "").trimEnd();
  const files = draft.files.value;
  if ((!text && !files.length) || isStarting.value) return;

  const { name, arguments: argument } = slashCommand(text) ?? {};
  const own = allCommands().find((command) => command.name === name);
  if (own) {
    draft.text.value = "";
    return void (await own.run(argument));
  }
  // The draft stays in its box while a provider is connected, which may take the user away from the page.
  if (!hasModel() && !shellWork(text))
    return (await findModel()) && current.value.sessionID === sessionID ? sendDraft(delivery) : undefined;

  draft.text.value = "";
  draft.files.value = [];
  isStarting.value = !sessionID;
  const { conversation } = current.value;
  let isSent = false;
  try {
    await deliver(text, files, delivery);
    isSent = true;
  } finally {
    isStarting.value = false;
    const shownID = conversation.state?.info.id ?? sessionID;
    if (shownID && !sessionID) {
      // What was typed meanwhile goes along to the new session's box.
      restoreDraft(shownID, draft.text.value);
      draft.text.value = "";
      adopt(conversation, shownID);
      void refreshSessions();
    }
    if (!isSent) {
      restoreDraft(shownID, text);
      draftOf(shownID).files.value = [...files, ...draftOf(shownID).files.value];
    }
  }
}

const hasModel = () => current.value.conversation.chosen !== undefined;

async function loadedConversation(): Promise<Conversation> {
  const { conversation, loaded } = current.value;
  await loaded;
  if (current.value.error) throw new Problem(current.value.error);
  return conversation;
}

/** Resolves with whether there is now a model that the user has chosen. */
async function findModel(): Promise<boolean> {
  const conversation = await loadedConversation();
  if (!hasModel()) await conversation.refresh();
  if (!hasModel() && conversation.modelNamed) throw new Problem(conversation.noModel!);
  if (!hasModel()) await connectProvider();
  return hasModel();
}

async function deliver(text: string, files: DraftFile[], delivery: Delivery): Promise<unknown> {
  const conversation = await loadedConversation();
  const inEach = async (send: (sessionID: string) => unknown) =>
    Promise.all((await beginSessions(conversation)).map(send));
  const work = shellWork(text);
  if (work && !files.length) return inEach((sessionID) => backend.submit({ sessionID, work, delivery }));
  const parts = files.map((file) => ({ type: "attachment", ...file }) as const);
  const request = { ...(await conversation.contentOf(text)), ...conversation.promptOptions, parts, delivery };
  return inEach((sessionID) => backend.prompt({ ...request, sessionID }));
}
