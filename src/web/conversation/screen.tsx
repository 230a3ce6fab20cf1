// A session: its header, the conversation, and the panel beside it.
import {
  ArrowDown,
  CornerLeftUp,
  FileDiff,
  ListChecks,
  Maximize2,
  MessageSquare,
  Minimize2,
  SquareTerminal,
  X,
} from "lucide";
import { useMemo } from "preact/hooks";
import type { SessionState } from "../../session/state.ts";
import { sessionCommands } from "../commands.ts";
import { Composer } from "../composer/composer.tsx";
import { SidebarOpener } from "../sessions/sidebar.tsx";
import { StatusBadge } from "../sessions/status.tsx";
import { current, show } from "../state/current.ts";
import { goTo, linkTo, type Panel, route } from "../state/route.ts";
import { baseName, projectOf, sessions, surveyOf, titleOf } from "../state/sessions.ts";
import { savedStore, useStore } from "../state/store.ts";
import { Button, classes, Icon, Menu, Pending } from "../ui/controls.tsx";
import { onDemand, useStickToEnd } from "../ui/hooks.ts";
import { Inbox, Todos } from "./activity.tsx";
import { Meter } from "./meter.tsx";

export const loadTranscript = () => import("./transcript.tsx");
const useTranscript = onDemand(loadTranscript);

const PANELS = {
  review: { title: "Review", icon: FileDiff, use: onDemand(() => import("../review/review.tsx")) },
  jobs: { title: "Jobs", icon: ListChecks, use: onDemand(() => import("../jobs/jobs.tsx")) },
  terminal: { title: "Terminal", icon: SquareTerminal, use: onDemand(() => import("../jobs/terminal.tsx")) },
};

const isPanelWide = savedStore("panel-wide", false);

export function SessionScreen() {
  const { conversation } = useStore(current);
  const { panel } = useStore(route);
  const isWide = useStore(isPanelWide);
  const { state } = conversation;
  return (
    <div class={classes("card session", panel && "has-panel", isWide && "panel-wide")}>
      <Header state={state} panel={panel} />
      <Chat />
      {state && panel && <SidePanel key={panel} state={state} panel={panel} />}
    </div>
  );
}

function Header({ state, panel }: { state?: SessionState; panel?: Panel }) {
  useStore(sessions);
  const { sessionID, conversation } = current.value;
  const survey = surveyOf(sessionID);
  const info = state?.info ?? survey;
  const counts = { review: 0, jobs: state?.jobs?.length, terminal: 0 };
  return (
    <header class="bar session-bar">
      <SidebarOpener />
      {info?.parentID && (
        <Button
          icon={CornerLeftUp}
          label="Back to the parent session"
          action={() => goTo({ sessionID: info.parentID })}
        />
      )}
      <div class="heading flex-row">
        {info && (
          <span class="muted cut project" title={info.place.directory}>
            {baseName(projectOf(info))}
          </span>
        )}
        <h1 class="cut">{info ? titleOf(info) : "Session"}</h1>
        {survey && <StatusBadge status={survey.status} />}
      </div>
      {state && (
        <>
          <Meter />
          <nav class="tabs" aria-label="Views">
            <a class="button plain chat-tab" href={linkTo({ sessionID })} aria-current={!panel && "page"}>
              <Icon of={MessageSquare} />
              Chat
              {conversation.waiting.length > 0 && <b class="count warn">{conversation.waiting.length}</b>}
            </a>
            {Object.entries(PANELS).map(([name, { title, icon }]) => (
              <a
                class="button plain"
                href={linkTo({ sessionID, panel: name as Panel })}
                aria-current={name === panel && "page"}
              >
                <Icon of={icon} />
                {title}
                {counts[name as Panel] ? <b class="count">{counts[name as Panel]}</b> : null}
              </a>
            ))}
          </nav>
          <Menu label="Session actions" items={sessionCommands(state)} />
        </>
      )}
    </header>
  );
}

/** The prompt box works before the session, or the code that draws it, has come. */
function Chat() {
  const { conversation, sessionID, error } = current.value;
  const { state } = conversation;
  const { value: parts, error: codeError } = useTranscript();
  const { scroller, isAtEnd, toEnd, letGo } = useStickToEnd<HTMLDivElement>();
  return (
    <div class="chat">
      <div
        ref={scroller}
        class="scroller"
        role="region"
        aria-label="Conversation"
        tabIndex={0}
        onClick={({ target }) => !conversation.busy && (target as Element).closest("[aria-expanded]") && letGo()}
      >
        <div class="transcript">
          {state && parts ? (
            <parts.Transcript state={state} scroller={scroller} isAtEnd={isAtEnd} />
          ) : (
            <Pending error={error ?? codeError} retry={() => (error ? show(sessionID) : location.reload())} />
          )}
        </div>
      </div>
      <div class="dock">
        {!isAtEnd && <Button icon={ArrowDown} label="Go to the end" class="to-end" action={toEnd} />}
        {state && parts && <parts.Asks />}
        {state && <Todos state={state} />}
        {state && <Inbox state={state} />}
        <Composer onSend={toEnd} />
      </div>
    </div>
  );
}

function SidePanel({ state, panel }: { state: SessionState; panel: Panel }) {
  const { title, use } = PANELS[panel];
  const { value, error } = use();
  const isWide = isPanelWide.value;
  const buttons = useMemo(
    () => (
      <span class="panel-buttons">
        <Button
          icon={isWide ? Minimize2 : Maximize2}
          label={isWide ? "Show the chat too" : "Use the whole width"}
          action={() => (isPanelWide.value = !isWide)}
        />
        <Button icon={X} label="Close the panel" action={() => goTo({ sessionID: state.info.id })} />
      </span>
    ),
    [isWide],
  );
  return (
    <section class="panel" aria-label={title}>
      {value ? <value.default state={state} buttons={buttons} /> : <Pending error={error} />}
    </section>
  );
}
