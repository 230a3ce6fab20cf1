// OAuth logins to MCP servers: a private file for each, so that two logins at once cannot lose either.
import type { StoredOAuthClientInformation, StoredOAuthTokens } from "@modelcontextprotocol/client";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../../base/attempt.ts";
import { replaceFile } from "../../base/io.ts";
import { paths } from "../../base/paths.ts";
import { keepSecret } from "../../base/secrets.ts";
import type { McpServer } from "../../config/schema.ts";
import { digest } from "../../config/trust.ts";

const FOLDER = join(paths.data, "mcp-logins");

export type Remote = Extract<McpServer, { type: "remote" }>;

export interface OAuthLogin {
  client?: StoredOAuthClientInformation;
  tokens?: StoredOAuthTokens;
  /** When the access token ends, in ms since 1970. */
  expires?: number;
}

/** A server that config gives a credential of its own is never asked for another. */
export const usesOAuth = (settings: McpServer): settings is Remote =>
  settings.type === "remote" &&
  settings.oauth !== false &&
  !Object.keys(settings.headers ?? {}).some((name) => name.toLowerCase() === "authorization");

const short = (text: string) => digest(text).slice(0, 24);

/** A login is stored by name and address, so that a token never follows a name to another server. */
const fileOf = (name: string, url: string) => join(FOLDER, `${short(name)}-${short(url)}.json`);

function kept(login: OAuthLogin): OAuthLogin {
  const { tokens, client } = login;
  [tokens?.access_token, tokens?.refresh_token, tokens?.id_token, client?.client_secret].forEach((token) =>
    keepSecret(token, "mcp-login"),
  );
  return login;
}

/** A missing or damaged record is no login. */
export const readLogin = (name: string, url: string): OAuthLogin =>
  attempt(() => kept(JSON.parse(readFileSync(fileOf(name, url), "utf8")) as OAuthLogin)) ?? {};

export function saveLogin(name: string, url: string, login: OAuthLogin): void {
  replaceFile(fileOf(name, url), JSON.stringify(kept(login)));
}

/** With no `url`, this removes the server's logins at every address. It returns whether there was one. */
export function removeLogin(name: string, url?: string): boolean {
  const all = existsSync(FOLDER) ? readdirSync(FOLDER).map((file) => join(FOLDER, file)) : [];
  const files = all.filter((file) => (url ? file === fileOf(name, url) : file.startsWith(join(FOLDER, short(name)))));
  for (const file of files) rmSync(file);
  return files.length > 0;
}

export function loginState(name: string, url: string): "logged in" | "expired" | "not logged in" {
  const { tokens, expires = Infinity } = readLogin(name, url);
  if (!tokens) return "not logged in";
  return expires < Date.now() && !tokens.refresh_token ? "expired" : "logged in";
}
