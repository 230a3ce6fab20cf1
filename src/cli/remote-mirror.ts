// A client's copies of a server's sessions, kept current by the same reducer.
import type { Message } from "../server/remote-feed.ts";
import type { SessionEvent } from "../session/events.ts";
import type { Listener } from "../session/log.ts";
import { apply } from "../session/reducer.ts";
import type { SessionState } from "../session/state.ts";

export class Mirror {
  readonly states = new Map<string, SessionState>();
  readonly listeners = new Set<Listener>();

  take(message: Extract<Message, { type: "event" | "state" | "forget" }>): void {
    if (message.type === "forget") return void this.states.delete(message.sessionID);
    if (message.type === "state") return this.replace(message.state, message.event);
    const state = this.states.get(message.event.sessionID)!;
    apply(state, message.event);
    this.announce(message.event, state);
  }

  /** For a session that went while the connection was down. */
  lose(sessionID: string): void {
    this.take({ type: "event", event: { type: "deleted", sessionID, time: Date.now() } });
    this.states.delete(sessionID);
  }

  /** Front ends hold on to a state and its entries, so those objects stay and only their contents change. */
  private replace(fresh: SessionState, event?: SessionEvent): void {
    const { id: sessionID, parentID } = fresh.info;
    const old = this.states.get(sessionID);
    const heard = new Set(
      [...(old?.asks ?? []), ...(event?.type === "ask.opened" ? [event.ask] : [])].map(({ id }) => id),
    );
    const entries = new Map(old?.entries.map((entry) => [entry.id, entry]));
    fresh.entries = fresh.entries.map((entry) => refill(entries.get(entry.id), entry));
    const state = refill(old, fresh);
    this.states.set(sessionID, state);
    if (event) this.announce(event, state);
    // Whoever follows a session reads its asks from the state, but nobody else would learn of a subagent's.
    const unheard = old || this.states.has(parentID ?? "") ? state.asks.filter(({ id }) => !heard.has(id)) : [];
    for (const ask of unheard) this.announce({ type: "ask.opened", ask, sessionID, time: Date.now() }, state);
  }

  private announce(event: SessionEvent, state: SessionState): void {
    for (const listener of this.listeners) listener(event, state);
  }
}

function refill<T extends object>(old: T | undefined, fresh: T): T {
  if (!old) return fresh;
  for (const key of Object.keys(old)) if (!(key in fresh)) Reflect.deleteProperty(old, key);
  return Object.assign(old, fresh);
}
