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

export function convertHtml(html: string, format: "markdown" | "text", base: URL): string {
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
  return converter.turndown(
    new HTMLRewriter().on(UNSEEN, { element: (element) => void element.remove() }).transform(html),
  );
}
