// Calls and results as Claude Code spells them, which is what people's hook scripts read.
import { resolve } from "node:path";
import { attempt } from "../../base/attempt.ts";
import { own } from "../../base/json.ts";
import { expandHome } from "../../base/paths.ts";
import { CLAUDE_TOOLS } from "../../config/claude/rules.ts";
import { parsePatch } from "../../tools/change/patch-parser.ts";
import type { Tool, ToolResult } from "../../tools/tool.ts";
import { withNameCharacters } from "../../model/wire.ts";
import type { McpTool } from "../mcp/tools.ts";

type Input = Record<string, unknown>;

/** One call, or for a patch one of its files. */
export interface SpelledCall {
  /** Every name that a matcher may use for it. The first is what the hook is told. */
  names: [string, ...string[]];
  input: Input;
  /** Gives the call's own arguments with a hook's changes, if it can take them. */
  changed?(updated: Input): Input;
}

/** By tool, skiff's name for an argument and Claude Code's. */
const ARGUMENTS: Record<string, Record<string, string>> = {
  bash: { background: "run_in_background", unsandboxed: "dangerouslyDisableSandbox" },
  job: { input: "command" },
  read: { filePath: "file_path" },
  write: { filePath: "file_path" },
  edit: { filePath: "file_path", oldString: "old_string", newString: "new_string", replaceAll: "replace_all" },
  grep: { include: "glob" },
  task: { background: "run_in_background", task_id: "resume" },
  skill: { name: "skill" },
};

const renamed = (input: Input, names: Record<string, string>) =>
  Object.fromEntries(Object.entries(input).map(([key, value]) => [own(names, key) ?? key, value]));

/** `otherNames` are those that an MCP tool goes by. */
export function spell(tool: string, input: Input, directory: string, otherNames: string[]): SpelledCall[] {
  const absolute = (path: string) => resolve(directory, expandHome(path));
  if (tool === "apply_patch") return filesOfPatch(String(input.patchText), absolute);
  const names = own(ARGUMENTS, tool) ?? {};
  const back = Object.fromEntries(Object.entries(names).map(([ours, theirs]) => [theirs, ours]));
  const spelled = renamed(input, names);
  const known = namesOf(tool, input, otherNames);
  if (names.filePath) spelled.file_path = absolute(String(spelled.file_path));
  if (tool === "edit" && Array.isArray(input.edits)) {
    // A script that knows only single edits must still see all of the text.
    const edits = (input.edits as Input[]).map((one) => renamed(one, names));
    const all = (key: string) =>
      [spelled, ...edits].flatMap((one) => (one[key] as string | undefined) ?? []).join("\n");
    return [
      { names: known, input: { ...spelled, edits, old_string: all("old_string"), new_string: all("new_string") } },
    ];
  }
  // Merged, because a script that knows nothing of `workdir` must not move the command by leaving it out.
  return [{ names: known, input: spelled, changed: (updated) => ({ ...input, ...renamed(updated, back) }) }];
}

function namesOf(tool: string, input: Input, otherNames: string[]): SpelledCall["names"] {
  // What is typed into a job may be a command, so hooks on commands see it.
  if (tool === "job" && input.input) return ["Bash", "bash", tool];
  const [first, ...rest] = own(CLAUDE_TOOLS, tool) ?? otherNames;
  return first ? [first, ...rest, tool] : [tool];
}

/** They come from the tool's permission, since a long name is shortened for the model while that keeps it whole. */
export function mcpNamesOf({ permission, server }: Tool & Partial<McpTool>): string[] {
  if (!server) return [];
  const serverName = withNameCharacters(server().name);
  return [`mcp__${serverName}__${permission.slice(serverName.length + 1)}`, permission];
}

/** A hook that guards `Edit|Write` must hold for a model that edits with patches. */
function filesOfPatch(patch: string, absolute: (path: string) => string): SpelledCall[] {
  // The tool itself reports a patch that does not parse, and changes nothing.
  const operations = attempt(() => parsePatch(patch)) ?? [];
  return operations.flatMap((operation): SpelledCall[] => {
    const file_path = absolute(operation.path);
    if (operation.type === "add")
      return [{ names: ["Write", "write", "apply_patch"], input: { file_path, content: operation.content, patch } }];
    const hunks = operation.type === "update" ? operation.hunks : [];
    const side = (without: string) =>
      hunks.flatMap(({ rows }) => rows.filter(({ sign }) => sign !== without).map(({ text }) => text)).join("\n");
    const paths =
      operation.type === "update" && operation.moveTo ? [file_path, absolute(operation.moveTo)] : [file_path];
    return paths.map((path) => ({
      names: ["Edit", "edit", "apply_patch"],
      input: { file_path: path, old_string: side("+"), new_string: side("-"), patch },
    }));
  });
}

/** A command's two streams are one in skiff, so all of its output is in `stdout`. */
export function spellResult({ names: [name], input }: SpelledCall, { output, metadata }: ToolResult): Input {
  if (name === "Bash")
    return { stdout: metadata.output ?? output, stderr: "", interrupted: false, exit_code: metadata.exit };
  return { success: true, filePath: input.file_path, output };
}

/** What a call acts on, as rules and people see it. */
export const subjectOfCall = ({ input }: SpelledCall): string =>
  [input.command, input.file_path, input.url, input.subagent_type, input.skill].find(
    (one) => typeof one === "string",
  ) ?? "*";
