// Takes a prompt from the inbox into the transcript, settling its agent, model, text and notices.
import { changeNotices } from "../../agent/prompt.ts";
import { writeTitle } from "../../agent/title.ts";
import { type Part, type Prompt, textOf } from "../../agent/transcript.ts";
import { log as debug } from "../../base/log.ts";
import { messageOf } from "../../base/errors.ts";
import { parseModelRef } from "../../model/ref.ts";
import type { ModelRef } from "../../model/types.ts";
import { agentNamed, chooseModel } from "../choice.ts";
import type { Input } from "../events.ts";
import type { Project } from "../projects.ts";
import type { Run } from "./run.ts";
import { lastPrompt } from "../state.ts";
import { currentSections, systemKey } from "./system-prompt.ts";

const TITLE_PATIENCE_MS = 60_000;

const note = (text: string): Part[] => [{ type: "text", text: `[${text}]`, synthetic: true }];

export async function deliverPrompt(
  run: Run,
  input: Input & { type: "prompt" },
): Promise<{ prompt: Prompt; project: Project }> {
  const { session, signal } = run;
  const { log, state, runtime } = session;
  const decided: Partial<Prompt> & { agent: string } = { agent: input.agent ?? state.info.agent ?? "build" };
  const untitled = !state.info.titled && !lastPrompt(state);
  let project: Project;
  let amend = () => {};
  try {
    project = await run.project();
    const named = agentNamed(project.config, input.agent ?? state.info.agent);
    Object.assign(
      decided,
      { agent: named.name },
      input.command && (await (await import("../commands.ts")).expand(run, project, named, input)),
    );
    const agent = agentNamed(project.config, decided.agent);
    const wish = {
      agent,
      model: decided.model ?? input.model,
      variant: decided.model?.variant ?? input.variant,
      info: state.info,
    };
    const model = (decided.model = await chooseModel(project, runtime.store, wish));

    const occasion = {
      sessionID: session.id,
      promptID: input.id,
      agent: agent.name,
      model,
      signal,
      command: input.command,
    };
    const parts = await project.hooks.prompt(decided.parts ?? input.parts, occasion).catch((error: unknown) => {
      // What a plugin has stopped must not reach the model with the next prompt.
      if (!signal.aborted) decided.parts = note("A plugin stopped this message.");
      throw error;
    });
    if (parts !== input.parts) decided.parts = parts;

    if (state.system?.key === systemKey(agent, model)) {
      const sections = await currentSections(session, project, agent, input.system);
      const notices = changeNotices(state.system.known, sections);
      if (notices.length) [decided.notices, amend] = [notices, () => log.record({ type: "system.amended", sections })];
    }
  } finally {
    // Providers refuse a history with an empty message.
    if (input.command && !(decided.parts ?? input.parts).length)
      decided.parts = note(`/${input.command.name} did not run.`);
    // A prompt that cannot be answered still leaves the inbox, or it would fail every later run too.
    log.record({ type: "input.delivered", id: input.id, prompt: decided });
  }
  amend();
  const prompt = lastPrompt(state)!;
  if (untitled && runtime.options.titles) void retitle(run, project, decided.model, textOf(prompt.parts));
  return { prompt, project };
}

/** Off the critical path, and of no consequence if it fails: the first line stays the title. */
async function retitle({ session }: Run, { providers, config }: Project, ref: ModelRef, text: string): Promise<void> {
  const { disable, model: named } = config.settings.agent?.title ?? {};
  if (disable) return;
  try {
    const model = await providers.resolve(named ? parseModelRef(named) : await providers.small(ref));
    const title = await writeTitle(model, session.id, text, AbortSignal.timeout(TITLE_PATIENCE_MS));
    if (title && !session.state.info.titled) session.runtime.session(session.id).update({ title });
  } catch (error) {
    debug("WARN", `No title: ${messageOf(error)}`);
  }
}
