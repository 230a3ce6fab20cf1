/** The edits that turn one text into the other. */
function distance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, at) => at);
  for (let i = 0; i < from.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < to.length; j++)
      next.push(Math.min(next[j]! + 1, row[j + 1]! + 1, row[j]! + Number(from[i] !== to[j])));
    row = next;
  }
  return row[to.length]!;
}

/** A sentence, with a leading space, that offers the names nearest to a mistaken one. Empty if none is near. */
export function didYouMean(given: string, names: Iterable<string>, prefix = ""): string {
  const want = given.toLowerCase().slice(0, 100);
  const near = [...names]
    .map((name) => {
      const have = name.toLowerCase();
      // A mistake is often made in the part that people say: the name without its maker or its tag.
      const edits = Math.min(distance(want, have), distance(want, have.replace(/^.*\/|:.*$/g, "")) + 0.25);
      const within = have.includes(want) || (have.length > 2 && want.includes(have));
      return { name, score: within ? Math.min(edits, 1.5) : edits };
    })
    .filter(({ score }) => score <= Math.max(2, want.length / 3))
    .sort((a, b) => a.score - b.score)
    .slice(0, 3);
  return near.length ? ` Did you mean ${near.map(({ name }) => prefix + name).join(", ")}?` : "";
}
