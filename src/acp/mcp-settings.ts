import type { McpServer } from "@agentclientprotocol/sdk";
import type { McpServer as ServerSettings } from "../config/schema.ts";

/** An editor's MCP server, as config would give it. */
export function settingsOf(server: McpServer): ServerSettings {
  const record = (pairs: { name: string; value: string }[]) =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  return "url" in server
    ? { type: "remote", url: server.url, headers: record(server.headers) }
    : { type: "local", command: [server.command, ...server.args], environment: record(server.env) };
}
