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

/** Objects merge deeply, and anything else is replaced, except by undefined. Neither argument changes. */
export function mergeValues<T>(base: T, over: T): T {
  if (!isObject(base) || !isObject(over)) return over === undefined ? base : over;
  const merged: Record<string, unknown> = { ...base };
  for (const [key, value] of Object.entries(over)) {
    if (value !== undefined && key !== "__proto__") merged[key] = mergeValues(own(base, key), value);
  }
  return merged as T;
}

/** One object made of any number, of which the later win. */
export const merge = <T extends object>(...layers: (T | undefined)[]): T =>
  layers.reduce<T>((merged, layer) => (layer ? mergeValues(merged, layer) : merged), {} as T);

/** A copy of plain data with every string changed. Keys stay as they are. */
export function mapStrings<T>(value: T, change: (text: string) => string): T {
  if (typeof value === "string") return change(value) as T;
  if (Array.isArray(value)) return value.map((item: unknown) => mapStrings(item, change)) as T;
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, change)])) as T;
}

/** A record's entry under a name that came from outside, such as `constructor`. */
export const own = <T>(record: Record<string, T> | undefined, name: string): T | undefined =>
  record && Object.hasOwn(record, name) ? record[name] : undefined;
