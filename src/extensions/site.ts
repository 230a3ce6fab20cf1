// What a directory's extensions keep from one config to the next, and share between its trusted and untrusted config.
import type { McpServer } from "../config/schema.ts";
import type { ExtensionChange } from "./controls.ts";

/** Long enough for a changed config to be loaded and to claim what it still wants. */
const LINGER_MS = 5000;

/** Whom one MCP or language server tells of its troubles, and of a change in its status. */
export interface Observer {
  notify(message: string): void;
  changed(): void;
}

interface Closable {
  close(): Promise<void>;
}

/** The one thing in `slot` that has these settings. It is made if there is none, and kept while anyone claims it. */
export type Claim = <T extends Closable>(slot: string, settings: unknown, make: () => T) => T;

interface Entry {
  slot: string;
  value: Closable;
  users: Set<object>;
  linger?: Timer;
}

export class Site {
  /** MCP servers added at run time. `undefined` hides a configured one. */
  readonly added = new Map<string, McpServer | undefined>();
  /** MCP servers that were connected or disconnected at run time. */
  readonly switched = new Map<string, boolean>();
  private readonly entries = new Map<string, Entry>();
  private readonly closing = new Set<Promise<void>>();

  constructor(
    readonly directory: string,
    readonly notify: (message: string) => void,
    readonly changed: (kind: ExtensionChange["kind"], name: string) => void,
  ) {}

  /** For one config. What it claims after it has left is kept only for others. */
  join(): { claim: Claim; leave: () => void } {
    const user = { left: false };
    return {
      claim: (slot, settings, make) => {
        const value = this.claim(user, slot, settings, make);
        if (user.left) this.leave(user);
        return value;
      },
      leave: () => {
        user.left = true;
        this.leave(user);
      },
    };
  }

  /** What is running in the slots whose names start with `prefix`. */
  held<T extends Closable>(prefix: string): T[] {
    const entries = [...this.entries.values()].filter(({ slot }) => slot.startsWith(prefix));
    return entries.map(({ value }) => value as T);
  }

  private claim<T extends Closable>(user: object, slot: string, settings: unknown, make: () => T): T {
    const key = JSON.stringify([slot, settings]);
    for (const [other, entry] of this.entries) {
      if (entry.slot !== slot || other === key) continue;
      entry.users.delete(user);
      // At once, since its successor may want the same port or lock.
      if (!entry.users.size) void this.end(other);
    }
    const entry = this.entries.get(key) ?? { slot, value: make(), users: new Set() };
    this.entries.set(key, entry);
    clearTimeout(entry.linger);
    entry.users.add(user);
    return entry.value as T;
  }

  private leave(user: object): void {
    for (const [key, entry] of this.entries) {
      if (entry.users.delete(user) && !entry.users.size)
        entry.linger = setTimeout(() => void this.end(key), LINGER_MS).unref();
    }
  }

  /** Ends whatever is in a slot, whoever uses it. */
  async clear(slot: string): Promise<void> {
    await Promise.all([...this.entries].flatMap(([key, entry]) => (entry.slot === slot ? this.end(key) : [])));
  }

  async close(): Promise<void> {
    await Promise.all([...this.closing, ...[...this.entries.keys()].map((key) => this.end(key))]);
  }

  private end(key: string): Promise<void> {
    const { value, linger } = this.entries.get(key)!;
    clearTimeout(linger);
    this.entries.delete(key);
    const closed = value.close().finally(() => this.closing.delete(closed));
    this.closing.add(closed);
    return closed;
  }
}
