// A session's system prompt is fixed in its log, so that requests keep their start across changes and restarts.
import { OVERVIEW, type Sections, systemSections, systemText } from "../../agent/prompt.ts";
import type { Prompt } from "../../agent/transcript.ts";
import { maskDeep, needsNoMasking } from "../../base/secrets.ts";
import type { Agent } from "../../config/types.ts";
import { formatModelRef } from "../../model/ref.ts";
import type { ModelRef } from "../../model/types.ts";
import { decide } from "../../policy/rules.ts";
import type { Policy } from "../../policy/types.ts";
import { MANUAL, type OfferedSkill } from "../../tools/skill.ts";
import { projectOverview } from "../../workspace/overview.ts";
import { policyOf } from "../session-policy.ts";
import type { Project } from "../projects.ts";
import type { Session } from "../session.ts";

/** Plan and build share a system prompt, so that the cache holds between them. A notice tells the model of the switch. */
export function systemKey({ name, builtIn, prompt }: Agent, model: ModelRef): string {
  return `${builtIn && name === "plan" && !prompt ? "build" : name} ${formatModelRef(model)}`;
}

/** The skills that the model is told of. */
export function offeredSkills(policy: Policy): OfferedSkill[] {
  const { skills } = policy.config;
  const all = [...skills.values(), ...(skills.has(MANUAL.name) ? [] : [MANUAL])];
  return all.filter(({ name, description }) => description && decide(policy, "skill", name) !== "deny");
}

export async function currentSections(
  session: Session,
  { config }: Project,
  agent: Agent,
  system?: string,
): Promise<Sections> {
  const { instructions: entries = {}, parentID, folders = [] } = session.state.info;
  const named = Object.entries(entries).map(([name, text]) => [`the host's ${name}`, text] as const);
  const opened = folders.length ? `The user has also opened these folders to you: ${folders.join(", ")}` : undefined;
  const extra = { ...Object.fromEntries(named), "the host's instructions": system, "the other folders": opened };
  const instructions = await config.instructions();
  const skills = offeredSkills(policyOf(session, config, agent));
  const sections = systemSections({
    agent,
    place: config.place,
    subagent: Boolean(parentID),
    instructions,
    skills,
    extra,
  });
  const foreign = [instructions, extra, config.settings.agent?.[agent.name]?.prompt, [...config.skills.values()]];
  return needsNoMasking(foreign) ? sections : maskDeep(sections);
}

/** Gives a function for a turn's system prompt, which fixes a new one in the log whenever there is none for this agent. */
export function systemPromptOf(
  session: Session,
  project: Project,
  agent: Agent,
  prompt: Prompt,
): () => Promise<string> {
  const key = systemKey(agent, prompt.model!);
  const isFixed = () => session.state.system?.key === key;
  const survey = () => overviewFor(policyOf(session, project.config, agent));
  // Git is started at once, so that it works while the model and the tools are being loaded.
  let started = isFixed() ? undefined : survey();
  return async () => {
    if (!isFixed()) {
      const [sections, overview] = await Promise.all([
        currentSections(session, project, agent, prompt.system),
        started ?? survey(),
      ]);
      started = undefined;
      // It comes last, so that sessions in one project can share what the cache holds of the rest.
      // In the first message it would spare more of the cache, but a small model then edits the files that it lists.
      session.log.record({
        type: "system.fixed",
        key,
        sections: { ...sections, ...(overview && { [OVERVIEW]: overview }) },
      });
    }
    return systemText(session.state.system!.fixed);
  };
}

/** An agent that may not list the folder is not told what is in it. */
async function overviewFor(policy: Policy): Promise<string> {
  const { place } = policy.config;
  return decide(policy, "read", place.directory) === "deny" ? "" : projectOverview(place);
}
