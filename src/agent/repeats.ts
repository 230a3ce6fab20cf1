import { callsOf, type Step } from "./transcript.ts";

const LONGEST_CYCLE = 4;
const WARN_AT = 3;
const ASK_AT = 6;

export const REPEAT_WARNING =
  "You have made the same calls several times and got the same results. Doing so again will not help: change your approach, or stop and say what blocks you.";

/** Notices steps that go round in a circle: the same calls with the same results. */
export class Repeats {
  private recent: (number | bigint)[] = [];

  after(step: Step): "warn" | "ask" | undefined {
    const calls = callsOf(step.blocks).map(({ id, name, input, malformed }) => {
      const { output, metadata } = step.outcomes[id]!;
      // Each long output is saved under a new name.
      return [
        name,
        input,
        malformed,
        typeof metadata.outputPath === "string" ? output.replace(metadata.outputPath, "") : output,
      ];
    });
    this.recent = [Bun.hash(JSON.stringify(calls)), ...this.recent.slice(0, LONGEST_CYCLE * ASK_AT)];
    for (let cycle = 1; cycle <= LONGEST_CYCLE; cycle++) {
      let length = cycle;
      while (length < this.recent.length && this.recent[length] === this.recent[length - cycle]) length++;
      if (length === cycle * WARN_AT) return "warn";
      if (length < cycle * ASK_AT) continue;
      this.recent = [];
      return "ask";
    }
    return undefined;
  }
}
