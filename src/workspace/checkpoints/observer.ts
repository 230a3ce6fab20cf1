// Decides whose each change to a work tree is. The tree is looked at as each command starts and ends: what changed
// while a command ran is that command's, and the rest is the user's. Turns in one tree share one observer.
import { messageOf } from "../../base/errors.ts";
import { log } from "../../base/log.ts";
import type { FileChange } from "../types.ts";
import type { Tree } from "./tree.ts";
import { noCopy } from "./version.ts";

/** A turn, as the list that its changes are added to. */
type Turn = FileChange[];

const observers = new Map<string, Observer>();

export class Observer {
  #tree: Tree | "failed" | undefined;
  #queue: Promise<void> = Promise.resolve();
  readonly #turns = new Set<Turn>();
  /** A turn is here once for each of its commands that is running. */
  readonly #running: Turn[] = [];
  /** Paths that file tools are writing, and record for themselves. */
  readonly #writing = new Set<string[]>();

  /** Every turn that joins must `leave`. */
  static join(root: string, turn: Turn): Observer {
    const observer = observers.get(root) ?? new Observer(root);
    observers.set(root, observer);
    observer.#turns.add(turn);
    return observer;
  }

  private constructor(private readonly root: string) {}

  async command<T>(turn: Turn, run: () => Promise<T>): Promise<T> {
    await this.#look(() => this.#running.push(turn));
    try {
      return await run();
    } finally {
      await this.#look(() => this.#running.splice(this.#running.indexOf(turn), 1));
      if (this.#tree === "failed") turn.push({ path: `${this.root}/`, before: noCopy("failed"), after: null });
    }
  }

  /** Keeps a file tool's writes from being laid to a command that runs at the same time. */
  async writing<T>(paths: string[], write: () => Promise<T>): Promise<T> {
    if (this.#running.length) await this.#look();
    this.#writing.add(paths);
    try {
      return await write();
    } finally {
      await this.#queue;
      if (this.#running.length) await this.#look();
      this.#writing.delete(paths);
    }
  }

  async leave(turn: Turn): Promise<void> {
    await this.#queue;
    this.#turns.delete(turn);
    if (this.#turns.size) return;
    if (observers.get(this.root) === this) observers.delete(this.root);
    this.#stop();
  }

  /** `then` runs before any later look. */
  #look(then?: () => void): Promise<void> {
    return (this.#queue = this.#queue.then(async () => {
      try {
        if (this.#tree !== "failed") await this.#attribute(this.#tree);
      } catch (error) {
        log("WARN", `Undo will not cover this turn's commands: ${messageOf(error)}`);
        this.#stop();
      }
      then?.();
    }));
  }

  async #attribute(tree: Tree | undefined): Promise<void> {
    tree ??= this.#tree = await (await import("./tree.ts")).Tree.open(this.root);
    const turns = new Set(this.#running);
    const changes = await tree.refresh(turns.size > 0);
    const written = new Set([...this.#writing].flat());
    for (const change of changes) {
      if (written.has(change.path)) continue;
      for (const turn of turns) turn.push(turns.size > 1 ? { ...change, before: noCopy("shared") } : change);
    }
  }

  #stop(): void {
    if (this.#tree !== "failed") this.#tree?.close();
    this.#tree = "failed";
  }
}
