/** One source for many listeners. It runs only from the first one's coming to the last one's going. */
export class FanOut<T> {
  private readonly listeners = new Set<(item: T) => void>();
  private stops?: (() => void)[];

  /** `start` returns what ends each of its subscriptions. */
  constructor(private readonly start: () => (() => void)[]) {}

  get hasListeners(): boolean {
    return this.listeners.size > 0;
  }

  subscribe(listener: (item: T) => void): () => void {
    this.listeners.add(listener);
    this.stops ??= this.start();
    return () => {
      if (!this.listeners.delete(listener) || this.hasListeners) return;
      for (const stop of this.stops!) stop();
      this.stops = undefined;
    };
  }

  send(item: T): void {
    for (const listener of this.listeners) listener(item);
  }
}
