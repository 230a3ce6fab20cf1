// What is learnt about a shell line.
import type { Directories } from "./directory.ts";
import type { Use } from "./operands.ts";
import type { Step } from "./spelling.ts";
import type { Values } from "./values.ts";
import type { Arg } from "./words.ts";

export interface Touch {
  arg: Arg;
  use: Use;
  /** What a relative path starts from. */
  directories: Directories;
  /** The command that names it. */
  source: string;
}

export interface Line {
  steps: Step[];
  touches: Touch[];
  /** It may start a program that is not among `steps`. */
  opaque: boolean;
  /** It changes no file, its `edit` touches aside. */
  readOnly: boolean;
}

/** A line while it is being read. */
export interface Walk extends Line {
  variables: Map<string, string>;
  values: Values;
  /** Folders that the line makes, by the name it gives them. */
  made: Set<string>;
  /** How many more characters may be parsed or judged: nested `eval` doubles the work with each level. */
  budget: number;
}
