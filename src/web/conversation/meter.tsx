// How full the context window is, and what the session has cost.
import { cacheShare, promptTokens } from "../../agent/transcript.ts";
import { costText, count, percent } from "../../present/figures.ts";
import { backend } from "../state/connection.ts";
import { current } from "../state/current.ts";
import { Button, classes } from "../ui/controls.tsx";
import { openDialog } from "../ui/dialog.tsx";
import { useLoaded } from "../ui/hooks.ts";

const NEARLY_FULL = 0.8;

function fullness() {
  const { tokens, choice } = current.value.conversation;
  const limit = choice?.info.limit.context;
  return { tokens, limit, share: limit ? Math.min(tokens / limit, 1) : 0 };
}

export function Meter() {
  const { charge } = current.value.conversation;
  const { tokens, limit, share } = fullness();
  if (!tokens) return null;
  const words = [limit ? percent(share) : `${count(tokens)} tokens`, charge.cost > 0 && costText(charge)]
    .filter(Boolean)
    .join(" · ");
  return (
    <Button
      look="plain"
      class="meter"
      label={`Context and cost: ${words}`}
      action={() => openDialog("Context and cost", () => <Details />)}
    >
      {limit ? (
        <svg class={classes("icon", share > NEARLY_FULL ? "warn" : "accent")} viewBox="0 0 24 24" aria-hidden="true">
          <circle cx="12" cy="12" r="9" class="track" />
          <circle cx="12" cy="12" r="9" pathLength={1} stroke-dasharray={`${share} 1`} transform="rotate(-90 12 12)" />
        </svg>
      ) : null}
      <span>{words}</span>
    </Button>
  );
}

function Details() {
  const { state, existingDirectory, charge, scope, mode, agent } = current.value.conversation;
  const { usage } = charge;
  const { tokens, limit, share } = fullness();
  const sandbox = useLoaded(() => backend.sandbox(scope), []).value;
  const isLifted = mode === "full" && agent !== "plan";
  const rows = {
    Context: limit ? `${count(tokens)} of ${count(limit)} tokens (${percent(share)})` : `${count(tokens)} tokens`,
    Cost: costText(charge),
    Sent: `${count(promptTokens(usage))} tokens, ${percent(cacheShare(usage))} cached`,
    Received: `${count(usage.output + usage.reasoning)} tokens`,
    Folder: state && existingDirectory,
    Sandbox: sandbox && (isLifted ? "Off, with full access" : sandbox.active ? "On" : `Off: ${sandbox.reason}`),
  };
  return (
    <div class="form">
      {limit && <progress aria-label="Context used" value={share} />}
      <dl class="facts-table">
        {Object.entries(rows).map(([name, value]) => [<dt>{name}</dt>, <dd>{value ?? "…"}</dd>])}
      </dl>
    </div>
  );
}
