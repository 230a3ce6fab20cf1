// The input that waits in a session's inbox, and taking it back into the draft.
import type { Input } from "../session/events.ts";
import { inputText, isUsers } from "../session/typed.ts";
import type { App } from "./app.ts";

async function takeBack({ backend, draft }: App, sessionID: string, input: Input): Promise<void> {
  await backend.reconsider({ sessionID, inputID: input.id });
  draft.restore(inputText(input));
}

export async function recallInput(app: App): Promise<void> {
  const { state } = app.conversation;
  const input = state?.inbox.findLast(isUsers);
  if (state && input) await takeBack(app, state.info.id, input);
}

/** What a run leaves in the inbox when it is stopped or fails would otherwise go out unasked with the next prompt. */
export async function recallStranded(app: App): Promise<void> {
  const { state } = app.conversation;
  if (!state || state.run) return;
  for (const input of state.inbox.filter(isUsers).reverse())
    await takeBack(app, state.info.id, input).catch((error: unknown) => {
      // Another terminal that shows the session may have taken it first.
      if (state.inbox.some(({ id }) => id === input.id)) throw error;
    });
}
