// What a directory's extensions keep from one config to the next, and share between its trusted and untrusted config.
import type { McpServer } from "../config/schema.ts";
import type { ExtensionChange } from "./controls.ts";

/** Long enough for a changed config to be loaded and to claim what it still wants. */
const LINGER_MS = 5000;

export interface Closable {
  close(): Promise<void>;
}

interface Entry {
  slot: string;
  value: Closable;
  users: Set<object>;
  linger?: Timer;
}

export class Site {
  /** MCP servers added at run time. `undefined` hides a configured one. */
  readonly added = new Map<string, McpServer | undefined>();
  private readonly entries = new Map<string, Entry>();
  private readonly closing = new Set<Promise<void>>();

  constructor(
    readonly directory: string,
    readonly notify: (message: string) => void,
    readonly changed: (kind: ExtensionChange["kind"], name: string) => void,
  ) {}

  /** The one thing in `slot` with these settings, kept until all its users have left. A user holds one thing in a slot. */
  claim<T extends Closable>(user: object, slot: string, settings: unknown, make: () => T): T {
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

  leave(user: object): void {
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
