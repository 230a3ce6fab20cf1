// Measures one piece of work on every agent, side by side.
import { median, stopwatch } from "./measure.mjs";
import { createWorld } from "./world.mjs";

/** An agent that has used this long on a row sits out its later rounds. */
const ENOUGH_SECONDS = 20;

/**
 * Each agent gets a world, made from `world(agent)`, and a warm-up in it. Then they take turns at `once(world)`, which
 * gives the figures of one run and throws if the work was not done. `figures` says which to report, with each one's
 * target: `{ seconds: { ratio: 0.25 }, megabytes: { limit: 250 }, tokens: {} }`.
 */
export async function compare(bench, row) {
  const { title, figures, once, warmUp = once, world, rounds = 5, agents = bench.agents } = row;
  if (!bench.wanted(title)) return;
  using worlds = new DisposableStack();
  const entrants = new Set(agents.map((agent) => ({ agent, runs: [], used: 0 })));

  async function eachInTurn(work) {
    for (const entrant of entrants) {
      try {
        await work(entrant);
      } catch (error) {
        entrants.delete(entrant);
        bench.report.failure(`${title}, ${entrant.agent.name}`, error);
      }
    }
  }

  await eachInTurn((entrant) => (entrant.world = worlds.use(createWorld(entrant.agent, world?.(entrant.agent)))));
  await eachInTurn((entrant) => warmUp(entrant.world));
  for (let round = 0; round < (bench.quick ? 1 : rounds); round++) {
    await eachInTurn(async (entrant) => {
      if (entrant.used > ENOUGH_SECONDS) return;
      const elapsed = stopwatch();
      entrant.runs.push(await once(entrant.world));
      entrant.used += elapsed();
    });
  }

  for (const [unit, target] of Object.entries(figures)) {
    const values = Object.fromEntries(agents.map(({ id }) => [id, null]));
    for (const { agent, runs } of entrants) values[agent.id] = median(runs.map((run) => run[unit]));
    bench.report.figure({ title, unit, values, ...target });
  }
}
