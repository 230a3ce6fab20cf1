// Values that live outside the components, and redraw those that read them.
import { useLayoutEffect, useReducer } from "preact/hooks";
import { attempt } from "../../base/attempt.ts";

export class Store<T> {
  private readonly listeners = new Set<() => void>();
  private frame = 0;

  constructor(private current: T) {}

  get value(): T {
    return this.current;
  }

  set value(next: T) {
    this.current = next;
    for (const listener of this.listeners) listener();
  }

  /** For a value that was changed in place. However often that happens, it is drawn once a frame. */
  touch(): void {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      for (const listener of this.listeners) listener();
    });
  }

  subscribe(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, redraw] = useReducer((count: number, _: void) => count + 1, 0);
  useLayoutEffect(() => store.subscribe(redraw), [store]);
  return store.value;
}

const saved = new Map<string, Store<unknown>>();

/** A store that this browser keeps for this origin. Where storage is full or switched off, it lasts until a reload. */
export function savedStore<T>(name: string, initial: T): Store<T> {
  const key = `skiff:${name}`;
  if (saved.has(key)) return saved.get(key) as Store<T>;
  const store = new Store(attempt(() => JSON.parse(localStorage.getItem(key)!) as T | null) ?? initial);
  store.subscribe(() => {
    const text = JSON.stringify(store.value);
    attempt(() => {
      localStorage.removeItem(key);
      if (text !== JSON.stringify(initial)) localStorage.setItem(key, text);
    });
  });
  saved.set(key, store);
  return store;
}
