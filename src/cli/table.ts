import type { Command } from "./command.ts";

export interface Entry {
  summary: string;
  load(): Promise<Command>;
}

/** Every command by its words. A command's code loads only when it is called. */
export const COMMANDS: Record<string, Entry> = {
  // Working
  // Sessions
  // Models
  // Config
  // Extensions
  // Hosts
};

/** Other names for a command's first or second word. */
export const ALIASES: Record<string, string> = { ls: "list", providers: "auth", plug: "plugin" };

/** OpenCode's commands that skiff does not have, with the reason. */
export const OUT_OF_SCOPE = new Map([
  ["upgrade", "it does not update itself, so install it again the way you first did"],
  ["uninstall", "run `npm uninstall -g skiff`; `skiff debug paths` shows where its data is"],
  ["github", "OpenCode's GitHub app is a hosted service"],
  ["pr", "check the branch out with `gh pr checkout`, then start skiff"],
  ["console", "OpenCode's console is a hosted service"],
  ["web", "it has no web app; `skiff serve` serves the APIs"],
  ["db", "the store is a SQLite file, and `skiff debug paths` shows where"],
]);
