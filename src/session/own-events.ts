// The events that neither of OpenCode's APIs nor the Agent Client Protocol has a counterpart for.
import type { SessionEvent } from "./events.ts";

const TYPES = [
  "ask.refused",
  "check.started",
  "copied",
  "folded",
  "job.ended",
  "job.started",
  "jobs.reported",
  "landed",
  "landing.undone",
  "pruned",
  "revert.lifting",
  "system.amended",
  "system.fixed",
  "work.measured",
] as const;

export const isSkiffsOwn = (event: SessionEvent): event is SessionEvent & { type: (typeof TYPES)[number] } =>
  (TYPES as readonly string[]).includes(event.type);
