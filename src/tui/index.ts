// The terminal UI: a client of a backend, with no agent logic of its own.
import { messageOf, Problem } from "../base/errors.ts";
import { stdout } from "../base/output.ts";
import { onStopSignal } from "../base/signals.ts";
import { VERSION } from "../base/version.ts";
import { parseModelRef } from "../model/ref.ts";
import { describeMissingSandbox } from "../policy/wording.ts";
import type { Check } from "../present/work-shapes.ts";
import type { Backend } from "../session/backend.ts";
import { App, type Start } from "./app.ts";
import { COMMANDS } from "./commands.ts";
import { fitEnd, tilde } from "./draw/text.ts";
import { bold, dotted, muted, theme } from "./draw/theme.ts";
import { recall, rememberRecent } from "../config/remembered.ts";
import { send } from "./sending.ts";
import { loadSettings } from "./settings.ts";

export interface TuiOptions extends Start {
  /** Where tui.json is looked for and exports are saved. By default, the working directory. */
  localDirectory?: string;
  model?: string;
  check?: Check;
  /** Other folders to open to the first session, and to each new one. */
  folders?: string[];
  /** A prompt to send as soon as the UI has started. */
  prompt?: string;
  continue?: boolean;
  session?: string;
  fork?: boolean;
  /** What starts this UI, for the line that says how to resume. */
  command?: string;
}

/** Resolves with the exit code, once the terminal is as it was. Runs that are under way are the caller's to end. */
export async function startTui(backend: Backend, options: TuiOptions): Promise<number> {
  if (!stdout.terminal || !process.stdin.isTTY || process.env.TERM === "dumb")
    throw new Problem('The terminal UI needs a terminal. In a script or a pipe, use: skiff run "your prompt"');
  const app = new App(backend, loadSettings(options.localDirectory ?? process.cwd()), COMMANDS, options);
  const { conversation, ended } = app;
  const subscriptions = [
    backend.subscribe((event, state) => app.hear(event, state)),
    backend.onNotice(({ directory, message }) => {
      if ([options.directory, conversation.directory, conversation.existingDirectory].includes(directory))
        app.say("warning", message);
    }),
  ];
  const where = muted(fitEnd(tilde(options.directory), app.width - 16));
  app.print([dotted(`${theme.primary(bold("skiff"))} ${muted(VERSION)}`, where)]);
  const beginning = await findFirstSession(app, options);
  onStopSignal((code) => app.exit(code));
  process.on("uncaughtException", app.fail);
  // Where plugins are loaded, their host listens too, and names the one at fault.
  process.on("unhandledRejection", (reason) => {
    if (process.listenerCount("unhandledRejection") === 1) app.say("error", messageOf(reason));
  });

  app.inTurn(() => start(app, options, beginning).catch(app.fail));
  if (options.prompt?.trim()) send(app, options.prompt);
  app.terminal.open();
  try {
    return await ended.promise;
  } finally {
    for (const unsubscribe of subscriptions) unsubscribe();
    app.close();
    rememberRecent("prompts", app.draft.text);
    const id = conversation.state?.info.id;
    if (id) stdout.line(`\n${muted("Resume with:")} ${options.command ?? "skiff"} -s ${id}`);
  }
}

interface FirstSession {
  /** The session to go on with. */
  earlier?: string;
  /** The folder in a worktree to work in. */
  directory?: string;
}

/** It comes before the terminal is taken, so that a refusal is printed like any other command's. */
async function findFirstSession({ backend, workStatus }: App, options: TuiOptions): Promise<FirstSession> {
  const { directory: home, continue: newest, session, fork, worktree } = options;
  const named = worktree ? await workStatus.prepareWorktree(home, worktree) : undefined;
  const earlier = await backend.findEarlier({ directory: named ?? home, continue: newest, session, fork });
  const wantsNew = worktree === "" && !earlier?.place.repository;
  return { earlier: earlier?.id, directory: wantsNew ? await workStatus.prepareWorktree(home, "") : named };
}

async function start(app: App, options: TuiOptions, { earlier, directory }: FirstSession): Promise<void> {
  const { backend, conversation, settings } = app;
  for (const warning of [...settings.warnings, ...app.keymap.warnings]) app.say("warning", warning);
  const memory = recall();
  const themeName = memory.themeOver === settings.theme ? (memory.theme ?? settings.theme) : settings.theme;
  if (themeName && themeName !== "system")
    await (
      await import("./actions/choices.ts")
    )
      .applyTheme(app, themeName)
      .catch((error: unknown) => app.say("warning", messageOf(error)));

  if (earlier) await app.open((await backend.resume({ sessionID: earlier, fork: options.fork, directory })).id);
  else conversation.overview = await backend.overview({ directory: directory ?? options.directory });
  if (options.check) await conversation.setCheck(options.check);
  if (options.agent) conversation.setAgent(options.agent);
  if (options.model) conversation.pick(parseModelRef(options.model));
  if (options.mode) await conversation.setMode(options.mode);
  if (options.folders?.length) await conversation.addLaunchFolders(options.folders);
  await conversation.refresh();
  requireFlagsMet(app, options);
  for (const warning of conversation.overview!.warnings) app.say("warning", warning);
  if (options.continue && !earlier) app.say("info", "This project has no session yet, so this is a new one.");

  if (!app.hasModel && !options.prompt?.trim()) await (await import("./actions/connect.ts")).ensureModel(app);
  app.attempt(async () => {
    conversation.sandbox = await backend.sandbox(conversation.scope);
    const warning = describeMissingSandbox(conversation.sandbox);
    if (warning) app.say("warning", warning);
  });
}

/** A flag that cannot be met ends the launch, rather than letting work start with something else. */
function requireFlagsMet({ conversation: { noModel, overview }, hasModel }: App, { agent, model }: TuiOptions): void {
  const unknownAgent = agent && !overview?.agents.some(({ name }) => name === agent);
  if (noModel && (unknownAgent || (model && !hasModel))) throw new Problem(noModel);
}
