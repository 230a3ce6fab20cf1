/** A failure whose message tells the user, or the model, the cause and what to do. Anything else is a bug. */
export class Problem extends Error {
  constructor(
    message: string,
    readonly kind: "invalid" | "config" | "not-found" | "busy" | "storage" = "invalid",
  ) {
    super(message);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The `code` of a system error, such as `ENOENT`. */
export const codeOf = (error: unknown): string | undefined => (error as { code?: string } | undefined)?.code;
