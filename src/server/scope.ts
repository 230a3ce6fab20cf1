// What a request is about, in either API.
import { within } from "../base/waiting.ts";
import type { Agent, Config } from "../config/types.ts";
import type { ModelRef } from "../model/types.ts";
import { primaryAgents } from "../session/choice.ts";
import type { Project } from "../session/projects.ts";
import type { Session } from "../session/session.ts";
import type { SessionState } from "../session/state.ts";
import type { Context } from "./route.ts";

/** With no more trust than is stored, so a listing never waits for an answer. */
export const projectOf = (context: Context, directory = context.located()): Promise<Project> =>
  context.runtime.projects.get(directory, context.runtime.options.auto);

export const runningAt = (sessions: Set<Session>, directory: string): SessionState[] =>
  [...sessions].flatMap(({ state }) => (state.info.place.directory === directory ? state : []));

/** The default comes first. */
export const allAgents = (config: Config): Agent[] => [
  ...new Set([...primaryAgents(config), ...config.agents.values()]),
];

/** Clients say `default` for none. */
export const variantOf = (name: string | undefined): string | undefined =>
  name && name !== "default" ? name : undefined;

export function coreModelRef({
  providerID,
  id,
  variant,
}: {
  providerID: string;
  id: string;
  variant?: string;
}): ModelRef {
  return { providerID, modelID: id, ...(variantOf(variant) && { variant }) };
}

/** A host gives its listings 4 s. */
const LISTING_MS = 3000;

/** The result, or nothing if a listing cannot wait for it any longer. */
export const soon = <T>(work: Promise<T>): Promise<T | undefined> => within(LISTING_MS, work);
