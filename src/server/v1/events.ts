// A runtime's events in OpenCode 1.x's form, for event streams and for plugins.
import { newID } from "../../base/ids.ts";
import type { Runtime } from "../../session/runtime.ts";
import type { SessionState } from "../../session/state.ts";
import { fanOut, type Subscribe } from "../fan-out.ts";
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
}

interface Hub {
  subscribe: Subscribe<PlacedEvent>;
  send?: (event: PlacedEvent) => void;
}

const hubs = new WeakMap<Runtime, Hub>();

export const wireEvent = (type: string, properties: object = {}): WireEvent => ({ id: newID("evt"), type, properties });

/** Hears every directory. Events are projected once however many listen, and not at all while nobody does. */
export function subscribeEvents(runtime: Runtime, listener: (event: PlacedEvent) => void): () => void {
  return hubs.getOrInsertComputed(runtime, openHub).subscribe(listener);
}

export function publish(runtime: Runtime, directory: string, type: string, properties: object): void {
  hubs.get(runtime)?.send?.({ directory, payload: wireEvent(type, properties) });
}

function openHub(runtime: Runtime): Hub {
  const hub: Hub = {
    subscribe: fanOut((send) => {
      hub.send = send;
      const stops = follow(runtime);
      return () => {
        hub.send = undefined;
        for (const stop of stops) stop();
      };
    }),
  };
  return hub;
}

function follow(runtime: Runtime): (() => void)[] {
  const projections = new WeakMap<SessionState, Projection>();
  const projectionOf = (state: SessionState) =>
    new Projection(runtime.store, state, (type, properties) =>
      publish(runtime, state.info.place.directory, type, { sessionID: state.info.id, ...properties }),
    );
  return [
    runtime.subscribe((event, state) => projections.getOrInsertComputed(state, projectionOf).take(event)),
    runtime.onNotice(({ directory, message }) =>
      publish(runtime, directory, "tui.toast.show", { message, variant: "warning" }),
    ),
    runtime.projects.onChange(({ directory, kind, name }) =>
      kind === "mcp"
        ? publish(runtime, directory, "mcp.tools.changed", { server: name })
        : publish(runtime, directory, "lsp.updated", {}),
    ),
  ];
}
