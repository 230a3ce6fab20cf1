// Cuts a page into pieces that convert alone. The converter needs a hundred times a piece's size, and its time is
// quadratic in a list's length, in the depth of nesting and in a run of whitespace.

const UNSEEN = "script, style, noscript, template, svg, iframe";
/** A piece ends at the first good place after `usual` elements, and after `most` wherever it is. */
const ELEMENTS = { usual: 500, most: 5000 };
const DEEPEST = 20;
const LONGEST_SPACE = 400;
const BLOCK = /^(p|h[1-6]|div|section|article|table|ul|ol|pre|dl)$/;
/** Elements whose content must stay with them. */
const WHOLE = /^(table|ul|ol|pre|blockquote|a)$/;
/** Each of these indents all that is inside it. */
const INDENTING = /^(ul|ol|li|blockquote)$/;
const CUT = "\0";

/** Starts a piece that continues a table or a list. */
export const GOING_ON = "<!--going on-->";

export function piecesOf(html: string): string[] {
  /** The `WHOLE` elements around the current one, but for links. */
  const open: string[] = [];
  let links = 0;
  let count = 0;
  let items = 0;

  /** What to put before this element to start a piece with it, if one should start here. */
  function cutBefore(name: string): string | undefined {
    if (count <= ELEMENTS.usual) return undefined;
    const holder = open.join();
    if (!links && !holder && BLOCK.test(name)) return CUT;
    const isRow = (name === "tr" && holder === "table") || (name === "li" && (holder === "ul" || holder === "ol"));
    if ((links || !isRow) && count <= ELEMENTS.most) return undefined;
    return CUT + GOING_ON + open.map((tag) => (holder === "ol" ? `<ol start=${items + 1}>` : `<${tag}>`)).join("");
  }

  const rewriter = new HTMLRewriter().on(UNSEEN, { element: (element) => void element.remove() }).on("*", {
    element(element) {
      const name = element.tagName;
      if (element.removed) return;
      // Of preformatted text only the text is used.
      if (open.includes("pre") || (open.length >= DEEPEST && INDENTING.test(name))) {
        if (name !== "pre") element.removeAndKeepContent();
        return;
      }
      count++;
      const cut = cutBefore(name);
      if (cut) {
        element.before(cut, { html: true });
        count = 0;
      }
      if (name === "ol" && !open.length) items = Number(element.getAttribute("start") ?? 1) - 1;
      if (name === "li" && open.length === 1) items++;
      if (!WHOLE.test(name) || !element.canHaveContent) return;
      if (name === "a") links++;
      else open.push(name);
      element.onEndTag(() => void (name === "a" ? links-- : open.pop()));
    },
  });
  const plain = html.replaceAll(CUT, "").replace(/\s{2,}/g, (space) => space.slice(-LONGEST_SPACE));
  return rewriter.transform(plain).split(CUT);
}
