// The two event streams, and the routes whose whole work is to put an event on them.
import { isAbsolute } from "node:path";
import * as v from "valibot";
import { attempt } from "../../base/attempt.ts";
import { findPlace } from "../../config/place.ts";
import { projectID } from "../../opencode/messages.ts";
import { type Context, route } from "../route.ts";
import { eventStream, frame } from "../stream.ts";
import { type PlacedEvent, publish, subscribeEvents, wireEvent, type WireEvent } from "./events.ts";

const HEARTBEAT_MS = 10_000;

/** `own` frames the stream's own events, and `placed` those of a directory, if it wants them. */
function stream(
  context: Context,
  own: (payload: WireEvent) => string,
  placed: (event: PlacedEvent) => string | undefined,
): Response {
  return eventStream(context, {
    heartbeat: { everyMs: HEARTBEAT_MS, text: () => own(wireEvent("server.heartbeat")) },
    open(send) {
      send(own(wireEvent("server.connected")));
      return subscribeEvents(context.backend, (event) => {
        const text = placed(event);
        if (text) send(text);
      });
    },
  });
}

function globalStream(context: Context): Response {
  const projects = new Map<string, string>();
  const findProject = (directory: string) => projectID(findPlace(directory));
  function projectOf(directory: string): string | undefined {
    // A session can outlive its directory.
    return isAbsolute(directory) ? attempt(() => projects.getOrInsertComputed(directory, findProject)) : undefined;
  }
  return stream(
    context,
    (payload) => frame({ payload }),
    (event) => {
      const { directory, payload } = event;
      return (event.framedGlobally ??= frame({ directory, project: projectOf(directory), payload }));
    },
  );
}

const Append = v.object({ text: v.string() });
const Command = v.object({ command: v.string() });
const Toast = v.object({
  title: v.optional(v.string()),
  message: v.string(),
  variant: v.picklist(["info", "success", "warning", "error"]),
  duration: v.optional(v.number(), 5000),
});

const UI_COMMANDS = {
  "submit-prompt": "prompt.submit",
  "clear-prompt": "prompt.clear",
  "open-help": "help.show",
  "open-sessions": "session.list",
  "open-themes": "theme.switch",
  "open-models": "model.list",
};

const tell = ({ backend, located }: Context, type: string, properties: object): void =>
  publish(backend, located().directory, type, properties);

/** Older clients name a command as its key binding is named, such as `messages_page_up`. */
const commandName = (name: string) =>
  name.includes(".") ? name : name.replace(/^messages_/, "session_").replaceAll("_", ".");

export const streamRoutes = [
  route({
    method: "GET",
    path: "/event",
    summary: "The events of one directory",
    handle(context) {
      const wanted = context.located().directory;
      return stream(context, frame, (event) =>
        event.directory === wanted ? (event.framed ??= frame(event.payload)) : undefined,
      );
    },
  }),
  route({ method: "GET", path: "/global/event", summary: "The events of every directory", handle: globalStream }),
  route({
    method: "POST",
    path: "/tui/publish",
    summary: "Send an event to attached terminal UIs",
    body: v.variant("type", [
      v.object({ type: v.literal("tui.prompt.append"), properties: Append }),
      v.object({ type: v.literal("tui.command.execute"), properties: Command }),
      v.object({ type: v.literal("tui.toast.show"), properties: Toast }),
      v.object({ type: v.literal("tui.session.select"), properties: v.object({ sessionID: v.string() }) }),
    ]),
    handle: (input) => tell(input, input.body.type, input.body.properties),
  }),
  route({
    method: "POST",
    path: "/tui/append-prompt",
    summary: "Add text to the prompt of attached terminal UIs",
    body: Append,
    handle: (input) => tell(input, "tui.prompt.append", input.body),
  }),
  route({
    method: "POST",
    path: "/tui/show-toast",
    summary: "Show a note in attached terminal UIs",
    body: Toast,
    handle: (input) => tell(input, "tui.toast.show", input.body),
  }),
  route({
    method: "POST",
    path: "/tui/execute-command",
    summary: "Send a command to attached terminal UIs",
    body: Command,
    handle: (input) => tell(input, "tui.command.execute", { command: commandName(input.body.command) }),
  }),
  ...Object.entries(UI_COMMANDS).map(([name, command]) =>
    route({
      method: "POST",
      path: `/tui/${name}`,
      summary: `Send the command ${command} to attached terminal UIs`,
      handle: (context) => tell(context, "tui.command.execute", { command }),
    }),
  ),
];
