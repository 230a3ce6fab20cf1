// What stands over the prompt box: the to-do list, and the input that waits its turn.
import {
  ChevronRight,
  Circle,
  CircleCheck,
  CircleDot,
  CircleSlash,
  CornerDownRight,
  ListEnd,
  Pencil,
  Play,
} from "lucide";
import type { Input } from "../../session/events.ts";
import type { SessionState } from "../../session/state.ts";
import { inputText, isUsers } from "../../session/typed.ts";
import type { Todo } from "../../tools/shapes.ts";
import { backend } from "../state/connection.ts";
import { draftOf, restoreDraft } from "../state/drafts.ts";
import { Button, Icon } from "../ui/controls.tsx";

const TODO_LOOKS = new Map([
  ["completed", { icon: CircleCheck, tone: "good", words: "Done" }],
  ["in_progress", { icon: CircleDot, tone: "accent", words: "In hand" }],
  ["cancelled", { icon: CircleSlash, tone: "muted", words: "Dropped" }],
]);

const isOpen = ({ status }: Todo) => status === "pending" || status === "in_progress";

export function TodoList({ todos }: { todos: Todo[] }) {
  return (
    <ul class="todos">
      {todos.map((todo) => {
        const { icon = Circle, tone = "muted", words = "To do" } = TODO_LOOKS.get(todo.status) ?? {};
        return (
          <li class={isOpen(todo) ? undefined : "muted"}>
            <Icon of={icon} class={tone} />
            <span class="unseen">{words}: </span>
            {todo.content}
          </li>
        );
      })}
    </ul>
  );
}

export function Todos({ state: { todos } }: { state: SessionState }) {
  const open = todos.filter(isOpen);
  if (!open.length) return null;
  const inHand = open.find(({ status }) => status === "in_progress") ?? open[0]!;
  return (
    <details class="strip">
      <summary class="flex-row">
        <Icon of={ChevronRight} class="chevron" />
        <span class="muted">{`${todos.length - open.length} of ${todos.length} done`}</span>
        <span class="cut">{inHand.content}</span>
      </summary>
      <TodoList todos={todos} />
    </details>
  );
}

export function Inbox({ state: { inbox, info, run } }: { state: SessionState }) {
  const sessionID = info.id;
  const waiting = inbox.filter(isUsers);
  if (!waiting.length) return null;
  async function takeBack(input: Input) {
    await backend.reconsider({ sessionID, inputID: input.id });
    restoreDraft(sessionID, inputText(input));
    const { files } = draftOf(sessionID);
    const media = input.type === "prompt" ? input.parts.filter((part) => part.type === "media") : [];
    files.value = [
      ...media.map(({ name = "image", mime, data }) => ({ name, url: `data:${mime};base64,${data}` })),
      ...files.value,
    ];
  }
  return (
    <ul class="strip inbox" aria-label="Waiting to be sent">
      {waiting.map((input) => (
        <li key={input.id} class="flex-row">
          <Icon of={input.delivery === "steer" ? CornerDownRight : ListEnd} class="muted" />
          <span class="muted">{!run ? "Not sent" : input.delivery === "steer" ? "Next step" : "Queued"}</span>
          <span class="cut grow">{inputText(input).slice(0, 300)}</span>
          {!run && <Button icon={Play} label="Send it now" class="small" action={() => backend.start({ sessionID })} />}
          {run && input.delivery === "queue" && (
            <Button
              icon={CornerDownRight}
              label="Steer with it now"
              class="small"
              action={() => backend.reconsider({ sessionID, inputID: input.id, delivery: "steer" })}
            />
          )}
          <Button icon={Pencil} label="Take it back" class="small" action={() => takeBack(input)} />
        </li>
      ))}
    </ul>
  );
}
