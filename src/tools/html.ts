import Turndown from "turndown";

/** The part of a DOM element that is used here. */
interface Element {
  nodeName: string;
  textContent: string;
  previousElementSibling: Element | null;
  parentNode: Element;
  children: ArrayLike<Element>;
  getAttribute(name: string): string | null;
}

const UNSEEN = "script, style, noscript, template, svg, iframe";
const PIECE_ELEMENTS = 500;
const BLOCK = /^(p|h[1-6]|div|section|article|table|ul|ol|pre|dl)$/;
/** Elements whose content must stay with them. */
const WHOLE = /^(table|ul|ol|pre|blockquote|a)$/;
/** Starts a piece that continues a table or a list. */
const GOING_ON = "<!--going on-->";

export async function convertHtml(html: string, format: "markdown" | "text", base: URL): Promise<string> {
  const converter = new Turndown({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" });
  // A model reads `a_b` better than `a\_b`.
  converter.escape = (text) => text;
  const rule = (tags: string, replace: (content: string, element: Element) => string) =>
    converter.addRule(tags, {
      filter: tags.split(" ") as Turndown.Filter,
      replacement: (content, node) => replace(content, node as Element),
    });
  const target = (element: Element, attribute: string) => {
    const value = element.getAttribute(attribute);
    const url = value && !value.startsWith("#") ? URL.parse(value, base.href) : null;
    return url && /^(https?|mailto):$/.test(url.protocol) ? url.href : undefined;
  };
  const block = (content: string) => `\n\n${content}\n\n`;

  rule("title", block);
  rule("th td", (content) => ` ${content.trim().replace(/\n+/g, " ")} |`);
  rule("tr", (content, row) => {
    const isHead = !row.previousElementSibling && row.children[0]?.nodeName === "TH" && format === "markdown";
    return `\n|${content}${isHead ? `\n|${" --- |".repeat(row.children.length)}` : ""}\n`;
  });
  rule("thead tbody tfoot", (content) => content);
  if (format === "text") {
    rule("a b strong i em code", (content) => content);
    rule("h1 h2 h3 h4 h5 h6 blockquote", block);
    rule("pre", (_, element) => block(element.textContent));
    rule("img", (_, image) => image.getAttribute("alt") ?? "");
  } else {
    rule("pre", (_, element) => block(`\`\`\`\n${element.textContent.trimEnd()}\n\`\`\``));
    rule("a", (content, link) => {
      const href = content.trim() && target(link, "href");
      return href ? `[${content.trim()}](${href})` : content;
    });
    rule("img", (_, image) => {
      const [alt, source] = [image.getAttribute("alt") ?? "", target(image, "src")];
      return source ? `![${alt}](${source})` : alt;
    });
  }
  let result = "";
  for (const piece of piecesOf(html)) {
    const text = converter.turndown(piece);
    if (text) result += (result && (piece.startsWith(GOING_ON) ? "\n" : "\n\n")) + text;
    // Other sessions get a turn.
    await new Promise(setImmediate);
  }
  return result;
}

/** What is seen of a page, in pieces that convert alone: the converter needs a hundred times a piece's size. */
function piecesOf(html: string): string[] {
  const open: string[] = [];
  let count = 0;
  const rewriter = new HTMLRewriter().on(UNSEEN, { element: (element) => void element.remove() }).on("*", {
    element(element) {
      const name = element.tagName;
      if (++count > PIECE_ELEMENTS && !element.removed) {
        const holder = open.join();
        const goesOn = (name === "tr" && holder === "table") || (name === "li" && holder === "ul");
        if (goesOn || (!holder && BLOCK.test(name))) {
          element.before(goesOn ? `\0${GOING_ON}<${holder}>` : "\0", { html: true });
          count = 0;
        }
      }
      if (!WHOLE.test(name) || !element.canHaveContent || element.removed) return;
      open.push(name);
      element.onEndTag(() => void open.pop());
    },
  });
  return rewriter.transform(html.replaceAll("\0", "")).split("\0");
}
