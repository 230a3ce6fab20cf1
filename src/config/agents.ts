import { Problem } from "../base/errors.ts";
import type { Layer } from "./layer.ts";
import type { Settings } from "./schema.ts";
import type { Agent, Config, SkippedEntry } from "./types.ts";

const BUILT_IN = new Map<string, Pick<Agent, "mode" | "description">>([
  ["build", { mode: "primary", description: "Does the work: reads, edits and runs commands." }],
  ["plan", { mode: "primary", description: "Studies the project and writes a plan, changing nothing." }],
  ["general", { mode: "subagent", description: "Carries out a self-contained task of several steps." }],
  ["explore", { mode: "subagent", description: "Searches and reads code to answer a question. Does not edit." }],
]);

/** OpenCode's names for its own housekeeping. Config may mention them, but nobody can work as one. */
const HOUSEKEEPING = new Set(["title", "summary", "compaction"]);

export const isBuiltInAgent = (name: string): boolean => BUILT_IN.has(name) || HOUSEKEEPING.has(name);

export const skippedEntry = (skipped: SkippedEntry[], kind: SkippedEntry["kind"], name: string) =>
  skipped.find((entry) => entry.kind === kind && entry.name === name);

/** Throws if this agent, command or MCP server was left out because its definition is faulty. */
export function refuseIfSkipped({ skipped }: Config, kind: SkippedEntry["kind"], name: string): void {
  const entry = skippedEntry(skipped, kind, name);
  if (entry) throw new Problem(`"${name}" cannot be used. ${entry.reason}`, "config");
}

/** The agent of this name, if there is one. It throws for one whose definition is faulty. */
export function findAgent(config: Config, name: string): Agent | undefined {
  const agent = config.agents.get(name) ?? config.agents.values().find(({ alias }) => alias === name);
  if (!agent) refuseIfSkipped(config, "agent", name);
  return agent;
}

/** An agent with a faulty definition in any source is left out whole, since that definition may have held its limits. */
export function agentsOf(settings: Settings, layers: Layer[], skipped: SkippedEntry[]): Map<string, Agent> {
  const agents = new Map<string, Agent>();
  const configured = new Map(Object.entries(settings.agent ?? {}));
  const allRules = layers.flatMap(({ rules }) => rules);
  const rulesByAgent = Map.groupBy(allRules, ({ agent }) => agent);
  const aliases = new Map(layers.flatMap(({ renamed }) => (renamed ? [[renamed.to, renamed.from]] : [])));
  for (const name of new Set([...BUILT_IN.keys(), ...configured.keys()])) {
    const entry = configured.get(name) ?? {};
    const builtIn = BUILT_IN.get(name);
    if (entry.disable || HOUSEKEEPING.has(name) || skippedEntry(skipped, "agent", name)) continue;
    const { hidden, color, model, variant, prompt, temperature, steps, isolation } = entry;
    agents.set(name, {
      name,
      description: entry.description ?? builtIn?.description,
      mode: entry.mode ?? builtIn?.mode ?? "all",
      builtIn: builtIn !== undefined,
      alias: aliases.get(name),
      hidden,
      color,
      model,
      variant,
      prompt,
      temperature,
      topP: entry.top_p,
      steps,
      isolation,
      options: entry.options ?? {},
      rules: rulesByAgent.get(name)?.map(({ rule }) => rule) ?? [],
    });
  }
  return agents;
}
