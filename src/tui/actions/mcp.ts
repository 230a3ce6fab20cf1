// Switching MCP servers on and off.
import { Problem } from "../../base/errors.ts";
import type { McpStatus } from "../../extensions/controls.ts";
import type { App } from "../app.ts";
import { pick } from "../panels/picker.ts";

export function mcpText(name: string, server: McpStatus): string {
  if (server.status === "failed") return `failed: ${server.error}`;
  if (server.status === "needs_auth") return `needs a login: run \`skiff mcp auth ${name}\``;
  return { connected: "connected", disabled: "off", pending: "not started yet" }[server.status];
}

export async function switchServer(app: App, query: string): Promise<void> {
  const { backend, conversation } = app;
  app.flash("Starting the MCP servers");
  const servers = await backend.mcpStatus({ ...conversation.scope, start: true }).finally(() => app.flash(""));
  const items = Object.entries(servers).map(([name, server]) => ({
    label: name,
    detail: mcpText(name, server),
    value: name,
  }));
  if (!items.length) throw new Problem("No MCP server is set up, or trusted, here. Add one with `skiff mcp add`.");
  const note = "Picking one connects it, or disconnects it, until skiff exits.";
  const name = await pick(app, { title: "MCP servers", note, items, query });
  if (!name) return;
  const on = servers[name]!.status !== "connected";
  app.flash(on ? `Connecting to ${name}` : "");
  const now = await backend.mcpSwitch({ ...conversation.scope, name, on }).finally(() => app.flash(""));
  app.say(on && now.status !== "connected" ? "warning" : "info", `MCP server ${name}: ${mcpText(name, now)}`);
}
