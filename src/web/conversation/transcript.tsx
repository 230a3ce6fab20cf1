// The entries of a conversation. Only the last ones are drawn, and earlier ones as the user scrolls up to them.
import { MessageSquare, Redo2, ShieldCheck } from "lucide";
import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Entry } from "../../agent/transcript.ts";
import { plural } from "../../base/text.ts";
import { retryText } from "../../present/failures.ts";
import { timeSince } from "../../present/figures.ts";
import { CHECK_WORDS, verdictText } from "../../present/status.ts";
import { type SessionState, standingEntries, startsTurn } from "../../session/state.ts";
import { redo } from "../review/undo.tsx";
import { StatusIcon } from "../sessions/status.tsx";
import { backend } from "../state/connection.ts";
import { current } from "../state/current.ts";
import { Button, classes, Empty, Spinner } from "../ui/controls.tsx";
import { useClock, useLoaded } from "../ui/hooks.ts";
import { EntryView } from "./entries.tsx";
import { Output, Row } from "./row.tsx";

export { Asks } from "./asks.tsx";

const PAGE = 30;

interface TranscriptProps {
  state: SessionState;
  scroller: RefObject<HTMLElement | null>;
  isAtEnd: boolean;
}

export function Transcript({ state, scroller: element, isAtEnd }: TranscriptProps) {
  const entries = standingEntries(state);
  const start = useRef(Infinity);
  const fromEnd = useRef<number>(null);
  const [, redraw] = useState({});
  // While the user follows a long run, what has scrolled far out of view is let go.
  if (start.current >= entries.length || (isAtEnd && entries.length - start.current > 5 * PAGE))
    start.current = Math.max(entries.length - PAGE, 0);

  function showEarlier() {
    const scroller = element.current!;
    fromEnd.current = scroller.scrollHeight - scroller.scrollTop;
    start.current = Math.max(start.current - PAGE, 0);
    redraw({});
  }
  useLayoutEffect(() => {
    const scroller = element.current!;
    if (fromEnd.current !== null) scroller.scrollTop = scroller.scrollHeight - fromEnd.current;
    fromEnd.current = null;
  });
  useEffect(() => {
    const scroller = element.current!;
    const onScroll = () => start.current > 0 && scroller.scrollTop < 200 && fromEnd.current === null && showEarlier();
    scroller.addEventListener("scroll", onScroll, { passive: true });
    return () => scroller.removeEventListener("scroll", onScroll);
  }, []);

  const undone = state.entries.slice(entries.length).filter(startsTurn).length;
  return (
    <>
      {start.current > 0 && (
        <Button look="plain" class="earlier" action={showEarlier}>
          Show earlier messages
        </Button>
      )}
      {!state.entries.length && !state.run && (
        <Empty icon={MessageSquare} title="Nothing has been said yet">
          <p>Describe a task below.</p>
        </Empty>
      )}
      {entries.slice(start.current).map((entry) => (
        <Remembered key={entry.id} entry={entry} state={state} />
      ))}
      <CheckResult state={state} />
      {state.reverts.length > 0 && (
        <div class="note offer flex-row">
          <p class="grow">
            {undone
              ? `${plural(undone, "turn")} undone. A new prompt drops ${undone > 1 ? "them" : "it"} for good.`
              : "The changes to files were undone."}
          </p>
          <Button icon={Redo2} action={() => redo(state)}>
            Redo
          </Button>
        </div>
      )}
      {state.run && !current.value.conversation.waiting.length && <Working state={state} since={state.run.started} />}
    </>
  );
}

/** The reducer changes entries in place, so one that has ended is the only kind that need not be drawn again. */
function Remembered({ entry, state }: { entry: Entry; state: SessionState }) {
  const isGrowing = (entry.type === "step" || entry.type === "shell" || entry.type === "compaction") && !entry.ended;
  const view = <EntryView entry={entry} state={state} />;
  return useMemo(() => view, [entry, isGrowing && view]);
}

/** The last run of the session's check, and the verdict once the work has ended. */
function CheckResult({ state: { lastCheck, info, run } }: { state: SessionState }) {
  const { id, verdict, updated } = info;
  const survey = () => (verdict && !run ? backend.survey({ id, freshness: true }) : undefined);
  const isStale = useLoaded(survey, [updated, run]).value?.[0]?.stale;
  if (!lastCheck || (run && lastCheck.purpose === "before")) return null;
  return (
    <>
      <Row
        icon={ShieldCheck}
        verb="Check"
        subject={lastCheck.command}
        isCode
        failure={lastCheck.passed ? undefined : "failed"}
        body={() => <Output text={lastCheck.output || "It printed nothing."} />}
      />
      {verdict && !run && (
        <div class="note with-icon">
          <StatusIcon status={verdict.status} />
          <p>{verdictText(verdict) + (isStale ? "\nThe files have changed since." : "")}</p>
        </div>
      )}
    </>
  );
}

/** Its clock can draw it again before its parent has seen the run end, so it must not read the run from the state. */
function Working({ state: { retry, entries, checking, info }, since }: { state: SessionState; since: number }) {
  useClock(1000);
  const last = entries.at(-1);
  let words = last?.type === "compaction" && !last.ended ? "Summarizing" : "Working";
  if (checking) words = `${CHECK_WORDS[checking.purpose]}: ${checking.command}`;
  if (retry) words = `${retryText(retry)}: ${retry.error.message}`;
  return (
    <div class={classes("working flex-row", retry && "warn")}>
      <Spinner />
      <span role="status">{words}</span>
      <time class="muted">{timeSince(since)}</time>
      {current.value.conversation.awaitsCommand && (
        <Button look="plain" class="small" action={() => backend.sendToBackground({ sessionID: info.id })}>
          Run in the background
        </Button>
      )}
    </div>
  );
}
