// The list over the prompt box: commands after `/`, files after `@`.
import { File, Folder, Slash } from "lucide";
import { mention } from "../../session/typed.ts";
import { allCommands } from "../commands.ts";
import { backend } from "../state/connection.ts";
import { current } from "../state/current.ts";
import { useLoaded } from "../ui/hooks.ts";
import type { Option } from "../ui/picker.tsx";

const MOST_FILES = 30;

export interface Completion {
  /** Takes the place of the word being typed. */
  text: string;
  /** Enter runs it at once, since it needs no arguments. */
  runs?: boolean;
}

/** `isStale` says that the options are still those for an earlier word. */
export function useCompletions(word: string): { options: Option<Completion>[]; isStale?: boolean } {
  const { scope, existingDirectory: directory } = current.value.conversation;
  const isCommand = word.startsWith("/");
  const custom = useLoaded(() => (isCommand ? backend.commands(scope) : undefined), [isCommand]);
  const query = word.replace(/^(\/|@"?)/, "");
  const findFiles = async () => ({ word, paths: await backend.findFiles({ directory, query, limit: MOST_FILES }) });
  const files = useLoaded(() => (word && !isCommand ? findFiles() : undefined), [word]).value;
  if (!word) return { options: [] };
  if (!isCommand) {
    const option = (path: string) => ({
      label: path,
      icon: path.endsWith("/") ? Folder : File,
      value: { text: mention(path) },
    });
    return { options: files?.paths.map(option) ?? [], isStale: files?.word !== word };
  }
  const commands = [
    ...allCommands().map(({ name, title, icon }) => ({ name, icon, detail: title, runs: true })),
    ...(custom.value ?? []).map(({ name, description, hints, source }) => ({
      name,
      icon: Slash,
      detail: description,
      runs: !hints.length && source !== "skill",
    })),
  ];
  const rank = ({ name }: { name: string }) => (name === query ? -1 : name.toLowerCase().indexOf(query.toLowerCase()));
  const options = commands
    .filter(({ name }) => name.toLowerCase().includes(query.toLowerCase()))
    .sort((a, b) => rank(a) - rank(b))
    .map(({ name, icon, detail, runs }) => ({ label: `/${name}`, icon, detail, value: { text: `/${name} `, runs } }));
  return { options };
}
