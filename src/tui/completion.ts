// The list under the draft: commands after `/`, files after `@`.
import type { CommandSummary } from "../session/backend.ts";
import { mention, wordToComplete } from "../session/typed.ts";
import type { App } from "./app.ts";
import { listLines, moved, type Row } from "./panels/list.ts";
import { type Key, stepOf } from "./terminal/keys.ts";

interface Suggestion extends Row {
  /** Takes the place of the word being typed. */
  text: string;
  /** Enter runs it at once, since it needs no arguments. */
  runs?: boolean;
}

const [MOST_ROWS, MOST_FILES] = [8, 50];

export class Completion {
  /** The list of commands is still being fetched. */
  loading?: Promise<void>;
  private word = "";
  private suggestions: Suggestion[] = [];
  /** The word that the suggestions are for. While a search runs, they lag behind. */
  private suggestedFor = "";
  private selected = 0;
  private searching = false;
  private custom: CommandSummary[] = [];

  constructor(private readonly app: App) {}

  /** Called after each change to the draft. Only typing opens the list, so that it stays out of the way of history. */
  update(typed: boolean): void {
    const { draft } = this.app;
    const word = wordToComplete(draft.beforeCursor, draft.getText());
    if (word === this.word || (!typed && !this.word)) return;
    const opened = !this.word;
    this.word = word;
    if (!word) this.suggest([], "");
    else if (word.startsWith("@")) this.app.attempt(() => this.findFiles());
    else {
      this.offerCommands();
      if (opened)
        this.app.attempt(() => (this.loading = this.loadCommands().finally(() => (this.loading = undefined))));
    }
  }

  close(): void {
    this.word = "";
    this.suggest([], "");
  }

  lines(width: number, height: number): string[] {
    return listLines(this.suggestions, this.selected, width, Math.max(Math.min(height, MOST_ROWS), 1));
  }

  /** Returns whether the key was used. */
  key(key: Key): boolean {
    const [suggestion, step] = [this.suggestions[this.selected], stepOf(key, MOST_ROWS)];
    if (!suggestion) return key.name === "tab" && this.word !== "";
    if (step) this.selected = moved(this.selected, step, this.suggestions.length);
    else if (key.name === "escape") this.close();
    else if (key.name !== "tab" && key.name !== "enter") return false;
    else if (this.suggestedFor !== this.word) return key.name === "tab";
    else {
      const complete = key.name === "enter" && (suggestion.runs || suggestion.text.trimEnd() === this.word);
      this.app.draft.replaceBeforeCursor(this.word, suggestion.text);
      this.update(true);
      return !complete;
    }
    return true;
  }

  private suggest(suggestions: Suggestion[], word: string): void {
    [this.suggestions, this.suggestedFor, this.selected] = [suggestions, word, 0];
  }

  private async loadCommands(): Promise<void> {
    const custom = await this.app.backend.commands(this.app.conversation.scope);
    if (Bun.deepEquals(custom, this.custom)) return;
    this.custom = custom;
    if (this.word.startsWith("/")) this.offerCommands();
  }

  private offerCommands(): void {
    const query = this.word.slice(1).toLowerCase();
    const all = [
      ...this.app.commands.flatMap(({ id, slash, title }) =>
        slash ? { names: slash, detail: title, aside: this.app.keymap.label(id), runs: true } : [],
      ),
      ...this.custom.map(({ name, description, hints, source }) => ({
        names: [name],
        detail: description,
        aside: source === "command" ? "" : source,
        runs: !hints.length && source !== "skill",
      })),
    ];
    const tests = [
      (name: string) => name.toLowerCase() === query,
      (name: string) => name.toLowerCase().startsWith(query),
      (name: string) => query.length > 1 && name.toLowerCase().includes(query),
    ];
    const found = new Map<object, Suggestion>();
    for (const test of tests)
      for (const command of all) {
        const name = command.names.find(test);
        if (name && !found.has(command)) found.set(command, { ...command, label: `/${name}`, text: `/${name} ` });
      }
    this.suggest([...found.values()], this.word);
  }

  /** One search at a time, and then one for whatever has been typed meanwhile. */
  private async findFiles(): Promise<void> {
    if (this.searching) return;
    const { word, app } = this;
    this.searching = true;
    const directory = app.conversation.existingDirectory;
    const search = { directory, query: word.replace(/^@"?/, ""), limit: MOST_FILES };
    const paths = await app.backend.findFiles(search).finally(() => (this.searching = false));
    if (!this.word.startsWith("@")) return;
    const suggestions = paths.map((path) => ({ label: path, text: mention(path) }));
    this.suggest(suggestions, word);
    if (this.word !== word) await this.findFiles();
  }
}
