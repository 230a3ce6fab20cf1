// Which keys do what: the command table's defaults, under the `keybinds` of tui.json.
import { KeybindingsManager, setKeybindings, TUI_KEYBINDINGS } from "@earendil-works/pi-tui/dist/keybindings.js";
import type { KeyId } from "@earendil-works/pi-tui/dist/keys.js";
import { isObject } from "../base/json.ts";
import type { Tree } from "../config/tree.ts";
import type { Command } from "./commands.ts";
import { isKeyName, keyName } from "./terminal/keys.ts";

export const LEADER = "<leader>";

/** OpenCode's names for the editor's own actions. */
const EDITING = {
  input_move_left: "cursorLeft",
  input_move_right: "cursorRight",
  input_move_up: "cursorUp",
  input_move_down: "cursorDown",
  input_line_home: "cursorLineStart",
  input_line_end: "cursorLineEnd",
  input_word_backward: "cursorWordLeft",
  input_word_forward: "cursorWordRight",
  input_backspace: "deleteCharBackward",
  input_delete: "deleteCharForward",
  input_delete_word_backward: "deleteWordBackward",
  input_delete_word_forward: "deleteWordForward",
  input_delete_to_line_start: "deleteToLineStart",
  input_delete_to_line_end: "deleteToLineEnd",
  input_undo: "undo",
  history_previous: "historyPrevious",
  history_next: "historyNext",
};

function parseBinding(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(parseBinding);
  if (isObject(value)) return parseBinding(value.key);
  if (!value) return [];
  return (typeof value === "string" ? value : `${JSON.stringify(value)} (not text)`)
    .split(",")
    .map((written) => written.trim())
    .filter((written) => written && written !== "none")
    .map((written) => (written.startsWith(LEADER) ? LEADER + keyName(written.slice(LEADER.length)) : keyName(written)));
}

export class Keymap {
  readonly leaders: string[];
  /** About bindings that could not be read, and so left the default in place. */
  readonly warnings: string[] = [];
  private readonly keys = new Map<string, string[]>();
  private readonly commands = new Map<string, Command[]>();

  constructor(table: Command[], keybinds: Tree) {
    const known = new Set(["leader", ...Object.keys(EDITING), ...table.map(({ id }) => id)]);
    const given = new Map<string, string[]>();
    for (const [name, value] of Object.entries(keybinds)) {
      const [id, keys] = [name.replaceAll(".", "_"), parseBinding(value)];
      const wrong = keys.find((key) => !isKeyName(key.replace(LEADER, "")));
      if (wrong === undefined) given.set(id, keys);
      else if (known.has(id))
        this.warnings.push(
          `tui.json: "${wrong}" is not a key, so ${name} keeps its own. Write one like "ctrl+g", "<leader>m" or "none".`,
        );
    }
    this.leaders = given.get("leader") ?? ["ctrl+x"];
    // A key that the user has given to something comes before, or instead of, its default use.
    const taken = new Set(Object.keys(EDITING).flatMap((id) => given.get(id) ?? []));
    for (const command of table.toSorted((a, b) => Number(given.has(b.id)) - Number(given.has(a.id)))) {
      const keys =
        given.get(command.id) ?? parseBinding(command.keys).filter((key) => !taken.has(key) || key === "ctrl+d");
      this.keys.set(command.id, keys);
      for (const key of keys) this.commands.set(key, [...this.bound(key), command]);
    }
    const editing = Object.entries(EDITING).flatMap(([id, action]) => {
      // The arrows reach history by themselves, from the first and the last line.
      const keys = given.get(id)?.filter((key) => !id.startsWith("history") || (key !== "up" && key !== "down"));
      return keys ? [[`tui.editor.${action}`, keys as KeyId[]] as const] : [];
    });
    setKeybindings(new KeybindingsManager(TUI_KEYBINDINGS, { ...Object.fromEntries(editing), "tui.input.submit": [] }));
  }

  bound(key: string): Command[] {
    return this.commands.get(key) ?? [];
  }

  /** A command's keys as people read them. */
  labels(id: string): string[] {
    const usable = (this.keys.get(id) ?? []).filter((key) => this.leaders.length || !key.startsWith(LEADER));
    return usable.map((key) => key.replace(LEADER, `${this.leaders[0]} `).replace("escape", "esc"));
  }

  label(id: string): string {
    return this.labels(id)[0] ?? "";
  }
}
