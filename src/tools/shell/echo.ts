// Tells the echo of what the model typed into a terminal from the program's answer.
import type { Job } from "../../workspace/jobs/job.ts";

/** How the prompts of shells, debuggers and interpreters end. An arrow more often comes before a result. */
const PROMPT_END = /(?:[$#%❯]|(?<![=-])>|\.\.\.:?|\]:|^\(\w+\)) /g;
const LONGEST_PROMPT = 200;
const LINES_REMEMBERED = 200;

/** An editor shows a line with its own indentation and wrapping, so lines are compared without spaces or control keys. */
const squeezed = (text: string) => text.replace(/[\s\p{Cc}]/gu, "");

/** A shell echoes a line only when it gets to it, which may be during a later call. */
const typedEarlier = new WeakMap<Job, string[]>();

export class Echo {
  /** The echo of this call's keys lies before this place in the job's log. */
  readonly end: number;
  readonly #width: number;
  /** What stood on the cursor's line before the keys. */
  readonly #prompt: string;
  readonly #typed: string[];
  /** The lines that the terminal itself will echo with no prompt before them. */
  readonly #bare: string[];

  /** It must be made just before `keys` are typed into a job on a terminal. */
  constructor(job: Job, keys = "") {
    job.output.flush();
    const screen = job.output.screen();
    const lines = keys ? keys.replace(/\r$/, "").split("\r").map(squeezed) : [];
    this.end = job.output.log.size + Buffer.byteLength(screen + keys) + lines.length * LONGEST_PROMPT;
    this.#width = job.info.size!.cols;
    this.#prompt = keys && squeezed(screen.slice(screen.lastIndexOf("\n") + 1));
    this.#bare = job.echoes() ? lines.slice(this.#prompt ? 1 : 0) : [];
    this.#typed = [...(typedEarlier.get(job) ?? []).slice(-LINES_REMEMBERED), ...lines];
    typedEarlier.set(job, this.#typed);
  }

  /**
   * `text` without the lines of echo, whose prompts go too, since they are older than the answer. A bare echo looks like an
   * answer from `cat`, so it is left out only once, and only if `text` starts before it.
   */
  removeFrom(text: string, startsBefore: boolean): string {
    const bare = startsBefore ? [...this.#bare] : [];
    /** What is still to come of a line that an editor has wrapped. */
    let wrapped = "";
    const isEcho = (line: string, isOpen: boolean) => {
      const whole = squeezed(line);
      const isFull = line.length >= this.#width - 2;
      const remainderOf = (typed: string, shown: string) => {
        if (typed === shown) return shown || !isOpen ? "" : undefined;
        const start = isFull ? shown.replace(/\\$/, "") : shown;
        return (isOpen || isFull) && start && typed.startsWith(start) ? typed.slice(start.length) : undefined;
      };
      const at = bare.findIndex((typed) => remainderOf(typed, whole) !== undefined);
      const continued = at >= 0 ? bare.splice(at, 1)[0] : wrapped;
      const remainders = [
        continued ? remainderOf(continued, whole) : undefined,
        ...this.#afterPrompts(line, whole).flatMap((shown) => this.#typed.map((typed) => remainderOf(typed, shown))),
      ];
      const remainder = remainders.find((one) => one !== undefined);
      wrapped = remainder ?? "";
      return remainder !== undefined;
    };
    const lines = text.split("\n");
    return lines.filter((line, at) => !isEcho(line, at === lines.length - 1)).join("\n");
  }

  /** For each way in which the line may start with a prompt, the rest of it. */
  #afterPrompts(line: string, whole: string): string[] {
    const ends = [...line.slice(0, LONGEST_PROMPT).matchAll(PROMPT_END)];
    const rests = ends.map(({ 0: end, index }) => squeezed(line.slice(index + end.length)));
    return this.#prompt && whole.startsWith(this.#prompt) ? [whole.slice(this.#prompt.length), ...rests] : rests;
  }
}
