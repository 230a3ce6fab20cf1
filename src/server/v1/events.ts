// A backend's events in OpenCode 1.x's form, for event streams and for plugins.
import { newID } from "../../base/ids.ts";
import type { LocalBackend } from "../../session/backend.ts";
import type { SessionState } from "../../session/state.ts";
import { FanOut } from "../fan-out.ts";
import { terminalEvent } from "../terminals.ts";
import { Projection } from "./projection.ts";

export interface WireEvent {
  id: string;
  type: string;
  /** Parts of it belong to the session's state, so it is not to be changed. */
  properties: object;
}

export interface PlacedEvent {
  directory: string;
  payload: WireEvent;
  /** The payload as a stream sent it. A host opens a stream for each of its turns, and they share this. */
  framed?: string;
  /** The same for the stream of every directory. */
  framedGlobally?: string;
}

const hubs = new WeakMap<LocalBackend, FanOut<PlacedEvent>>();

export const wireEvent = (type: string, properties: object = {}): WireEvent => ({ id: newID("evt"), type, properties });

/** Hears every directory. Events are projected once however many listen, and not at all while nobody does. */
export function subscribeEvents(backend: LocalBackend, listener: (event: PlacedEvent) => void): () => void {
  return hubs.getOrInsertComputed(backend, () => new FanOut(() => follow(backend))).subscribe(listener);
}

export function publish(backend: LocalBackend, directory: string, type: string, properties: object): void {
  hubs.get(backend)?.send({ directory, payload: wireEvent(type, properties) });
}

function follow(backend: LocalBackend): (() => void)[] {
  const projections = new WeakMap<SessionState, Projection>();
  const projectionOf = (state: SessionState) =>
    new Projection(backend, state, (type, properties) =>
      publish(backend, state.info.place.directory, type, { sessionID: state.info.id, ...properties }),
    );
  return [
    backend.subscribe((event, state) => projections.getOrInsertComputed(state, projectionOf).take(event)),
    backend.onJob((change, job) => {
      if (job.kind === "terminal") publish(backend, job.directory, ...terminalEvent(change, job));
    }),
    backend.onNotice(({ directory, message }) =>
      publish(backend, directory, "tui.toast.show", { message, variant: "warning" }),
    ),
    backend.onExtensionChange(({ directory, kind, name }) =>
      kind === "mcp"
        ? publish(backend, directory, "mcp.tools.changed", { server: name })
        : publish(backend, directory, "lsp.updated", {}),
    ),
  ];
}
