import { expect, test } from "bun:test";
import { MultiSearch } from "../../src/base/multi-search.ts";
import { seeded } from "../support/random.js";

test.each([1, 20, 200])("%d strings are found wherever they stand, overlapping ones too", (count) => {
  const random = seeded(count);
  const word = (length) => Array.from({ length }, () => random.pick(["a", "b"])).join("");
  const strings = [...new Set(Array.from({ length: count }, (_, at) => word(8 + (at % 4))))];
  const search = new MultiSearch();
  for (const text of strings) search.add({ text });
  const text = `${word(2000)}${strings[0]}`;
  const longestFirst = strings.toSorted((a, b) => b.length - a.length);
  const expected = Array.from(text, (_, start) =>
    longestFirst.filter((one) => text.startsWith(one, start)).map((one) => ({ start, item: { text: one } })),
  );
  expect(search.find(text)).toEqual(expected.flat());
});
