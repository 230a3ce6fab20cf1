import type { Layer } from "./layer.ts";
import type { Settings } from "./schema.ts";
import type { Agent } from "./types.ts";

const BUILT_IN = new Map<string, Pick<Agent, "mode" | "description">>([
  ["build", { mode: "primary", description: "Does the work: reads, edits and runs commands." }],
  ["plan", { mode: "primary", description: "Studies the project and writes a plan, changing nothing." }],
  ["general", { mode: "subagent", description: "Carries out a self-contained task of several steps." }],
  ["explore", { mode: "subagent", description: "Searches and reads code to answer a question. Does not edit." }],
]);

/** OpenCode's names for its own housekeeping. Config may mention them, but nobody can work as one. */
const HOUSEKEEPING = new Set(["title", "summary", "compaction"]);

export function agentsOf(settings: Settings, layers: Layer[]): Map<string, Agent> {
  const agents = new Map<string, Agent>();
  const configured = new Map(Object.entries(settings.agent ?? {}));
  const allRules = layers.flatMap(({ rules }) => rules);
  const rulesByAgent = Map.groupBy(allRules, ({ agent }) => agent);
  for (const name of new Set([...BUILT_IN.keys(), ...configured.keys()])) {
    const entry = configured.get(name) ?? {};
    const builtIn = BUILT_IN.get(name);
    if (entry.disable || HOUSEKEEPING.has(name)) continue;
    const { hidden, color, model, variant, prompt, temperature, steps } = entry;
    agents.set(name, {
      name,
      description: entry.description ?? builtIn?.description,
      mode: entry.mode ?? builtIn?.mode ?? "all",
      builtIn: builtIn !== undefined,
      hidden,
      color,
      model,
      variant,
      prompt,
      temperature,
      topP: entry.top_p,
      steps,
      options: entry.options ?? {},
      rules: rulesByAgent.get(name)?.map(({ rule }) => rule) ?? [],
    });
  }
  return agents;
}
