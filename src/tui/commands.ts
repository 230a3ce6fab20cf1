// Everything that the user can tell the terminal UI to do. The slash menu, the palette, the keys and help all read this.
import type { App } from "./app.ts";
import { recallInput } from "./inbox.ts";
import { interrupt, submit } from "./sending.ts";

export interface Command {
  /** Its name under `keybinds` in tui.json. */
  id: string;
  title: string;
  /** Its slash name, then others for it. */
  slash?: string[];
  keys?: string;
  /** Whether its keys apply now. If not, they go to the next command that has them, or to the draft. Leader keys always apply, so `run` must not rely on it. */
  when?(app: App): boolean;
  /** It is left out of the palette, where it would make no sense. */
  keyOnly?: true;
  run(app: App, argument: string): unknown;
}

type Action = Command["run"];

/** An action's code loads when it is first used. */
const from =
  <Name extends string, Module extends Record<Name, Action>>(load: () => Promise<Module>, name: Name): Action =>
  async (app, argument) =>
    (await load())[name](app, argument);

const choices = () => import("./actions/choices.ts");
const connecting = () => import("./actions/connect.ts");
const help = () => import("./actions/help.ts");
const jobs = () => import("./actions/jobs.ts");
const landing = () => import("./actions/land.ts");
const mcp = () => import("./actions/mcp.ts");
const models = () => import("./actions/models.ts");
const outside = () => import("./actions/outside.ts");
const permissions = () => import("./actions/permissions.ts");
const reports = () => import("./actions/reports.ts");
const sessions = () => import("./actions/sessions.ts");
const tries = () => import("./actions/tries.ts");
const turns = () => import("./actions/turns.ts");
const until = () => import("./actions/until.ts");
const viewers = () => import("./actions/viewers.ts");

const command = (id: string, title: string, slash: string, keys: string, run: Action): Command => ({
  id,
  title,
  slash: slash ? slash.split(" ") : undefined,
  keys,
  run,
});
const key = (id: string, title: string, keys: string, run: Action, when?: Command["when"]): Command => ({
  id,
  title,
  keys,
  keyOnly: true,
  run,
  when,
});

// prettier-ignore
export const COMMANDS: Command[] = [
  key("input_submit", "Send; while it works, steer it", "enter", (app) => submit(app, "steer")),
  key("input_queue", "Send once it has finished", "<leader>enter", (app) => submit(app, "queue")),
  key("input_recall", "Take back what waits to be sent", "alt+up", recallInput),
  key("input_newline", "New line", "ctrl+j,shift+enter,ctrl+enter,alt+enter", ({ draft }) => draft.insertTextAtCursor("\n")),
  key("input_clear", "Clear the draft", "ctrl+c", ({ draft }) => draft.setText(""), ({ draft }) => !draft.empty),
  key("input_expand", "Write out a long paste", "ctrl+o", (app) => app.draft.unfold() || app.flash(`Too long to edit here: ${app.keymap.label("editor_open")} opens $EDITOR`), ({ draft }) => draft.folded),
  key("session_interrupt", "Stop the agent", "escape,ctrl+c", interrupt, ({ conversation }) => conversation.busy),
  key("session_background", "Send the running command to the background", "ctrl+b", from(jobs, "sendToBackground"), ({ conversation }) => conversation.awaitsCommand),
  key("command_list", "List the commands", "ctrl+p", from(help, "palette")),
  key("agent_cycle", "Next agent", "tab,shift+tab", from(choices, "nextAgent")),
  key("agent_cycle_reverse", "Previous agent", "", from(choices, "previousAgent")),
  key("messages_page_up", "Page through the transcript", "pageup", from(viewers, "transcript"), ({ draft }) => draft.empty),

  command("session_new", "Start a new session", "new clear", "<leader>n", (app) => app.open()),
  command("session_list", "Open another session", "sessions resume continue", "<leader>l", from(sessions, "listSessions")),
  command("model_list", "Pick a model", "models model", "<leader>m", from(models, "pickModel")),
  command("agent_list", "Pick an agent", "agents", "<leader>a", from(choices, "pickAgent")),
  command("permission_mode", "Choose what needs your approval", "mode", "<leader>p", from(choices, "pickMode")),
  command("permission_list", "List and revoke saved approvals", "permissions", "", from(permissions, "listPermissions")),
  command("directory_add", "Open another folder to this session", "add-dir", "", from(permissions, "addFolder")),
  command("messages_undo", "Undo the last turn and its changes", "undo", "<leader>u", from(turns, "undo")),
  command("messages_redo", "Take back an undo", "redo", "<leader>r", from(turns, "redo")),
  command("session_diff", "Review what the agent changed", "diff", "<leader>d", from(viewers, "changes")),
  command("session_check", "Set a check that answers must pass", "until", "", from(until, "until")),
  command("session_land", "Bring the worktree's work into your files", "land", "", from(landing, "land")),
  command("session_tries", "Try a prompt several times at once", "tries", "", from(tries, "tries")),
  command("session_detach", "Leave, and let the work go on", "detach", "", (app) => app.detach()),
  command("session_compact", "Summarize to make room", "compact summarize", "<leader>c", from(sessions, "compact")),
  command("session_timeline", "Go back to an earlier prompt", "timeline", "<leader>g", from(turns, "timeline")),
  command("session_fork", "Go on in a copy of this session", "fork", "", from(sessions, "fork")),
  command("session_rename", "Rename this session", "rename", "ctrl+r", from(sessions, "rename")),
  command("tool_details", "Show the transcript with all output", "transcript details", "ctrl+o", from(viewers, "transcript")),
  command("session_child_first", "Show a subagent's work", "subagents", "<leader>down", from(viewers, "subagents")),
  command("job_list", "Follow, type into or kill background jobs", "jobs", "<leader>j", from(jobs, "listJobs")),
  command("sidebar_toggle", "Show or hide the todo list", "todos", "<leader>b", from(choices, "toggleTodos")),
  command("display_thinking", "Show or fold reasoning", "thinking", "", from(choices, "toggleThinking")),
  command("variant_list", "Pick a variant of the model", "variants", "", from(models, "pickVariant")),
  command("variant_cycle", "Next variant of the model", "", "ctrl+t", from(models, "nextVariant")),
  command("model_cycle_recent", "Next recent model", "", "f2", from(models, "nextRecentModel")),
  command("provider_connect", "Connect a provider", "connect login", "", from(connecting, "connect")),
  command("editor_open", "Write the prompt in $EDITOR", "editor", "<leader>e", from(outside, "editDraft")),
  command("input_paste", "Paste an image from the clipboard", "", "ctrl+v", from(outside, "pasteClipboard")),
  command("messages_copy", "Copy the last answer", "copy", "<leader>y", from(outside, "copyAnswer")),
  command("session_export", "Save the session as Markdown", "export", "<leader>x", from(outside, "exportSession")),
  command("skill_list", "Use a skill", "skills", "", from(choices, "pickSkill")),
  command("mcp_list", "Switch MCP servers on and off", "mcps mcp", "", from(mcp, "switchServer")),
  command("status_view", "Show model, usage, sandbox and config", "status", "<leader>s", from(reports, "status")),
  command("context_view", "Show what fills the context window", "context", "", from(reports, "context")),
  command("theme_list", "Pick a theme", "themes", "<leader>t", from(choices, "pickTheme")),
  command("help_show", "Show keys and commands", "help", "", from(help, "help")),
  command("terminal_suspend", "Suspend", "", "ctrl+z", ({ terminal }) => terminal.suspend()),
  { ...command("app_exit", "Exit", "exit quit q", "ctrl+c,ctrl+d,<leader>q", (app) => app.exit(0)), when: ({ draft }) => draft.empty },
];
