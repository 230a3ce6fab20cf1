// A directory's running MCP and language servers. They outlive a reload of config, and serve its trusted and untrusted form.
import type { McpServer } from "../config/schema.ts";
import type { ExtensionChange, McpSignIn } from "./controls.ts";

/** How long an unused server keeps running, so that a reloaded config can claim it again. */
const LINGER_MS = 5000;

/** Receives one MCP or language server's warnings and changes of status. */
export interface ServerObserver {
  notify(message: string): void;
  changed(): void;
}

interface Closable {
  close(): Promise<void>;
}

/** Returns the server in `slot` that has these settings. It is made if there is none, and kept while any config claims it. */
export type Claim = <T extends Closable>(slot: string, settings: unknown, make: () => T) => T;

interface SharedServer {
  slot: string;
  value: Closable;
  users: Set<object>;
  linger?: Timer;
}

export class SharedServers {
  /** MCP servers added at run time. `undefined` hides a configured one. */
  readonly added = new Map<string, McpServer | undefined>();
  /** MCP servers that were connected or disconnected at run time. */
  readonly switched = new Map<string, boolean>();
  /** The latest login to each MCP server, which may still be under way. */
  readonly signIns = new Map<string, McpSignIn>();
  private readonly entries = new Map<string, SharedServer>();
  private readonly closing = new Set<Promise<void>>();

  constructor(
    readonly directory: string,
    readonly notify: (message: string) => void,
    readonly changed: (kind: ExtensionChange["kind"], name: string) => void,
  ) {}

  /** Registers one config as a user. A server that it claims after leaving keeps running only if another config uses it. */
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
      // The old server ends at once, because its successor may want the same port or lock.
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
