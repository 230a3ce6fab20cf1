// One session's log and the state that it gives. A fact is stored, then applied, then announced.
import { isObject } from "../base/json.ts";
import { mask, maskDeep, needsNoMasking } from "../base/secrets.ts";
import type { Fact, Progress, SessionEvent } from "./events.ts";
import { offloadAfter } from "./offload.ts";
import { apply, initialState } from "./reducer.ts";
import type { Listener, SessionState } from "./state.ts";
import type { Row, Store } from "./store.ts";
import { splitMedia } from "./stored-media.ts";

type Created = Extract<Fact, { type: "created" }>;

/** Paths that skiff acts on later. A mask in one would break undo or lose the session's directory. */
const EXACT = ["place", "changes", "applied"];
/** Fields that skiff itself fills, outside a call's arguments. The system prompt's sections are masked as they are made. */
const SKIFFS_OWN = /^(id|type|owner|place|model|key|sections|rules|finish|outcome|cache|tools)$|ID$/;
const FREE_FORM = ["input", "metadata", "structured", "echo"];
/** These change at most the session's totals, for which the list of sessions can wait until the run ends. */
const WITHIN_A_STEP = new Set<Fact["type"]>([
  "step.started",
  "step.replied",
  "files.changed",
  "call.ended",
  "step.ended",
]);

function masked<F extends Fact>(fact: F): F {
  const keep = (value: unknown, key: string): unknown => {
    if (typeof value === "string") return mask(value);
    if (Array.isArray(value)) return value.map((item) => keep(item, key));
    if (!isObject(value)) return value;
    // What a model or a tool wrote may have any shape.
    if (FREE_FORM.includes(key) && !("delivery" in value)) return maskDeep(value);
    const isExact = (name: string) => EXACT.includes(name) || (name === "data" && value.type === "media");
    return Object.fromEntries(
      Object.entries(value).map(([name, item]) => [name, isExact(name) ? item : keep(item, name)]),
    );
  };
  return keep(fact, "") as F;
}

/** No secret gets into a fact, so none gets to the store, a front end or the model. */
function toRow<F extends Fact>(given: F, seq: number, time: number): { row: Row; fact: F } {
  const { stored, media } = splitMedia(given);
  const json = JSON.stringify(stored);
  const isPlain = !json.includes('"type":"call"') && needsNoMasking(stored, SKIFFS_OWN);
  // JSON spells out the NULs of UTF-16, so a secret among them shows only in the strings themselves.
  const fact = isPlain || (mask(json) === json && !json.includes("\\u0000")) ? stored : masked(stored);
  return { fact, row: { seq, time, type: fact.type, data: fact === stored ? json : JSON.stringify(fact), media } };
}

/** Stores a fact, and gives it as the event that reading the store would give. */
function append<F extends Fact>(store: Store, sessionID: string, given: F, seq: number) {
  const { fact, row } = toRow(given, seq, Date.now());
  store.append(sessionID, row);
  return { ...(row.media?.size ? store.withMedia(sessionID, fact) : fact), sessionID, time: row.time, seq };
}

function applyStored(state: SessionState, event: SessionEvent, store: Store): void {
  apply(state, event);
  offloadAfter(event, state, store);
}

export class Log {
  /** The state holds something that the store does not. */
  private ahead = false;
  /** Facts that the state holds, and that are stored only when something is next recorded. */
  private assumed: Row[] = [];

  private constructor(
    private readonly store: Store,
    private readonly announce: Listener,
    /** The same object for the session's whole life. */
    readonly state: SessionState,
  ) {}

  /** Stores a new session, with any history that it starts from, all or nothing. */
  static create(store: Store, announce: Listener, created: Created, history: Fact[] = []): Log {
    const { event, state } = store.atomically(() => {
      const first = append(store, created.id, created, 0);
      const made = initialState(first);
      for (const fact of history) applyStored(made, append(store, created.id, fact, made.seq), store);
      store.index(made.info);
      return { event: first, state: made };
    });
    announce(event, state);
    return new Log(store, announce, state);
  }

  static load(store: Store, announce: Listener, id: string): Log | undefined {
    const state = replay(store, id);
    return state && new Log(store, announce, state);
  }

  record(given: Fact): void {
    const { state } = this;
    if (this.assumed.length) this.store.appendAll(state.info, this.assumed);
    this.assumed = [];
    this.announce(WITHIN_A_STEP.has(given.type) ? this.add(given) : this.addAndIndex(given), state);
  }

  private add(fact: Fact): SessionEvent {
    const { state, store } = this;
    const event = append(store, state.info.id, fact, state.seq);
    applyStored(state, event, store);
    return event;
  }

  /** It is one transaction, so that a kill cannot leave the list of sessions behind the log. */
  private addAndIndex(fact: Fact): SessionEvent {
    const { state, store } = this;
    const { info, seq } = state;
    try {
      return store.atomically(() => {
        const event = this.add(fact);
        if (state.info !== info) store.index(state.info);
        return event;
      });
    } catch (error) {
      // The state has taken in a fact that the store has since rolled back.
      if (state.seq !== seq) this.reload();
      throw error;
    }
  }

  /** Lets a reader see what must be so, such as the end of a run whose process has died, without writing to the store. */
  assume(given: Fact): void {
    const { fact, row } = toRow(given, this.state.seq, Date.now());
    const event = { ...fact, sessionID: this.state.info.id, time: row.time, seq: row.seq };
    this.assumed.push(row);
    apply(this.state, event);
    this.announce(event, this.state);
  }

  /** The facts that made the state, from place `from` on. */
  read(from: number, each: (event: SessionEvent) => void): void {
    const sessionID = this.state.info.id;
    this.store.read(sessionID, from, each);
    for (const { data, seq, time } of this.assumed)
      if (seq >= from) each({ ...(JSON.parse(data) as Fact), sessionID, seq, time });
  }

  show(progress: Progress): void {
    this.pass(progress.type === "step.delta" || needsNoMasking(progress, SKIFFS_OWN) ? progress : maskDeep(progress));
  }

  /** Tells subscribers of a fact that the store would not take, so that they are not left waiting. */
  showUnstored(fact: Fact): void {
    this.ahead = true;
    this.pass(fact);
  }

  /** Takes in what other processes have added. */
  catchUp(): void {
    const { state, store } = this;
    const overtaken = this.assumed[0] !== undefined && store.has(state.info.id, this.assumed[0].seq);
    if (this.ahead || overtaken) this.reload();
    else if (store.has(state.info.id, state.seq))
      store.read(state.info.id, state.seq, (event) => applyStored(state, event, store));
  }

  private reload(): void {
    const { state, store } = this;
    const stored = replay(store, state.info.id);
    for (const key of Object.keys(state)) Reflect.deleteProperty(state, key);
    Object.assign(state, stored);
    this.ahead = false;
    this.assumed = [];
  }

  private pass(what: Fact | Progress): void {
    const event = { ...what, sessionID: this.state.info.id, time: Date.now() };
    apply(this.state, event);
    this.announce(event, this.state);
  }
}

/** The state that a session's stored facts give, or its first `count`. */
export function replay(store: Store, id: string, count = Infinity): SessionState | undefined {
  let state: SessionState | undefined;
  store.read(id, 0, (event) => {
    if (event.type === "created") state = initialState(event);
    else if (event.seq! < count) applyStored(state!, event, store);
  });
  return state;
}
