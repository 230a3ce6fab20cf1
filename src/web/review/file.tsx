// One changed file in a review.
import { ChevronRight } from "lucide";
import { useMemo, useRef, useState } from "preact/hooks";
import { parseDiff } from "../../present/diff.ts";
import type { FileDiff } from "../../workspace/types.ts";
import { draftOf, type LineComment } from "../state/drafts.ts";
import { useStore } from "../state/store.ts";
import { withHiddenShown } from "../text/colours.ts";
import { Icon, LineCounts } from "../ui/controls.tsx";
import { Comment } from "./comments.tsx";
import { Diff } from "./diff.tsx";
import type { Line } from "./spans.ts";

interface FileProps {
  diff: FileDiff;
  isSplit?: boolean;
  isDistant?: boolean;
  /** The session that comments are for. Without one, there are none. */
  sessionID?: string;
}

export const fileAnchor = (file: string): string => `file-${encodeURIComponent(file)}`;

export function FileView({
  diff: { file, patch, additions, deletions, status },
  isSplit,
  isDistant,
  sessionID,
}: FileProps) {
  const [isOpen, setIsOpen] = useState(true);
  const rows = useMemo(() => parseDiff(patch), [patch]);
  const commenting = useComments(sessionID, file);
  const [, folder, name] = /^([^]*\/)?([^]*)$/.exec(withHiddenShown(file))!;
  return (
    <article class="file" id={sessionID && fileAnchor(file)}>
      <button type="button" class="file-head flex-row" aria-expanded={isOpen} onClick={() => setIsOpen(!isOpen)}>
        <Icon of={ChevronRight} class="chevron" />
        <span class="cut grow">
          <span class="muted">{folder}</span>
          {name}
        </span>
        {status !== "modified" && <span class="badge">{status}</span>}
        <LineCounts added={additions} removed={deletions} />
      </button>
      {isOpen && !rows.length && <p class="nothing">There is no text to compare.</p>}
      {isOpen && (
        <Diff
          rows={rows}
          isSplit={isSplit && status === "modified"}
          isDistant={isDistant}
          {...(sessionID && commenting)}
        />
      )}
    </article>
  );
}

function useComments(sessionID: string | undefined, file: string) {
  const { comments } = draftOf(sessionID);
  const here = useStore(comments).filter((comment) => comment.file === file);
  const [editing, setEditing] = useState<Line>();
  const opener = useRef<Element>(null);
  const isOn = (line: Line) => (comment: LineComment) =>
    comment.file === file && comment.line === line.number && comment.removed === (line.kind === "-");

  function write(line: Line, text: string | undefined) {
    const others = comments.value.filter((comment) => !isOn(line)(comment));
    const comment = { file, line: line.number, removed: line.kind === "-", code: line.text.slice(0, 300) };
    comments.value = text === undefined ? others : [...others, { ...comment, text }];
  }
  function finish(line: Line, keep: boolean) {
    if (!keep || !comments.value.find(isOn(line))?.text.trim()) write(line, undefined);
    setEditing(undefined);
    if (opener.current instanceof HTMLElement) opener.current.focus();
  }
  function onComment(line: Line) {
    opener.current = document.activeElement;
    if (!here.some(isOn(line))) write(line, "");
    setEditing(line);
  }
  function remarks(line: Line) {
    const comment = here.find(isOn(line));
    const isEditing = Boolean(comment && editing && isOn(editing)(comment));
    if (!comment || !(isEditing || comment.text)) return null;
    return (
      <Comment
        comment={comment}
        isEditing={isEditing}
        onEdit={() => onComment(line)}
        onText={(text) => write(line, text)}
        onDone={() => finish(line, true)}
        onDelete={() => finish(line, false)}
      />
    );
  }
  return { onComment, remarks };
}
