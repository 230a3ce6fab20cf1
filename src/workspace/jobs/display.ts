// Turns a command's output into the text that a terminal would be left showing.
// oxlint-disable no-control-regex -- control characters are its subject

export interface Display {
  /** Returns the text that has become final, because the program can no longer redraw it. */
  write(text: string): string;
  /** The text after that, as it looks now. */
  screen(): string;
  /** Whether the screen has been cleared, or drawn as a whole, since this was last asked. */
  takeRedrawn?(): boolean;
  resize?(cols: number, rows: number): void;
  dispose?(): void;
}

const STYLE_OR_LINE_END = /\x1b\[[\d;:]*m|\r+(?=\0?\n)/g;
const MOVES_CURSOR = /[\r\x07\b\x1b]/;
/** A control sequence with its number and letter, a string such as a title or a link, a short escape, or one character. */
const CONTROL =
  /\x1b\[(\d*)[0-?]*[ -/]*([@-~])|\x1b[\]P_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]|[\r\n\x07\b\x1b]/g;
const UNFINISHED_CONTROL = /\x1b(?:\[[0-?]*[ -/]*|[\]P_][^\x07\x1b\n]*\x1b?|[ -/]*)$/;
const LONGEST_CONTROL = 2048;
const LONGEST_ROW = 64 * 1024;
/** The cursor moves at most this far at once, and no more rows than this stay open to redrawing. */
const FARTHEST_MOVE = 200;

/**
 * For output to a pipe, which has no width or height. It follows only the moves that progress bars make, so that no
 * ordinary command pays for a terminal emulator.
 */
export class PipeDisplay implements Display {
  #rows = [""];
  #row = 0;
  #column = 0;
  /** The farthest that the program has moved up. That many finished rows are held back, since it will do so again. */
  #reach = 0;
  #unfinished = "";

  write(piece: string): string {
    let text = this.#unfinished + piece;
    this.#unfinished = "";
    if (MOVES_CURSOR.test(text)) {
      this.#unfinished = UNFINISHED_CONTROL.exec(text.slice(-LONGEST_CONTROL))?.[0] ?? "";
      text = text.slice(0, text.length - this.#unfinished.length).replace(STYLE_OR_LINE_END, "");
    }
    const appends = this.#reach === 0 && this.#column === this.#rows[0]!.length && !MOVES_CURSOR.test(text);
    const final = appends ? this.#append(text) : this.#draw(text);
    if (this.#rows.every(({ length }) => length <= LONGEST_ROW)) return final;
    const held = this.screen();
    this.#rows = [""];
    this.#row = this.#column = 0;
    return final + held;
  }

  screen(): string {
    return this.#rows.join("\n");
  }

  #append(text: string): string {
    const all = this.#rows[0] + text;
    const finished = all.lastIndexOf("\n") + 1;
    this.#rows[0] = all.slice(finished);
    this.#column = all.length - finished;
    return all.slice(0, finished);
  }

  #draw(text: string): string {
    let at = 0;
    for (const { 0: control, 1: count, 2: letter, index } of text.matchAll(CONTROL)) {
      this.#print(text.slice(at, index));
      this.#obey(letter ?? control, Math.min(Number(count ?? 0), FARTHEST_MOVE));
      at = index + control.length;
    }
    this.#print(text.slice(at));
    const final = this.#rows.splice(0, Math.min(this.#row, this.#rows.length - 1 - this.#reach));
    this.#row -= final.length;
    return final.map((row) => `${row}\n`).join("");
  }

  #print(text: string): void {
    if (!text) return;
    const row = this.#rows[this.#row]!;
    const before = row.slice(0, this.#column).padEnd(this.#column);
    this.#column += text.length;
    this.#rows[this.#row] = before + text + row.slice(this.#column);
  }

  #obey(control: string, count: number): void {
    const steps = count || 1;
    if ("\r\nEF".includes(control)) this.#column = 0;
    if ("\nBE".includes(control)) this.#moveDown(steps);
    else if (control === "A" || control === "F") this.#moveDown(-steps);
    else if (control === "\b" || control === "D") this.#column = Math.max(0, this.#column - steps);
    else if (control === "C") this.#column += steps;
    else if (control === "G") this.#column = steps - 1;
    else if (control === "K") this.#eraseInRow(count);
    else if (control === "J" && count === 0) {
      this.#eraseInRow(0);
      this.#rows.length = this.#row + 1;
    }
  }

  #eraseInRow(mode: number): void {
    const row = this.#rows[this.#row]!;
    const kept = [row.slice(0, this.#column), " ".repeat(this.#column) + row.slice(this.#column)];
    this.#rows[this.#row] = kept[mode]?.trimEnd() ?? "";
  }

  #moveDown(steps: number): void {
    const highest = this.#rows.length - 1 - FARTHEST_MOVE;
    for (this.#row = Math.max(this.#row + steps, highest); this.#row < 0; this.#row++) this.#rows.unshift("");
    while (this.#row >= this.#rows.length) this.#rows.push("");
    this.#reach = Math.max(this.#reach, this.#rows.length - 1 - this.#row);
  }
}
