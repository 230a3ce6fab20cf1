// An answer that must be a JSON value which fits a schema.
import { answerChecker, STRUCTURED_OUTPUT } from "../tools/structured-output.ts";
import { Stop } from "./failure.ts";
import { callsOf, type Step, textOf } from "./transcript.ts";
import type { Turn } from "./turn.ts";

/** A fence that starts a line, with any language's name, or one that ends the whole text. */
const FENCE = /^[ \t]*```\w*|```\s*$(?![^])/m;

/** The inside of a text's only code block, whatever is said around it. JSON itself has no line that starts with a fence. */
function unfenced(text: string): string {
  const pieces = text.split(FENCE);
  return pieces.length === 3 ? pieces[1]! : text;
}

export class Format {
  private readonly misfit: (value: unknown) => string | undefined;
  private corrections: number;
  private lastMisfit = "";

  constructor(private readonly turn: Turn) {
    const { schema, retries = 2 } = turn.prompt.format!;
    this.misfit = answerChecker(schema);
    this.corrections = retries;
  }

  /** The step's answer, if it fits. Plain JSON text counts, since some servers cannot be made to call a tool. */
  valueIn(step: Step): unknown {
    this.lastMisfit = "";
    const calls = callsOf(step.blocks);
    for (const { id } of calls.filter(({ name }) => name === STRUCTURED_OUTPUT)) {
      const { status, metadata, output } = step.outcomes[id]!;
      if (status === "completed") return metadata.value;
      this.lastMisfit = output;
    }
    if (calls.length) return undefined;
    try {
      const value: unknown = JSON.parse(unfenced(textOf(step.blocks)));
      this.lastMisfit = this.misfit(value) ?? "";
      return this.lastMisfit ? undefined : value;
    } catch {
      this.lastMisfit = "The answer is not JSON.";
      return undefined;
    }
  }

  /** After a step that gave no value: asks for another try if it was meant as the answer, while tries are left. */
  correct(step: Step): void {
    if (!this.lastMisfit) return;
    if (this.corrections-- <= 0)
      throw new Stop("structured", `The model gave no answer that fits the schema. ${this.lastMisfit}`);
    if (!callsOf(step.blocks).length)
      this.turn.nudge(`${this.lastMisfit} Give your answer by calling ${STRUCTURED_OUTPUT}.`);
  }
}
