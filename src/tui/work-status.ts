// The state of the shown session's work: its worktree, and whether its verdict still holds for the files.
import { basename } from "node:path";
import type { Verdict } from "../present/work-shapes.ts";
import type { SessionSurvey } from "../session/backend.ts";
import type { SessionEvent } from "../session/events.ts";
import type { App } from "./app.ts";
import { failedCheckLines, verdictLines } from "./draw/checks.ts";

/** Comparing the files takes a `git status`, so a burst of keys asks for one comparison. */
const COMPARE_AFTER_MS = 1000;

export class WorkStatus {
  /** The worktree that was made for a session that has not begun. */
  private prepared?: { directory: string; name: string };
  private last?: SessionSurvey;
  private timer?: Timer;
  /** The verdict of the run under way, which is only final when that ends. */
  private pendingVerdict?: Verdict;

  constructor(private readonly app: App) {}

  private get survey(): SessionSurvey | undefined {
    return this.last?.id === this.app.conversation.state?.info.id ? this.last : undefined;
  }

  get worktree(): string | undefined {
    const { prepared } = this;
    return prepared?.directory === this.app.conversation.directory ? prepared.name : this.survey?.worktree;
  }

  /** The verdict of the session's present check. There is none while a run is under way. */
  get verdict(): Verdict | undefined {
    const { run, info } = this.app.conversation.state ?? {};
    return !run && info?.verdict?.command === info?.check?.command ? info?.verdict : undefined;
  }

  get stale(): boolean {
    return Boolean(this.survey?.stale && this.survey.verdict?.tree === this.verdict?.tree);
  }

  /** Resolves with the folder to work in. With no name, the worktree is a new one. */
  async prepareWorktree(from: string, name: string): Promise<string> {
    const { backend } = this.app;
    const { place } = await backend.overview({
      directory: await backend.openWorktree({ directory: from, name: name || undefined }),
    });
    this.prepared = { directory: place.directory, name: basename(place.root) };
    return place.directory;
  }

  /** Hears the events of the session in view. */
  hear(event: SessionEvent): void {
    const { app } = this;
    if (event.type === "check.ran") {
      this.pendingVerdict = event.verdict;
      // A landing reports its own check.
      if (!event.run.passed && event.run.purpose !== "landing") app.print(failedCheckLines(event.run, app.look()));
    }
    if (event.type === "run.ended") {
      if (this.pendingVerdict && this.verdict && !event.error) app.print(verdictLines(this.verdict, app.width));
      this.pendingVerdict = undefined;
    }
    if (/^(run\.ended|revert\.|land)/.test(event.type)) app.attempt(() => this.update());
  }

  async update(): Promise<void> {
    const info = this.app.conversation.state?.info;
    if (!info || !(info.place.repository ?? this.verdict)) return;
    [this.last] = await this.app.backend.survey({ id: info.id, freshness: true });
  }

  /** Nothing watches the files. They are compared after a key, or when the window gets the focus back from an editor. */
  userIsBack(): void {
    if (!this.verdict) return;
    this.timer ??= setTimeout(
      () => this.app.attempt(() => this.update().finally(() => (this.timer = undefined))),
      COMPARE_AFTER_MS,
    );
  }
}
