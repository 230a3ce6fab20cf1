import type { Command, Flags } from "./command.ts";
import { columns } from "./output.ts";
import { COMMANDS } from "./table.ts";

export const GLOBAL_FLAGS: Flags = {
  help: { short: "h", help: "Show this help" },
  version: { short: "v", help: "Print the version" },
  pure: { help: "Load no plugins or custom tools" },
  "print-logs": { help: "Print skiff's own log on stderr" },
  "log-level": { value: "LEVEL", choices: ["DEBUG", "INFO", "WARN", "ERROR"], help: "How much to log" },
};

function flagRows(flags: Flags): string {
  const rows = Object.entries(flags).map(([name, { short, value, choices, help }]) => [
    `${short ? `-${short},` : "   "} --${name} ${choices?.join("|") ?? value ?? ""}`,
    help,
  ]);
  return columns(rows, "  ");
}

/** The commands whose name starts with the word `group`, or all of them. */
export function commandList(group = ""): string {
  const chosen = Object.entries(COMMANDS).filter(([name]) => name && (!group || name.startsWith(`${group} `)));
  const rows = chosen.map(([name, { summary }]) => [`skiff ${name}`, summary]);
  return rows.length ? `Commands:\n${columns(rows, "  ")}` : "";
}

export function help(name: string, { words, flags, details }: Command): string {
  const usage = ["Usage: skiff", name, words, "[flags]"].filter(Boolean).join(" ");
  const sections = [usage, COMMANDS[name]?.summary, details, commandList(name)];
  return [...sections, `Flags:\n${flagRows({ ...flags, ...GLOBAL_FLAGS })}`].filter(Boolean).join("\n\n");
}
