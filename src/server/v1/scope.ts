// What a request is about.
import type { Project } from "../../session/projects.ts";
import type { Session } from "../../session/session.ts";
import type { Context } from "../route.ts";

/** With no more trust than is stored, so a listing never waits for an answer. */
export const projectOf = (context: Context): Promise<Project> =>
  context.runtime.projects.get(context.located(), context.runtime.options.auto);

export function running(context: Context): Session[] {
  const directory = context.located();
  return [...context.runtime.active].filter(({ state }) => state.info.place.directory === directory);
}

/** Clients say `default` for none. */
export const variantOf = (name: string | undefined): string | undefined =>
  name && name !== "default" ? name : undefined;

/** A host gives its listings 4 s. */
const LISTING_MS = 3000;

/** The result, or nothing if a listing cannot wait for it any longer. */
export function soon<T>(work: Promise<T>): Promise<T | undefined> {
  const { promise: late, resolve } = Promise.withResolvers<undefined>();
  const timer = setTimeout(resolve, LISTING_MS);
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}
