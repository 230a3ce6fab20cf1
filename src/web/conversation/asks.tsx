// The cards for what a session waits on: a permission, trust in a project's config, or the model's questions.
// None takes the focus, so that a key meant for the prompt box can never approve anything.
import { MessageCircleQuestion, ShieldAlert } from "lucide";
import { useId, useMemo, useRef, useState } from "preact/hooks";
import type { Access } from "../../policy/types.ts";
import { describeAsk } from "../../policy/wording.ts";
import { parseDiff } from "../../present/diff.ts";
import type { Answer } from "../../session/events.ts";
import { shortPath } from "../../tools/presentation.ts";
import type { Question } from "../../tools/question.ts";
import { Diff } from "../review/diff.tsx";
import { backend } from "../state/connection.ts";
import { current } from "../state/current.ts";
import { titleOf } from "../state/sessions.ts";
import { attempt } from "../state/toasts.ts";
import { Coloured } from "../text/code.tsx";
import { withHiddenShown } from "../text/colours.ts";
import { Button, Icon, Sentence } from "../ui/controls.tsx";
import { isTouch } from "../ui/hooks.ts";

interface CardProps {
  /** Who asks, if that is a subagent, and how many more wait. */
  remark: string;
  answer: (answer: Answer) => Promise<void>;
}

export function Asks() {
  const { conversation, sessionID } = current.value;
  const [first, ...others] = conversation.waiting;
  if (!first) return <div aria-live="polite" class="asks" />;
  const { ask, state } = first;
  const remark = [
    state.info.id !== sessionID && `Asked by ${titleOf(state.info)}`,
    others.length && `${others.length} more after it`,
  ]
    .filter(Boolean)
    .join(" · ");
  async function answer(given: Answer) {
    await backend.answer({ sessionID: state.info.id, askID: ask.id, answer: given });
    if (!isTouch()) document.querySelector<HTMLElement>(".composer textarea")?.focus();
  }
  return (
    <div aria-live="polite" class="asks">
      {ask.type === "permission" ? (
        <PermissionCard
          key={ask.id}
          access={ask.access}
          directory={state.info.place.directory}
          {...{ remark, answer }}
        />
      ) : (
        <QuestionCard key={ask.id} questions={ask.questions} {...{ remark, answer }} />
      )}
    </div>
  );
}

function PermissionCard({ access, directory, remark, answer }: CardProps & { access: Access; directory: string }) {
  const { title, explanation, always } = describeAsk(access, (path) =>
    shortPath(directory, path).replace(/^\.$/, directory),
  );
  const [isRejecting, setIsRejecting] = useState(false);
  const reason = useRef<HTMLInputElement>(null);
  const id = useId();
  // The second click of a double click must not answer the card that has taken this one's place.
  const choice = (words: string, given: Answer, look?: "primary") => (
    <Button look={look} action={({ detail }) => detail < 2 && answer(given)}>
      {words}
    </Button>
  );
  function reject(event: Event) {
    event.preventDefault();
    attempt(() => answer({ type: "reject", message: reason.current!.value.trim() || undefined }));
  }
  function startRejecting() {
    setIsRejecting(true);
    requestAnimationFrame(() => reason.current?.focus());
  }
  const isTrust = access.permission === "trust";
  return (
    <section class="ask" aria-labelledby={id}>
      <div class="ask-body" tabIndex={0}>
        <h2 id={id}>
          <Icon of={ShieldAlert} class="warn" />
          {withHiddenShown(title)}
        </h2>
        <p class="muted">{[explanation, remark].filter(Boolean).join(" ")}</p>
        {useMemo(
          () => (
            <Subject access={access} />
          ),
          [access],
        )}
        {always && !isTrust && (
          <p class="muted">
            “Always” allows: <Sentence text={withHiddenShown(always)} />
          </p>
        )}
      </div>
      {isTrust && (
        <div class="buttons">
          {choice("Go on without it", { type: "reject" })}
          {choice("Always trust", { type: "always" })}
          {choice("Trust for this session", { type: "once" }, "primary")}
        </div>
      )}
      {!isTrust && !isRejecting && (
        <div class="buttons">
          <Button action={startRejecting}>Reject…</Button>
          {always && choice("Always in this project", { type: "always", scope: "project" })}
          {always && choice("Always in this session", { type: "always" })}
          {choice("Allow once", { type: "once" }, "primary")}
        </div>
      )}
      {isRejecting && (
        <form class="buttons" onSubmit={reject}>
          <input
            ref={reason}
            type="text"
            class="grow reason"
            aria-label="What should it do instead?"
            placeholder="What should it do instead? Empty stops it"
          />
          <Button action={() => setIsRejecting(false)}>Back</Button>
          <Button submits look="danger">
            Reject
          </Button>
        </form>
      )}
    </section>
  );
}

/** What would be run, changed or enabled, in full. */
function Subject({ access: { permission, patterns, metadata } }: { access: Access }) {
  const { command, diff } = metadata;
  if (typeof diff === "string") return <Diff rows={parseDiff(diff)} isBoxed />;
  const isCommand = typeof command === "string";
  const facts = Object.entries(isCommand || permission === "trust" ? {} : metadata)
    .filter(([name, value]) => name !== "filepath" && !patterns.includes(value as string))
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  const listed = permission === "bash" && isCommand ? [] : [...patterns.filter((pattern) => pattern !== "*"), ...facts];
  return (
    <>
      {isCommand && (
        <pre class="output command verbatim">
          <Coloured text={withHiddenShown(command)} language="bash" />
        </pre>
      )}
      {listed.length > 0 && (
        <ul class="subjects verbatim">
          {listed.map((line) => (
            <li>{withHiddenShown(line)}</li>
          ))}
        </ul>
      )}
    </>
  );
}

function QuestionCard({ questions, remark, answer }: CardProps & { questions: Question[] }) {
  function submit(form: HTMLFormElement) {
    const fields = new FormData(form);
    const answers = questions.map(({ multiple }, at) => {
      const picked = fields.getAll(`option-${at}`) as string[];
      const own = (fields.get(`own-${at}`) as string).trim();
      return own ? [...(multiple ? picked : []), own] : picked;
    });
    return answer({ type: "answers", answers });
  }
  return (
    <form
      class="ask"
      aria-label="Questions"
      onSubmit={(event) => (event.preventDefault(), attempt(() => submit(event.currentTarget)))}
    >
      <div class="ask-body">
        {questions.map(({ question, options, multiple }, at) => (
          <fieldset>
            <legend>
              <Icon of={MessageCircleQuestion} class="warn" />
              {question}
            </legend>
            {options.map(({ label, description }) => (
              <label class="choice">
                <input type={(multiple ? "checkbox" : "radio") as "radio"} name={`option-${at}`} value={label} />
                <span>
                  {label} <span class="muted">{description}</span>
                </span>
              </label>
            ))}
            <input
              type="text"
              name={`own-${at}`}
              aria-label={`Your own answer to: ${question}`}
              placeholder="Or your own answer"
              autocomplete="off"
            />
          </fieldset>
        ))}
        {remark && <p class="muted">{remark}</p>}
      </div>
      <div class="buttons">
        <Button action={() => answer({ type: "reject" })}>Dismiss</Button>
        <Button submits look="primary">
          Answer
        </Button>
      </div>
    </form>
  );
}
