// What the `mcp` commands have in common.
import { Problem } from "../../base/errors.ts";
import { mask } from "../../base/secrets.ts";
import { oneLine } from "../../base/text.ts";
import { redact } from "../../config/redact.ts";
import type { McpServer } from "../../config/schema.ts";
import type { McpStatus } from "../../extensions/controls.ts";
import { didYouMean } from "../../model/did-you-mean.ts";
import type { Project } from "../../session/projects.ts";
import { askChoice, canAsk } from "../prompt.ts";
import { withProject } from "./with-project.ts";

export type Servers = Map<string, McpServer>;

export const withServers = <T>(work: (servers: Servers, project: Project) => Promise<T> | T): Promise<T> =>
  withProject((project) => work(new Map(Object.entries(project.config.settings.mcp ?? {})), project));

export function serverNamed(servers: Servers, name: string): McpServer {
  const settings = servers.get(name);
  if (settings) return settings;
  const hint = didYouMean(name, [...servers.keys()]);
  throw new Problem(`There is no MCP server "${name}".${hint} \`skiff mcp list\` shows them.`, "not-found");
}

export async function chooseServer(title: string, names: string[]): Promise<string> {
  if (names.length === 1) return names[0]!;
  if (!canAsk()) throw new Problem(`Name the server: ${names.join(", ")}.`);
  return askChoice(
    title,
    names.map((name) => ({ value: name, label: shown(name) })),
  );
}

/** One line that holds no key and cannot steer a terminal. */
export const shown = (text: string): string => oneLine(mask(text));

export const targetOf = (settings: McpServer): string =>
  shown(settings.type === "local" ? redact(settings.command).join(" ") : redact(settings.url));

export function statusText(name: string, status: McpStatus): string {
  if (status.status === "needs_auth") return shown(`needs a login: run \`skiff mcp auth ${name}\``);
  return status.status === "failed" ? shown(`failed: ${status.error}`) : status.status;
}
