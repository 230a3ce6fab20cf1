// A list to search and choose from.
import { fuzzyFilter } from "@earendil-works/pi-tui/dist/fuzzy.js";
import type { App } from "../app.ts";
import { clean, oneLine, wrap } from "../draw/text.ts";
import { muted, theme } from "../draw/theme.ts";
import { cancels, stepOf } from "../terminal/keys.ts";
import { Field } from "./field.ts";
import { listLines, moved, type Row } from "./list.ts";
import { framed, hintLine } from "./panel.ts";

export type Item<T> = Row & { value: T };

interface Choices<T> {
  title: string;
  note?: string;
  items: Item<T>[];
  /** Items that are slow to come. They join the end of the list. */
  later?: Promise<Item<T>[]>[];
  query?: string;
  /** Keys besides enter that end the picker, each with what it does. */
  keys?: Record<string, string>;
}

const MOST_ROWS = 10;

/** Those that hold every word keep their order, which says something. Looser matches follow. */
function matching<T extends Row>(items: T[], query: string): T[] {
  const words = query.toLowerCase().split(/\s+/);
  const holds = (text: string) => words.every((word) => text.toLowerCase().includes(word));
  const byLabel = items.filter(({ label }) => holds(label));
  const byAll = items.filter(({ label, detail = "" }) => holds(`${label} ${detail}`));
  return [...new Set([...byLabel, ...byAll, ...fuzzyFilter(items, query, ({ label }) => label)])];
}

export function pickWithKey<T>(app: App, choices: Choices<T>): Promise<{ value: T; key: string } | undefined> {
  const { title, note, later = [], keys = {} } = choices;
  const field = new Field("Type to search");
  field.paste(choices.query ?? "");
  let { items } = choices;
  let shown = matching(items, field.getValue());
  let selected = Math.max(
    shown.findIndex(({ current }) => current),
    0,
  );
  const edit = (change: () => void) => {
    const before = field.getValue();
    change();
    if (field.getValue() !== before) [shown, selected] = [matching(items, field.getValue()), 0];
  };
  let awaited = later.length;
  for (const more of later)
    app.attempt(async () => {
      const arrived = await more.finally(() => awaited--);
      const kept = shown[selected];
      items = [...items, ...arrived];
      shown = matching(items, field.getValue());
      selected = kept ? shown.indexOf(kept) : 0;
    });

  return app.show((close) => ({
    render(width, height) {
      const notes = note ? wrap(clean(note), width - 2).map(muted) : [];
      const room = Math.max(Math.min(height - 3 - notes.length, MOST_ROWS), 1);
      const rows = listLines(shown, selected, width - 2, room);
      const place = shown.length > room && `${selected + 1} of ${shown.length}`;
      const hints = Object.entries(keys).map(([key, does]) => `${key} ${does}`);
      return framed(theme.primary, oneLine(title), [
        ...notes,
        `  ${field.line(width - 4)}`,
        ...(rows.length ? rows : [muted(awaited ? "  Loading…" : "  Nothing matches")]),
        hintLine([place, ...hints, "enter picks", "esc closes"], width - 2),
      ]);
    },
    key(key) {
      const [item, step] = [shown[selected], stepOf(key, MOST_ROWS)];
      if (cancels(key)) close(undefined);
      else if (step) selected = moved(selected, step, shown.length);
      else if (key.name !== "enter" && !Object.hasOwn(keys, key.name)) edit(() => field.handleInput(key.sequence));
      else if (item) close({ value: item.value, key: key.name });
    },
    paste: (text) => edit(() => field.paste(text)),
  }));
}

export const pick = async <T>(app: App, choices: Choices<T>): Promise<T | undefined> =>
  (await pickWithKey(app, choices))?.value;
