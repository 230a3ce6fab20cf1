// Comments on a diff's lines. They gather as a draft, and go to the model as one prompt.
import { Pencil, Trash2 } from "lucide";
import { useLayoutEffect, useRef } from "preact/hooks";
import { plural } from "../../base/text.ts";
import { backend } from "../state/connection.ts";
import { current } from "../state/current.ts";
import { draftOf, type LineComment } from "../state/drafts.ts";
import { goTo } from "../state/route.ts";
import { useStore } from "../state/store.ts";
import { Button } from "../ui/controls.tsx";

function commentsPrompt(comments: LineComment[]): string {
  const blocks = comments
    .toSorted((a, b) => a.file.localeCompare(b.file) || a.line - b.line)
    .map(
      ({ file, line, removed, code, text }) =>
        `${file}:${line}${removed ? " (removed line)" : ""}\n> ${code.trim()}\n${text.trim()}`,
    );
  return ["I reviewed your changes. Please address these comments.", ...blocks].join("\n\n");
}

interface CommentProps {
  comment: LineComment;
  isEditing: boolean;
  onEdit: () => void;
  /** Called at each key, so that a reload loses nothing. */
  onText: (text: string) => void;
  onDone: () => void;
  onDelete: () => void;
}

export function Comment({ comment, isEditing, onEdit, onText, onDone, onDelete }: CommentProps) {
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => box.current?.focus(), [isEditing]);
  if (!isEditing)
    return (
      <div class="comment">
        <p class="grow verbatim">{comment.text}</p>
        <Button icon={Pencil} label="Edit the comment" class="small" action={onEdit} />
        <Button icon={Trash2} label="Delete the comment" class="small" action={onDelete} />
      </div>
    );
  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Escape" || (event.key === "Enter" && (event.ctrlKey || event.metaKey))) onDone();
  }
  return (
    <div class="comment editing">
      <textarea
        ref={box}
        rows={2}
        aria-label={`Your comment on line ${comment.line}`}
        placeholder="What should change here?"
        value={comment.text}
        onInput={(event) => onText(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <div class="buttons">
        <Button action={onDelete}>Discard</Button>
        <Button look="primary" action={onDone}>
          Add the comment
        </Button>
      </div>
    </div>
  );
}

export function CommentsBar({ sessionID }: { sessionID: string }) {
  const { comments } = draftOf(sessionID);
  const written = useStore(comments).filter(({ text }) => text.trim());
  if (!written.length) return null;
  async function send() {
    const { promptOptions } = current.value.conversation;
    await backend.prompt({ sessionID, text: commentsPrompt(written), ...promptOptions, delivery: "queue" });
    comments.value = comments.value.filter((comment) => !written.includes(comment));
    goTo({ sessionID });
  }
  return (
    <div class="bar foot">
      <span class="grow">{plural(written.length, "comment")}</span>
      <Button action={() => (comments.value = [])}>Discard all</Button>
      <Button look="primary" action={({ detail }) => detail < 2 && send()}>
        Send to the agent
      </Button>
    </div>
  );
}
