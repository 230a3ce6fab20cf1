// Knuth, Morris and Pratt's search. A plain one, `indexOf` too, takes minutes where both sides repeat themselves.

/** The characters or lines of a file. */
interface Sequence {
  length: number;
  at: (index: number) => string;
  /** A quick way to the next index, from this one on, at which a run could start. Negative if there is none. */
  skip: (from: number) => number;
}

/** Every index from `from` on at which `wanted` starts, overlapping runs included. `wanted` is not empty. */
function* runsIn(
  { length, at, skip }: Sequence,
  wanted: ArrayLike<string>,
  from: number,
): Generator<number, undefined> {
  /** For each start of `wanted`, the length of the longest shorter start that it ends in. */
  const borders = new Uint32Array(wanted.length);
  const extend = (matched: number, item: string) => {
    while (matched > 0 && item !== wanted[matched]) matched = borders[matched - 1]!;
    return item === wanted[matched] ? matched + 1 : 0;
  };
  for (let index = 1; index < wanted.length; index++) borders[index] = extend(borders[index - 1]!, wanted[index]!);

  let matched = 0;
  for (let index = from; index < length; index++) {
    if (matched === 0) index = skip(index);
    if (index < 0) return;
    matched = extend(matched, at(index));
    if (matched === wanted.length) yield index + 1 - matched;
  }
}

/** The longest text that is left to `indexOf` or `includes`. */
export const SHORT = 32;

export function textRuns(text: string, part: string): Generator<number, undefined> {
  const head = part.slice(0, SHORT);
  return runsIn(
    { length: text.length, at: (index) => text[index]!, skip: (from) => text.indexOf(head, from) },
    part,
    0,
  );
}

/** Where lines start that have the same `key` as `quoted`. A line's words must be those of its key. */
export function lineRuns(
  lines: string[],
  quoted: string[],
  from: number,
  key: (line: string) => string,
): Generator<number, undefined> {
  const wanted = quoted.map(key);
  // Looking for one word first spares nearly every line the costlier comparison.
  const word = wanted[0]!
    .split(" ")
    .reduce((a, b) => (b.length > a.length ? b : a))
    .slice(0, SHORT);
  const skip = (start: number) => {
    for (let index = start; index < lines.length; index++) if (lines[index]!.includes(word)) return index;
    return -1;
  };
  return runsIn({ length: lines.length, at: (index) => key(lines[index]!), skip }, wanted, from);
}
