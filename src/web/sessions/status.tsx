import {
  Circle,
  CircleAlert,
  CircleCheck,
  CircleDashed,
  CircleStop,
  CircleX,
  GitMerge,
  type IconNode,
  LoaderCircle,
  TriangleAlert,
} from "lucide";
import { ago, totalCostText } from "../../present/figures.ts";
import { type SessionStatus, STATUS_WORDS, tryOf } from "../../present/status.ts";
import type { SessionSurvey } from "../../session/backend.ts";
import { linkTo } from "../state/route.ts";
import { baseName, projectOf, titleOf } from "../state/sessions.ts";
import { classes, Icon, LineCounts } from "../ui/controls.tsx";

const LOOKS: Record<SessionStatus, { icon: IconNode; tone: string }> = {
  waiting: { icon: CircleAlert, tone: "warn" },
  working: { icon: LoaderCircle, tone: "accent" },
  landed: { icon: GitMerge, tone: "merged" },
  passed: { icon: CircleCheck, tone: "good" },
  "needs-review": { icon: TriangleAlert, tone: "warn" },
  failed: { icon: CircleX, tone: "bad" },
  stopped: { icon: CircleStop, tone: "muted" },
  done: { icon: Circle, tone: "muted" },
  new: { icon: CircleDashed, tone: "muted" },
};

export const StatusIcon = ({ status }: { status: SessionStatus }) => (
  <Icon of={LOOKS[status].icon} class={classes(LOOKS[status].tone, status === "working" && "spin")} />
);

export const StatusBadge = ({ status }: { status: SessionStatus }) => (
  <span class={classes("badge", LOOKS[status].tone)}>
    <StatusIcon status={status} />
    {STATUS_WORDS[status]}
  </span>
);

export function SessionLink({ session, isOpen }: { session: SessionSurvey; isOpen?: boolean }) {
  const { id: sessionID, status, totalCost, lines, updated } = session;
  const number = tryOf(session)?.number;
  return (
    <a class="session-link" href={linkTo({ sessionID })} aria-current={isOpen ? "page" : undefined}>
      <StatusIcon status={status} />
      <span class="session-line">
        <span class="cut grow session-title">{titleOf(session)}</span>
        <time class="muted">{ago(updated).replace(/ ago|just /, "")}</time>
      </span>
      <span class="session-line facts">
        <span class={LOOKS[status].tone}>{STATUS_WORDS[status]}</span>
        <span class="cut grow" title={projectOf(session)}>
          · {baseName(projectOf(session))}
          {number && ` · try ${number}`}
        </span>
        {lines && <LineCounts {...lines} />}
        {totalCost > 0 && <span>{totalCostText(session)}</span>}
      </span>
    </a>
  );
}
