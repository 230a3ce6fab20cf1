// How long a provider asks to be left alone, in any of the ways in which they say it.
import type { ModelErrorKind } from "./error.ts";

const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** Reads `1m30.5s`, `250ms` or `2 seconds`. */
function duration(text = ""): number | undefined {
  const pieces = [...text.matchAll(/(\d+(?:\.\d+)?) ?(ms|millis|s|m|h)/g)];
  if (!pieces.length) return undefined;
  return pieces.reduce((sum, [, amount, unit]) => sum + Number(amount) * (UNITS[unit!] ?? 1), 0);
}

/** Reads a wait or a moment: seconds, an epoch in seconds or milliseconds, a duration or a date. */
export function waitOf(text: string | undefined, now: number): number | undefined {
  if (!text) return undefined;
  const number = Number(text);
  if (number >= 1e12) return number - now;
  if (Number.isFinite(number)) return number * 1000 - (number >= 1e9 ? now : 0);
  if (/^[\d.]+ ?[a-z]/.test(text)) return duration(text);
  const date = Date.parse(text);
  return Number.isNaN(date) ? undefined : date - now;
}

export function retryAfter(kind: ModelErrorKind, headers: Record<string, string>, body: string): number | undefined {
  // A date is measured against the server's clock only when ours is plainly off, since `date` drops the milliseconds.
  const theirs = Date.parse(headers.date ?? "");
  const now = Math.abs(theirs - Date.now()) > 5000 ? theirs : Date.now();
  const exact = Number.parseFloat(headers["retry-after-ms"] ?? headers["x-ms-retry-after-ms"] ?? "");
  let wait = Number.isFinite(exact) ? exact : waitOf(headers["retry-after"], now);
  if (kind === "rate-limit") {
    wait ??= duration(/(?:"retryDelay": ?"|(?:try again|retry) (?:in|after) )((?:[\d.]+ ?[a-z]+)+)/i.exec(body)?.[1]);
    wait ??= waitOf(headers["x-ratelimit-reset"] ?? headers["x-rate-limit-reset"], now);
  }
  return wait === undefined ? undefined : Math.max(0, Math.ceil(wait));
}
