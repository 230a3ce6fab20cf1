// How each kind of entry looks.
import { Brain, CircleAlert, FileDiff, FoldVertical, GitFork, Info, Paperclip, SquareTerminal, Undo2 } from "lucide";
import { useState } from "preact/hooks";
import { type Entry, type Prompt, type Step, textOf, type TimedBlock } from "../../agent/transcript.ts";
import { clip, plural } from "../../base/text.ts";
import { formatModelRef } from "../../model/ref.ts";
import { failureText } from "../../present/failures.ts";
import { duration } from "../../present/figures.ts";
import { type SessionState, startsTurn } from "../../session/state.ts";
import { typedText } from "../../session/typed.ts";
import { exitText } from "../../tools/presentation.ts";
import { undo } from "../review/undo.tsx";
import { forkSession } from "../sessions/actions.tsx";
import { linkTo } from "../state/route.ts";
import { Markdown } from "../text/markdown.tsx";
import { Button, CopyButton, Icon, Sentence } from "../ui/controls.tsx";
import { CallView } from "./call.tsx";
import { MediaView, Output, Row } from "./row.tsx";

/** In characters. A longer prompt is folded. */
const LONG_PROMPT = 1500;

export function EntryView({ entry, state }: { entry: Entry; state: SessionState }) {
  switch (entry.type) {
    case "prompt":
      if (!entry.synthetic) return <PromptView prompt={entry} state={state} />;
      return (
        <Row
          icon={Info}
          verb="Told the model"
          subject={clip(textOf(entry.parts), 200)}
          body={() => <Output text={textOf(entry.parts)} />}
        />
      );
    case "step":
      return (
        <>
          {entry.blocks.map((block) => (
            <BlockView block={block} step={entry} state={state} />
          ))}
        </>
      );
    case "shell":
      return (
        <Row
          icon={SquareTerminal}
          verb="You ran"
          subject={entry.command}
          isCode
          isRunning={!entry.ended}
          failure={entry.ended ? exitText(entry.exit) : undefined}
          preview={entry.output && <Output text={entry.output} rows={12} />}
          body={() => <Output text={`$ ${entry.command}\n${entry.output}`} />}
        />
      );
    case "compaction":
      return (
        <Row
          icon={FoldVertical}
          verb="Summary of the history"
          isRunning={!entry.ended}
          failure={entry.error && "failed"}
          body={() => <Markdown text={entry.error?.message ?? entry.summary} />}
        />
      );
    case "idle":
      return <TurnEnd end={entry} state={state} />;
    case "agent-switched":
      return <p class="divider flex-row">Switched to the {entry.agent} agent</p>;
    case "model-switched":
      return <p class="divider flex-row">Switched to {formatModelRef(entry.model)}</p>;
  }
}

function PromptView({ prompt, state }: { prompt: Prompt; state: SessionState }) {
  const [isWhole, setIsWhole] = useState(false);
  const text = typedText(prompt);
  const attached = prompt.parts.filter((part) => part.type !== "text");
  return (
    <div class="prompt">
      {attached.length > 0 && (
        <div class="attached">
          {attached.map((part) =>
            part.type === "media" ? (
              <MediaView media={part} />
            ) : (
              <span class="badge">
                <Icon of={Paperclip} />
                {part.name}
              </span>
            ),
          )}
        </div>
      )}
      {text && (
        <div class="bubble verbatim">
          {isWhole ? text : clip(text, LONG_PROMPT)}
          {text.length > LONG_PROMPT && (
            <Button look="plain" class="small" aria-expanded={isWhole} action={() => setIsWhole(!isWhole)}>
              {isWhole ? "Show less" : "Show all"}
            </Button>
          )}
        </div>
      )}
      <div class="prompt-actions">
        <CopyButton label="Copy the prompt" text={() => text} />
        <Button
          icon={GitFork}
          label="Fork from before this prompt"
          class="small"
          action={() => forkSession(state.info.id, prompt)}
        />
        <Button icon={Undo2} label="Undo back to before this prompt" class="small" action={() => undo(state, prompt)} />
      </div>
    </div>
  );
}

function BlockView({ block, step, state }: { block: TimedBlock; step: Step; state: SessionState }) {
  if (block.type === "call") return <CallView call={block} step={step} directory={state.info.place.directory} />;
  if (!/\S/.test(block.text)) return null;
  if (block.type === "text") return <Markdown text={block.text} />;
  const isThinking = !block.end && !step.finish && !step.ended;
  const took = (block.end ?? 0) - block.start;
  return (
    <Row
      icon={Brain}
      verb={isThinking ? "Thinking" : "Thought"}
      aside={took >= 1000 && duration(took)}
      isRunning={isThinking}
      body={() => (
        <div class="reasoning">
          <Markdown text={block.text} />
        </div>
      )}
    />
  );
}

function TurnEnd({ end, state }: { end: Entry & { type: "idle" }; state: SessionState }) {
  const { entries, info } = state;
  const at = entries.lastIndexOf(end);
  const run = entries.slice(entries.findLastIndex((entry, place) => place < at && entry.type === "idle") + 1, at);
  // A run that took several prompts has several turns, so its link leads to the whole session's changes.
  const prompts = run.filter(startsTurn);
  const prompt = prompts.length === 1 ? prompts[0] : undefined;
  const steps = run.filter((entry) => entry.type === "step");
  const changes = steps
    .flatMap((step) => step.changes ?? [])
    .filter(({ git, ignored, path }) => !git && !ignored && !path.endsWith("/"));
  const files = new Set(changes.map(({ path }) => path)).size;
  const last = steps.at(-1);
  return (
    <>
      {end.outcome === "interrupted" && <p class="divider flex-row">Stopped</p>}
      {end.outcome === "failed" && end.error && (
        <div class="note bad with-icon">
          <Icon of={CircleAlert} />
          <p>
            <Sentence text={failureText(end.error)} />
          </p>
        </div>
      )}
      {last && (files > 0 || end.outcome === "succeeded") && (
        <div class="turn-end flex-row">
          {files > 0 && (
            <a class="button small" href={linkTo({ sessionID: info.id, panel: "review", item: prompt?.id })}>
              <Icon of={FileDiff} />
              Review {plural(files, "changed file")}
            </a>
          )}
          <CopyButton label="Copy the answer" text={() => textOf(last.blocks)} />
          <span class="muted cut">{`${last.model.modelID} · ${duration(end.time - steps[0]!.time)}`}</span>
        </div>
      )}
    </>
  );
}
