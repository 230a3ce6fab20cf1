// One attached client's stream. States and events share it, so none is missed or repeated between the two.
import type { SessionEvent } from "../../session/events.ts";
import type { Runtime } from "../../session/runtime.ts";
import type { SessionState } from "../../session/state.ts";

export type Message =
  | { type: "open"; feed: string; version: string }
  /** To be applied to the session's state. A `stored` one comes late, without the progress that went before it. */
  | { type: "event"; event: SessionEvent; stored?: true }
  /** Replaces the session's state. It already includes `event`. */
  | { type: "state"; state: SessionState; event?: SessionEvent }
  /** No more will come of a subagent that nobody has asked to follow. */
  | { type: "forget"; sessionID: string }
  | { type: "notice"; directory: string; message: string }
  /** Everything that the call with this number caused has been sent. */
  | { type: "mark"; mark: number };

export class Feed {
  /** By session, the number of facts that the client has. */
  private readonly known = new Map<string, number>();
  private readonly followed = new Set<string>();
  private readonly stops: (() => void)[];

  constructor(
    private readonly runtime: Runtime,
    readonly send: (message: Message) => void,
  ) {
    this.stops = [
      runtime.subscribe((event, state) => this.hear(event, state)),
      runtime.onNotice((notice) => send({ type: "notice", ...notice })),
    ];
  }

  /** A client that already has `from` facts is sent the rest as events, so that it can show what it missed. */
  follow(sessionID: string, from?: number): void {
    const { runtime } = this;
    const { state } = runtime.session(sessionID);
    const missed = this.known.get(sessionID) ?? from;
    if (missed) runtime.store.read(sessionID, missed, (event) => this.send({ type: "event", event, stored: true }));
    // Only a run under way has anything that is not in its facts.
    if (!missed || (state.run && !this.known.has(sessionID))) this.share(state);
    this.known.set(sessionID, state.seq);
    this.followed.add(sessionID);
    // Parents start before their subagents, so one pass finds those at any depth.
    for (const other of runtime.active)
      if (!this.known.has(other.id) && this.wants(other.state)) this.share(other.state);
  }

  close(): void {
    for (const stop of this.stops) stop();
  }

  private wants({ info }: SessionState): boolean {
    return this.known.has(info.id) || (info.parentID !== undefined && this.known.has(info.parentID));
  }

  private share(state: SessionState, event?: SessionEvent): void {
    this.known.set(state.info.id, state.seq);
    this.send({ type: "state", state, event });
  }

  private hear(event: SessionEvent, state: SessionState): void {
    if (!this.wants(state)) return;
    const { sessionID } = event;
    // Facts that another process has added are taken in without being announced.
    if (this.known.get(sessionID) !== (event.seq ?? state.seq)) this.share(state, event);
    else {
      this.known.set(sessionID, state.seq);
      this.send({ type: "event", event });
    }
    if (event.type === "deleted") this.followed.delete(sessionID);
    if ((event.type === "run.ended" || event.type === "deleted") && !this.followed.has(sessionID)) {
      this.known.delete(sessionID);
      this.send({ type: "forget", sessionID });
    }
  }
}
