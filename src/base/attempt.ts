/** Runs an operation that may well fail, as on a file that is missing. A failure gives `undefined`. */
export function attempt<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch {
    return undefined;
  }
}
