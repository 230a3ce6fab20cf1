// A tool call, in the same words as the terminal UI's.
import {
  ArrowRight,
  Bot,
  FilePen,
  FileText,
  Globe,
  type IconNode,
  ListTodo,
  Map as MapIcon,
  Search,
  SquareTerminal,
  Wrench,
} from "lucide";
import { useMemo } from "preact/hooks";
import { callsOf, type Step, type TimedBlock } from "../../agent/transcript.ts";
import { parseDiff } from "../../present/diff.ts";
import { lastStep } from "../../session/state.ts";
import { type CallBody, type CallView as View, presentCall } from "../../tools/presentation.ts";
import { Diff } from "../review/diff.tsx";
import { current } from "../state/current.ts";
import { linkTo } from "../state/route.ts";
import { withHiddenShown } from "../text/colours.ts";
import { Markdown } from "../text/markdown.tsx";
import { Icon, LineCounts } from "../ui/controls.tsx";
import { TodoList } from "./activity.tsx";
import { MediaView, Output, Row } from "./row.tsx";

/** A diff with no more rows than this shows unasked. */
const SHORT_DIFF = 24;
const LIVE_ROWS = 6;

const ICONS: Record<View["kind"], IconNode> = {
  read: FileText,
  edit: FilePen,
  search: Search,
  execute: SquareTerminal,
  fetch: Globe,
  think: ListTodo,
  switch_mode: MapIcon,
  other: Wrench,
};

interface CallProps {
  call: TimedBlock & { type: "call" };
  step: Step;
  directory: string;
}

export function CallView({ call, step, directory }: CallProps) {
  const outcome = step.outcomes[call.id];
  const live = step.running?.[call.id]?.metadata;
  const view = useMemo(() => presentCall(call, directory, outcome), [call, outcome]);
  const { body, command } = view;
  const rows = useMemo(() => (body?.type === "diff" ? parseDiff(body.patch) : undefined), [body]);
  const child = call.name === "task" && (outcome?.metadata ?? live)?.sessionId;
  const error = outcome?.status === "error" ? outcome.output : undefined;
  const liveOutput = typeof live?.output === "string" ? live.output : undefined;
  const count = (kind: string) => rows!.filter((row) => row.kind === kind).length;

  function whole() {
    if (rows) return <Diff rows={rows} isBoxed />;
    const text = error ?? liveOutput ?? (body?.type === "output" ? body.text : undefined);
    if (text === undefined && body) return <BodyView body={body} />;
    return (
      <Output
        text={[command && `$ ${withHiddenShown(command)}`, text].filter(Boolean).join("\n") || "It gave nothing back."}
      />
    );
  }
  function preview() {
    const text = error ?? liveOutput ?? (body?.type === "output" && body.rows ? (body.preview ?? body.text) : "");
    return text.trim() && <Output text={text} rows={body?.type === "output" ? body.rows : LIVE_ROWS} />;
  }

  return (
    <>
      <Row
        icon={call.name === "task" ? Bot : ICONS[view.kind]}
        verb={view.verb}
        subject={withHiddenShown(view.subject)}
        isCode={command !== undefined}
        isRunning={!outcome && !step.ended}
        failure={
          error === undefined ? view.failure : (outcome!.refused ?? (outcome!.interrupted ? "stopped" : "failed"))
        }
        aside={
          rows ? <LineCounts added={count("+")} removed={count("-")} /> : view.details?.filter(Boolean).join(" · ")
        }
        startsOpen={rows ? rows.length <= SHORT_DIFF : body?.type === "answers"}
        preview={preview()}
        body={body || error || command ? whole : undefined}
      />
      {typeof child === "string" && <SubagentLink sessionID={child} />}
      {outcome?.media && (
        <div class="attached row-body">
          {outcome.media.map((media) => (
            <MediaView media={media} />
          ))}
        </div>
      )}
    </>
  );
}

function BodyView({ body }: { body: CallBody }) {
  if (body.type === "todos") return <TodoList todos={body.todos} />;
  if (body.type === "report")
    return (
      <div class="reasoning">
        <Markdown text={body.text} />
      </div>
    );
  return body.type === "answers" ? <p class="reasoning verbatim">{body.text}</p> : null;
}

/** While a subagent works, its latest call shows beside the link to its own session. */
function SubagentLink({ sessionID }: { sessionID: string }) {
  const state = current.value.conversation.subagents.get(sessionID);
  const call = state && callsOf(lastStep(state)?.blocks ?? []).at(-1);
  const doing = call && presentCall(call, state.info.place.directory);
  return (
    <div class="row-body subagent flex-row">
      <a class="button small" href={linkTo({ sessionID })}>
        Open the subagent
        <Icon of={ArrowRight} />
      </a>
      {doing && <span class="muted cut">{`${doing.verb} ${doing.subject}`}</span>}
    </div>
  );
}
