// The session in view, or the one that the next prompt will start.
import { messageOf } from "../../base/errors.ts";
import { Conversation } from "../../client/conversation.ts";
import type { ModelRef } from "../../model/types.ts";
import type { Mode } from "../../policy/types.ts";
import { backend, isOnline, serverDirectory, whenOnline } from "./connection.ts";
import { goTo, route } from "./route.ts";
import { savedStore, Store } from "./store.ts";
import { attempt, showToast } from "./toasts.ts";

export interface Current {
  conversation: Conversation;
  /** Set from the moment that a session is asked for. Its state follows. */
  sessionID?: string;
  /** Resolves once the session and its choices are known, or `error` is set. */
  loaded?: Promise<unknown>;
  /** Why it cannot be shown. */
  error?: string;
}

/** Its value is set by `watchRoute`, before the first drawing. */
export const current = new Store<Current>(undefined!);

/** Where the next new session starts. It is not kept, so that each start of `skiff web` offers its own folder. */
let chosenDirectory: string | undefined;
const lastModel = savedStore<ModelRef | null>("model", null);

export function watchRoute(): void {
  route.subscribe(() => {
    if (route.value.sessionID !== current.value.sessionID) show(route.value.sessionID);
  });
  isOnline.subscribe(() => current.touch());
  backend.onNotice(({ message }) => showToast(message));
  backend.subscribe((event, state) => {
    const { conversation, sessionID } = current.value;
    if (!conversation.hear(event, state)) return;
    if (event.type === "warning") showToast(event.message);
    if (event.type === "deleted" && event.sessionID === sessionID) goTo({});
    // Trust that was just given can bring new agents and models, and a landing takes the worktree away.
    if (/^(run\.ended|land)/.test(event.type) && event.sessionID === sessionID) attempt(refreshChoices);
    current.touch();
  });
  show(route.value.sessionID);
}

export function show(sessionID?: string): void {
  const opened: Current = { conversation: new Conversation(backend, chosenDirectory ?? serverDirectory), sessionID };
  current.value = opened;
  opened.loaded = load(opened)
    .catch((error: unknown) => (opened.error = messageOf(error)))
    .finally(() => current.touch());
}

async function load({ conversation, sessionID }: Current): Promise<void> {
  await whenOnline();
  await conversation.open(sessionID);
  if (sessionID) {
    current.touch();
    // A session can still be read when its folder is gone or its config is broken.
    return conversation.refresh().catch((error: unknown) => void (conversation.noModel = messageOf(error)));
  }
  await conversation.refresh();
  // As in the terminal, a model that config names comes before the one that was picked last.
  const model = lastModel.value;
  if (!model || conversation.modelNamed) return;
  await conversation.useModel(model).catch(() => (lastModel.value = null));
}

export async function refreshChoices(): Promise<void> {
  await current.value.conversation.refresh();
  current.touch();
}

export function startIn(directory: string): void {
  chosenDirectory = directory;
  if (current.value.sessionID) goTo({});
  else show();
}

/** Goes on with the session that the conversation in view has just made, without loading it again. */
export function adopt(conversation: Conversation, sessionID: string): void {
  if (current.value.conversation !== conversation) return;
  current.value = { conversation, sessionID };
  goTo({ sessionID });
}

export async function setModel(model: ModelRef): Promise<void> {
  await current.value.conversation.useModel(model);
  lastModel.value = model;
  current.touch();
}

export function setAgent(name: string): Promise<void> {
  current.value.conversation.setAgent(name);
  return refreshChoices();
}

export async function setMode(mode: Mode | undefined): Promise<void> {
  await current.value.conversation.setMode(mode);
  await refreshChoices();
}
