// The panel that shows what a turn or a session changed.
import { Columns2, FileDiff as FileDiffIcon, Files, GitMerge, Redo2, Undo2 } from "lucide";
import { useMemo, useState } from "preact/hooks";
import { clip, plural } from "../../base/text.ts";
import { tryOf } from "../../present/status.ts";
import { type SessionState, turnsOf } from "../../session/state.ts";
import { typedText } from "../../session/typed.ts";
import type { FileDiff } from "../../workspace/types.ts";
import { backend } from "../state/connection.ts";
import { goTo, route } from "../state/route.ts";
import { sessions, surveyOf } from "../state/sessions.ts";
import { savedStore, useStore } from "../state/store.ts";
import { Button, Empty, LineCounts, Pending, Select } from "../ui/controls.tsx";
import { useLoaded } from "../ui/hooks.ts";
import type { PanelProps } from "../ui/panel.ts";
import { pick } from "../ui/picker.tsx";
import { CommentsBar } from "./comments.tsx";
import { fileAnchor, FileView } from "./file.tsx";
import { land } from "./land.tsx";
import { Tries } from "./tries.tsx";
import { redo, undo } from "./undo.tsx";

const MOST_TURNS = 50;
const FILES_AT_ONCE = 100;
/** What the address has in place of a prompt's id when the tries are compared. */
const TRIES = "tries";

const prefersSplit = savedStore("split", false);

export default function Review({ state, buttons }: PanelProps) {
  const sessionID = state.info.id;
  const { item = "" } = useStore(route);
  const isSplit = useStore(prefersSplit);
  useStore(sessions);
  const survey = surveyOf(sessionID);
  const group = tryOf(state.info)?.group;
  const turns = useMemo(() => turnsOf(state), [state.seq]);
  const revision = useMemo(() => revisionOf(state), [state.seq]);
  const scopes = [
    { value: "", label: "Whole session" },
    ...(group ? [{ value: TRIES, label: "Compare the tries" }] : []),
    ...turns
      .map((prompt, at) => ({ value: prompt.id, label: `Turn ${at + 1}`, detail: clip(typedText(prompt), 60) }))
      .filter(({ value }, at) => at >= turns.length - MOST_TURNS || value === item)
      .reverse(),
  ];
  const scope = scopes.some(({ value }) => value === item) ? item : "";
  return (
    <>
      <div class="bar">
        <Select
          label="Changes to show"
          value={scope}
          options={scopes}
          onPick={(picked) => goTo({ sessionID, panel: "review", item: picked })}
        />
        <span class="grow" />
        {scope !== TRIES && (
          <Button
            icon={Columns2}
            label="Side by side"
            aria-pressed={isSplit}
            action={() => (prefersSplit.value = !isSplit)}
          />
        )}
        <Button icon={Undo2} label="Undo the last turn" disabled={!turns.length} action={() => undo(state)} />
        <Button
          icon={Redo2}
          label="Redo"
          disabled={!state.reverts.length && !state.undoneLanding}
          action={() => redo(state)}
        />
        {survey?.worktree && survey.status !== "landed" && scope !== TRIES && (
          <Button icon={GitMerge} look="primary" disabled={Boolean(state.run)} action={() => land(survey)}>
            Land
          </Button>
        )}
        {buttons}
      </div>
      {group && scope === TRIES ? (
        <Tries group={group} created={state.info.created} />
      ) : (
        <Changes
          key={scope}
          sessionID={sessionID}
          promptID={scope || undefined}
          revision={revision}
          isSplit={isSplit}
        />
      )}
      <CommentsBar sessionID={sessionID} />
    </>
  );
}

/** It differs whenever the diff may. */
const revisionOf = ({ entries, reverts }: SessionState) =>
  `${reverts.length}:${entries.reduce((sum, entry) => sum + (entry.type === "step" ? (entry.changes?.length ?? 0) : 0), 0)}`;

async function jumpToFile(diffs: FileDiff[], reveal: (at: number) => void): Promise<void> {
  const options = diffs.map(({ file, additions, deletions }) => ({
    value: file,
    label: file,
    aside: `+${additions} −${deletions}`,
  }));
  const file = await pick("Changed files", "Search files", options);
  if (!file) return;
  reveal(diffs.findIndex((diff) => diff.file === file));
  requestAnimationFrame(() => document.getElementById(fileAnchor(file))?.scrollIntoView());
}

type ChangesProps = { sessionID: string; promptID?: string; revision: string; isSplit: boolean };

function Changes({ sessionID, promptID, revision, isSplit }: ChangesProps) {
  const { value: diffs, error } = useLoaded(() => backend.diff({ sessionID, promptID, whole: true }), [revision]);
  const [shown, setShown] = useState(FILES_AT_ONCE);
  // A streaming answer draws the panel again at every frame, which the files must not feel.
  return useMemo(() => {
    if (!diffs) return <Pending error={error} />;
    if (!diffs.length)
      return (
        <Empty icon={FileDiffIcon} title="No changes">
          <p>Files that the agent changes {promptID ? "in this turn " : ""}show up here.</p>
        </Empty>
      );
    const total = (kind: "additions" | "deletions") => diffs.reduce((sum, diff) => sum + diff[kind], 0);
    return (
      <div class="scroller files">
        <div class="files-summary flex-row">
          <Button
            icon={Files}
            look="plain"
            class="small"
            action={() => jumpToFile(diffs, (at) => setShown(Math.max(shown, at + 1)))}
          >
            {plural(diffs.length, "file")}
          </Button>
          <LineCounts added={total("additions")} removed={total("deletions")} />
          <span class="muted cut grow hint">Pick a line’s number to comment</span>
        </div>
        {diffs.slice(0, shown).map((diff, at) => (
          <FileView key={diff.file} diff={diff} isSplit={isSplit} isDistant={at > 1} sessionID={sessionID} />
        ))}
        {diffs.length > shown && (
          <Button action={() => setShown(shown + FILES_AT_ONCE)}>Show more files ({diffs.length - shown} left)</Button>
        )}
      </div>
    );
  }, [diffs, error, isSplit, shown]);
}
