// How a command describes itself. One description gives its parsing, its help and its completions.

export interface Flag {
  help: string;
  /** The placeholder of its value in help, such as `FILE`. A flag without one is a switch. */
  value?: string;
  short?: string;
  multiple?: true;
  /** Whether a word that follows its value is one more value. It is given the other flags. */
  takesMore?: (word: string, values: Record<string, unknown>) => boolean;
  /** Its value may be left out, and is then empty. This says whether a word is the value, given how many others there are. */
  isValue?: (word: string, otherWords: number) => boolean;
  choices?: readonly string[];
  /** Other long names, left out of help. */
  aliases?: readonly string[];
}

export type Flags = Record<string, Flag>;

export const GLOBAL_FLAGS: Flags = {
  help: { short: "h", help: "Show this help" },
  version: { short: "v", help: "Print the version" },
  pure: { help: "Load no plugins or custom tools" },
  "print-logs": { help: "Print skiff's own log on stderr" },
  "log-level": { value: "LEVEL", choices: ["DEBUG", "INFO", "WARN", "ERROR"], help: "How much to log" },
};

type Value<F> = F extends { choices: readonly (infer Choice)[] }
  ? Choice
  : F extends { value: string }
    ? string
    : boolean;
export type Values<F extends Flags> = { [K in keyof F]?: F[K] extends { multiple: true } ? string[] : Value<F[K]> };

export interface Command<F extends Flags = Flags> {
  /** The words it takes, as help shows them: `ID`, `[provider]`, `[message…]`. Their number is checked against this. */
  words?: string;
  flags?: F;
  /** More help, after the summary. */
  details?: string;
  /** Resolves with the exit code, 0 if none. A thrown `Problem` is printed, and exits 1. Output is flushed afterwards. */
  run(words: string[], flags: Values<F>): Promise<number | void> | number | void;
}

export interface CommandTable {
  /** Every command by its words. */
  commands: Record<string, { summary: string; load(): Promise<Command> }>;
  aliases: Record<string, string>;
}

export const defineCommand = <const F extends Flags>(command: Command<F>): Command => command;
