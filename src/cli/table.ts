import type { CommandTable } from "./command.ts";

/** Every command by its words. A command's code loads only when it is called. */
export const COMMANDS: CommandTable["commands"] = {
  // Working
  "": {
    summary: "Open the terminal UI",
    load: async () => (await import("./commands/tui.ts")).default,
  },
  web: {
    summary: "Watch, approve and review sessions in a browser",
    load: async () => (await import("./commands/web.ts")).default,
  },
  run: {
    summary: "Run one prompt to its end, with no questions asked",
    load: async () => (await import("./commands/run.ts")).default,
  },
  undo: {
    summary: "Take back the last turn and its changes to files",
    load: async () => (await import("./commands/undo.ts")).undo,
  },
  redo: {
    summary: "Take back the last undo",
    load: async () => (await import("./commands/undo.ts")).redo,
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
  "session wait": {
    summary: "Wait until sessions have finished, and exit as their runs did",
    load: async () => (await import("./commands/session-wait.ts")).default,
  },
  "session stop": {
    summary: "Interrupt sessions that run in other processes",
    load: async () => (await import("./commands/session-stop.ts")).default,
  },
  "session delete": {
    summary: "Delete a session",
    load: async () => (await import("./commands/session-delete.ts")).default,
  },
  "session prune": {
    summary: "Delete old sessions, by age or size",
    load: async () => (await import("./commands/session-prune.ts")).default,
  },
  land: {
    summary: "Bring a session's work from its worktree into your files",
    load: async () => (await import("./commands/land.ts")).default,
  },
  "worktree list": {
    summary: "List this repository's worktrees, and the work in them",
    load: async () => (await import("./commands/worktree.ts")).list,
  },
  "worktree remove": {
    summary: "Remove worktrees",
    load: async () => (await import("./commands/worktree.ts")).remove,
  },
  export: {
    summary: "Print a session as JSON",
    load: async () => (await import("./commands/export.ts")).default,
  },
  import: {
    summary: "Add an exported session",
    load: async () => (await import("./commands/import.ts")).default,
  },
  "import claude": {
    summary: "Bring in Claude Code's MCP servers, agents, commands, permissions and hooks",
    load: async () => (await import("./commands/import-claude.ts")).default,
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
    summary: "Store a provider's API key, or sign in with ChatGPT",
    load: async () => (await import("./commands/auth-login.ts")).default,
  },
  "auth list": {
    summary: "List stored logins and key variables",
    load: async () => (await import("./commands/auth-list.ts")).default,
  },
  "auth refresh": {
    summary: "Renew the sign-in with ChatGPT now",
    load: async () => (await import("./commands/auth-refresh.ts")).default,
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
  "permissions list": {
    summary: 'List the "always" answers that are saved for this project',
    load: async () => (await import("./commands/permissions.ts")).list,
  },
  "permissions revoke": {
    summary: "Take one back",
    load: async () => (await import("./commands/permissions.ts")).revoke,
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
    load: async () => (await import("./commands/completion.ts")).completion({ commands: COMMANDS, aliases: ALIASES }),
  },
  "debug config": {
    summary: "Print the merged config, without keys",
    load: async () => (await import("./commands/debug.ts")).config,
  },
  "debug agent": {
    summary: "Print an agent's settings and rules",
    load: async () => (await import("./commands/debug.ts")).agent,
  },
  "debug skill": {
    summary: "Print the skills that were found",
    load: async () => (await import("./commands/debug.ts")).skill,
  },
  "debug paths": {
    summary: "Print where config and data are kept",
    load: async () => (await import("./commands/debug.ts")).places,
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
    load: async () => (await import("./commands/mcp.ts")).list,
  },
  "mcp auth": {
    summary: "Log in to a remote MCP server",
    load: async () => (await import("./commands/mcp.ts")).auth,
  },
  "mcp logout": {
    summary: "Forget the login to an MCP server",
    load: async () => (await import("./commands/mcp.ts")).logout,
  },
  "mcp debug": {
    summary: "Connect to an MCP server, and show what it offers or why it fails",
    load: async () => (await import("./commands/mcp.ts")).debug,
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
  ["db", "the store is a SQLite file, and `skiff debug paths` shows where"],
]);
