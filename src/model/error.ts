export type ModelErrorKind =
  | "auth"
  | "billing"
  | "quota"
  | "rate-limit"
  | "overflow"
  /** The provider does not have, or will not serve, this model. */
  | "unavailable"
  | "timeout"
  /** A server error, a failed connection or a broken stream. */
  | "transient"
  /** Any other refusal of the request. */
  | "rejected";

/** What is known of a failed attempt. Keys are masked in all of it. */
export interface ModelFailure {
  kind: ModelErrorKind;
  message: string;
  status?: number;
  /** Names in lower case. */
  headers?: Record<string, string>;
  body?: string;
  url?: string;
  retryAfterMs?: number;
}

export class ModelError extends Error {
  constructor(readonly failure: ModelFailure) {
    super(failure.message);
  }
}

export const isRetryable = (kind: string): boolean => ["rate-limit", "timeout", "transient"].includes(kind);
