// A program that prints UTF-16 as if it were UTF-8 puts a NUL beside each character, which hides a secret from a search.

export interface Unpadded {
  text: string;
  /** Where a character of `text`, or its end, stands in the padded text. */
  placeOf(index: number): number;
}

/** NULs that only separate items, as in the output of `env -0`, do not come this close together. */
const PADDED = /(?:\0[^\0]){4}/;

/** The text without its NULs. It is undefined if there are none. */
export function unpadded(padded: string): Unpadded | undefined {
  if (!padded.includes("\0")) return undefined;
  let places: number[] | undefined;
  const findPlaces = () => {
    const found: number[] = [];
    for (let at = 0; at < padded.length; at++) if (padded[at] !== "\0") found.push(at);
    return found;
  };
  const text = padded.replaceAll("\0", "");
  return { text, placeOf: (index) => (index < text.length ? (places ??= findPlaces())[index]! : padded.length) };
}

/** The text as it would have been printed in UTF-8, if a part of it looks like UTF-16. Any other text stays as it is. */
export const asNarrow = (text: string): string =>
  text.includes("\0") && PADDED.test(text) ? text.replaceAll("\0", "") : text;
