// A viewer for what is too long for the live region.
import type { App } from "../app.ts";
import { fit, fold, oneLine, pad, untab } from "../draw/text.ts";
import { bold, inverse, theme } from "../draw/theme.ts";
import { cancels, type Key, stepOf } from "../terminal/keys.ts";
import { Field } from "./field.ts";
import { hintLine, type Panel } from "./panel.ts";

export interface Pages {
  title: string;
  /** Called again when the width changes. */
  lines(width: number): string[];
  /** Gives the lines before those given so far, until there are none. The viewer then opens at the end. */
  earlier?(width: number): string[] | undefined;
  /** Lines to jump between, each kind with its keys for back and forth. */
  stops?: { keys: [string, string]; name: string; rows(): number[] }[];
  /** A column at the left, in a wide window. It is told the first line in view. */
  side?(top: number, width: number, height: number): string[];
}

const [SIDE_WIDTH, SIDE_NEEDS] = [32, 110];

class Pager implements Panel {
  readonly covers = true;
  private lines: string[] = [];
  private top = 0;
  private width = 0;
  private page = 1;
  private search?: Field;
  private sought = "";
  private missed = false;

  constructor(
    private readonly app: App,
    private readonly pages: Pages,
    private readonly close: () => void,
  ) {}

  render(fullWidth: number, height: number): string[] {
    const { pages } = this;
    const sideWidth = pages.side && fullWidth >= SIDE_NEEDS ? SIDE_WIDTH : 0;
    const width = fullWidth - (sideWidth && sideWidth + 3);
    this.page = Math.max(height - 3, 1);
    if (width !== this.width) {
      const share = this.lines.length ? this.top / this.lines.length : pages.earlier ? 1 : 0;
      this.width = width;
      this.lines = this.folded(pages.lines(width));
      this.scrollTo(Math.round(share * this.lines.length));
    }
    const side = sideWidth ? pages.side!(this.top, sideWidth, this.page) : undefined;
    const rows = Array.from({ length: this.page }, (_, at) => {
      const line = this.marked(this.lines[this.top + at] ?? "");
      return side ? `${pad(fit(side[at] ?? "", sideWidth), sideWidth)} ${theme.border("│")} ${line}` : line;
    });
    const place = `${Math.min(this.top + this.page, this.lines.length)}/${this.lines.length}`;
    const jumps = (pages.stops ?? []).map(({ keys, name }) => `${keys.join(" ")} ${name}`);
    const unseen = this.app.conversation.waiting.length > 0 && !this.app.asks.panel;
    const hints = [
      this.missed && "not found",
      unseen && theme.warning("a request waits"),
      "q closes",
      ...jumps,
      "↑↓ scroll",
      "/ finds",
      place,
    ];
    const foot = this.search ? `/${this.search.getValue()}${inverse(" ")}` : hintLine(hints, fullWidth);
    return [bold(oneLine(pages.title)), theme.border("─".repeat(fullWidth)), ...rows, foot];
  }

  key(key: Key): void {
    this.missed = false;
    if (this.search) return this.searchKey(key, this.search);
    const pressed = key.text || key.name;
    if (cancels(key) || ["q", "ctrl+o", "ctrl+f"].includes(pressed)) return this.close();
    if (pressed === "/") return void (this.search = new Field());
    if (this.sought && (pressed === "n" || pressed === "N")) return this.find(pressed === "n" ? 1 : -1);
    if (pressed === "g" || pressed === "home") return this.scrollTo(-Infinity);
    if (pressed === "G" || pressed === "end") return this.scrollTo(Infinity);
    const stop = this.pages.stops?.find(({ keys }) => keys.includes(pressed));
    if (stop) {
      const rows = stop.rows();
      const next =
        pressed === stop.keys[0] ? rows.findLast((row) => row < this.top) : rows.find((row) => row > this.top);
      return void (this.top = next ?? this.top);
    }
    const half = this.page >> 1;
    const steps: Record<string, number> = {
      j: 1,
      k: -1,
      " ": this.page,
      b: -this.page,
      "ctrl+d": half,
      "ctrl+u": -half,
    };
    this.scrollTo(this.top + (steps[pressed] ?? stepOf(key, this.page)));
  }

  private searchKey(key: Key, search: Field): void {
    if (!cancels(key) && key.name !== "enter") return search.handleInput(key.sequence);
    this.search = undefined;
    this.sought = cancels(key) ? "" : search.getValue().toLowerCase();
    if (this.sought) this.find(1);
  }

  private find(direction: 1 | -1): void {
    while (this.loadEarlier());
    const { lines } = this;
    for (let step = 1; step <= lines.length; step++) {
      const at = (this.top + direction * step + lines.length) % lines.length;
      if (Bun.stripANSI(lines[at]!).toLowerCase().includes(this.sought)) return void (this.top = at);
    }
    this.missed = true;
  }

  private marked(line: string): string {
    const plain = Bun.stripANSI(line);
    if (!this.sought || !plain.toLowerCase().includes(this.sought)) return line;
    return plain.replace(new RegExp(RegExp.escape(this.sought), "gi"), inverse);
  }

  private scrollTo(wanted: number): void {
    const by = wanted - this.top;
    while ((this.top + by < 0 || this.lines.length < this.page) && this.loadEarlier());
    this.top = Math.max(Math.min(this.top + by, this.lines.length - this.page), 0);
  }

  private loadEarlier(): boolean {
    const more = this.pages.earlier?.(this.width);
    if (!more) return false;
    const rows = this.folded(more);
    this.lines = rows.concat(this.lines);
    this.top += rows.length;
    return true;
  }

  private folded(lines: string[]): string[] {
    return lines.flatMap((line) => fold(untab(line), this.width));
  }
}

export const page = (app: App, pages: Pages): Promise<void> => app.show((close) => new Pager(app, pages, close));
