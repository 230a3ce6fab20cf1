// Numbers as people read them.
import { cacheShare, totalTokens } from "../agent/transcript.ts";
import type { Charge, Usage } from "../model/types.ts";

export function count(n: number): string {
  if (n < 1000) return String(n);
  return n < 999_950 ? `${(n / 1e3).toFixed(1)}k` : `${(n / 1e6).toFixed(1)}M`;
}

export const dollars = (cost: number): string => `$${cost.toFixed(cost > 0 && cost < 0.01 ? 4 : 2)}`;

type Cost = Pick<Charge, "cost" | "unpriced">;

/** A cost of which some or all is unknown never reads as a plain amount. */
export function costText({ cost, unpriced }: Cost): string {
  if (!unpriced) return dollars(cost);
  return cost > 0 ? `${dollars(cost)} + unknown` : "cost unknown";
}

export const totalCostText = ({ totalCost: cost, unpriced }: { totalCost: number; unpriced?: true }): string =>
  costText({ cost, unpriced });

/** The same for JSON, where `cost` is null if none of it is known. */
export const costFields = ({ cost, unpriced }: Cost): { cost: number | null; unpriced?: true } => ({
  cost: unpriced && !cost ? null : cost,
  unpriced,
});

/** A replacer for `JSON.stringify` that does so for every cost in a report. */
export const withUnknownCosts = (_key: string, value: unknown): unknown =>
  (value as Cost | null)?.unpriced ? { ...(value as Cost), ...costFields(value as Cost) } : value;

export const percent = (share: number): string => `${Math.round(share * 100)}%`;

export const megabytes = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(1)} MB`;

export function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  return seconds < 60 ? `${(ms / 1000).toFixed(1)}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

/** In whole seconds, for a clock that runs. */
export function timeSince(start: number): string {
  const ms = Math.max(Date.now() - start, 0);
  return ms < 59_500 ? `${Math.round(ms / 1000)}s` : duration(ms);
}

export const tokens = (usage: Usage): string =>
  `${count(totalTokens(usage))} tokens${usage.cacheRead ? ` (${percent(cacheShare(usage))} cached)` : ""}`;

/** As in `2026-03-09 14:05`. */
export const localTime = (time: number): string =>
  new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace("T", " ");

const UNITS = [
  [86_400_000, "d"],
  [3_600_000, "h"],
  [60_000, "m"],
] as const;

export function ago(time: number): string {
  const passed = Date.now() - time;
  const unit = UNITS.find(([length]) => passed >= length);
  return unit ? `${Math.floor(passed / unit[0])}${unit[1]} ago` : "just now";
}
