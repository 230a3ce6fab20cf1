import { useMemo, useRef } from "preact/hooks";
import { CopyButton } from "../ui/controls.tsx";
import { useHasNeared } from "../ui/hooks.ts";
import { colourLines, useGrammars } from "./colours.ts";

/** Long code is coloured and laid out in pieces of about this many characters, each ending with a line. */
const PIECE = 4000;

interface CodeProps {
  text: string;
  language: string;
}

export function CodeBlock({ text, language, atOnce }: CodeProps & { atOnce: boolean }) {
  const pieces: string[] = [];
  for (let at = 0, end: number; at < text.length; at = end + 1) {
    end = text.indexOf("\n", at + PIECE);
    if (end < 0) end = text.length;
    pieces.push(text.slice(at, end));
  }
  return (
    <div class="code-block">
      <div class="code-head flex-row">
        <span class="cut">{language || "text"}</span>
        <CopyButton label="Copy the code" text={() => text} />
      </div>
      <pre tabIndex={0}>
        {pieces.map((piece, at) => (
          <Piece text={piece} language={language} atOnce={atOnce && at === pieces.length - 1} />
        ))}
      </pre>
    </div>
  );
}

function Piece({ text, language, atOnce }: CodeProps & { atOnce: boolean }) {
  const element = useRef<HTMLElement>(null);
  const hasNeared = useHasNeared(element, atOnce);
  const height = useMemo(() => `auto ${text.split("\n").length}lh`, [text]);
  return (
    <code ref={element} class={hasNeared ? undefined : "distant"} style={{ containIntrinsicHeight: height }}>
      {hasNeared ? <Coloured text={text} language={language} /> : text}
    </code>
  );
}

export function Coloured({ text, language }: CodeProps) {
  const grammars = useGrammars();
  return useMemo(
    () => (
      <>
        {colourLines(grammars, text.split("\n"), language).map((spans, at) => [
          at > 0 && "\n",
          spans.map((span) => (span.token ? <span class={`token-${span.token}`}>{span.text}</span> : span.text)),
        ])}
      </>
    ),
    [grammars, text, language],
  );
}
