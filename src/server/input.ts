// Reads and validates what a request brings.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import * as v from "valibot";
import { attempt } from "../base/attempt.ts";
import { messageOf } from "../base/errors.ts";
import { MEGABYTE, readAtMost } from "../base/io.ts";
import type { Place } from "../base/paths.ts";
import { clip } from "../base/text.ts";
import { findPlace } from "../config/place.ts";
import { type Details, Refusal } from "./refusal.ts";

export const BODY_LIMIT = 64 * MEGABYTE;
/** What is stored must be written and read again, by code that recurses. */
const DEEPEST = 200;

const NOUNS = { Params: "path", Query: "query", Payload: "body" };

export function validate(schema: v.GenericSchema, value: unknown, source: NonNullable<Details["source"]>): unknown {
  // An object schema would take an array as an object with none of its fields.
  if (Array.isArray(value) && schema.type !== "array")
    throw new Refusal(400, `The request's ${NOUNS[source]} must be an object, not an array.`, { source });
  const result = v.safeParse(schema, value, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  const field = v.getDotPath(issue);
  const fault = field && issue.input === undefined ? "is missing" : `is wrong. ${clip(issue.message, 300)}`;
  throw new Refusal(400, `${field ? `"${field}" in the` : "The"} request's ${NOUNS[source]} ${fault}.`, { source });
}

export function readQuery(query: URLSearchParams): Record<string, unknown> {
  const entries = [...query.keys()].map((name) => {
    const all = query.getAll(name);
    return [name, all.length > 1 ? all : all[0]] as const;
  });
  return Object.fromEntries(entries);
}

export async function readBody(request: Request): Promise<unknown> {
  const text = await boundedText(request);
  let body: unknown;
  try {
    body = text ? JSON.parse(text) : {};
  } catch (error) {
    throw new Refusal(400, `The request's body is not JSON: ${clip(messageOf(error), 200)}.`, { source: "Payload" });
  }
  if (deeperThan(DEEPEST, body))
    throw new Refusal(400, `The request's body is over the limit of ${DEEPEST} levels. Flatten it.`, {
      source: "Payload",
    });
  return body;
}

const deeperThan = (levels: number, value: unknown): boolean =>
  typeof value === "object" &&
  value !== null &&
  (!levels || Object.values(value).some((item) => deeperThan(levels - 1, item)));

/** A body is refused by its declared length before any of it is read, and otherwise as soon as it passes the limit. */
async function boundedText({ headers, body }: Request): Promise<string> {
  if (!body) return "";
  const bytes = Number(headers.get("content-length")) > BODY_LIMIT ? undefined : await readAtMost(body, BODY_LIMIT);
  if (!bytes) throw new Refusal(413, "The request's body is over the limit of 64 MB. Send a file: URL instead.");
  return new TextDecoder().decode(bytes);
}

/** A percent sign that starts no escape stands for itself. */
export const decoded = (text: string): string => attempt(() => decodeURIComponent(text)) ?? text;

/** The place that a request names, in a query parameter or else in the header. */
export function locate(base: string, parameter: string | null, header: string | null): Place {
  const named = parameter || decoded(header ?? "");
  // Some hosts encode it twice. A folder that really has such a name comes first.
  const path = resolve(base, existsSync(resolve(base, named)) ? named : decoded(named));
  if (path.includes("\0")) throw new Refusal(400, "A directory's name cannot hold NUL.", { source: "Query" });
  return findPlace(path);
}
