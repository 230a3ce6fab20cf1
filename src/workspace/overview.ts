// What a model would otherwise spend its first calls on: the branch, the changed files and the top of the tree.
import { type Dirent, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Place } from "../base/paths.ts";
import { clip } from "../base/text.ts";
import { within } from "../base/waiting.ts";
import { filterNames, gitCommand, withoutFilters } from "./git.ts";

/** The first request waits for git this long at most, and then goes without the status. */
const PATIENCE_MS = 150;
/** In characters. Every later request carries the overview too. */
const ROOM = { entries: 240, changes: 160, name: 60 };

/** A `git status` that is under way. */
interface StatusQuery {
  directory: string;
  lines: Promise<string[]>;
  controller: AbortController;
}

let early: StatusQuery | undefined;

/** Starts git for the next overview of this place, so that it works while the config and the store are being opened. */
export function prepareOverview(place: Place): void {
  early = askGit(place);
}

export async function projectOverview(place: Place): Promise<string> {
  const query = early?.directory === place.directory ? early : askGit(place);
  early = undefined;
  const entries = topEntries(place.directory);
  const [branch, ...changes] = (query && (await within(PATIENCE_MS, query.lines))) ?? [];
  query?.controller.abort();
  const changed = listed(changes, ROOM.changes, ", ");
  // A small model takes a bare list of files for the ones that it should write to, so these are sentences.
  const lines = [
    entries.length > 0 && `The project already has: ${listed(entries, ROOM.entries, " ")}`,
    branch &&
      `Its git branch is ${clip(branch.slice("## ".length), ROOM.name)}, with ${changed ? `changes: ${changed}` : "no changes."}`,
  ];
  return lines.filter(Boolean).join("\n");
}

function entriesOf(directory: string): Dirent[] {
  try {
    return readdirSync(directory, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Folders come first, since they say most about a project. Hidden entries say least. */
function topEntries(directory: string): string[] {
  const shown = entriesOf(directory).filter(({ name }) => !name.startsWith("."));
  const { folders = [], files = [] } = Object.groupBy(shown, (entry) => (entry.isDirectory() ? "folders" : "files"));
  return [...folders.map(({ name }) => `${name}/`).sort(), ...files.map(({ name }) => name).sort()];
}

function listed(items: string[], room: number, separator: string): string {
  const shown: string[] = [];
  for (const item of items) {
    // A name must not be able to start a line of the system prompt.
    const name = clip(item.trim().replace(/\p{Cc}/gu, "?"), ROOM.name);
    room -= name.length + separator.length;
    if (room < 0) return [...shown, `(${items.length - shown.length} more)`].join(separator);
    shown.push(name);
  }
  return shown.join(separator);
}

/** An empty folder is not worth a process. */
function askGit(place: Place): StatusQuery | undefined {
  if (!place.git || entriesOf(place.directory).every(({ name }) => name === ".git")) return undefined;
  const controller = new AbortController();
  return { directory: place.directory, controller, lines: gitStatus(place, controller.signal).catch(() => []) };
}

/** The lines of `git status --short --branch`. */
async function gitStatus({ root, directory }: Place, signal: AbortSignal): Promise<string[]> {
  const filters = mayDefineFilters(root) ? await filterNames(root) : [];
  const status = ["status", "--short", "--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules"];
  const settings = ["-c", "color.status=false", "-c", "status.relativePaths=true", ...withoutFilters(filters)];
  const { argv, options } = gitCommand(root, ["-C", directory, ...settings, ...status, "--", "."]);
  // It only reads and ends by itself, so it does without the watchdog, which would be a second process at every start.
  const text = await Bun.spawn(argv, { ...options, signal }).stdout.text();
  return text.split("\n").filter(Boolean);
}

/** `git status` runs a repository's filter programs. Asking git for them takes a process, which most starts can spare. */
function mayDefineFilters(root: string): boolean {
  try {
    const config = readFileSync(join(root, ".git/config"), "utf8");
    return /filter|include|extensions/i.test(config) || existsSync(join(root, ".git/commondir"));
  } catch {
    return true;
  }
}
