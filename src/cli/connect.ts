// Connects to the server that a command line names.
import { Problem } from "../base/errors.ts";
import { keepSecret } from "../base/secrets.ts";
import { bypassProxyForLoopback } from "../base/network.ts";
import { USER_AGENT, VERSION } from "../base/version.ts";
import { connect, type ConnectOptions, type Remote } from "../client/connect.ts";
import { USERNAME } from "../client/protocol.ts";
import { decoded } from "../server/input.ts";

export function connectTo(address: string, given: Partial<ConnectOptions>): Promise<Remote> {
  const url = URL.parse(address.includes("://") ? address : `http://${address}`);
  if (!url || !/^https?:$/.test(url.protocol))
    throw new Problem("That is not a server's address. Give one such as http://127.0.0.1:4096.");
  const { OPENCODE_SERVER_USERNAME, OPENCODE_SERVER_PASSWORD, OPENCODE_PASSWORD } = process.env;
  const username = given.username || decoded(url.username) || OPENCODE_SERVER_USERNAME || USERNAME;
  const password = given.password || decoded(url.password) || OPENCODE_PASSWORD || OPENCODE_SERVER_PASSWORD;
  keepSecret(password);
  // A proxy would be shown the password, and has another loopback.
  const requestOptions = { headers: { "user-agent": USER_AGENT }, ...bypassProxyForLoopback(url) };
  const endpoint = { address: url.origin + url.pathname.replace(/\/+$/, ""), username, password, requestOptions };
  return connect({ ...given, ...endpoint, version: VERSION });
}
