// Finds any of thousands of strings in one pass, so that masking a large output costs the same however many secrets there are.

/** No shorter string can be searched for. */
export const SHORTEST = 8;
const SAMPLE = 4;
/** Sampling the text this often lands within the first `SHORTEST` characters of every occurrence. */
const STRIDE = SHORTEST - SAMPLE + 1;

/** Up to this many strings, the engine's own search for each in turn is quicker than one pass in JavaScript. */
const FEW = 24;

const sampleAt = (text: string, at: number) =>
  ((text.charCodeAt(at) * 31 + text.charCodeAt(at + 1)) * 1009 +
    text.charCodeAt(at + 2) * 131 +
    text.charCodeAt(at + 3)) &
  0xffff;

const anyStartsWith = (items: { text: string }[], start: string) => items.some(({ text }) => text.startsWith(start));

interface Match<T> {
  start: number;
  item: T;
}

export class MultiSearch<T extends { text: string }> {
  /** Answers most samples without a look into `#bySample`. */
  readonly #used = new Uint8Array(0x10000);
  readonly #bySample = new Map<number, { item: T; offset: number }[]>();
  readonly #byFirst = new Map<string, T[]>();
  readonly #items: T[] = [];
  #longest = 0;

  add(item: T): void {
    this.#items.push(item);
    for (let offset = 0; offset < STRIDE; offset++) {
      const sample = sampleAt(item.text, offset);
      this.#used[sample] = 1;
      this.#bySample.getOrInsert(sample, []).push({ item, offset });
    }
    this.#byFirst.getOrInsert(item.text[0]!, []).push(item);
    this.#longest = Math.max(this.#longest, item.text.length);
  }

  /** Every occurrence, overlapping ones too: the earliest first, and of those the longest. */
  find(text: string): Match<T>[] {
    const found = this.#items.length <= FEW ? this.#findEach(text) : this.#findBySamples(text);
    return found.sort((a, b) => a.start - b.start || b.item.text.length - a.item.text.length);
  }

  #findEach(text: string): Match<T>[] {
    const found: Match<T>[] = [];
    for (const item of this.#items)
      for (let start = text.indexOf(item.text); start >= 0; start = text.indexOf(item.text, start + 1))
        found.push({ start, item });
    return found;
  }

  #findBySamples(text: string): Match<T>[] {
    const found: Match<T>[] = [];
    const used = this.#used;
    for (let at = 0; at + SAMPLE <= text.length; at += STRIDE) {
      const sample = sampleAt(text, at);
      if (!used[sample]) continue;
      for (const { item, offset } of this.#bySample.get(sample)!)
        if (at >= offset && text.startsWith(item.text, at - offset)) found.push({ start: at - offset, item });
    }
    return found;
  }

  /** Where the longest ending of `text` starts that is one of the strings or a beginning of one. */
  unfinishedFrom(text: string): number {
    for (let at = Math.max(0, text.length - this.#longest); at < text.length; at++) {
      const candidates = this.#byFirst.get(text[at]!);
      if (candidates && anyStartsWith(candidates, text.slice(at))) return at;
    }
    return text.length;
  }
}
