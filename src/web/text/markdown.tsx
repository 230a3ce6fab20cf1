// Markdown as elements. No string is ever parsed as HTML, a link must be to a web page or a mail address, and no image is fetched.
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChildren, h } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { attempt } from "../../base/attempt.ts";
import { classes } from "../ui/controls.tsx";
import { useHasNeared } from "../ui/hooks.ts";
import { CodeBlock } from "./code.tsx";
import { type Section, SectionSplitter } from "./sections.ts";

/** In a long text, sections are parsed only when they are scrolled to. Until then a group of this many is one element. */
const GROUP = 24;

/** Draws what `key` stands for only once. Preact skips an element that is the very same as last time. */
function useDrawnOnce() {
  const drawn = useRef(new WeakMap<object, ComponentChildren>()).current;
  return (key: object, draw: () => ComponentChildren) => drawn.get(key) ?? drawn.set(key, draw()).get(key);
}

export function Markdown({ text }: { text: string }) {
  const splitter = useRef<SectionSplitter>(null);
  const once = useDrawnOnce();
  const children = useMemo(() => {
    if (!splitter.current?.continues(text)) splitter.current = new SectionSplitter();
    const sections = splitter.current.split(text);
    const count = Math.ceil(sections.length / GROUP);
    return Array.from({ length: count }, (_, at) => {
      const members = sections.slice(at * GROUP, (at + 1) * GROUP);
      return once(members.at(-1)!, () => <Group sections={members} isLast={at === count - 1} isOnly={count === 1} />);
    });
  }, [text]);
  return <div class="markdown">{children}</div>;
}

function Group({ sections, isLast, isOnly }: { sections: Section[]; isLast: boolean; isOnly: boolean }) {
  const element = useRef<HTMLDivElement>(null);
  const hasNeared = useHasNeared(element, isLast);
  const once = useDrawnOnce();
  const drawSection = (section: Section, at: number) => {
    const { language, text } = section;
    const atOnce = isOnly || (isLast && at >= sections.length - 4);
    return once(section, () =>
      language === undefined ? <Prose {...{ text, atOnce }} /> : <CodeBlock {...{ text, language, atOnce }} />,
    );
  };
  return (
    <div ref={element} class={classes("sections", !isLast && "earlier-sections", !hasNeared && "verbatim")}>
      {hasNeared ? sections.map(drawSection) : sections.map(({ text }) => text).join("\n")}
    </div>
  );
}

function Prose({ text, atOnce }: { text: string; atOnce: boolean }) {
  const element = useRef<HTMLDivElement>(null);
  const hasNeared = useHasNeared(element, atOnce);
  const content = useMemo(() => (hasNeared && parse(text)) || undefined, [text, hasNeared]);
  return (
    <div ref={element} class={content ? "prose" : "prose unparsed"}>
      {content ?? text}
    </div>
  );
}

/** Text that is nested absurdly deep would overflow a stack, the parser's or the browser's. It is shown as it was written. */
function parse(text: string): ComponentChildren {
  if (/^(?:[ \t]*(?:>|[-*+] |\d+[.)] )){32}/m.test(text)) return undefined;
  return attempt(() => draw(Lexer.lex(text)));
}

const draw = (tokens: Token[]): ComponentChildren => tokens.map((token) => drawToken(token as MarkedToken));

function drawToken(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "paragraph":
      return <p>{draw(token.tokens)}</p>;
    case "heading":
      // The page's own headings are the first two levels.
      return h(`h${Math.min(token.depth + 1, 6)}`, null, draw(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, draw(token.tokens));
    case "list":
      return token.ordered ? <ol start={Number(token.start)}>{draw(token.items)}</ol> : <ul>{draw(token.items)}</ul>;
    case "list_item":
      return <li class={token.task ? "task" : undefined}>{draw(token.tokens)}</li>;
    case "checkbox":
      return <input type="checkbox" checked={token.checked} disabled aria-label={token.checked ? "Done" : "To do"} />;
    case "table":
      return <Table {...token} />;
    case "code":
      return <CodeBlock text={token.text} language={token.lang?.split(/\s/)[0] ?? ""} atOnce />;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return <WebLink href={token.href}>{draw(token.tokens)}</WebLink>;
    case "image":
      return <WebLink href={token.href}>[Image: {token.text || token.href.slice(0, 200)}]</WebLink>;
    case "text":
      return token.tokens ? draw(token.tokens) : withEntities(token.text);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p class="verbatim">{token.text}</p> : token.text;
    case "br":
    case "hr":
      return h(token.type, null);
    case "def":
    case "space":
      return null;
  }
}

/** Only the entity itself reaches the HTML parser, and it can hold no markup. */
const withEntities = (text: string) =>
  text.replace(
    /&#?\w{1,32};/g,
    (entity) => new DOMParser().parseFromString(entity, "text/html").body.textContent || " ",
  );

export function WebLink({ href, children }: { href: string; children: ComponentChildren }) {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return <>{children}</>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

function Table({ header, rows }: Tokens.Table) {
  const cells = (tag: "th" | "td", row: Tokens.TableCell[]) => (
    <tr>{row.map(({ align, tokens }) => h(tag, { style: { textAlign: align } }, draw(tokens)))}</tr>
  );
  return (
    <div class="table" tabIndex={0}>
      <table>
        <thead>{cells("th", header)}</thead>
        <tbody>{rows.map((row) => cells("td", row))}</tbody>
      </table>
    </div>
  );
}
