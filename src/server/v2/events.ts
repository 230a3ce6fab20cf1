// The 2.x event stream: it numbers events and sends them to every reader. It listens to the backend only while a client reads.
import { newID } from "../../base/ids.ts";
import type { LocalBackend } from "../../session/backend.ts";
import type { SessionEvent } from "../../session/events.ts";
import type { SessionState } from "../../session/state.ts";
import type { JobChange } from "../../workspace/jobs/registry.ts";
import type { JobInfo } from "../../workspace/jobs/types.ts";
import { FanOut } from "../fan-out.ts";
import { frame } from "../stream.ts";
import { terminalEvent } from "../terminals.ts";
import { projectEvent } from "./projection.ts";
import { wireShell } from "./shells.ts";
import { type Emit, StepEvents } from "./step-events.ts";

interface WireEvent {
  id: string;
  created: number;
  type: string;
  location?: { directory: string };
  durable?: { aggregateID: string; seq: number; version: number };
  data: object;
}

/** An event as it goes on the wire, written once for all readers. */
interface FramedEvent {
  type: string;
  text: string;
}

/** One fact may give several events, so each fact has this many numbers. They rise across restarts too. */
const SEQ_STRIDE = 1000;
const TRANSIENT = /\.delta$|\.progress$|\.usage\.updated$/;
const SECOND_VERSION = /^session\.(tool\.success|tool\.failed|deleted|forked)$/;

/** How far a session's events have come. */
interface SessionProgress {
  seq: number;
  time: number;
  step?: StepEvents;
}

export class Events {
  readonly readers = new FanOut<FramedEvent>(() => this.listen());
  private progressBySession = new WeakMap<SessionState, SessionProgress>();
  /** Users' commands whose start has been announced from the log, and whose jobs have not started yet. */
  private readonly announcedShells = new Set<string>();

  constructor(private readonly backend: LocalBackend) {}

  /** For an event that belongs to no session. */
  announce(directory: string, type: string, data: object = {}): void {
    this.send({ id: newID("evt"), created: Date.now(), type, location: { directory }, data });
  }

  /** For a session's event that is not in its log. */
  announceIn(state: SessionState, type: string, data: object): void {
    if (this.readers.hasListeners) this.emitter(state, this.advance(state, { time: Date.now() }))(type, data);
  }

  private listen(): (() => void)[] {
    const { backend } = this;
    this.progressBySession = new WeakMap();
    // Steps under way are taken as they stand now, so that no block of theirs is opened twice or never.
    for (const state of backend.running()) {
      const step = state.entries.findLast((entry) => entry.type === "step");
      const progress = this.advance(state, { time: Date.now() });
      if (step && !step.ended) progress.step = new StepEvents(state, step, this.emitter(state, progress));
    }
    return [
      backend.subscribe((event, state) => this.project(event, state)),
      backend.onJob((change, job) => this.jobChanged(change, job)),
      backend.onNotice(({ directory, message }) =>
        this.announce(directory, "tui.toast.show", { message, variant: "warning" }),
      ),
      backend.onExtensionChange(({ directory, kind, name }) => {
        if (kind === "mcp") this.announce(directory, "mcp.status.changed", { server: name });
      }),
    ];
  }

  private send(event: WireEvent): void {
    if (this.readers.hasListeners) this.readers.send({ type: event.type, text: frame(event) });
  }

  private jobChanged(change: JobChange, job: JobInfo): void {
    const { id, kind, directory, status, exit } = job;
    if (kind === "terminal") this.announce(directory, ...terminalEvent(change, job));
    if (kind !== "command") return;
    if (change === "started" && !this.announcedShells.delete(id))
      this.announce(directory, "shell.created", { info: wireShell(job) });
    if (change === "ended") this.announce(directory, "shell.exited", { id, status, exit });
    const wasInterrupted = change === "ended" && status === "killed" && !job.background;
    if (change === "removed" || wasInterrupted) this.announce(directory, "shell.deleted", { id });
  }

  private advance(state: SessionState, { seq, time }: { seq?: number; time: number }): SessionProgress {
    const progress = this.progressBySession.getOrInsert(state, { seq: 0, time });
    // What is not a fact is numbered from halfway between the last fact and the next.
    const place = seq ?? state.seq - 0.5;
    progress.seq = Math.max(progress.seq, place * SEQ_STRIDE);
    progress.time = time;
    return progress;
  }

  /** Clients derive some messages' ids from their events', so `messageID` gives the event its id. */
  private emitter(state: SessionState, progress: SessionProgress): Emit {
    return (type, data, messageID) => {
      const { id: sessionID, place } = state.info;
      const version = SECOND_VERSION.test(type) ? 2 : 1;
      const isDurable = type.startsWith("session.") && !TRANSIENT.test(type);
      const omitsSession = type.startsWith("shell.") || type === "form.created";
      this.send({
        id: messageID?.replace(/^msg_?/, "evt_") ?? newID("evt"),
        created: progress.time,
        type,
        location: { directory: place.directory },
        durable: isDurable ? { aggregateID: sessionID, seq: progress.seq++, version } : undefined,
        data: omitsSession ? data! : { sessionID, ...data },
      });
    };
  }

  private project(event: SessionEvent, state: SessionState): void {
    const progress = this.advance(state, event);
    const { backend, announcedShells } = this;
    const toast = (shown: object) => this.announce(state.info.place.directory, "tui.toast.show", shown);
    projectEvent(event, { backend, state, progress, announcedShells, toast, emit: this.emitter(state, progress) });
  }
}

const all = new WeakMap<LocalBackend, Events>();

export const eventsOf = (backend: LocalBackend): Events => all.getOrInsertComputed(backend, () => new Events(backend));
