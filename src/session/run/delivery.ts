// Takes a prompt from the inbox into the transcript, settling its agent, model, text and notices.
import { changeNotices, type Sections } from "../../agent/prompt.ts";
import { writeTitle } from "../../agent/title.ts";
import { type Part, type Prompt, textOf } from "../../agent/transcript.ts";
import { log as debug } from "../../base/log.ts";
import { messageOf, Problem } from "../../base/errors.ts";
import { parseModelRef } from "../../model/ref.ts";
import type { ModelRef } from "../../model/types.ts";
import { agentNamed, chooseModel } from "../choice.ts";
import type { Input } from "../events.ts";
import { takeJobNotices } from "../job-notices.ts";
import type { Project } from "../projects.ts";
import { sideRequest } from "../side-request.ts";
import type { Run } from "./run.ts";
import { lastPrompt } from "../state.ts";
import { currentSections, systemKey } from "./system-prompt.ts";

const TITLE_PATIENCE_MS = 60_000;

const note = (text: string): Part[] => [{ type: "text", text: `[${text}]`, synthetic: true }];

type Queued = Input & { type: "prompt" };
/** What has been settled about a prompt so far. */
type Decided = Partial<Prompt> & { agent: string };

export async function deliverPrompt(run: Run, input: Queued): Promise<{ prompt: Prompt; project: Project }> {
  const { log, state, runtime } = run.session;
  const decided: Decided = { agent: input.agent ?? state.info.agent ?? "build" };
  const untitled = !state.info.titled && !lastPrompt(state);
  let project: Project;
  let sections: Sections | undefined;
  try {
    // The default is known before trust is asked for, so that a prompt stopped at that ask is recorded with it.
    decided.agent = input.agent ?? state.info.agent ?? agentNamed((await run.session.project()).config).name;
    project = await run.project();
    await decideAgentAndModel(run, project, input, decided);
    await letPluginsEdit(run, project, input, decided);
    await scaleImages(input, decided);
    sections = await addNotices(run, project, input, decided);
    if (run.isChecked(decided.agent)) {
      const real = (await import("../checks/command.ts")).realCommand(state.info);
      if ("obstacle" in real) throw new Problem(real.obstacle);
      if (!state.beforeWork) {
        const { checkBeforeWork } = await import("../checks/checked-turn.ts");
        decided.notices = [...(decided.notices ?? []), await checkBeforeWork(run, project)];
      }
    }
    if (state.jobNotices) decided.notices = [...(decided.notices ?? []), ...takeJobNotices(run.session)];
  } finally {
    // Providers refuse a history with an empty message.
    if (input.command && !(decided.parts ?? input.parts).length)
      decided.parts = note(`/${input.command.name} did not run.`);
    // A prompt that cannot be answered still leaves the inbox, or it would fail every later run too.
    log.record({ type: "input.delivered", id: input.id, prompt: decided });
  }
  if (sections) log.record({ type: "system.amended", sections });
  const prompt = lastPrompt(state)!;
  if (untitled && runtime.options.titles) void retitle(run, project, decided.model!, textOf(prompt.parts));
  return { prompt, project };
}

/** A command is filled in on the way, since it may name either. */
async function decideAgentAndModel(run: Run, project: Project, input: Queued, decided: Decided): Promise<void> {
  const { state, runtime } = run.session;
  const named = agentNamed(project.config, input.agent ?? state.info.agent);
  if (input.command) {
    const { expandCommand } = await import("./expansion.ts");
    Object.assign(decided, await expandCommand(run, project, named, input));
  } else decided.agent = named.name;
  decided.model = await chooseModel(project, runtime.store, {
    agent: agentNamed(project.config, decided.agent),
    model: decided.model ?? input.model,
    variant: decided.model?.variant ?? input.variant,
    info: state.info,
  });
}

async function letPluginsEdit({ session, signal }: Run, { hooks }: Project, input: Queued, decided: Decided) {
  const { agent, model } = decided;
  const occasion = { sessionID: session.id, promptID: input.id, agent, model, signal, command: input.command };
  try {
    const parts = await hooks.prompt(decided.parts ?? input.parts, occasion);
    if (parts !== input.parts) decided.parts = parts;
  } catch (error) {
    // What was stopped must not reach the model with the next prompt.
    if (!signal.aborted) decided.parts = note("A plugin or a hook stopped this message.");
    throw error;
  }
}

async function scaleImages(input: Queued, decided: Decided): Promise<void> {
  const given = decided.parts ?? input.parts;
  if (!given.some(({ type }) => type === "media")) return;
  const { parts } = await (await import("../../workspace/images.ts")).fitImages(given);
  if (!Bun.deepEquals(parts, given)) decided.parts = parts;
}

/** Tells the model how its system prompt would differ by now. Returns the new sections, if it does. */
async function addNotices({ session }: Run, project: Project, input: Queued, decided: Decided) {
  const { system } = session.state;
  const agent = agentNamed(project.config, decided.agent);
  if (system?.key !== systemKey(agent, decided.model!)) return undefined;
  const sections = await currentSections(session, project, agent, input.system);
  const notices = changeNotices(system.known, sections);
  if (!notices.length) return undefined;
  decided.notices = notices;
  return sections;
}

/** Off the critical path, and of no consequence if it fails: the first line stays the title. */
async function retitle({ session }: Run, { providers, config }: Project, ref: ModelRef, text: string): Promise<void> {
  const { disable, model: named } = config.settings.agent?.title ?? {};
  if (disable) return;
  try {
    const model = await providers.resolve(named ? parseModelRef(named) : await providers.small(ref));
    const signal = AbortSignal.timeout(TITLE_PATIENCE_MS);
    const title = await writeTitle(text, (system, opening) =>
      sideRequest(session, model, { system, text: opening, signal }),
    );
    if (title && !session.state.info.titled) session.runtime.session(session.id).update({ title });
  } catch (error) {
    debug("WARN", `No title: ${messageOf(error)}`);
  }
}
