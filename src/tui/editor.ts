// The draft: pi-tui's editor, with pasted images, and with tabs kept.
import { Editor } from "@earendil-works/pi-tui/dist/components/editor.js";
import type { SelectListTheme } from "@earendil-works/pi-tui/dist/components/select-list.js";
import { CURSOR_MARKER, FAKE_CURSOR_END, FAKE_CURSOR_START, type TUI } from "@earendil-works/pi-tui/dist/tui.js";
import { printable } from "../base/text.ts";
import type { Attachment } from "../session/attachments.ts";
import { CURSOR } from "./draw/text.ts";
import { muted, theme } from "./draw/theme.ts";

/** The editor turns tabs into spaces, which would spoil a pasted Makefile. It holds this private character instead. */
const TAB = "\uf8f0";
/** A longer text is laid out too slowly to type beside. */
const LONGEST_SHOWN = 50_000;
const CHIP = /\[(?:paste|image) #\d+[^\]\n]*\]/g;

const [CHIP_LINES, CHIP_LENGTH] = [10, 1000];
/** The editor copies its pastes at every word that is typed, so it holds only a number for each, between these. */
const STAND_IN = /\uf8f1(\d+)\uf8f1/g;

/** The editor's own record of chips, by which it moves over, deletes and renumbers them as wholes. */
interface Chips {
  pastes: Map<number, string>;
  pasteCounter: number;
}

const tidy = (text: string) => printable(text.replace(/\r\n?/g, "\n"));
const held = (text: string) => tidy(text).replaceAll("\t", TAB);

function lineCount(text: string): number {
  let count = 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** A line drawn by pi-tui, with the terminal's own cursor in place of a painted one. */
export function withCursor(line: string): string {
  return line.replace(FAKE_CURSOR_START, "").replace(FAKE_CURSOR_END, "").replace(CURSOR_MARKER, CURSOR).trimEnd();
}

export const asPaste = (text: string): string => `\x1b[200~${text}\x1b[201~`;

export class Draft extends Editor {
  private readonly pasted: string[] = [];
  private readonly images = new Map<string, Attachment>();
  /** The prompt that an undo brought back, if it found the draft empty. */
  private refilled = "";

  constructor(terminal: { rows: number }) {
    // Completion is ours, and without it the editor asks no more of its host than this.
    const host = { terminal, requestRender: () => {} } as TUI;
    super(host, { borderColor: (text) => text, selectList: {} as SelectListTheme });
    this.focused = true;
  }

  get empty(): boolean {
    return this.getText() === "";
  }

  /** With long pastes written out. */
  get text(): string {
    return this.getExpandedText()
      .replaceAll(TAB, "\t")
      .replace(STAND_IN, (whole, at: string) => this.pasted[Number(at)] ?? whole);
  }

  set text(text: string) {
    this.setText(text.length > LONGEST_SHOWN ? "" : held(text));
    if (text.length > LONGEST_SHOWN) this.paste(text);
  }

  get folded(): boolean {
    return this.getText() !== this.getExpandedText();
  }

  /** The current line, up to the cursor. */
  get beforeCursor(): string {
    const { line, col } = this.getCursor();
    return this.getLines()[line]!.slice(0, col);
  }

  /** A long text becomes a chip. */
  paste(given: string): void {
    const text = tidy(given);
    const lines = lineCount(text);
    if (lines <= CHIP_LINES && text.length <= CHIP_LENGTH) return this.handleInput(asPaste(held(text)));
    const chips = this as unknown as Chips;
    const id = chips.pasteCounter + 1;
    this.insertTextAtCursor(`[paste #${id} ${lines > CHIP_LINES ? `+${lines} lines` : `${text.length} chars`}]`);
    chips.pastes.set((chips.pasteCounter = id), `\uf8f1${this.pasted.push(text) - 1}\uf8f1`);
  }

  /** Returns false, and does nothing, if the text is too long to be edited here. */
  unfold(): boolean {
    const { text } = this;
    if (text.length <= LONGEST_SHOWN) this.text = text;
    return text.length <= LONGEST_SHOWN;
  }

  /** Puts text that was taken back in front of whatever has been typed since. */
  restore(text: string): void {
    this.text = [text, this.text].filter(Boolean).join("\n\n");
  }

  /** Brings back an undone prompt. It replaces the one before, but never what the user has typed. */
  refill(prompt: string): void {
    if (this.text === this.refilled) this.text = "";
    const wasEmpty = this.empty;
    this.restore(prompt);
    this.refilled = wasEmpty ? this.text : "";
  }

  /** What has been typed after an undone prompt that is itself untouched. */
  get afterRefill(): string | undefined {
    const { text, refilled } = this;
    return refilled && text.startsWith(refilled) ? text.slice(refilled.length).trim() : undefined;
  }

  /** Leaves only the undone prompt. */
  resetToRefill(): void {
    this.text = this.refilled;
  }

  replaceBeforeCursor(old: string, text: string): void {
    const kept = this.beforeCursor.length - old.length;
    for (let left = old.length; left > 0 && this.getCursor().col > kept; left--) this.handleInput("\x7f");
    this.insertTextAtCursor(held(text));
  }

  override addToHistory(text: string): void {
    if (text.length <= LONGEST_SHOWN) super.addToHistory(held(text));
  }

  addImage(image: Attachment): void {
    const chip = `[image #${this.images.size + 1}]`;
    this.images.set(chip, image);
    this.insertTextAtCursor(`${chip} `);
  }

  /** An image goes with a prompt only if its chip is still there. */
  imagesIn(text: string): Attachment[] {
    return [...this.images].flatMap(([chip, image]) => (text.includes(chip) ? image : []));
  }

  lines(width: number): string[] {
    const chips = (line: string) => line.replace(CHIP, theme.secondary).replaceAll(TAB, muted("→"));
    const [above, ...rest] = this.render(width);
    const below = rest.pop();
    return [above || [], rest.map((line) => chips(withCursor(line))), below || []].flat();
  }

  protected override renderTopBorder(_width: number, hidden: number): string {
    return hidden ? muted(`↑ ${hidden} more`) : "";
  }

  protected override renderBottomBorder(_width: number, hidden: number): string {
    return hidden ? muted(`↓ ${hidden} more`) : "";
  }
}
