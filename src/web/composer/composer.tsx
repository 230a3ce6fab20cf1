// The prompt box.
import { ArrowUp, FileText, ListEnd, Paperclip, Square, X } from "lucide";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Problem } from "../../base/errors.ts";
import { turnsOf } from "../../session/state.ts";
import { typedText, wordToComplete } from "../../session/typed.ts";
import { backend } from "../state/connection.ts";
import { current } from "../state/current.ts";
import { type DraftFile, draftOf } from "../state/drafts.ts";
import { useStore } from "../state/store.ts";
import { attempt } from "../state/toasts.ts";
import { Button, Icon, Spinner } from "../ui/controls.tsx";
import { isTouch } from "../ui/hooks.ts";
import { OptionList, useOptions } from "../ui/picker.tsx";
import { Choices } from "./choices.tsx";
import { type Completion, useCompletions } from "./completion.ts";
import { isStarting, sendDraft } from "./send.ts";

const LARGEST_FILE_MB = 32;

function readFile(file: File): Promise<DraftFile> {
  if (file.size > LARGEST_FILE_MB * 2 ** 20)
    throw new Problem(`${file.name} is over ${LARGEST_FILE_MB} MB, so it cannot be attached.`);
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, url: reader.result as string });
    reader.onerror = () => reject(new Problem(`${file.name} could not be read.`));
    reader.readAsDataURL(file);
  });
}

export function Composer({ onSend }: { onSend?: () => void }) {
  const { conversation, sessionID } = current.value;
  const draft = draftOf(sessionID);
  const [text, files, starting] = [useStore(draft.text), useStore(draft.files), useStore(isStarting)];
  const box = useRef<HTMLTextAreaElement>(null);
  const chooser = useRef<HTMLInputElement>(null);
  const [word, setWord] = useState("");
  const { options, isStale } = useCompletions(word);
  const completion = useOptions(options, (picked) => complete(picked, true));
  const isEmpty = !text.trim() && !files.length;

  useLayoutEffect(() => void (isTouch() || box.current!.focus()), []);
  useEffect(() => fitToText(box.current!), [text]);

  function send(delivery: "steer" | "queue") {
    setWord("");
    onSend?.();
    attempt(() => sendDraft(delivery));
  }
  const stop = () => backend.interrupt({ sessionID: sessionID! });

  function onInput() {
    const { value, selectionEnd } = box.current!;
    draft.text.value = value;
    setWord(wordToComplete(value.slice(0, selectionEnd), value));
  }

  function complete({ text: whole, runs }: Completion, mayRun: boolean) {
    const end = box.current!.selectionEnd;
    box.current!.setRangeText(whole, end - word.length, end, "end");
    onInput();
    if (runs && mayRun) send("steer");
  }

  function onKeyDown(event: KeyboardEvent) {
    const { key, shiftKey, altKey, ctrlKey, metaKey } = event;
    // Safari ends a composition before it reports the Enter that did so, and marks that key only by this code.
    if (event.isComposing || event.keyCode === 229) return;
    if (word && key === "Escape") return setWord("");
    if (word && !shiftKey && (key === "Tab" || key === "Enter") && (isStale || completion.selected)) {
      event.preventDefault();
      if (!isStale) complete(completion.selected!.value, key === "Enter");
    } else if (key !== "Enter" && completion.onKey(event)) return;
    else if (key === "ArrowUp" && !text && conversation.state) {
      const last = turnsOf(conversation.state).at(-1);
      draft.text.value = last ? typedText(last) : "";
    } else if (key === "Escape" && conversation.busy) attempt(stop);
    else if (key === "Enter" && !shiftKey && (!isTouch() || ctrlKey || metaKey)) {
      event.preventDefault();
      send(altKey ? "queue" : "steer");
    }
  }

  function attach(given: FileList | null | undefined, event?: Event) {
    const chosen = [...(given ?? [])];
    if (!chosen.length) return;
    event?.preventDefault();
    attempt(async () => {
      const read = await Promise.all(chosen.map(readFile));
      draft.files.value = [...draft.files.value, ...read];
    });
  }

  return (
    <div
      class="composer"
      onDragOver={(event) => event.dataTransfer?.types.includes("Files") && event.preventDefault()}
      onDrop={(event) => attach(event.dataTransfer?.files, event)}
    >
      {options.length > 0 && <OptionList label="Suggestions" {...completion.list} />}
      {files.length > 0 && (
        <ul class="attachments" aria-label="Attachments">
          {files.map((file) => (
            <li class="flex-row">
              {file.url.startsWith("data:image/") ? <img src={file.url} alt="" /> : <Icon of={FileText} />}
              <span class="cut">{file.name}</span>
              <Button
                icon={X}
                label={`Remove ${file.name}`}
                class="small"
                action={() => (draft.files.value = files.filter((other) => other !== file))}
              />
            </li>
          ))}
        </ul>
      )}
      <textarea
        ref={box}
        aria-label="Prompt"
        aria-autocomplete="list"
        placeholder={
          conversation.busy ? "Steer the work, or queue what comes next" : "Describe a task. @ files, / commands"
        }
        rows={1}
        value={text}
        onInput={onInput}
        onKeyDown={onKeyDown}
        onClick={() => setWord("")}
        onBlur={() => setWord("")}
        // Office programs put a picture of copied text beside the text itself.
        onPaste={(event) =>
          event.clipboardData?.types.includes("text/rtf") || attach(event.clipboardData?.files, event)
        }
        {...completion.field}
      />
      <div class="composer-foot flex-row">
        <Button icon={Paperclip} label="Attach files" action={() => chooser.current!.click()} />
        <input
          ref={chooser}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget }) => (attach(currentTarget.files), (currentTarget.value = ""))}
        />
        <Choices />
        {conversation.busy && !isEmpty && (
          <Button icon={ListEnd} label="Queue for after the answer (Alt+Enter)" action={() => send("queue")} />
        )}
        {conversation.busy && (
          <Button icon={Square} label="Stop (Esc)" look={isEmpty ? "primary" : "plain"} class="stop" action={stop} />
        )}
        {starting && <Spinner />}
        {!(conversation.busy && isEmpty) && (
          <Button
            icon={ArrowUp}
            label={conversation.busy ? "Steer" : "Send"}
            look="primary"
            disabled={isEmpty || starting}
            action={() => send("steer")}
          />
        )}
      </div>
    </div>
  );
}

/** Where CSS cannot size the box by its text, it is measured. */
function fitToText(box: HTMLTextAreaElement): void {
  if (CSS.supports("field-sizing", "content")) return;
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
}
