import { basename } from "node:path";

const SHELLS = ["sh", "bash", "dash", "ksh", "zsh", "fish"];
/** `-c`, also at the end of other flags, as in `-ec`. */
const SCRIPT_FLAG = /^-[a-z]*c$/;

/** Which argument is a line for a shell, or -1. */
function scriptIndex(argv: string[]): number {
  const shell = argv.findIndex((arg) => SHELLS.includes(basename(arg)));
  if (shell < 0) return -1;
  const flag = argv.findIndex((arg, at) => at > shell && SCRIPT_FLAG.test(arg));
  return flag < 0 ? -1 : flag + 1;
}

/**
 * Fills in `$FILE`. The model chooses file names, so one never becomes part of a shell's `-c` line: there `$FILE` is
 * left to the shell, which has it as a variable.
 */
export function withFile(argv: string[], file: string): string[] {
  const script = scriptIndex(argv);
  return argv.map((arg, at) =>
    at === script ? arg.replaceAll("'$FILE'", '"$$FILE"') : arg.replaceAll("$FILE", () => file),
  );
}
