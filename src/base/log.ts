import { writeSync } from "node:fs";
import { mask } from "./secrets.ts";
import { printable } from "./text.ts";

const LEVELS = ["DEBUG", "INFO", "WARN", "ERROR"] as const;
export type Level = (typeof LEVELS)[number];

let lowest: number = LEVELS.length;

export function printLogs(level: Level): void {
  lowest = LEVELS.indexOf(level);
}

/** Writes to stderr under `--print-logs`. There is no log file: sessions are the record. */
export function log(level: Level, message: string): void {
  if (LEVELS.indexOf(level) < lowest) return;
  writeSync(2, `${new Date().toISOString()} ${level} ${printable(mask(message))}\n`);
}
