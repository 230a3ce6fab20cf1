import { isObject } from "../base/json.ts";
import { MASK, mask } from "../base/secrets.ts";
import { SECRET_NAME } from "./layer.ts";
import type { Settings } from "./schema.ts";
import type { Config } from "./types.ts";

/** The merged settings, fit to be shown or served. */
export const redactedSettings = ({ settings }: Config): Settings => redact(settings);

/** A copy without credentials: those under a telling name, those in a URL or after a flag, and every key that skiff holds. */
export function redact<T>(value: T, name = ""): T {
  // Here the names are tools and patterns, such as `*.key`.
  if (name === "permission") return value;
  if (typeof value === "string") return (value && SECRET_NAME.test(name) ? MASK : mask(redactInline(value))) as T;
  if (Array.isArray(value)) {
    const flagBefore = (at: number) => (/^--[\w-]+$/.test(String(value[at - 1])) ? String(value[at - 1]) : "");
    return value.map((item: unknown, at) => redact(item, flagBefore(at))) as T;
  }
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, redact(item, key)])) as T;
}

function redactInline(text: string): string {
  return text
    .replace(/(:\/\/[^\s/:@]*:)[^\s/@]+@/g, `$1${MASK}@`)
    .replace(/((?:^|[?&])[\w-]+)=[^&\s]+/g, (pair, name: string) =>
      SECRET_NAME.test(name) ? `${name}=${MASK}` : pair,
    );
}
