// Prints each figure as it comes, and keeps them all for --json.
import { availableParallelism, cpus, loadavg, release, totalmem, type } from "node:os";

const UNITS = { seconds: "s", megabytes: "MB", milliseconds: "ms" };
const number = (value) =>
  value.toLocaleString("en", value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
const line = (title, unit, cells, note = "") =>
  console.log(
    `${title.padEnd(52)}${unit.padEnd(9)}${cells.map((cell) => cell.padStart(11)).join("")}  ${note}`.trimEnd(),
  );

/** `values` is by agent id: absent where an agent does not take part, and null where it failed. */
function judged({ values: { skiff, ...others }, ratio, limit }) {
  const peers = Object.values(others);
  const best = Math.min(...peers.filter((value) => value !== null));
  const toBest = skiff !== null && best > 0 && best < Infinity ? skiff / best : undefined;
  if (limit !== undefined) return { toBest, met: skiff !== null && skiff <= limit };
  // A peer that failed might have been the best one.
  if (ratio === undefined || !peers.length || peers.includes(null)) return { toBest };
  return { toBest, met: toBest <= ratio };
}

export function createReport(agents, { judge }) {
  const machine = {
    cpu: cpus()[0].model,
    cores: availableParallelism(),
    memoryGB: Math.round(totalmem() / 2 ** 30),
    system: `${type()} ${release()} ${process.arch}`,
    load: loadavg()[0],
  };
  const versions = Object.fromEntries(agents.slice(1).map(({ name, version }) => [name, version]));
  const kept = { date: new Date().toISOString(), machine, versions, figures: [], growth: [], failures: [] };
  console.log(
    `${machine.cpu}, ${machine.cores} cores, ${machine.memoryGB} GB, ${machine.system}, load ${machine.load}`,
  );
  if (agents.length > 1)
    console.log(
      Object.entries(versions)
        .map((pair) => pair.join(" "))
        .join(", "),
    );

  let group;
  let columns;
  function under(names) {
    if (columns !== names.join()) line(`\n${group}`.padEnd(53), "", names);
    columns = names.join();
  }

  return {
    heading(name) {
      [group, columns] = [name, undefined];
    },

    /** `{ title, unit, values }`, with a target if it has one: a `ratio` to the best peer, or a `limit` on skiff's. */
    figure(figure) {
      const { title, unit, values, ratio, limit } = figure;
      const { toBest, met } = { ...judged(figure), ...(!judge && { met: undefined }) };
      kept.figures.push({ group, ...figure, toBest, met });
      under(agents.map(({ name }) => name));
      const cells = agents.map(({ id }) => (values[id] === null ? "failed" : id in values ? number(values[id]) : "-"));
      const notes = [
        toBest !== undefined && `${toBest.toFixed(2)}x`,
        ratio !== undefined && `target ${ratio}x`,
        limit !== undefined && `at most ${number(limit)}`,
        met !== undefined && (met ? "met" : "MISSED"),
      ];
      line(title, UNITS[unit] ?? unit, cells, notes.filter(Boolean).join("  "));
    },

    /** skiff alone: `usual` and, if the case has a size, `large` are each `{ seconds, megabytes }`. */
    growth({ title, usual, large }) {
      kept.growth.push({ group, title, usual, large });
      under(["s", "MB", "s at 10x", "MB at 10x", "time", "memory"]);
      const cells = ({ seconds, megabytes }) => [number(seconds), number(megabytes)];
      if (!large) return line(title, "", cells(usual));
      const factors = ["seconds", "megabytes"].map((unit) => large[unit] / usual[unit]);
      // Each step sends all the earlier ones again, so ten times the steps are far more than ten times the work.
      const work = usual.requestBytes ? large.requestBytes / usual.requestBytes : 10;
      const sent = usual.requestBytes ? `bytes sent ${work.toFixed(0)}x` : "";
      const note = Math.max(...factors) > work * 1.2 ? "GROWS FASTER THAN ITS INPUT" : sent;
      line(title, "", [...cells(usual), ...cells(large), ...factors.map((factor) => `${factor.toFixed(1)}x`)], note);
    },

    failure(title, error) {
      kept.failures.push({ title, message: error.message });
      console.log(`FAILED ${title}: ${error.message}`);
    },

    finish() {
      const verdicts = kept.figures.filter(({ met }) => met !== undefined);
      const met = verdicts.filter((figure) => figure.met).length;
      console.log(`\nTargets met: ${met} of ${verdicts.length} judged. Failed runs: ${kept.failures.length}.`);
      return kept;
    },
  };
}
