import { RequestError } from "@agentclientprotocol/sdk";
import { messageOf, Problem } from "../base/errors.ts";
import { log } from "../base/log.ts";
import { mask } from "../base/secrets.ts";

const INTERNAL = RequestError.internalError().code;

const CODES: Record<Problem["kind"], number> = {
  "not-found": RequestError.resourceNotFound().code,
  invalid: RequestError.invalidParams().code,
  config: RequestError.invalidParams().code,
  busy: INTERNAL,
  storage: INTERNAL,
};

/** The SDK would hide any error but its own behind the words "Internal error". */
export async function explained<T>(work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof RequestError) throw error;
    if (error instanceof Problem) throw new RequestError(CODES[error.kind], mask(error.message));
    log("ERROR", (error as Error).stack ?? messageOf(error));
    throw new RequestError(INTERNAL, mask(messageOf(error)));
  }
}
