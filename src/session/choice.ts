// Which agent, model and policy apply.
import { Problem } from "../base/errors.ts";
import type { Agent, Config } from "../config/types.ts";
import { parseModelRef } from "../model/ref.ts";
import type { ModelRef } from "../model/types.ts";
import type { Policy } from "../policy/types.ts";
import type { Project } from "./projects.ts";
import type { Session } from "./session.ts";
import { lastPrompt, type SessionInfo } from "./state.ts";
import type { Store } from "./store.ts";

/** The agents that a person can pick, the default first. */
export function primaryAgents({ agents, settings }: Config): Agent[] {
  const preferred = settings.default_agent ?? "build";
  const listed = [...agents.values()].filter(({ mode, hidden }) => mode !== "subagent" && !hidden);
  return listed.sort((a, b) => Number(b.name === preferred) - Number(a.name === preferred));
}

/** With no name, the default agent. A wrong name never falls back, since that would run with other permissions. */
export function agentNamed(config: Config, given?: string): Agent {
  const name = given ?? config.settings.default_agent;
  const agent = name === undefined ? primaryAgents(config)[0] : config.agents.get(name);
  if (agent) return agent;
  const known = primaryAgents(config)
    .map((one) => one.name)
    .join(", ");
  throw new Problem(
    known ? `There is no agent "${name}". Agents: ${known}.` : "Config has disabled every primary agent.",
    "config",
  );
}

export type ModelSources = Pick<Project, "config" | "providers">;

export interface Wish {
  agent: Agent;
  model?: ModelRef;
  variant?: string;
  info?: SessionInfo;
}

/** What was asked for; else the session's model, the agent's, config's, or the one used last anywhere. */
export async function chooseModel(
  { config, providers }: ModelSources,
  store: Store,
  { agent, model, variant, info }: Wish,
): Promise<ModelRef> {
  const named = (text: string | undefined) => (text ? parseModelRef(text) : undefined);
  const sameAgent = (info?.agent ?? agent.name) === agent.name;
  const recent = () => store.list({ parentID: null, limit: 20 }).find((session) => session.model)?.model;
  const ref =
    model ??
    (sameAgent ? info?.model : undefined) ??
    named(agent.model) ??
    info?.model ??
    named(config.settings.model) ??
    (await providers.preferred(recent()));
  const chosen = variant ?? ref.variant ?? agent.variant;
  return { providerID: ref.providerID, modelID: ref.modelID, ...(chosen && { variant: chosen }) };
}

/** Made afresh for each decision, so that a change of mode or an "always" holds at once, in subagents too. */
export function policyOf(session: Session, config: Config, agent: Agent): Policy {
  const above = session.parent;
  const aboveAgent = () => agentNamed(config, above && (lastPrompt(above.state)?.agent ?? above.state.info.agent));
  const parent = above && policyOf(above, config, aboveAgent());
  const grants = [...(parent?.grants ?? []), ...session.state.grants];
  // A subagent follows its caller's mode as that changes.
  const sessionRules = session.run?.supervision && parent ? parent.sessionRules : session.rules;
  return { config, agent, sessionRules, grants, auto: session.runtime.options.auto ?? false, parent };
}
