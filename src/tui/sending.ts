// What becomes of the draft: a prompt, a shell command or a slash command. Text that is not sent comes back to it.
import type { Delivery } from "../session/events.ts";
import { shellWork, slashCommand } from "../session/typed.ts";
import type { App } from "./app.ts";
import { rememberRecent } from "../config/remembered.ts";

export async function submit(app: App, delivery: Delivery): Promise<void> {
  const { draft, commands } = app;
  // Whoever types /redo straight after /undo means the command, and sending the prompt would end the chance to redo.
  const { afterRefill } = draft;
  const command = commands.some(({ slash }) => slash?.some((name) => afterRefill === `/${name}`)) && afterRefill;
  // The first line's indent may be part of pasted code.
  const text = command || draft.text.replace(/^\s*\n/, "").trimEnd();
  if (!text) return;
  if (command) draft.resetToRefill();
  else draft.text = "";
  draft.addToHistory(text);
  send(app, text, delivery);
  await app.caughtUp;
}

export function send(app: App, text: string, delivery: Delivery = "steer"): void {
  app.inTurn(async () => {
    let used = false;
    try {
      used = await deliver(app, text, delivery);
    } finally {
      if (used) rememberRecent("prompts", text);
      else app.draft.restore(text);
    }
  });
}

/** Resolves with whether the text was used. */
async function deliver(app: App, text: string, delivery: Delivery): Promise<boolean> {
  const { backend, conversation } = app;
  const work = shellWork(text);
  if (work) {
    await backend.submit({ sessionID: await app.begin(), work, delivery });
    return true;
  }
  const { name = "", arguments: argument = "" } = slashCommand(text) ?? {};
  const own = app.commands.find(({ slash }) => slash?.includes(name));
  if (own) {
    await app.launch(() => own.run(app, argument));
    return true;
  }
  const content = await conversation.contentOf(text);
  if (!app.hasModel && !(await (await import("./actions/connect.ts")).ensureModel(app))) return false;
  const options = promptOptions(app, text);
  await backend.prompt({ sessionID: await app.begin(), ...content, ...options, delivery });
  return true;
}

/** What goes with a prompt's text: its pasted images, and the user's choices. */
export function promptOptions({ draft, conversation }: App, text: string) {
  const parts = draft.imagesIn(text).map((image) => ({ type: "attachment", ...image }) as const);
  return { parts, ...conversation.promptOptions };
}

export async function interrupt({ backend, conversation: { state } }: App): Promise<void> {
  if (state) await backend.interrupt({ sessionID: state.info.id });
}
