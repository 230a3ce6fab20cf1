export type Subscribe<T> = (listener: (item: T) => void) => () => void;

/** One source for many listeners. It is started for the first and stopped after the last, so nobody works for nobody. */
export function fanOut<T>(source: Subscribe<T>): Subscribe<T> {
  const listeners = new Set<(item: T) => void>();
  let stop: (() => void) | undefined;
  return (listener) => {
    listeners.add(listener);
    stop ??= source((item) => listeners.forEach((each) => each(item)));
    return () => {
      if (!listeners.delete(listener) || listeners.size) return;
      stop?.();
      stop = undefined;
    };
  };
}
