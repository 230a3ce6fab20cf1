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
  models: {
    summary: "List the models that can be used",
    load: async () => (await import("./commands/models.ts")).default,
  },
  "auth login": {
    summary: "Store a provider's API key",
    load: async () => (await import("./commands/auth-login.ts")).default,
  },
  "auth list": {
    summary: "List stored logins and key variables",
    load: async () => (await import("./commands/auth-list.ts")).default,
  },
  "auth logout": {
    summary: "Forget a stored login",
    load: async () => (await import("./commands/auth-logout.ts")).default,
  },
  // Config
  trust: {
    summary: "Let a project's config start programs, name endpoints and loosen rules",
    load: async () => (await import("./commands/trust.ts")).default,
  },
  "debug config": {
    summary: "Print the merged config, without keys",
    load: async () => (await import("./commands/debug-config.ts")).default,
  },
  "debug agent": {
    summary: "Print an agent's settings and rules",
    load: async () => (await import("./commands/debug-agent.ts")).default,
  },
  "debug skill": {
    summary: "Print the skills that were found",
    load: async () => (await import("./commands/debug-skill.ts")).default,
  },
  "debug paths": {
    summary: "Print where config and data are kept",
    load: async () => (await import("./commands/debug-paths.ts")).default,
  },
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
