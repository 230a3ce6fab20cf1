import { expect, test } from "bun:test";
import { activeRange, foldedTokens, history } from "../../src/agent/history.ts";
import { seeded } from "../support/random.js";

const stepOf = (id) => ({ type: "step", id, ended: 1, blocks: [{ type: "text", text: `said ${id}` }], outcomes: {} });
const textsOf = (transcript) => history(transcript).map(({ parts, blocks }) => (parts ?? blocks)[0].text);

/** What a request should carry, worked out entry by entry with nothing remembered. */
function expected({ entries }) {
  const summary = entries.findLast(({ type }) => type === "compaction");
  const from = summary ? entries.findIndex(({ id }) => id === summary.keepFrom) : 0;
  const texts = summary ? [expect.stringContaining(summary.summary)] : [];
  let saved = 0;
  let openBatch;
  for (const { type, id, folded } of entries.slice(from)) {
    saved += folded?.saved ?? 0;
    if (folded?.note && folded.batch === openBatch) texts.push(texts.pop().replace("</", `${folded.note}\n</`));
    else if (folded?.note) texts.push(`<folded>\n${folded.note}\n</folded>`);
    else if (type === "step") texts.push(`said ${id}`);
    openBatch = folded?.note && folded.batch;
  }
  return { from, texts, saved };
}

test.each([1, 2, 3, 4, 5])("the history stays right through folds, summaries and undos (seed %i)", (seed) => {
  const { below } = seeded(seed);
  const transcript = { entries: [stepOf("first")], todos: [] };
  const { entries } = transcript;
  for (let round = 1; round <= 400; round++) {
    const choice = below(20);
    if (choice === 0) {
      const keepFrom = entries[Math.max(entries.length - 1 - below(30), 0)].id;
      entries.push({ type: "compaction", id: `summary${round}`, ended: 1, summary: `notes ${round}.`, keepFrom });
    } else if (choice === 1) entries.length = Math.max(entries.length - below(12), 1);
    else if (choice <= 3) {
      const unfolded = entries.slice(entries.findLastIndex(({ folded }) => folded) + 1, -2);
      for (const step of unfolded.filter(({ type }) => type === "step" && below(8)))
        step.folded = { batch: round, note: below(8) ? `note ${step.id}` : undefined, saved: below(100) };
    } else entries.push(stepOf(`step${round}`));

    const found = { from: activeRange(transcript).from, texts: textsOf(transcript), saved: foldedTokens(transcript) };
    expect(found).toEqual(expected(transcript));
  }
});
