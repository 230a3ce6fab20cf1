// The projects that both APIs list, with the names and icons that clients have given them, and their worktrees.
import { join } from "node:path";
import * as v from "valibot";
import { Problem } from "../base/errors.ts";
import { replaceFile } from "../base/io.ts";
import { parseJSON } from "../base/json.ts";
import { paths, type Place, repositoryOf } from "../base/paths.ts";
import { clip } from "../base/text.ts";
import { textOrEmpty } from "../config/disk.ts";
import { projectID } from "../opencode/messages.ts";
import { isPresent, type Worktree, worktreesOf } from "../workspace/worktrees/record.ts";
import { Refusal } from "./refusal.ts";
import type { Context } from "./route.ts";
import { maybe, TextWithoutNul } from "./schemas.ts";

const text = maybe(TextWithoutNul);

export const ProjectDetails = v.object({
  name: text,
  icon: maybe(v.object({ url: text, override: text, color: text })),
  /** `start` is run in each worktree that a client makes. */
  commands: maybe(v.object({ start: text })),
});
export type ProjectDetails = v.InferOutput<typeof ProjectDetails>;

export interface KnownProject {
  id: string;
  /** Where its sessions are, the latest first. */
  places: [Place, ...Place[]];
  created: number;
  updated: number;
}

/** The places that clients have opened, by project. One that has no session yet must still be found by its id. */
const opened = new Map<string, Place>();

export function openPlace(place: Place): Place {
  opened.set(projectID(place), place);
  return place;
}

/** Each project that has a session or was opened, and the request's own. All folders outside git are one project. */
export async function knownProjects(context: Context): Promise<KnownProject[]> {
  const own = projectID(openPlace(context.located()));
  const sessions = Map.groupBy(await context.backend.list({ parentID: null }), ({ place }) => projectID(place));
  return [...new Set([own, ...sessions.keys(), ...opened.keys()])].map((id) => {
    const used = sessions.get(id) ?? [];
    const places = [opened.get(id) ?? [], used.map(({ place }) => place)].flat() as KnownProject["places"];
    const created = used.reduce((first, info) => Math.min(first, info.created), Date.now());
    return { id, places, created, updated: used[0]?.updated ?? created };
  });
}

export async function projectNamed(context: Context, id: string): Promise<KnownProject> {
  const project = (await knownProjects(context)).find((known) => known.id === id);
  if (project) return project;
  const tagged = { _tag: "ProjectNotFoundError", projectID: id };
  throw new Refusal(404, `There is no project ${clip(id, 100)}. List the projects to see their ids.`, { tagged });
}

const detailsFile = (place: Place) => join(paths.data, "projects", `${projectID(place)}.json`);

export function detailsOf(place: Place): ProjectDetails {
  const { success, output } = v.safeParse(ProjectDetails, parseJSON(textOrEmpty(detailsFile(place), Infinity)));
  return success ? output : {};
}

/** What `change` leaves out stays as it was, and an empty name removes the name. */
export function updateDetails(place: Place, change: ProjectDetails): void {
  const old = detailsOf(place);
  const { name = old.name, icon = old.icon, commands = old.commands } = change;
  replaceFile(detailsFile(place), JSON.stringify({ name: name || undefined, icon, commands }));
}

/** Those that skiff has made of the place's repository. Unlike `backend.worktrees`, this measures no work, so it runs no git. */
export const worktreesAt = (place: Place): Worktree[] => worktreesOf(repositoryOf(place)).filter(isPresent);

export const worktreeRoots = (place: Place): string[] => worktreesAt(place).map(({ root }) => root);

/** It stays until a client removes it. */
export async function addWorktree(
  context: Context,
  from: Place,
  name?: string,
  startCommand?: string,
): Promise<string> {
  const slug = name?.trim().replace(/[^\w-]+/g, "-");
  if (worktreesAt(from).some((one) => one.name === slug))
    throw new Problem(`There is already a worktree named ${slug}. Choose another name.`);
  const directory = await context.backend.openWorktree({ directory: from.root, name: slug || undefined, kept: true });
  await startWorktree(context, from, directory, startCommand);
  return directory;
}

/** The project's start command, and then `startCommand`, run on in a new worktree as a job. */
export async function startWorktree({ backend }: Context, from: Place, directory: string, startCommand?: string) {
  const command = [detailsOf(from).commands?.start, startCommand].filter(Boolean).join("\n");
  if (command) await backend.startCommand({ directory, command });
}
