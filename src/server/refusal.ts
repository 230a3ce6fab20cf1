import { messageOf, Problem } from "../base/errors.ts";
import { log } from "../base/log.ts";
import { NoSuchSession } from "../session/state.ts";

export interface Details {
  /** The part of the request that is at fault. */
  source?: "Params" | "Query" | "Payload";
  /** Sent as it is, in place of the API's usual error shape. */
  body?: object;
  /** A finer tag and its fields, for an API whose errors have tags. */
  tagged?: { _tag: string } & Record<string, unknown>;
}

/** An error reply. Each API gives it a shape of its own. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly details: Details = {},
  ) {
    super(message);
  }
}

/** A refusal that has the same tagged body in both APIs. */
export const tagged = (status: number, _tag: string, message: string, fields?: object): Refusal =>
  new Refusal(status, message, { body: { _tag, message, ...fields } });

export const notFound = (what: string, message: string, fields: object): Refusal =>
  tagged(404, `${what}NotFoundError`, message, fields);

const STATUS: Record<Problem["kind"], number> = {
  invalid: 400,
  config: 400,
  "not-found": 404,
  busy: 409,
  storage: 500,
};

/** For a `catch`: it rethrows a `Problem` as the refusal that `translate` gives, if any, and all else as it is. */
export const translating =
  (translate: (problem: Problem) => Refusal | false) =>
  (error: unknown): never => {
    throw (error instanceof Problem && translate(error)) || error;
  };

/** A model, file or command that does not exist is a fault of the body. A 404 would tell a host that the session is gone. */
export const asBadBody = translating((problem) => {
  const isOfBody = !(problem instanceof NoSuchSession) && problem.kind !== "busy" && problem.kind !== "storage";
  return isOfBody && new Refusal(400, problem.message, { source: "Payload" });
});

export function refusalOf(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof Problem) return new Refusal(STATUS[error.kind], error.message);
  log("ERROR", `A request failed: ${(error as Error).stack ?? messageOf(error)}`);
  return new Refusal(500, `skiff failed: ${messageOf(error)}. With --print-logs it shows where.`);
}
