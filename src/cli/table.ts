import type { Command } from "./command.ts";

export interface Entry {
  summary: string;
  load(): Promise<Command>;
}

/** Every command by its words. A command's code loads only when it is called. */
export const COMMANDS: Record<string, Entry> = {
  // Working
  "": {
    summary: "Open the terminal UI",
    load: async () => (await import("./commands/tui.ts")).default,
  },
  run: {
    summary: "Run one prompt to its end, with no questions asked",
    load: async () => (await import("./commands/run.ts")).default,
  },
  undo: {
    summary: "Take back the last turn and its changes to files",
    load: async () => (await import("./commands/undo.ts")).default,
  },
  redo: {
    summary: "Take back the last undo",
    load: async () => (await import("./commands/redo.ts")).default,
  },
  diff: {
    summary: "Show what the agent changed in a session or a turn",
    load: async () => (await import("./commands/diff.ts")).default,
  },
  eval: {
    summary: "Run a folder of scenarios, and grade each by its check",
    load: async () => (await import("./commands/eval.ts")).default,
  },
  // Sessions
  "session list": {
    summary: "List this project's sessions",
    load: async () => (await import("./commands/session-list.ts")).default,
  },
  "session delete": {
    summary: "Delete a session",
    load: async () => (await import("./commands/session-delete.ts")).default,
  },
  export: {
    summary: "Print a session as JSON",
    load: async () => (await import("./commands/export.ts")).default,
  },
  import: {
    summary: "Add an exported session",
    load: async () => (await import("./commands/import.ts")).default,
  },
  stats: {
    summary: "Show tokens, cost and cache share by day, model, project and tool",
    load: async () => (await import("./commands/stats.ts")).default,
  },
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
  doctor: {
    summary: "Check the config, model, trust, sandbox and store, and say how to mend each",
    load: async () => (await import("./commands/doctor.ts")).default,
  },
  trust: {
    summary: "Let a project's config start programs, name endpoints and loosen rules",
    load: async () => (await import("./commands/trust.ts")).default,
  },
  "agent list": {
    summary: "List the agents",
    load: async () => (await import("./commands/agent-list.ts")).default,
  },
  "agent create": {
    summary: "Write a new agent",
    load: async () => (await import("./commands/agent-create.ts")).default,
  },
  completion: {
    summary: "Print a completion script for bash, zsh or fish",
    load: async () => (await import("./commands/completion.ts")).default,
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
  plugin: {
    summary: "Install a plugin and add it to config",
    load: async () => (await import("./commands/plugin.ts")).default,
  },
  "mcp add": {
    summary: "Add an MCP server to your config",
    load: async () => (await import("./commands/mcp-add.ts")).default,
  },
  "mcp list": {
    summary: "List MCP servers, and whether each works",
    load: async () => (await import("./commands/mcp-list.ts")).default,
  },
  "mcp auth": {
    summary: "Log in to a remote MCP server",
    load: async () => (await import("./commands/mcp-auth.ts")).default,
  },
  "mcp logout": {
    summary: "Forget the login to an MCP server",
    load: async () => (await import("./commands/mcp-logout.ts")).default,
  },
  "mcp debug": {
    summary: "Connect to an MCP server, and show what it offers or why it fails",
    load: async () => (await import("./commands/mcp-debug.ts")).default,
  },
  // Hosts
  acp: {
    summary: "Work inside an editor, over the Agent Client Protocol",
    load: async () => (await import("./commands/acp.ts")).default,
  },
  attach: {
    summary: "Open the terminal UI on a skiff server",
    load: async () => (await import("./commands/attach.ts")).default,
  },
  serve: {
    summary: "Serve OpenCode's 1.x and 2.x APIs over HTTP",
    load: async () => (await import("./commands/serve.ts")).default,
  },
  shim: {
    summary: "Write an `opencode` executable that runs skiff",
    load: async () => (await import("./commands/shim.ts")).default,
  },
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
