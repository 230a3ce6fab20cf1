/** One file's change. `before` and `after` name contents in the checkpoint store; null means no file. */
export interface FileChange {
  /** Absolute. A folder's ends in `/`. */
  path: string;
  before: string | null;
  after: string | null;
}

export interface FileDiff {
  /** Relative to the project's root. */
  file: string;
  patch: string;
  additions: number;
  deletions: number;
  status: "added" | "modified" | "deleted";
}

export interface Restored {
  /** What was written, as changes, so that reversing them is a redo. */
  applied: FileChange[];
  /** Files left as they are, each with the reason in words. */
  kept: { path: string; reason: string }[];
}

/** Notes what the agent changes during one turn, its subagents included. It does no work until something may change. */
export interface Tracker {
  /** Runs `change`, which writes or deletes these files and no others. */
  files<T>(paths: string[], change: () => Promise<T>): Promise<T>;
  /** Runs a command that may change anything. */
  command<T>(run: () => Promise<T>): Promise<T>;
  /** The changes known since the last call, oldest first. It is called after each step, and costs nothing. */
  take(): FileChange[];
  /** The same at the turn's end, after any last look at the tree. */
  finish(): Promise<FileChange[]>;
}

/** How much of a tool's output the model gets. */
export interface OutputLimits {
  maxLines: number;
  maxBytes: number;
}
