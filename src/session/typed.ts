// Between what a person types in a prompt box and what a session holds.
import { commandLine, type Prompt } from "../agent/transcript.ts";
import type { Input, Work } from "./events.ts";

/** What the user typed to make a prompt. */
export function typedText({ command, parts }: Pick<Prompt, "command" | "parts">): string {
  if (command) return commandLine(command);
  return parts.flatMap((part) => (part.type === "text" && !part.synthetic ? part.text : [])).join("\n");
}

/** Whether a person typed it. */
export const isUsers = (input: Input): boolean => (input.type === "prompt" ? !input.synthetic : input.type !== "move");

export function inputText(input: Input): string {
  if (input.type === "prompt") return typedText(input);
  return input.type === "shell"
    ? `${input.hidden ? "!!" : "!"}${input.command}`
    : `/compact ${(input.type === "compact" && input.instructions) || ""}`.trimEnd();
}

/** The work that `!command` or `!!command` stands for. */
export function shellWork(text: string): (Work & { type: "shell" }) | undefined {
  const [, marks, command] = /^(!!?)\s*(\S[^]*)$/.exec(text) ?? [];
  return command ? { type: "shell", command, hidden: marks === "!!" } : undefined;
}

/** Text that has the form of a command. Whether there is one of that name is left open. */
export function slashCommand(text: string): Prompt["command"] {
  const [, name, rest = ""] = /^\/(\S+)\s*([^]*)$/.exec(text) ?? [];
  return name ? { name, arguments: rest } : undefined;
}

/** The word before the cursor, if it can be completed: a command that is the whole text, or a mention. */
export function wordToComplete(beforeCursor: string, text: string): string {
  const before = beforeCursor.slice(-500);
  if (/^\/[^\s/]*$/.test(before) && before === text) return before;
  return /(?<!\S)@(?:"[^"]*|[^\s"]*)$/.exec(before)?.[0] ?? "";
}

/** A folder is left open, to go on into it. */
export function mention(path: string): string {
  const quote = /[\s`,'<>]/.test(path) ? '"' : "";
  return path.endsWith("/") ? `@${quote}${path}` : `@${quote}${path}${quote} `;
}
