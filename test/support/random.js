/** A seeded source of choices, so that a failing property test fails the same way again. */
export function seeded(seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  const next = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  /** From 0 up to, but not including, `limit`. */
  const below = (limit) => Math.floor(next() * limit);
  return {
    below,
    chance: (share) => next() < share,
    pick: (items) => items[below(items.length)],
    /** Up to `most` results of `make`. */
    some: (most, make) => Array.from({ length: below(most + 1) }, make),
  };
}
