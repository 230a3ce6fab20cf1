import { merge as mergeTwo } from "../config/tree.ts";

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** The value of a JSON text, or undefined if it is not one. */
export function parseJSON(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Later layers win, as in config. */
export const merge = <T extends object>(...layers: (T | undefined)[]): T =>
  layers.reduce<T>((merged, layer) => (layer ? mergeTwo(merged, layer) : merged), {} as T);

/** A record's entry under a name that came from outside, such as `constructor`. */
export const own = <T>(record: Record<string, T> | undefined, name: string): T | undefined =>
  record && Object.hasOwn(record, name) ? record[name] : undefined;
