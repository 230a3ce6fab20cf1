// Each script only passes the words typed so far back to skiff, so it never falls behind the command table.
import { basename } from "node:path";
import { Problem } from "../../base/errors.ts";
import { stdout } from "../../base/output.ts";
import { type CommandTable, defineCommand, type Flags, GLOBAL_FLAGS } from "../command.ts";

const SCRIPTS: Record<string, string> = {
  bash: `_skiff() {
  local line
  COMPREPLY=()
  while IFS= read -r line; do COMPREPLY+=("\${line%%$'\\t'*}"); done \\
    < <(skiff completion --for -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _skiff skiff`,
  zsh: `#compdef skiff
_skiff() {
  local -a found
  found=(\${(f)"$(skiff completion --for -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  found=("\${(@)found/$'\\t'/:}")
  if (( \${#found} )); then _describe skiff found; else _files; fi
}
if [[ $funcstack[1] == _skiff ]]; then _skiff "$@"; else compdef _skiff skiff; fi`,
  fish: `function __skiff_complete
    set -l typed (commandline -opc)
    set -l current (commandline -ct)
    set -e typed[1]
    set -l found (skiff completion --for -- $typed "$current" 2>/dev/null)
    if set -q found[1]
        printf '%s\\n' $found
    else
        __fish_complete_path "$current"
    end
end
complete -c skiff -f -a '(__skiff_complete)'`,
};

type Candidate = [word: string, meaning: string];

export const completion = (table: CommandTable) =>
  defineCommand({
    words: "[bash|zsh|fish…]",
    flags: { for: { help: "Print what could complete the last of the words that follow" } },
    details:
      "With no shell named, it is that of $SHELL. Add one of these to the shell's start-up file:\n" +
      '  eval "$(skiff completion bash)"\n  eval "$(skiff completion zsh)"\n  skiff completion fish | source',
    async run(words, flags) {
      if (flags.for) {
        // Bash cuts `--flag=value` at the sign.
        const current = words.at(-1) === "=" ? "" : (words.at(-1) ?? "");
        const before = (words.at(-1) === "=" ? words : words.slice(0, -1)).filter((word) => word !== "=");
        const found = (await candidates(table, before, current)).filter(([word]) => word.startsWith(current));
        return stdout.write(found.map((candidate) => `${candidate.join("\t").trim()}\n`).join(""));
      }
      const shell = words.join(" ") || basename(process.env.SHELL ?? "bash");
      if (!Object.hasOwn(SCRIPTS, shell))
        throw new Problem(`There are no completions for "${shell}". Name bash, zsh or fish.`);
      stdout.line(SCRIPTS[shell]);
    },
  });

async function candidates(
  { commands, aliases }: CommandTable,
  before: string[],
  current: string,
): Promise<Candidate[]> {
  if (before.includes("--")) return [];
  const words = before
    .filter((word, at) => !word.startsWith("-") && before[at - 1] !== "--log-level")
    .map((word) => (Object.hasOwn(aliases, word) ? aliases[word]! : word));
  const name = [2, 1].map((count) => words.slice(0, count).join(" ")).find((one) => Object.hasOwn(commands, one));
  const command = await commands[name ?? ""]?.load();
  const flags: Flags = { ...command?.flags, ...GLOBAL_FLAGS };

  const last = before.at(-1);
  const open = Object.entries(flags).find(
    ([long, { short }]) => last === `--${long}` || (short && last === `-${short}`),
  )?.[1];
  if (open?.value) return (open.choices ?? []).map((choice) => [choice, ""]);
  if (current.startsWith("-")) return Object.entries(flags).map(([long, { help }]) => [`--${long}`, help]);
  const listed = words.join(" ") === name ? command?.words?.match(/\w+(\|\w+)+/)?.[0].split("|") : undefined;
  return [...nextWords(commands, words), ...(listed ?? []).map((word): Candidate => [word, ""])];
}

function nextWords(commands: CommandTable["commands"], words: string[]): Candidate[] {
  const next = new Map<string, string>();
  for (const [name, { summary }] of Object.entries(commands)) {
    const parts = name.split(" ");
    const word = parts[words.length];
    if (word && words.every((typed, at) => typed === parts[at]))
      next.set(word, parts.length === words.length + 1 ? summary : (next.get(word) ?? ""));
  }
  return [...next];
}
