// Where a key or a paste goes: to an open panel, the completion list, a command, or else the draft.
import type { App } from "./app.ts";
import { LEADER } from "./keymap.ts";
import type { Key } from "./terminal/keys.ts";

const IMAGE_PATH = /^\s*['"]?(file:\/\/|[/~.])[^\n\r]*\.(png|jpe?g|gif|webp)['"]?\s*$/i;

/** These work whatever is open. */
const EVERYWHERE = new Set(["terminal_suspend"]);
/** These work while a request waits, too. */
const BESIDE_ASKS = new Set(["permission_mode", "app_exit", "session_diff"]);

export function handleKey(app: App, key: Key): void {
  const { keymap, panel, draft, completion, leading } = app;
  if (!key.name && !key.text) return;
  app.flash("");
  const canLead = !panel || panel === app.asks.panel;
  if (!leading && canLead && keymap.leaders.includes(key.name)) return app.lead(true);

  const run = (id?: (id: string) => boolean) => {
    const bound = keymap.bound(leading ? LEADER + key.name : key.name);
    const command = bound.find((one) => id?.(one.id) !== false && one.when?.(app) !== false);
    if (command) app.attempt(() => command.run(app, ""));
    return command !== undefined;
  };
  if (leading) {
    run(panel && ((id) => BESIDE_ASKS.has(id)));
    return app.lead(false);
  }
  if (panel) return run((id) => EVERYWHERE.has(id)) ? undefined : panel.key(key);

  if (!completion.key(key) && !run()) draft.handleInput(key.sequence);
  completion.update(key.text !== "" || key.name === "backspace");
  app.asks.typed();
}

export function handlePaste(app: App, text: string): void {
  if (app.panel) return app.panel.paste?.(text);
  // A terminal pastes a dropped file as its path, and an image on the clipboard as nothing.
  if (!text) app.inTurn(async () => (await import("./actions/outside.ts")).pasteClipboard(app));
  else if (IMAGE_PATH.test(text)) app.attempt(async () => (await import("./actions/outside.ts")).pastePath(app, text));
  else {
    app.draft.paste(text);
    const key = app.keymap.label("input_expand");
    if (app.draft.folded && key) app.flash(`${key} writes the paste out`);
  }
  app.completion.update(false);
  app.asks.typed();
}
