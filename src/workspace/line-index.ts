import { occurrences } from "./encoding.ts";

/** A text's lines, cut out as they are asked for: a list of a million strings costs several times the text. */
export class Lines {
  readonly length: number;
  readonly #starts: Uint32Array;

  constructor(private readonly text: string) {
    this.length = occurrences(text, "\n") + (text === "" || text.endsWith("\n") ? 0 : 1);
    this.#starts = new Uint32Array(this.length + 1);
    for (let index = 1; index <= this.length; index++)
      this.#starts[index] = text.indexOf("\n", this.#starts[index - 1]) + 1 || text.length;
  }

  /** With its newline, so that a last line without one differs. */
  at(index: number): string | undefined {
    if (index < 0 || index >= this.length) return undefined;
    return this.text.slice(this.#starts[index], this.#starts[index + 1]);
  }

  slice(from = 0, to = this.length): string[] {
    return Array.from({ length: Math.min(to, this.length) - from }, (_, index) => this.at(from + index)!);
  }
}
