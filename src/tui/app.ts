// What the parts of the terminal UI share, and when a frame is drawn. Nothing runs while nothing happens.
import { constants } from "node:os";
import { messageOf } from "../base/errors.ts";
import { repositoryOf } from "../base/paths.ts";
import { mask } from "../base/secrets.ts";
import { plural } from "../base/text.ts";
import { Conversation } from "../client/conversation.ts";
import type { Mode } from "../policy/types.ts";
import { firstChangeOfLastRun } from "../present/changes.ts";
import { HANDED_OVER } from "../present/status.ts";
import type { Backend } from "../session/backend.ts";
import type { SessionEvent } from "../session/events.ts";
import { type SessionState, standingEntries } from "../session/state.ts";
import { AskPanels } from "./asks.ts";
import type { Command } from "./commands.ts";
import { Completion } from "./completion.ts";
import type { Look } from "./draw/calls.ts";
import { verdictLines } from "./draw/checks.ts";
import { noteLines } from "./draw/entries.ts";
import { oneLine } from "./draw/text.ts";
import { bold, dotted, muted, SPIN_MS, spinner, theme } from "./draw/theme.ts";
import { Draft } from "./editor.ts";
import { Feed } from "./feed.ts";
import { recallStranded } from "./inbox.ts";
import { InputRouter } from "./input.ts";
import { Keymap } from "./keymap.ts";
import { recall } from "../config/remembered.ts";
import { liveRegion } from "./layout.ts";
import type { Panel } from "./panels/panel.ts";
import type { Settings } from "./settings.ts";
import { WorkStatus } from "./work-status.ts";
import { Screen } from "./terminal/screen.ts";
import { Terminal } from "./terminal/terminal.ts";

const FRAME_MS = 25;
/** Characters of an answer that one frame lays out, so that a burst cannot hold up a key. */
const FRAME_BUDGET = 8000;
/** The entries that are printed when a session is opened. The viewer has the rest. */
const REPLAYED = 80;

export interface Start {
  /** The working directory, on the backend's machine. */
  directory: string;
  agent?: string;
  mode?: Mode;
  /** New sessions work in the worktree of this name or, if it is empty, each in a new one. */
  worktree?: string;
  /** Called when the user leaves with `/detach`. Without it, the runs are a server's and go on anyway. */
  onDetach?(): void;
}

export class App {
  readonly terminal: Terminal;
  readonly conversation: Conversation;
  readonly keymap: Keymap;
  readonly draft: Draft;
  readonly workStatus = new WorkStatus(this);
  /** The sessions of `/tries`, until all have ended. */
  tries: SessionState[] = [];
  readonly ended = Promise.withResolvers<number>();
  /** A message that replaces the status line until the next key. */
  notice = "";
  thinking: boolean;
  /** If the user has not chosen, the todo list shows while the agent is working through it. */
  showTodos?: boolean;
  /** Whether the terminal's background is dark, once it has said so. */
  readonly background = Promise.withResolvers<boolean>();
  readonly completion = new Completion(this);
  readonly asks = new AskPanels(this);
  private readonly input = new InputRouter(this);
  private readonly screen: Screen;
  private readonly panels: Panel[] = [];
  private feed?: Feed;
  private readonly finished: string[] = [];
  private turn: Promise<unknown> = Promise.resolve();
  private readonly launching = new Set<() => void>();
  private timer?: Timer;
  /** Set once the UI is exiting, after which no queued work starts. */
  private exiting = false;
  private due = Infinity;
  private drawn = -Infinity;

  constructor(
    readonly backend: Backend,
    readonly settings: Settings,
    readonly commands: Command[],
    private readonly start: Start,
  ) {
    this.terminal = new Terminal({
      key: (key) => this.input.key(key),
      paste: (text) => this.input.paste(text),
      changed: () => {
        this.workStatus.userIsBack();
        this.draw();
      },
      leaving: () => this.screen.clear(this.takeFinished()),
      background: (dark) => this.background.resolve(dark),
      gone: (signal = "SIGHUP") => this.exit(128 + constants.signals[signal]),
    });
    this.screen = new Screen(this.terminal);
    this.conversation = new Conversation(backend, start.directory, start);
    this.keymap = new Keymap(commands, settings.keybinds);
    this.draft = new Draft(this.terminal);
    const memory = recall();
    this.thinking = memory.thinking ?? false;
    for (const prompt of memory.prompts.toReversed()) this.draft.addToHistory(prompt);
  }

  /** One column is left free, since terminals disagree about a line that fills the last. */
  get width(): number {
    return Math.max(this.terminal.columns - 1, 12);
  }

  /** An untrusted project may bring its own model, which only the first turn's trust request can unlock. */
  get hasModel(): boolean {
    const { choice, overview } = this.conversation;
    return choice ? !choice.guessed : Boolean(overview?.untrusted.some((part) => /provider/i.test(part)));
  }

  /** What takes the keys in place of the draft. */
  get panel(): Panel | undefined {
    return this.panels.at(-1) ?? this.asks.panel;
  }

  look(width = this.width): Look {
    const { conversation } = this;
    return {
      width,
      directory: conversation.directory,
      expanded: false,
      thinking: this.thinking,
      spinner: conversation.waiting.length ? theme.warning("?") : spinner(),
      expandKey: this.keymap.label("tool_details"),
      subagent: (id) => conversation.subagents.get(id),
    };
  }

  /** Runs work whose failure is told to the user rather than thrown. */
  attempt(work: () => unknown): void {
    void this.reported(work);
  }

  /** Like `attempt`, but resolves once the work is done or has opened a panel. */
  launch(work: () => unknown): Promise<void> {
    return new Promise((resolve) => {
      const settle = () => resolve(void this.launching.delete(settle));
      this.launching.add(settle);
      void this.reported(work).then(settle);
    });
  }

  /** Runs work after all that was started this way before, so that what is typed ahead keeps its order. */
  inTurn(work: () => Promise<unknown>): void {
    this.turn = this.turn.then(() => (this.exiting ? undefined : this.reported(work)));
  }

  /** Resolves when all work queued with `inTurn` is done. */
  get caughtUp(): Promise<unknown> {
    return this.turn;
  }

  /** Adds a block to scrollback. */
  print(lines: string[]): void {
    this.feed?.advance(this.look(), FRAME_BUDGET);
    if (this.feed) this.feed.add(lines);
    else this.finished.push("", ...lines);
    this.redraw();
  }

  say(kind: "info" | "warning" | "error", text: string): void {
    this.print(noteLines(kind, mask(text), this.width));
  }

  flash(text: string): void {
    this.notice = text;
  }

  alert(message: string): void {
    if (this.settings.attention) this.terminal.alert(message);
  }

  /** Opens a panel, and resolves with what it closes with. */
  show<T = void>(make: (close: (result: T) => void) => Panel): Promise<T> {
    return new Promise((resolve) => {
      const panel = make((result) => {
        this.panels.splice(this.panels.indexOf(panel), 1);
        resolve(result);
      });
      this.panels.push(panel);
      this.draw();
      for (const settle of this.launching) settle();
    });
  }

  /** Makes the session if there is none yet, and gives its id. */
  async begin(): Promise<string> {
    const state = await this.conversation.begin();
    this.feed ??= new Feed(state, 0);
    return state.info.id;
  }

  /** Switches to that session, or to a new one. A run in the one that is left goes on. */
  async open(sessionID?: string): Promise<void> {
    const { conversation } = this;
    const left = conversation.busy && conversation.state?.info.id !== sessionID;
    const directory = sessionID ? undefined : await this.folderForNewSession();
    await conversation.open(sessionID);
    if (directory) conversation.overview = await this.backend.overview({ directory });
    for (const line of this.feed?.finished ?? []) this.finished.push(line);
    this.feed = undefined;
    if (left) this.say("info", "The last session goes on working. /sessions returns to it.");
    const { state } = conversation;
    const from = state ? Math.max(standingEntries(state).length - REPLAYED, 0) : 0;
    const earlier = from > 0 && muted(`${plural(from, "earlier message")} in /transcript`);
    const title = bold(oneLine(state?.info.title || "New session"));
    this.print([`${theme.border("──")} ${dotted(title, earlier)} ${theme.border("──")}`]);
    this.feed = state && new Feed(state, from);
    await conversation.refresh();
    await recallStranded(this);
    if (this.workStatus.verdict) this.print(verdictLines(this.workStatus.verdict, this.width));
    this.attempt(() => this.workStatus.update());
  }

  /** The folder for a new session, which is the last session's worktree only if the user named that one. */
  private async folderForNewSession(): Promise<string> {
    const { start, conversation, workStatus } = this;
    if (start.worktree !== undefined) return workStatus.prepareWorktree(start.directory, start.worktree);
    return conversation.state?.info.place.repository ? start.directory : conversation.directory;
  }

  hear(event: SessionEvent, state: SessionState): void {
    const { conversation } = this;
    if (!conversation.hear(event, state)) {
      const here = conversation.overview?.place;
      if (event.type === "ask.opened" && here && repositoryOf(state.info.place) === repositoryOf(here))
        this.attempt(() => this.flash(`"${state.info.title}" waits for you in /sessions`));
      if (/^(ask|run)\./.test(event.type) && this.tries.includes(state)) this.redraw();
      return;
    }
    if (event.type === "warning") this.say("warning", event.message);
    if (state === conversation.state) {
      this.feed?.hear(event);
      if (event.type === "job.ended" && event.notice) this.say("info", event.notice.split("\n", 1)[0]!);
      if (event.type === "deleted") this.inTurn(() => this.open());
      this.workStatus.hear(event);
      if (event.type === "run.ended" && event.error?.message !== HANDED_OVER) {
        this.alert(event.error ? "has stopped" : "has finished");
        const changed = firstChangeOfLastRun(state.entries);
        if (changed) this.attempt(async () => (await import("./actions/turns.ts")).sayChanges(this, state, changed.id));
        if (event.error) this.inTurn(() => recallStranded(this));
      }
      // Trust, a changed config file or an accepted plan may each change the model, and a landing the folder.
      if (/^(input\.delivered|land)/.test(event.type)) this.inTurn(() => conversation.refresh());
    }
    this.redraw();
  }

  exit(code: number): void {
    this.exiting = true;
    this.ended.resolve(code);
  }

  detach(): void {
    this.start.onDetach?.();
    this.exit(0);
  }

  readonly fail = (error: unknown): void => {
    this.exiting = true;
    this.ended.reject(error);
  };

  /** Gives up the terminal, with all that is final left in scrollback. */
  close(): void {
    clearTimeout(this.timer);
    try {
      const live = this.feed?.advance(this.look()) ?? [];
      this.feed?.finished.push(...live);
    } finally {
      this.terminal.leave();
    }
  }

  /** Asks for a frame soon. */
  redraw(delay = this.drawn + FRAME_MS - performance.now()): void {
    const due = performance.now() + Math.max(delay, 0);
    if (due >= this.due - 1) return;
    clearTimeout(this.timer);
    this.due = due;
    this.timer = setTimeout(() => this.draw(), Math.max(delay, 0));
  }

  private async reported(work: () => unknown): Promise<void> {
    await Promise.try(work).catch((error: unknown) => this.say("error", messageOf(error)));
    this.redraw();
  }

  private draw(): void {
    const { terminal, conversation, width } = this;
    clearTimeout(this.timer);
    this.due = Infinity;
    if (!terminal.active) return;
    const pause = this.asks.update(this.panels.length > 0 || this.input.holding);
    // One request follows another with no draft flashing up in between.
    if (pause && this.asks.justAnswered && this.draft.empty) return this.redraw(pause);
    const { panel } = this;
    const waits = conversation.waiting.length > 0;
    terminal.setTitle(`${waits ? "? " : conversation.busy ? "… " : ""}${conversation.state?.info.title || "skiff"}`);
    if (panel?.covers) return this.screen.drawCover(panel.render(width, terminal.rows));
    const streaming = this.feed?.advance(this.look(), FRAME_BUDGET) ?? [];
    this.screen.draw(this.takeFinished(), liveRegion(this, streaming, width, Math.max(terminal.rows - 1, 3)));
    this.drawn = performance.now();
    if (this.feed?.behind) this.redraw(0);
    else if (waits ? pause : conversation.busy || conversation.state?.checking) this.redraw(pause ?? SPIN_MS);
  }

  private takeFinished(): string[] {
    return this.finished.splice(0).concat(this.feed?.finished.splice(0) ?? []);
  }
}
