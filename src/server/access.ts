// Who may use the server: the password, and the rules for Origin and Host that keep web pages out.
import { clip } from "../base/text.ts";
import { Refusal } from "./refusal.ts";

export interface Access {
  username: string;
  /** Without one, only programs on this machine are served. */
  password?: string;
  /** The web origins that may call it. */
  origins: string[];
}

export const isLoopback = (hostname: string): boolean =>
  /^(localhost|(::ffff:)?127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(hostname);

/** Returns the origin that the reply must name for a browser to hand it over. */
export function checkOrigin({ headers }: Request, { password, origins }: Access): string | undefined {
  const origin = headers.get("origin");
  const host = headers.get("host") ?? "";
  // A page whose own name was pointed at 127.0.0.1 sends no foreign Origin, but it cannot choose its Host.
  if (!password && !isLoopback(host.replace(/:\d+$/, "")))
    throw new Refusal(403, `With no password, the Host must be a loopback name, and "${clip(host, 100)}" is not.`);
  if (origin !== null && origins.includes(origin)) return origin;
  if (origin !== null && origin !== `http://${host}`)
    throw new Refusal(403, `The origin ${clip(origin, 100)} is not allowed. Name it with --cors to allow it.`);
  // A page's image or link sends no Origin at all.
  if (!password && /^(cross|same)-site$/.test(headers.get("sec-fetch-site") ?? ""))
    throw new Refusal(403, "A request from another web site is not allowed. Name its origin with --cors.");
  return undefined;
}

export function checkPassword({ headers }: Request, url: URL, { username, password }: Access): void {
  // An unescaped + in a query reads as a space.
  const token =
    url.searchParams.get("auth_token")?.replaceAll(" ", "+") ??
    /^Basic +(\S+)$/i.exec(headers.get("authorization") ?? "")?.[1];
  // Digests are compared, so that the time taken says nothing about the password.
  const digest = (bytes: Buffer) => Bun.SHA256.hash(bytes, "base64");
  if (token && digest(Buffer.from(token, "base64")) === digest(Buffer.from(`${username}:${password}`))) return;
  throw new Refusal(
    401,
    `The password is ${token ? "wrong" : "missing"}. Send it by HTTP Basic, as the user ${username}.`,
  );
}
