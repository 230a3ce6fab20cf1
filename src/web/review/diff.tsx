// A diff, unified or split. It is drawn in parts as they are scrolled to, so that its length costs nothing.
import type { ComponentChildren } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { type DiffRow, pairRows } from "../../present/diff.ts";
import { useGrammars } from "../text/colours.ts";
import { classes } from "../ui/controls.tsx";
import { useHasNeared } from "../ui/hooks.ts";
import { isLine, type Line, type Pair, spansOf } from "./spans.ts";

/** Pairs of lines in a part. */
const PART = 30;
const LINE_PIXELS = 20;

const LOOKS = { "+": "added", "-": "removed", " ": "same" };

export interface DiffProps {
  rows: DiffRow[];
  isSplit?: boolean;
  isBoxed?: boolean;
  /** Not even its first part is drawn before it is scrolled to. */
  isDistant?: boolean;
  /** Makes each line's number a button. */
  onComment?: (line: Line) => void;
  /** What stands under a line. */
  remarks?: (line: Line) => ComponentChildren;
}

export function Diff({ rows, isDistant, isBoxed, ...look }: DiffProps) {
  const parts = useMemo(() => {
    const pairs = pairRows(rows);
    return Array.from({ length: Math.ceil(pairs.length / PART) }, (_, at) => pairs.slice(at * PART, (at + 1) * PART));
  }, [rows]);
  // In one column, a long change lists all its removed lines first, so a part's pairs are not the rows that it shows.
  const partners = useMemo(() => {
    const pairOf = new Map<DiffRow | undefined, Pair>();
    for (const pair of parts.flat()) pairOf.set(pair.old, pair).set(pair.fresh, pair);
    return pairOf;
  }, [parts]);
  const count = look.isSplit ? parts.length : Math.ceil(rows.length / PART);
  return (
    <div class={classes("diff", look.isSplit && "split", isBoxed && "boxed")} onKeyDown={moveBetweenLines}>
      {Array.from({ length: count }, (_, at) => {
        const shown = look.isSplit ? undefined : rows.slice(at * PART, (at + 1) * PART);
        const pairs = () => (shown ? [...new Set(shown.map((row) => partners.get(row)!))] : parts[at]!);
        return (
          <Part
            {...look}
            source={rows}
            shown={shown}
            pairs={pairs}
            size={(shown ?? parts[at]!).length}
            isFirst={!at}
            atOnce={!at && !isDistant}
          />
        );
      })}
    </div>
  );
}

/** A diff is one stop for the Tab key, and the arrows move within it. */
function moveBetweenLines(event: KeyboardEvent): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const numbers = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>("button.number")];
  const at = numbers.indexOf(event.target as HTMLElement);
  if (!step || at < 0) return;
  event.preventDefault();
  numbers[at + step]?.focus();
}

interface PartProps extends Omit<DiffProps, "rows"> {
  source: DiffRow[];
  /** The rows of a unified diff. A split one shows the pairs. */
  shown?: DiffRow[];
  pairs: () => Pair[];
  size: number;
  isFirst: boolean;
  atOnce: boolean;
}

function Part(props: PartProps) {
  const element = useRef<HTMLDivElement>(null);
  const hasNeared = useHasNeared(element, props.atOnce);
  return (
    <div ref={element} style={{ minHeight: `${props.size * LINE_PIXELS}px` }}>
      {hasNeared && <Lines {...props} />}
    </div>
  );
}

function Lines({ source, shown, pairs: findPairs, isSplit, isFirst, onComment, remarks }: PartProps) {
  const grammars = useGrammars();
  const pairs = useMemo(findPairs, [source, isSplit]);
  const spans = useMemo(() => spansOf(pairs, grammars), [pairs, grammars]);
  const tabStop = isFirst && (shown ?? pairs.map(({ old, fresh }) => fresh ?? old)).find(isLine);

  function side(line: DiffRow | undefined, isOld?: boolean) {
    if (!isLine(line)) return <div class="line absent" />;
    const number = isOld ? line.old : line.number;
    return (
      <div class={`line ${LOOKS[line.kind]}`}>
        {onComment ? (
          <button
            type="button"
            class="number"
            tabIndex={line === tabStop ? 0 : -1}
            aria-label={`Comment on ${line.kind === "-" ? "removed " : ""}line ${number}`}
            onClick={() => onComment(line)}
          >
            {number}
          </button>
        ) : (
          <span class="number">{number}</span>
        )}
        <code>
          {spans
            .get(line)!
            .map(({ text, token, isChanged }) =>
              token || isChanged ? (
                <span class={classes(token && `token-${token}`, isChanged && "changed")}>{text}</span>
              ) : (
                text
              ),
            )}
        </code>
      </div>
    );
  }
  const between = (row: DiffRow) => <div class="gap cut">{row.kind === "file" ? row.file : "⋯"}</div>;

  if (shown) return <>{shown.map((row) => (isLine(row) ? [side(row), remarks?.(row)] : between(row)))}</>;
  return (
    <>
      {pairs.map(({ old, fresh }) =>
        old && !isLine(old)
          ? between(old)
          : [
              <div class="pair">{[side(old, true), side(fresh)]}</div>,
              [...new Set([old, fresh])].filter(isLine).map((line) => remarks?.(line)),
            ],
      )}
    </>
  );
}
