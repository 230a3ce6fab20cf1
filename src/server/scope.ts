// What a request is about, in either API.
import { within } from "../base/waiting.ts";
import type { Agent, Config } from "../config/types.ts";
import type { McpServers } from "../extensions/mcp/servers.ts";
import type { ModelRef } from "../model/types.ts";
import type { LocalBackend } from "../session/backend.ts";
import { primaryAgents } from "../session/choice.ts";
import type { Project } from "../session/projects.ts";
import type { SessionState } from "../session/state.ts";
import type { Context } from "./route.ts";

/** With no more trust than is stored, so a listing never waits for an answer. */
export const projectOf = (context: Context, directory = context.located().directory): Promise<Project> =>
  context.backend.project({ directory });

export const mcpOf = async (context: Context, directory?: string): Promise<McpServers> =>
  (await projectOf(context, directory)).mcp();

/** With the trust that the session was given. */
export const sessionProject = (backend: LocalBackend, { info }: SessionState): Promise<Project> =>
  backend.project({ directory: info.place.directory, sessionID: info.id });

export const runningAt = (states: SessionState[], directory: string): SessionState[] =>
  states.filter(({ info }) => info.place.directory === directory);

/** The default comes first. */
export const allAgents = (config: Config): Agent[] => [
  ...new Set([...primaryAgents(config), ...config.agents.values()]),
];

/** Clients say `default` for none. */
export const variantOf = (name: string | undefined): string | undefined =>
  name && name !== "default" ? name : undefined;

export interface WireModelRef {
  providerID: string;
  id: string;
  variant?: string;
}

export function coreModelRef({ providerID, id, variant }: WireModelRef): ModelRef {
  return { providerID, modelID: id, ...(variantOf(variant) && { variant }) };
}

/** A host gives its listings 4 s. */
const LISTING_MS = 3000;

/** The result, or nothing if a listing cannot wait for it any longer. */
export const soon = <T>(work: Promise<T>): Promise<T | undefined> => within(LISTING_MS, work);
