import { basename } from "node:path";

/**
 * Fills in `$FILE`. The model chooses file names, so one never becomes part of a shell's `-c` line: there `$FILE` is
 * left to the shell, which has it as a variable.
 */
export function withFile(argv: string[], file: string): string[] {
  const shell = argv.findIndex((arg) => /^(ba|da|k|z|fi)?sh$/.test(basename(arg)));
  const script = shell < 0 ? -1 : argv.findIndex((_, at) => at > shell + 1 && /^-[a-z]*c$/.test(argv[at - 1]!));
  return argv.map((arg, at) =>
    at === script ? arg.replaceAll("'$FILE'", '"$$FILE"') : arg.replaceAll("$FILE", () => file),
  );
}
