// The one reducer. It changes the state in place, so an event costs the same however long the session is.
import { type CallEffect, effectOf, effectsOf } from "../agent/effects.ts";
import { forgetFoldedRun } from "../agent/folded-runs.ts";
import { firstLine } from "../agent/title.ts";
import {
  addCharges,
  callsOf,
  commandLine,
  type Entry,
  type Folded,
  NO_CHARGE,
  type Prompt,
  type Step,
  textOf,
} from "../agent/transcript.ts";
import type { Charge, Delta } from "../model/types.ts";
import { grantsOf } from "../policy/wording.ts";
import { noteFirstVersions, standingFirstVersions, startCheck } from "./checks/first-versions.ts";
import type { Answer, SessionEvent } from "./events.ts";
import { firstSetAside, forgetRewoundChanges, rewindNotice } from "./rewinds.ts";
import { entryOf, indexOfEntry, lastStep, type SessionInfo, type SessionState } from "./state.ts";

type Event<T> = Extract<SessionEvent, { type: T }>;

/** Marks, in a session's memory, a nested rule file that the model has been shown. */
export const SHOWN = "shown:";

export function initialState(event: Event<"created">): SessionState {
  const { id, parentID, fork, setup, checkStart, time, created = time } = event;
  const info = {
    ...setup,
    id,
    parentID,
    fork,
    titled: setup.title !== "",
    created,
    updated: time,
    ...NO_CHARGE,
  };
  return {
    ...structuredClone(checkStart),
    info,
    seq: 1,
    entries: [],
    todos: [],
    inbox: [],
    asks: [],
    grants: [],
    memory: {},
    reverts: [],
  };
}

/** `state.info` is replaced whenever it changes, so that a change can be seen by identity. */
export function apply(state: SessionState, event: SessionEvent): void {
  const { time } = event;
  const inform = (change: Partial<SessionInfo>) => {
    state.info = { ...state.info, ...change, updated: time };
  };
  const charge = (added: Charge) => inform(addCharges(state.info, added));
  const step = (id: string) => entryOf(state, "step", id)!;
  if (event.seq !== undefined) state.seq = event.seq + 1;
  if (event.type !== "warning") state.retry = undefined;

  switch (event.type) {
    case "updated": {
      markSwitches(state, event);
      // The same check given again keeps its starting point, or tests that were weakened since would become the originals.
      const isNewCheck = event.setup.check && event.setup.check.command !== state.info.check?.command;
      if (event.setup.place) {
        Object.assign(state, { memory: {}, trust: undefined });
        inform({ moved: time });
      }
      inform({ ...event.setup, titled: state.info.titled || Boolean(event.setup.title) });
      if (isNewCheck) startCheck(state);
      return;
    }
    case "copied":
      state.entries.push(event.entry);
      if ("usage" in event.entry) charge(event.entry);
      return learnFrom(state, event.entry);

    case "input.queued":
      state.inbox.push(event.input);
      return inform({});
    case "input.changed":
      state.inbox = state.inbox.map((input) =>
        input.id === event.id ? { ...input, delivery: event.delivery } : input,
      );
      return;
    case "input.cancelled":
      state.inbox = state.inbox.filter(({ id }) => id !== event.id);
      return;
    case "input.delivered":
      return inform({ ...deliver(state, event), busy: state.run?.started ?? state.info.busy });
    case "shell.progress":
      entryOf(state, "shell", event.id)!.output = event.output;
      return;
    case "shell.ended":
      Object.assign(entryOf(state, "shell", event.id)!, { output: event.output, exit: event.exit, ended: time });
      return;

    case "system.fixed":
      state.system = { key: event.key, fixed: event.sections, known: event.sections };
      return;
    case "system.amended":
      state.system &&= amend(state.system, event.sections);
      return;

    case "step.started": {
      const { id, promptID, agent, model } = event;
      state.entries.push({ type: "step", id, time, promptID, agent, model, blocks: [], outcomes: {}, ...NO_CHARGE });
      return;
    }
    case "step.delta":
      return grow(step(event.id), event.delta, time);
    case "retry": {
      const entry = state.entries.findLast(({ id }) => id === event.id)!;
      Object.assign(entry, entry.type === "step" ? { blocks: [] } : { summary: "" });
      state.retry = event;
      return;
    }
    case "step.replied": {
      const { model, blocks, pieces, finish, usage, cache } = event;
      addCost(Object.assign(step(event.id), { model, blocks, pieces, finish, usage, cache }), event);
      state.reverted = undefined;
      return charge(event);
    }
    case "call.started":
      (step(event.id).running ??= {})[event.callID] = { start: time };
      return;
    case "call.progress": {
      const running = step(event.id).running?.[event.callID];
      if (running) running.metadata = event.metadata;
      return;
    }
    case "call.ended": {
      const { running, outcomes, blocks } = step(event.id);
      delete running?.[event.callID];
      outcomes[event.callID] = event.outcome;
      const tool = callsOf(blocks).find(({ id }) => id === event.callID)?.name;
      return learn(state, effectOf(event.callID, tool, event.outcome));
    }
    case "step.ended": {
      const { error, notices, structured, changes, blocks } = event;
      const ended = Object.assign(step(event.id), { error, notices, structured, ended: time });
      if (changes) ended.changes = [...(ended.changes ?? []), ...changes];
      if (changes) noteFirstVersions(state, changes);
      if (blocks) ended.blocks = blocks;
      delete ended.running;
      return;
    }
    case "files.changed": {
      const last = lastStep(state);
      if (last) last.changes = [...(last.changes ?? []), ...event.changes];
      return noteFirstVersions(state, event.changes);
    }

    case "compaction.started": {
      const { id, reason, agent, model } = event;
      state.entries.push({ type: "compaction", id, time, reason, agent, model, summary: "", ...NO_CHARGE });
      return;
    }
    case "compaction.delta":
      entryOf(state, "compaction", event.id)!.summary += event.text;
      return;
    case "compaction.ended": {
      const { summary, carried, keepFrom, usage, error } = event;
      const entry = entryOf(state, "compaction", event.id)!;
      addCost(entry, event);
      learnFrom(state, Object.assign(entry, { summary, carried, keepFrom, usage, error, ended: time }));
      if (!error) markPrefixChanged(state);
      return charge(event);
    }
    case "folded":
      return markPrefixChanged(state, event.steps);
    case "request.billed": {
      const entry = event.id ? (step(event.id) ?? entryOf(state, "compaction", event.id)) : undefined;
      if (entry) addCost(entry, event);
      return charge(event);
    }
    case "cache.warmed":
      state.cacheWarmed = time;
      return charge(event);

    case "ask.opened":
      state.asks.push(event.ask);
      return inform({ waiting: state.asks.length });
    case "ask.settled":
      settle(state, event.id, event.answer);
      return inform({ waiting: state.asks.length || undefined });

    case "check.started":
      state.checking = { purpose: event.purpose, command: event.command, started: time };
      return;
    case "check.ran":
      Object.assign(state, { checking: undefined, lastCheck: event.run });
      if (event.run.purpose === "before") state.beforeWork = { passed: event.run.passed, time };
      return event.verdict && inform({ verdict: event.verdict });
    case "work.measured":
      return inform({ lines: event.lines });
    case "landed":
      state.landings = [...(state.landings ?? []), { landing: event.landing, time }];
      state.undoneLanding = undefined;
      return inform({ landed: time });
    case "landing.undone":
      state.undoneLanding = state.landings?.pop()?.landing;
      return inform({ landed: undefined });

    case "job.started":
      state.jobs = [...(state.jobs ?? []), event.job];
      return;
    case "job.ended":
      state.jobs = state.jobs?.filter(({ id }) => id !== event.id);
      if (event.notice) state.jobNotices = [...(state.jobNotices ?? []), event.notice];
      return;
    case "jobs.reported":
      state.jobNotices = undefined;
      return;

    case "run.started":
      state.run = { owner: event.owner, started: time };
      return inform({ owner: event.owner });
    case "run.ended":
      Object.assign(state, { run: undefined, checking: undefined });
      state.entries.push({ type: "idle", id: event.id, time, outcome: event.outcome, error: event.error });
      return inform({ outcome: event.outcome, idle: time, owner: undefined });

    case "part.removed":
      removePart(state, event);
      return inform({});

    case "revert.staged": {
      const { entryID, applied, kept, notes, replaced, filesOnly, unfinished } = event;
      state.reverts.push({ entryID, applied, kept, notes, replaced, filesOnly, unfinished });
      return inform({ revertedFrom: firstSetAside(state) });
    }
    case "revert.finished": {
      const { applied, kept, ...revert } = state.reverts.pop()!;
      const left = new Set(event.kept.map(({ path }) => path));
      const done = { applied: applied.filter(({ path }) => !left.has(path)), kept: [...kept, ...event.kept] };
      state.reverts.push({ ...revert, ...done, unfinished: undefined });
      return;
    }
    case "revert.lifting":
      state.reverts.at(-1)!.unfinished = true;
      return;
    case "revert.lifted":
      state.reverts.pop();
      return inform({ revertedFrom: firstSetAside(state) });
    case "revert.committed":
      state.firstVersions &&= standingFirstVersions(state);
      forgetRewoundChanges(state);
      if (state.info.revertedFrom) dropReverted(state);
      state.reverts = [];
      return inform({ revertedFrom: undefined });

    case "created":
    case "pruned":
    case "ask.refused":
    case "warning":
    case "deleted":
      return;
    default:
      return event satisfies never;
  }
}

function addCost(entry: Charge, { cost, unpriced }: Charge): void {
  entry.cost += cost;
  if (unpriced) entry.unpriced = true;
}

function markSwitches(
  { entries, info }: SessionState,
  { setup: { agent, model }, markID: id, time }: Event<"updated">,
): void {
  if (!id) return;
  if (agent) entries.push({ type: "agent-switched", id, time, agent, previous: info.agent });
  else if (model) entries.push({ type: "model-switched", id, time, model, previous: info.model });
}

function deliver(state: SessionState, { id, prompt: decided }: Event<"input.delivered">): Partial<SessionInfo> {
  const input = state.inbox.find((waiting) => waiting.id === id)!;
  state.inbox = state.inbox.filter((waiting) => waiting !== input);
  if (input.type === "shell") {
    state.entries.push({
      type: "shell",
      id,
      time: input.time,
      command: input.command,
      hidden: input.hidden,
      agent: input.agent ?? state.info.agent,
      model: input.model ?? state.info.model,
      output: "",
    });
  }
  if (input.type !== "prompt" || !decided) return {};
  const { delivery: _delivery, variant: _variant, ...given } = input;
  const prompt: Prompt = { ...given, ...decided };
  if (state.filesRewound) prompt.notices = [...(prompt.notices ?? []), rewindNotice(state.filesRewound)];
  state.filesRewound = undefined;
  state.entries.push(prompt);
  if (!prompt.synthetic) {
    state.info = { ...state.info, verdict: undefined, landed: undefined };
    state.undoneLanding = undefined;
  }
  const { command, agent, model = state.info.model } = prompt;
  const title = state.info.title || firstLine(command ? commandLine(command) : textOf(prompt.parts));
  // A command's own agent and model hold for that command alone, and a prompt that was stopped early has chosen none.
  return command || !(input.agent ?? prompt.model) ? { title } : { title, agent, model };
}

function grow({ blocks }: Step, delta: Delta, time: number): void {
  const block = blocks[delta.index];
  if (block && block.type !== "call" && delta.type !== "call") {
    block.text += delta.text;
    return;
  }
  const previous = blocks.at(-1);
  if (previous) previous.end ??= time;
  blocks[delta.index] =
    delta.type === "call"
      ? { type: "call", id: delta.id, name: delta.name, input: {}, start: time }
      : { type: delta.type, text: delta.text, start: time };
}

function settle(state: SessionState, id: string, answer: Answer): void {
  const ask = state.asks.find((open) => open.id === id);
  state.asks = state.asks.filter((open) => open !== ask);
  if (ask?.type !== "permission" || answer.type === "cancelled") return;
  const { permission, metadata } = ask.access;
  if (permission === "trust") state.trust = { hash: String(metadata.hash), granted: answer.type !== "reject" };
  // What is saved for the project is kept there alone, so that revoking it holds in this session too.
  else if (answer.type === "always" && !answer.scope) state.grants.push(...grantsOf(ask.access));
}

function learn(state: SessionState, { remembered, end, todos }: CallEffect): void {
  if (end >= (state.info.moved ?? 0)) Object.assign(state.memory, remembered);
  if (todos) state.todos = todos;
}

function learnFrom(state: SessionState, entry: Entry): void {
  if (entry.type === "compaction" && !entry.error) {
    state.system = undefined;
    forgetShown(state);
  }
  if (entry.type === "step") for (const effect of effectsOf(entry)) learn(state, effect);
}

/** A fold or a summary has changed the history under every step so far. */
function markPrefixChanged({ entries }: SessionState, folded: Record<string, Folded> = {}): void {
  for (const step of entries.filter((entry) => entry.type === "step")) {
    step.prefixChanged = true;
    forgetFoldedRun(step);
    if (Object.hasOwn(folded, step.id)) step.folded = folded[step.id];
  }
}

/** The entry is replaced, since what has been rendered from it is cached by its identity. */
function removePart(state: SessionState, { entryID, index }: Event<"part.removed">): void {
  const at = indexOfEntry(state, entryID);
  const entry = state.entries[at]!;
  const empty = { type: "text", text: "" } as const;
  if (entry.type === "prompt")
    state.entries[at] = { ...entry, parts: entry.parts.with(index, { ...empty, removed: entry.parts[index]!.type }) };
  if (entry.type === "step") {
    const blocks = entry.blocks.with(index, { ...empty, start: entry.time, removed: true });
    state.entries[at] = { ...entry, blocks, pieces: undefined };
  }
  markPrefixChanged(state);
  state.reverted = true;
}

function forgetShown({ memory }: SessionState): void {
  for (const key of Object.keys(memory)) if (key.startsWith(SHOWN)) delete memory[key];
}

function amend(system: NonNullable<SessionState["system"]>, known: Record<string, string>) {
  const changed = Object.keys({ ...system.known, ...known }).filter((name) => known[name] !== system.known[name]);
  return { ...system, known, amended: [...new Set([...(system.amended ?? []), ...changed])] };
}

function dropReverted(state: SessionState): void {
  const { system } = state;
  state.entries.length = state.entries.findLastIndex(({ id }) => id === state.info.revertedFrom);
  Object.assign(state, { todos: [], memory: {}, reverted: true });
  for (const entry of state.entries) learnFrom(state, entry);
  // The system prompt stays, for the cache's sake. Any notice about it may be gone, so each amended section is told again.
  const unknown = Object.fromEntries(system?.amended?.map((name) => [name, ""]) ?? []);
  state.system = system && state.entries.length ? { ...system, known: { ...system.fixed, ...unknown } } : undefined;
}
