import type { Config } from "../../config/types.ts";
import type { FileChange, Tracker } from "../../workspace/types.ts";

export const untracked: Pick<Tracker, "files" | "command"> = {
  files: (_, change) => change(),
  command: (run) => run(),
};

/** A run's tracker of changes: a new one for each turn, and none until something may change. */
export class TurnTracker {
  private loading?: Promise<Tracker>;
  private tracker?: Tracker;

  /** What tools use. With `snapshot: false` in config it notes nothing. */
  for({ place, settings }: Config): Pick<Tracker, "files" | "command"> {
    if (settings.snapshot === false) return untracked;
    const load = () =>
      (this.loading ??= import("../../workspace/checkpoints/tracker.ts").then(
        ({ createTracker }) => (this.tracker = createTracker(place)),
      ));
    return {
      files: async (paths, change) => (await load()).files(paths, change),
      command: async (run) => (await load()).command(run),
    };
  }

  take(): FileChange[] {
    return this.tracker?.take() ?? [];
  }

  async finish(): Promise<FileChange[]> {
    const { loading } = this;
    this.loading = undefined;
    this.tracker = undefined;
    return (await loading)?.finish() ?? [];
  }
}
