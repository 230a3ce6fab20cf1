// Markdown as it streams. Each block is given out once it can no longer change, so only a short tail is ever redrawn.
import { printable } from "../../base/text.ts";
import { codeRule, CodeStream } from "./code.ts";
import { markdown } from "./markdown.ts";
import { fold, indent, untab } from "./text.ts";

/** In characters. A longer block or line is given out in parts, which bounds the work of a frame. */
const LONGEST_BLOCK = 4000;
const LONGEST_TABLE = 16_000;
const LONGEST_CODE_LINE = 16_000;
/** A list is given out item by item, once this much of it is waiting. */
const LONGEST_LIST = 400;

const FENCE = /^([ \t]*)(`{3,}(?=[^`]*$)|~{3,})\s*([^\s{,:]*)/;
const ITEM = /^([-*+]|\d{1,9}[.)]) /;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[ |:-]+$/;

export class MarkdownStream {
  /** How many characters it has been given. */
  received = 0;
  private unread = "";
  private block: string[] = [];
  private blockSize = 0;
  private fence?: { marks: string; margin: RegExp; code: CodeStream; lines: string[] };
  private inList = false;
  /** A blank line is due before the next lines. */
  private gap = true;
  private out: string[] = [];

  push(text: string): void {
    this.unread += text;
    this.received += text.length;
  }

  /** Whether there is more for `take` to give out. */
  get behind(): boolean {
    return this.nextLine(0) !== undefined;
  }

  /** The lines that have become final, from about `budget` characters at most. They start with a blank one. */
  take(width: number, budget = Infinity): string[] {
    let at = 0;
    for (let next = this.nextLine(at); next && at < budget; next = this.nextLine(at)) {
      this.read(this.unread.slice(at, next.end).replace(/\r$/, ""), width);
      at = next.next;
    }
    this.unread = this.unread.slice(at);
    this.endCode();
    return this.out.splice(0);
  }

  /** All that is left. */
  end(width: number): string[] {
    if (this.unread && !this.unread.endsWith("\n")) this.unread += "\n";
    const lines = this.take(width);
    if (this.fence) this.emit([codeRule()]);
    this.endBlock(width);
    return [...lines, ...this.out.splice(0)];
  }

  /** How the part that is not final looks for now. */
  tail(width: number): string[] {
    const partial = this.behind || /^\s*[`~]+\w*$/.test(this.unread) ? "" : this.unread;
    if (this.fence) {
      const line = untab(printable(partial.replace(this.fence.margin, "")));
      return line ? fold(this.fence.code.peek([line])[0]!, width) : [];
    }
    const lines = this.render([...this.block, partial], width);
    return lines.length && this.gap ? ["", ...lines] : lines;
  }

  private nextLine(from: number): { end: number; next: number } | undefined {
    const longest = this.fence ? LONGEST_CODE_LINE : LONGEST_BLOCK;
    const window = this.unread.slice(from, from + longest);
    const end = window.indexOf("\n");
    if (end >= 0) return { end: from + end, next: from + end + 1 };
    if (window.length < longest) return undefined;
    const space = this.fence ? -1 : window.lastIndexOf(" ");
    if (space > 0) return { end: from + space, next: from + space + 1 };
    const cut = from + (window.slice(-2).isWellFormed() ? longest : longest - 1);
    return { end: cut, next: cut };
  }

  private read(line: string, width: number): void {
    if (this.fence) return this.readCode(line, this.fence);
    const [, margin = "", marks, language = ""] = FENCE.exec(line) ?? [];
    if (marks || !line.trim()) {
      this.endBlock(width);
      this.gap = true;
      if (!marks) return;
      this.emit([codeRule(language)]);
      const code = new CodeStream(language);
      this.fence = { marks, margin: new RegExp(`^[ \t]{0,${margin.length}}`), code, lines: [] };
      return;
    }
    const inTable = TABLE_RULE.test(this.block[1] ?? "");
    const longest = inTable ? LONGEST_TABLE : ITEM.test(line) && this.inList ? LONGEST_LIST : LONGEST_BLOCK / 2;
    if (this.blockSize > longest) {
      const heading = inTable ? this.block.slice(0, 2) : [];
      this.endBlock(width);
      [this.block, this.gap] = [heading, inTable];
    }
    if (/^\S/.test(line)) this.inList = ITEM.test(line);
    this.block.push(line);
    this.blockSize += line.length + 1;
  }

  private readCode(line: string, fence: NonNullable<typeof this.fence>): void {
    const [trimmed, inner] = [line.trim(), line.replace(fence.margin, "")];
    const closes = trimmed.startsWith(fence.marks) && /^(`+|~+)$/.test(trimmed) && !/^( {4}|\t)/.test(inner);
    if (!closes) return void fence.lines.push(printable(inner));
    this.endCode();
    this.emit([codeRule()]);
    [this.fence, this.gap] = [undefined, true];
  }

  private endCode(): void {
    if (this.fence) this.emit(this.fence.code.take(this.fence.lines.splice(0)));
  }

  private endBlock(width: number): void {
    this.emit(this.render(this.block, width));
    [this.block, this.blockSize] = [[], 0];
  }

  /** An indented block under a list belongs to its last item. By itself, it would be read as code. */
  private render(lines: string[], width: number): string[] {
    const margin = this.inList ? /^ */.exec(lines[0] ?? "")![0] : "";
    const outer = margin ? lines.findIndex((line) => line && !line.startsWith(margin)) : -1;
    const own = (outer < 0 ? lines : lines.slice(0, outer)).map((line) => line.slice(margin.length));
    const shown = margin.slice(0, width / 2);
    const drawn = indent(markdown(own.join("\n"), width - shown.length), shown);
    return outer < 0 ? drawn : [...drawn, ...this.render(lines.slice(outer), width)];
  }

  private emit(lines: string[]): void {
    if (!lines.length) return;
    if (this.gap) this.out.push("");
    this.gap = false;
    for (const line of lines) this.out.push(line);
  }
}
