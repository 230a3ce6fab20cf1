import { resolve } from "node:path";
import { type Failure, failureOf, Stop } from "../../agent/failure.ts";
import type { Part } from "../../agent/transcript.ts";
import { Problem } from "../../base/errors.ts";
import { newID } from "../../base/ids.ts";
import { statOf } from "../../config/disk.ts";
import { findPlace } from "../../config/place.ts";
import { parseModelRef } from "../../model/ref.ts";
import { modeRules } from "../../policy/builtin.ts";
import { agentNamed, chooseModel } from "../../session/choice.ts";
import type { PromptInput } from "../../session/events.ts";
import type { Project } from "../../session/projects.ts";
import { Runtime } from "../../session/runtime.ts";
import type { Session } from "../../session/session.ts";
import { defineCommand, type Values } from "../command.ts";
import { failureText } from "../describe.ts";
import { stderr } from "../output.ts";
import { ATTACH_FLAGS } from "../remote-flags.ts";
import { RESUME_FLAGS, sessionToResume } from "../resume.ts";
import type { Automation } from "../run/automation.ts";
import { AGENT_FLAGS, AUTOMATION_FLAGS, wantsAutomation } from "../run/flags.ts";
import { message, readStdin } from "../run/input.ts";
import { jsonPrinter, printJsonError } from "../run/json.ts";
import { note, noteConfig, printNotes } from "../run/notes.ts";
import { textPrinter } from "../run/text.ts";
import { onStopSignal } from "../signals.ts";

function isFile(word: string, { dir, attach, server }: Record<string, unknown>): boolean {
  const folder = typeof dir === "string" && !attach && !server ? dir : "";
  return statOf(resolve(folder, word))?.isFile() === true;
}

const FLAGS = {
  ...AGENT_FLAGS,
  ...RESUME_FLAGS,
  dir: { value: "DIR", help: "The directory to work in" },
  file: { short: "f", value: "FILE…", multiple: true, takesMore: isFile, help: "Attach files" },
  command: { value: "NAME", help: "Run a slash command, with the message as its arguments" },
  title: { value: "TEXT", help: "Name the session" },
  format: { value: "FORMAT", choices: ["default", "json"], help: "json prints an event a line" },
  thinking: { help: "Show the model's reasoning" },
  ...AUTOMATION_FLAGS,
  ...ATTACH_FLAGS,
  standalone: { help: "Changes nothing: a run never needs a background service" },
  share: { help: "Not available: sharing is a hosted service of OpenCode" },
} as const;

export type Flags = Values<typeof FLAGS>;

export default defineCommand({
  words: "[message…]",
  flags: FLAGS,
  details: "Piped input follows the message. Exit 0 means that the model finished its answer.",
  async run(words, flags) {
    if (flags.share)
      throw new Problem(
        "--share is not available: sharing is a hosted service of OpenCode. `skiff export` writes a session out.",
      );
    const url = flags.attach ?? flags.server;
    const remote = url === undefined ? undefined : await import("../remote-run.ts");
    if (remote) remote.refuseLocalFlags(flags);
    else if (flags.username ?? flags.password) throw new Problem("--username and --password need --attach URL.");
    const automation = wantsAutomation(flags)
      ? await (await import("../run/automation.ts")).Automation.load(flags)
      : undefined;
    const piped = readStdin(words.length > 0 || Boolean(flags.command ?? flags.replay));
    const given = message(words, await (automation?.within(piped) ?? piped), Boolean(flags.command));
    // A replay's answers do not depend on the prompt.
    const text = given || (flags.replay && !flags.command ? `Replay ${flags.replay}` : "");
    if (!text.trim() && !flags.command)
      throw new Problem('There is no prompt. Give one as in: skiff run "fix the failing test"');
    if (remote) return remote.runAttached(url!, text, flags, (ending) => report(ending, flags));

    const rules = flags.mode ? modeRules(flags.mode) : [];
    const runtime = new Runtime({ unattended: true, auto: flags.auto, rules, ...automation?.options });
    runtime.onNotice((notice) => note(notice.message));
    runtime.subscribe(printNotes);
    let signalled: number | undefined;
    onStopSignal((code, signal) => {
      signalled = code;
      void runtime.close(new Stop("aborted", `Stopped by ${signal}.`)).then(() => process.exit(code));
    });
    // A run that is under way ends by itself once interrupted. Before that, loading may be what hangs.
    const expired = Promise.withResolvers<Ending>();
    automation?.watch(runtime, (reason) => {
      if (runtime.active.size) void runtime.close(reason);
      else expired.resolve({ sessionID: newID("ses"), failure: failureOf(reason) });
    });
    try {
      const ending = await Promise.race([runOnce(runtime, text, flags, automation), expired.promise]);
      const code = report(ending, flags);
      automation?.finish(ending.sessionID, ending.failure);
      return signalled ?? code;
    } finally {
      await runtime.close();
    }
  },
});

export interface Ending {
  sessionID: string;
  failure?: Failure;
  providerID?: string;
}

/** Prints any failure, and gives the exit code. */
function report({ sessionID, failure, providerID }: Ending, { format }: Flags): number {
  if (!failure) return 0;
  if (format === "json") printJsonError(sessionID, failure, providerID);
  stderr.line(`${stderr.paint("red", "Error:")} ${failureText(failure)}`);
  return 1;
}

async function runOnce(runtime: Runtime, text: string, flags: Flags, automation?: Automation): Promise<Ending> {
  const here = findPlace(resolve(flags.dir ?? ".")).directory;
  const earlier = sessionToResume(runtime, here, flags);
  const directory = flags.session && !flags.dir ? earlier!.state.info.place.directory : here;
  const project = await runtime.projects.get(directory, flags.auto || flags.mode === "full");
  noteConfig(project.config);
  const agent = agentNamed(project.config, flags.agent);
  const parts = await attachments(project, flags.file ?? []);
  if (automation) runtime.options.rules!.push(...(await automation.rules(project, agent)));

  // Checked before anything is stored, so that a typo leaves no session behind.
  let prompt: PromptInput;
  try {
    const command =
      flags.command === undefined
        ? undefined
        : await (await import("../../session/commands.ts")).commandNamed(project, flags.command);
    const named = command?.model ?? flags.model;
    const wish = {
      agent,
      model: automation?.replay?.model ?? (named === undefined ? undefined : parseModelRef(named)),
      variant: flags.variant,
      info: earlier?.state.info,
    };
    const model = await chooseModel(project, runtime.store, wish);
    runtime.budget.requirePrices(await project.providers.resolve(model));
    const said: Part[] = command ? parts : [...parts, { type: "text", text }];
    prompt = { type: "prompt", agent: agent.name, model, parts: said, ...automation?.prompt };
    if (command) prompt.command = { name: command.name, arguments: text };
  } catch (error) {
    return { sessionID: earlier?.id ?? newID("ses"), failure: failureOf(error) };
  }

  const session = await openSession(runtime, directory, earlier, flags);
  const thinking = flags.thinking ?? false;
  runtime.subscribe(
    flags.format === "json"
      ? jsonPrinter(session.id, thinking)
      : textPrinter(session.id, thinking, Boolean(prompt.format)),
  );
  await session.prompt(prompt);
  return { sessionID: session.id, failure: (await session.settled())?.error, providerID: prompt.model?.providerID };
}

async function openSession(
  runtime: Runtime,
  directory: string,
  earlier: Session | undefined,
  { fork, title, replay }: Flags,
): Promise<Session> {
  // Nothing is paid for a replay, so `skiff stats` leaves it out.
  if (!earlier) return runtime.create({ directory, title, metadata: replay ? { replay: true } : undefined });
  const session = fork ? (await import("../../session/fork.ts")).fork(earlier) : earlier;
  session.update({
    title: title || undefined,
    directory: session.state.info.place.directory === directory ? undefined : directory,
  });
  return session;
}

async function attachments(project: Project, files: string[]): Promise<Part[]> {
  if (!files.length) return [];
  const { attach } = await import("../../session/attachments.ts");
  const urls = files.map((file) => Bun.pathToFileURL(resolve(project.config.place.directory, file)).href);
  return (await Promise.all(urls.map((url) => attach(project, { url })))).flat();
}
