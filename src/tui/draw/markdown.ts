// Finished Markdown as lines.
import { printable } from "../../base/text.ts";
import { codeRule, highlight } from "./code.ts";
import { type Cell, table } from "./table.ts";
import { clean, hang, indent, MEASURE, oneLine, wrap } from "./text.ts";
import { bold, italic, muted, strike, theme, underline } from "./theme.ts";

interface Element {
  type: string;
  props: {
    children?: Node[];
    href?: string;
    src?: string;
    alt?: string;
    language?: string;
    start?: number;
    checked?: boolean;
    align?: Cell["align"];
  };
}
type Node = string | Element;

const BLOCK = /^(p|h\d|[ou]l|pre|blockquote|table|hr)$/;
/** Deeper nesting than this leaves no room for text, and is shown as it was written. */
const TOO_DEEP = /^(?:[ \t]*(?:>|[-*+] |\d+[.)] )){24}/m;

const isElement = (node: Node): node is Element => typeof node !== "string";
const childrenOf = (node: Element) => node.props.children ?? [];
const elementsOf = (node: Element) => childrenOf(node).filter(isElement);

export function markdown(given: string, width: number): string[] {
  // The parser would split an escape sequence, and leave its tail as text.
  const source = given.replace(/[^\n]+/g, printable);
  if (TOO_DEEP.test(source)) return wrap(clean(source), width);
  // Bun gives the tree in React's shape. What looks like HTML in an answer is most often a type or a placeholder.
  const root = Bun.markdown.react(source, undefined, { noHtmlBlocks: true, noHtmlSpans: true }) as Element;
  return blocks(childrenOf(root), width, true);
}

function blocks(nodes: Node[], width: number, spaced: boolean): string[] {
  const groups: string[][] = [];
  let loose: Node[] = [];
  const endText = () => {
    if (loose.length) groups.push(prose(inline(loose), width));
    loose = [];
  };
  for (const node of nodes) {
    if (!isElement(node) || !BLOCK.test(node.type)) loose.push(node);
    else {
      endText();
      groups.push(block(node, width));
    }
  }
  endText();
  return groups.flatMap((lines, at) => (at && spaced ? ["", ...lines] : lines));
}

const prose = (text: string, width: number) => wrap(text, Math.min(width, MEASURE));

function block(node: Element, width: number): string[] {
  const children = childrenOf(node);
  switch (node.type) {
    case "p":
      return prose(inline(children), width);
    case "hr":
      return [theme.border("─".repeat(Math.max(Math.min(width, 40), 1)))];
    case "blockquote":
      return indent(blocks(children, width - 2, true).map(italic), theme.border("│ "));
    case "pre": {
      const { language = "" } = node.props;
      const lines = inline(children).replace(/\n$/, "").split("\n");
      return [codeRule(language), ...highlight(lines, language), codeRule()];
    }
    case "ul":
    case "ol":
      return elementsOf(node).flatMap((item, at) => {
        const number = node.type === "ol" ? `${(node.props.start ?? 1) + at}. ` : "";
        const { checked } = item.props;
        const marker = number + (checked === undefined ? (number ? "" : "• ") : checked ? "☑ " : "☐ ");
        const lines = blocks(childrenOf(item), width - marker.length, false);
        return hang(lines.length ? lines : [""], theme.markdownListItem(marker));
      });
    case "table": {
      const cell = (item: Element): Cell => ({ text: inline(childrenOf(item)), align: item.props.align });
      const rows = elementsOf(node).flatMap(elementsOf);
      return table(
        rows.map((row) => elementsOf(row).map(cell)),
        width,
      );
    }
    default: {
      const text = bold(inline(children));
      return prose(node.type <= "h2" ? theme.markdownHeading(text) : text, width);
    }
  }
}

/** Text is cleaned again after parsing, since an entity can spell a control character. */
function inline(nodes: Node[]): string {
  return nodes.map((node) => (isElement(node) ? span(node) : clean(node))).join("");
}

function span(node: Element): string {
  const text = inline(childrenOf(node));
  switch (node.type) {
    case "strong":
      return bold(text);
    case "em":
      return italic(text);
    case "del":
      return strike(text);
    case "code":
      return theme.markdownCode(text);
    case "br":
      return "\n";
    case "img":
      return link(oneLine(node.props.alt || "image"), node.props.src);
    case "a":
      return link(text, node.props.href);
    default:
      return text;
  }
}

/** The address is always shown, so that a link cannot pose as another. */
function link(text: string, href = ""): string {
  const address = oneLine(href);
  const label = theme.markdownLink(underline(text));
  return !address || Bun.stripANSI(text) === address ? label : `${label} ${muted(`(${address})`)}`;
}
