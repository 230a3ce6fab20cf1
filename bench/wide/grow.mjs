// Measures cases on an input of a usual size, and on one ten times as large.
import { median, stopwatch } from "../measure.mjs";
import { check, createWorld } from "../world.mjs";

const ROUNDS = 3;
const ENOUGH_SECONDS = 2;

export const call = (name, args, expect) => ({ calls: [{ name, args }], expect });
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Measures a command, which must print `expected`. */
export async function prints(world, args, expected, env) {
  const result = await world.measure(args, env);
  check(result.stdout.includes(expected), `it did not print "${expected}"`);
  return result;
}

/** The first run is a warm-up, unless it alone takes long enough. */
async function repeated(once, rounds) {
  const elapsed = stopwatch();
  const runs = [];
  do runs.push(await once());
  while (runs.length <= rounds && elapsed() < ENOUGH_SECONDS);
  const counted = runs.length > 1 ? runs.slice(1) : runs;
  const middle = (unit) => median(counted.map((run) => run[unit]));
  return { seconds: middle("seconds"), megabytes: middle("megabytes"), requestBytes: runs[0].requestBytes };
}

/**
 * For each size, one world is made from `world(size)` and `prepare(world, size)`. Each of `cases`, by title, is called
 * with `(world, size, prepared)`; it checks its work, and leaves the world fit for the next. With no `size`, there is one.
 */
export async function grow(bench, { agent = bench.skiff, size, of, world: describe, prepare, cases }) {
  const usual = bench.quick ? Math.ceil(size / 20) : size;
  const sizes = size ? [usual, usual * 10] : [undefined];
  const suffix = size ? `, ${usual.toLocaleString("en")} ${of}` : "";
  const rows = Object.entries(cases)
    .map(([name, once]) => ({ title: name + suffix, once, results: [] }))
    .filter(({ title }) => bench.wanted(title));
  if (!rows.length) return;

  const fail = (row) => (error) => bench.report.failure(row.title, error);
  async function measureAt(each) {
    using world = createWorld(agent, describe?.(each));
    const prepared = await prepare?.(world, each);
    for (const row of rows.filter(({ results }) => results.length === sizes.indexOf(each))) {
      const measured = repeated(() => row.once(world, each, prepared), bench.quick ? 0 : ROUNDS);
      await measured.then((result) => row.results.push(result), fail(row));
    }
  }
  for (const each of sizes) await measureAt(each).catch(fail(rows[0]));
  for (const { title, results } of rows) {
    if (results.length === sizes.length) bench.report.growth({ title, usual: results[0], large: results[1] });
  }
}
