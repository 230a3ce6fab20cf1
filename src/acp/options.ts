// What an editor lets the user choose for a session: its agent, model, variant and permission mode.
import type { SessionConfigOption, SessionConfigSelectOption, SessionModeState } from "@agentclientprotocol/sdk";
import { Problem } from "../base/errors.ts";
import { formatModelRef, parseModelRef } from "../model/ref.ts";
import type { ModelRef } from "../model/types.ts";
import { modeOf, MODES, modeRules } from "../policy/builtin.ts";
import { MODE_CHOICES, MODE_NAMES } from "../present/choices.ts";
import type { LocalBackend, SetupChange } from "../session/backend.ts";
import { agentNamed, primaryAgents } from "../session/choice.ts";
import type { Project } from "../session/projects.ts";
import type { SessionState } from "../session/state.ts";

const NO_VARIANT = "default";

export interface Options {
  modes: SessionModeState;
  configOptions: SessionConfigOption[];
  /** The model option again, for editors from before config options. */
  models?: { currentModelId: string; availableModels: { modelId: string; name: string }[] };
}

const select = (
  id: string,
  name: string,
  currentValue: string,
  options: SessionConfigSelectOption[],
  category?: string,
) => ({ type: "select", id, name, category, currentValue, options }) satisfies SessionConfigOption;

/** A session that is open in the editor. */
export interface OpenSession {
  backend: LocalBackend;
  state: SessionState;
}

export const scopeOf = ({ state: { info } }: OpenSession) => ({ directory: info.place.directory, sessionID: info.id });

export const projectOf = (session: OpenSession): Promise<Project> => session.backend.project(scopeOf(session));

/** Undefined where no provider is set up: the session still opens, and its first prompt says what to do. */
function currentModel(session: OpenSession, { config }: Project): Promise<ModelRef | undefined> {
  const { agent, model } = session.state.info;
  const choice = session.backend.chooseModel({ ...scopeOf(session), agent: config.agents.get(agent ?? "")?.name });
  // The session's own model is shown even while it cannot be used.
  return choice.then(({ ref }) => ref).catch(() => model);
}

async function modelOptions(session: OpenSession, project: Project) {
  const { providers } = project;
  const connected = providers.list().filter((provider) => provider.connected);
  const [current, ...lists] = await Promise.all([
    currentModel(session, project),
    ...connected.map(({ id }) => providers.models(id).catch(() => [])),
  ]);
  if (!current) return [];
  const value = formatModelRef(current);
  const choices = lists.flatMap((models, at) =>
    models.map(({ providerID, id, name }) => ({
      value: `${providerID}/${id}`,
      name: `${connected[at]!.name}/${name}`,
    })),
  );
  if (!choices.some((choice) => choice.value === value)) choices.unshift({ value, name: value });
  const info = lists.flat().find(({ providerID, id }) => `${providerID}/${id}` === value);
  const variants = [...new Set([NO_VARIANT, ...Object.keys(info?.variants ?? {}), current.variant ?? NO_VARIANT])];
  const efforts = variants.map((name) => ({ value: name, name }));
  return [
    select("model", "Model", value, choices, "model"),
    ...(efforts.length > 1
      ? [select("variant", "Effort", current.variant ?? NO_VARIANT, efforts, "thought_level")]
      : []),
  ];
}

export async function optionsOf(session: OpenSession, project: Project): Promise<Options> {
  const { agent = agentNamed(project.config).name, rules } = session.state.info;
  const availableModes = primaryAgents(project.config).map(({ name, description }) => ({
    id: name,
    name,
    description,
  }));
  if (!availableModes.some(({ id }) => id === agent))
    availableModes.push({ id: agent, name: agent, description: undefined });
  const agents = availableModes.map(({ id, ...rest }) => ({ value: id, ...rest }));
  const permissions = MODE_CHOICES.map(([value, description]) => ({ value, name: MODE_NAMES[value], description }));
  const mode = modeOf(rules) ?? "config";
  const ofModels = await modelOptions(session, project);
  const [model] = ofModels;
  return {
    models: model && {
      currentModelId: model.currentValue,
      availableModels: model.options.map(({ value, name }) => ({ modelId: value, name })),
    },
    modes: { currentModeId: agent, availableModes },
    configOptions: [
      select("mode", "Agent", agent, agents, "mode"),
      ...ofModels,
      select("permissions", "Permissions", mode, permissions),
    ],
  };
}

export async function choose(session: OpenSession, id: string, value: string): Promise<void> {
  const project = await projectOf(session);
  const update = (change: SetupChange) => session.backend.update({ sessionID: session.state.info.id, ...change });
  const refuse = (known: string[]) =>
    new Problem(`"${value}" is no choice for ${id}. Choose from: ${known.join(", ")}.`);
  async function useModel(model: ModelRef): Promise<void> {
    const { variants } = (await project.providers.resolve(model)).info;
    if (model.variant && !Object.hasOwn(variants, model.variant)) throw refuse([NO_VARIANT, ...Object.keys(variants)]);
    await update({ model });
  }
  switch (id) {
    case "mode": {
      const agents = primaryAgents(project.config);
      const agent = agents.find(({ name }) => name === value);
      if (!agent) throw refuse(agents.map(({ name }) => name));
      return update({ agent: value, model: agent.model ? parseModelRef(agent.model) : undefined });
    }
    case "permissions": {
      const mode = MODES.find((name) => name === value);
      if (!mode && value !== "config") throw refuse(Object.keys(MODE_NAMES));
      return update({ rules: mode ? modeRules(mode) : [] });
    }
    case "model":
      return useModel(parseModelRef(value));
    case "variant": {
      const model = await currentModel(session, project);
      if (model) return useModel({ ...model, variant: value === NO_VARIANT ? undefined : value });
    }
  }
  throw new Problem(`This session has no option "${id}".`);
}
