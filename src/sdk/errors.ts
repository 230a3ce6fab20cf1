import type { Spent } from "./types.ts";

export type FailureKind =
  | "auth"
  | "billing"
  | "quota"
  | "rate-limit"
  | "model-unavailable"
  /** The time limit, or a provider that went silent. */
  | "timeout"
  | "aborted"
  /** Bad options or config, a wrong identity, or a request that the provider will never take. */
  | "invalid-config"
  /** A server error or a broken connection, after retries; or skiff's process died. */
  | "transient"
  /** The limit on steps or on cost. */
  | "limit"
  /** No whole answer: it was cut off or filtered, or the model went in circles or kept missing the schema. */
  | "incomplete"
  | "internal";

export class SkiffError extends Error {
  override readonly name = "SkiffError";
  readonly kind: FailureKind;
  /** The provider's HTTP status. */
  readonly status?: number;
  /** When the provider said to come back. */
  readonly resetAt?: Date;
  /** What had been used by then, if the work had begun. */
  readonly spent?: Spent;

  constructor(kind: FailureKind, message: string, more: { status?: number; resetAt?: number; spent?: Spent } = {}) {
    super(message);
    this.kind = kind;
    this.status = more.status;
    this.resetAt = more.resetAt === undefined ? undefined : new Date(more.resetAt);
    this.spent = more.spent;
  }
}

const KINDS: Record<string, FailureKind> = {
  auth: "auth",
  billing: "billing",
  quota: "quota",
  "rate-limit": "rate-limit",
  unavailable: "model-unavailable",
  timeout: "timeout",
  aborted: "aborted",
  declined: "aborted",
  config: "invalid-config",
  rejected: "invalid-config",
  transient: "transient",
  limit: "limit",
  overflow: "incomplete",
  length: "incomplete",
  filtered: "incomplete",
  loop: "incomplete",
  structured: "incomplete",
};

/** The class that a host acts on, for skiff's finer one. */
export const failureKind = (kind = ""): FailureKind => KINDS[kind] ?? "internal";

export const aborted = (spent?: Spent): SkiffError => new SkiffError("aborted", "The work was aborted.", { spent });
