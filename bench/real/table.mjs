// Sums up the attempts of a results file.
import { median } from "../measure.mjs";

/** Wilson's 95% interval for a pass rate. It takes attempts as independent, which flatters repeats of one task. */
export function passInterval(passes, attempts) {
  const z = 1.96;
  const middle = passes + z ** 2 / 2;
  const spread = z * Math.sqrt((passes * (attempts - passes)) / attempts + z ** 2 / 4);
  return [middle - spread, middle + spread].map((bound) => Math.round((100 * bound) / (attempts + z ** 2)));
}

const passes = (results) => results.filter(({ passed }) => passed).length;
const score = (results) => `${passes(results)}/${results.length}`;

/** A row for each agent. Requests and tokens are means per attempt; times are medians, which leave out a cold cache. */
export function summary(results) {
  const rows = [...Map.groupBy(results, ({ agent }) => agent)].map(([agent, own]) => {
    const mean = (count) => own.reduce((sum, result) => sum + count(result), 0) / own.length;
    const middle = (key) => Number(median(own.map((result) => result[key])).toPrecision(2));
    const row = {
      passes: score(own),
      "95% interval": `${passInterval(passes(own), own.length).join(" to ")}%`,
      "held out": score(own.filter(({ heldOut }) => heldOut)),
      ...("fetched" in own[0] && { fetched: `${own.filter(({ fetched }) => fetched).length}/${own.length}` }),
      requests: Number(mean(({ requests }) => requests).toFixed(1)),
      tokens: Math.round(mean(({ inputTokens, outputTokens }) => inputTokens + outputTokens)),
      "model CPU s": middle("serverSeconds"),
      "agent CPU s": middle("agentSeconds"),
      "wall s": middle("seconds"),
    };
    return [agent, row];
  });
  return Object.fromEntries(rows);
}
