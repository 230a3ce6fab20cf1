// Several tries at one task, side by side.
import { GitMerge } from "lucide";
import { useMemo } from "preact/hooks";
import { totalCostText } from "../../present/figures.ts";
import { bestTry, tryOf } from "../../present/status.ts";
import type { SessionSurvey } from "../../session/backend.ts";
import { StatusBadge } from "../sessions/status.tsx";
import { backend } from "../state/connection.ts";
import { linkTo } from "../state/route.ts";
import { sessions } from "../state/sessions.ts";
import { useStore } from "../state/store.ts";
import { Button, LineCounts, Pending } from "../ui/controls.tsx";
import { useLoaded } from "../ui/hooks.ts";
import { FileView } from "./file.tsx";
import { land } from "./land.tsx";

/** The tries of one task are made within this time of one another. */
const MADE_WITHIN_MS = 600_000;

export function Tries({ group, created }: { group: string; created: number }) {
  // The list may not reach back to them all, so it only says when to ask again.
  const { value: all, error } = useLoaded(
    () => backend.survey({ parentID: null, since: created - MADE_WITHIN_MS, oldestFirst: true, limit: 500 }),
    [useStore(sessions)],
  );
  return useMemo(() => {
    if (!all) return <Pending error={error} />;
    const tries = all
      .filter((session) => tryOf(session)?.group === group)
      .sort((a, b) => tryOf(a)!.number - tryOf(b)!.number);
    const best = tries.some(({ owner }) => owner) ? undefined : bestTry(tries);
    return (
      <div class="scroller tries">
        {tries.map((session) => (
          <Try key={session.id} session={session} isBest={session === best && session.status === "passed"} />
        ))}
      </div>
    );
  }, [all, error, group]);
}

function Try({ session, isBest }: { session: SessionSurvey; isBest: boolean }) {
  const { id: sessionID, status, lines, totalCost, model, owner, updated } = session;
  const { value: diffs, error } = useLoaded(() => backend.diff({ sessionID }), [updated]);
  const name = `Try ${tryOf(session)!.number}`;
  return (
    <section class={isBest ? "try best" : "try"} aria-label={name}>
      <div class="try-head flex-row">
        <h2>
          <a href={linkTo({ sessionID, panel: "review" })}>{name}</a>
        </h2>
        <StatusBadge status={status} />
        <span class="grow" />
        {status !== "landed" && session.worktree && (
          <Button
            icon={GitMerge}
            look={isBest ? "primary" : undefined}
            class="small"
            disabled={Boolean(owner) || !diffs?.length}
            action={() => land(session)}
          >
            Land
          </Button>
        )}
      </div>
      <p class="muted try-facts">
        {lines && <LineCounts {...lines} />}{" "}
        {[model?.modelID, totalCost > 0 && totalCostText(session), isBest && "the smallest that passes"]
          .filter(Boolean)
          .join(" · ")}
      </p>
      {!diffs && <Pending error={error} />}
      {diffs?.length === 0 && <p class="nothing">No changes{owner ? " yet" : ""}.</p>}
      {diffs?.map((diff, at) => (
        <FileView key={diff.file} diff={diff} isDistant={at > 0} />
      ))}
    </section>
  );
}
