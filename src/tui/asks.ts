// Puts what a session is waiting for in front of the user.
import type { Answer } from "../session/events.ts";
import type { App } from "./app.ts";
import type { Panel } from "./panels/panel.ts";

/** A request waits for this long a pause in typing, so that a key meant for the draft cannot answer it. */
const PAUSE_MS = 700;

export class Asks {
  private current?: { id: string; panel?: Panel };
  private pause?: Timer;

  constructor(private readonly app: App) {}

  get panel(): Panel | undefined {
    return this.current?.id === this.app.conversation.ask?.ask.id ? this.current?.panel : undefined;
  }

  /** Called for each key that went to the draft. */
  typed(): void {
    clearTimeout(this.pause);
    this.pause = undefined;
    if (!this.app.conversation.busy || this.app.draft.empty) return;
    this.pause = setTimeout(() => {
      this.pause = undefined;
      this.app.redraw();
    }, PAUSE_MS);
  }

  /** Called before each frame. */
  update(): void {
    const { app } = this;
    const waiting = app.conversation.ask;
    if (!waiting || this.pause || waiting.ask.id === this.current?.id) return;
    const { ask, state } = waiting;
    const current: typeof this.current = (this.current = { id: ask.id });
    const answer = (given: Answer) => {
      const { panel } = current;
      current.panel = undefined;
      app.attempt(() =>
        app.backend.answer({ sessionID: state.info.id, askID: ask.id, answer: given }).catch((error: unknown) => {
          current.panel = panel;
          throw error;
        }),
      );
    };
    app.alert(ask.type === "question" ? "has a question" : "needs your approval");
    const asker = state === app.conversation.state ? "" : state.info.title;
    app.attempt(async () => {
      current.panel =
        ask.type === "question"
          ? (await import("./panels/question.ts")).questionPanel(ask.questions, answer)
          : (await import("./panels/permission.ts")).permissionPanel(app, ask.access, asker, answer);
    });
  }
}
