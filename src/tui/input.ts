// Where a key or a paste goes: to an open panel, the completion list, a command, or else the draft.
import type { App } from "./app.ts";
import { LEADER } from "./keymap.ts";
import type { Key } from "./terminal/keys.ts";

const IMAGE_PATH = /^\s*['"]?(file:\/\/|[/~.])[^\n\r]*\.(png|jpe?g|gif|webp)['"]?\s*$/i;
const LONGEST_HOLD_MS = 500;

/** The commands that work even while a permission request or a question is shown. */
const BESIDE_ASKS = new Set(["permission_mode", "app_exit", "session_diff"]);

export class InputRouter {
  /** Set while the leader was the last key. */
  private leader?: Timer;
  /** Keys and pastes wait here while a command starts, so that a fast typist's keys go where a slow one's would. */
  private held?: (() => void)[];

  constructor(private readonly app: App) {}

  get holding(): boolean {
    return this.held !== undefined;
  }

  key(key: Key): void {
    const at = performance.now();
    if (key.name || key.text) this.take(() => this.app.asks.swallows(key, at) || this.route(key));
  }

  paste(text: string): void {
    this.take(() => this.routePaste(text));
  }

  private take(handle: () => void): void {
    if (this.held) this.held.push(handle);
    else this.app.attempt(handle);
  }

  private holdFor(work: () => unknown): void {
    const result = work();
    if (!(result instanceof Promise)) return;
    const held: (() => void)[] = (this.held = []);
    const release = () => {
      if (this.held !== held) return;
      this.held = undefined;
      for (const handle of held) this.take(handle);
      this.app.redraw();
    };
    const limit = setTimeout(release, LONGEST_HOLD_MS);
    void this.app
      .launch(() => result)
      .then(release)
      .finally(() => clearTimeout(limit));
  }

  private lead(on: boolean): void {
    const { app } = this;
    clearTimeout(this.leader);
    app.flash(on ? `${app.keymap.leaders[0]} …` : "");
    const lapse = () => app.attempt(() => this.lead(false));
    this.leader = on ? setTimeout(lapse, app.settings.leaderTimeout) : undefined;
  }

  private run(key: string, allowed = (_id: string) => true): boolean {
    const { app } = this;
    const command = app.keymap.bound(key).find((one) => allowed(one.id) && (this.leader ?? one.when?.(app) !== false));
    if (command) this.holdFor(() => command.run(app, ""));
    return command !== undefined;
  }

  private route(key: Key, waited = false): void {
    const { app } = this;
    const { keymap, panel, draft, completion } = app;
    app.flash("");
    if (this.leader) {
      this.run(LEADER + key.name, panel && ((id) => BESIDE_ASKS.has(id)));
      this.lead(false);
      completion.update(false);
    } else if (keymap.leaders.includes(key.name) && panel === app.asks.panel) this.lead(true);
    else if (panel) {
      if (!this.run(key.name, (id) => id === "terminal_suspend")) this.holdFor(() => panel.key(key));
      // One panel often leads to the next, such as the one that takes a secret.
      if (app.panel !== panel && !this.held) this.holdFor(() => Bun.sleep(1));
    } else if (completion.loading && !waited && (key.name === "enter" || key.name === "tab")) {
      // The word may be the whole name of a command that is not listed yet.
      this.holdFor(() => completion.loading);
      this.held?.push(() => this.route(key, true));
    } else {
      if (!completion.key(key) && !this.run(key.name)) draft.handleInput(key.sequence);
      completion.update(key.text !== "" || key.name === "backspace");
    }
  }

  private routePaste(text: string): void {
    const { app } = this;
    app.asks.typed();
    if (app.panel) return app.panel.paste?.(text);
    // A terminal pastes a dropped file as its path, and an image on the clipboard as nothing.
    if (!text) this.holdFor(async () => (await import("./actions/outside.ts")).pasteClipboard(app));
    else if (IMAGE_PATH.test(text))
      this.holdFor(async () => (await import("./actions/outside.ts")).pastePath(app, text));
    else {
      app.draft.paste(text);
      const key = app.keymap.label("input_expand");
      if (app.draft.folded && key) app.flash(`${key} writes the paste out`);
    }
    app.completion.update(false);
  }
}
