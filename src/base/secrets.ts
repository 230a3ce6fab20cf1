/** Shorter keys are placeholders such as `ollama`, and masking them would mangle ordinary text. */
const SHORTEST = 12;

export const MASK = "[redacted]";

const secrets = new Set<string>();

/** Notes a key that skiff holds, so that `mask` hides it from then on. */
export function keepSecret(value: string | undefined): void {
  if (value && value.length >= SHORTEST) secrets.add(value);
}

export function mask(text: string): string {
  for (const secret of secrets) if (text.includes(secret)) text = text.replaceAll(secret, MASK);
  return text;
}

/** A copy of plain data with every string masked. */
export function maskDeep<T>(value: T): T {
  if (typeof value === "string") return mask(value) as T;
  if (Array.isArray(value)) return value.map(maskDeep) as T;
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, maskDeep(item)])) as T;
}
