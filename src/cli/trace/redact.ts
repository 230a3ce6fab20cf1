// Keys that skiff holds are masked wherever they stand. These catch the rest by their place: short ones, and tokens
// that a provider's package fetched for itself.
import { keepSecret, MASK, mask, maskDeep } from "../../base/secrets.ts";
import { isObject, parseJSON } from "../../model/json.ts";

const SECRET_HEADER = /auth|key|token|secret|password|cookie|signature|credential/i;
const SECRET_FIELD = /(api.?key|auth|authorization|token|secret|password|credentials?)$|^key$/i;
const PLAIN_QUERY = ["api-version", "alt"];

export function redactHeaders(headers: Headers): Record<string, string> {
  const isSecret = (name: string) => SECRET_HEADER.test(name) && !/rate-?limit/.test(name);
  return Object.fromEntries([...headers].map(([name, value]) => [name, isSecret(name) ? MASK : mask(value)]));
}

export function redactUrl(address: string): string {
  const { origin, pathname, searchParams } = new URL(address);
  const query = [...searchParams].map(([name, value]) => `${name}=${PLAIN_QUERY.includes(name) ? value : MASK}`);
  return mask(origin + pathname + (query.length ? `?${query.join("&")}` : ""));
}

/** So that a server which repeats a request's credentials in its answer gets them masked too. */
export function noteCredentials(address: string, headers: Headers): void {
  keepSecret(headers.get("authorization")?.replace(/^(Bearer|Basic) /, ""));
  for (const [name, value] of new URL(address).searchParams) if (SECRET_FIELD.test(name)) keepSecret(value);
}

export function redactBody(text: string): unknown {
  const body = parseJSON(text);
  if (!isObject(body)) return mask(text);
  for (const [name, value] of Object.entries(body))
    if (typeof value === "string" && SECRET_FIELD.test(name)) body[name] = MASK;
  return maskDeep(body);
}

/** Keys are ASCII, and latin1 gives every other byte back as it was. */
export const redactBytes = (bytes: Buffer): Buffer => Buffer.from(mask(bytes.toString("latin1")), "latin1");
