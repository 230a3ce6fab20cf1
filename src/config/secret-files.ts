// Finds the user's secrets where people keep them, so that they are known before anything prints them.
import { type Dirent, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { attempt } from "../base/attempt.ts";
import { childEnv } from "../base/env.ts";
import { home, type Place, repositoryOf } from "../base/paths.ts";
import { asNarrow } from "../base/secret-padding.ts";
import { type Finding, secretsInSettings, secretsInValue } from "../base/secret-shapes.ts";
import { beforeMasking, keepFindings, keepPrivateKeys, keepVariables } from "../base/secrets.ts";
import { statOf } from "./disk.ts";

const SETTINGS_FILE =
  /^\.env(rc)?($|[._-])|\.(env|tfvars)$|^\.(dev\.vars|npmrc|yarnrc(\.yml)?|pypirc|netrc|pgpass|git-credentials|gitmodules|secrets|mcp\.json)$|^(secrets?|credentials|auth|local\.settings|client_secret.*|service-?account.*)\.(json|ya?ml|toml|ini)$|^credentials$/i;
const KEY_FILE = /\.(pem|key|p8)$|^id_[\w-]+$/;
/** These are there to be read and copied, and hold no real values. */
const TEMPLATE = /[._-](example|sample|template|dist)\b/i;

const HOME_FILES = [
  ".aws/credentials",
  ".cache/huggingface/token",
  ".cargo/credentials.toml",
  ".config/gcloud/application_default_credentials.json",
  ".config/gh/hosts.yml",
  ".config/git/credentials",
  ".config/glab-cli/config.yml",
  ".config/pip/pip.conf",
  ".config/rclone/rclone.conf",
  ".claude/.credentials.json",
  ".codex/auth.json",
  ".docker/config.json",
  ".gem/credentials",
  ".gitconfig",
  ".gradle/gradle.properties",
  ".kube/config",
  ".m2/settings.xml",
  ".my.cnf",
  ".s3cfg",
  ".terraform.d/credentials.tfrc.json",
  ".vault-token",
].map((name) => join(home, name));
const SSH = join(home, ".ssh");

const UNSEARCHED_FOLDER = /^(node_modules|vendor|target|dist|build|venv|__pycache__|site-packages|Library)$/;
/** Tools keep secrets at the top of their hidden folders, as in `.streamlit/secrets.toml`, and caches further down. */
const SEARCHED_AT_TOP_ONLY = /^\.(?!config$|devcontainer$|docker$|secrets$)/;
/** The search goes level by level, so these are the folders nearest to the project's root. */
const MOST_FOLDERS = 1000;
const MOST_ENTRIES = 10_000;
const SEARCH_AGAIN_MS = 60_000;
const LARGEST_FILE = 256 * 1024;

/** What each file or folder was like when it was last read. */
const versions = new Map<string, string>();
/** The files of secrets that each folder held then. */
const listings = new Map<string, string[]>();
const projects = new Map<string, { searched: number; folders: string[] }>();
let variablesKept = false;

const isSecretsName = (name: string) => (SETTINGS_FILE.test(name) || KEY_FILE.test(name)) && !TEMPLATE.test(name);
const holdsSecrets = (path: string) =>
  isSecretsName(basename(path)) || HOME_FILES.includes(path) || dirname(path) === SSH;

/** The environment and the project's top: enough for a prompt. */
export function keepNearbySecrets(place: Place): void {
  beforeMasking(() => {
    // Those that commands do not inherit are skiff's own.
    if (!variablesKept) keepVariables(Object.entries(childEnv()));
    variablesKept = true;
    keepSecretsUnder(place.directory);
    if (place.root !== place.directory) keepSecretsUnder(place.root);
    if (place.git) readIfChanged(join(repositoryOf(place), ".git/config"));
  });
}

/** Also the home folder and the project's subfolders. Only what has changed since the last call is read again. */
export function keepAllSecrets(place: Place): void {
  keepNearbySecrets(place);
  let project = projects.get(place.root);
  if (!project || Date.now() - project.searched > SEARCH_AGAIN_MS) {
    project = { searched: Date.now(), folders: searchProject(place.root) };
    projects.set(place.root, project);
  }
  for (const folder of [...project.folders, home, SSH]) keepSecretsUnder(folder);
  for (const file of HOME_FILES) readIfChanged(file);
}

/** Notes the secrets of the files that are directly in a folder. */
function keepSecretsUnder(folder: string): void {
  if (hasChanged(folder)) {
    const wanted = ({ name }: Dirent) => isSecretsName(name) || (folder === SSH && !/^known_hosts|\.pub$/.test(name));
    const names = entriesOf(folder)
      .filter(wanted)
      .map(({ name }) => name);
    listings.set(folder, names.sort());
  }
  for (const name of listings.get(folder) ?? []) readIfChanged(join(folder, name));
}

/** For a file that is about to be shown, which may lie where no search goes. */
export function keepSecretsOfFile(path: string): void {
  if (holdsSecrets(path)) readIfChanged(path);
}

/** The same for content that is not on the disk, such as one side of a diff. */
export function keepSecretsOfText(path: string, text: string): void {
  if (text.length <= LARGEST_FILE && holdsSecrets(path)) keepFrom(path, text);
  // A diff may show the middle of a private key, without the first line by which it is known.
  else keepPrivateKeys(text);
}

function readIfChanged(file: string): void {
  if (!hasChanged(file)) return;
  try {
    // Some password managers serve `.env` through a pipe, and reading that would wait.
    const stats = statSync(file);
    if (stats.isFile() && stats.size <= LARGEST_FILE)
      for (const text of readingsOf(readFileSync(file))) keepFrom(file, text);
  } catch {
    // What skiff cannot read, its commands cannot print.
  }
}

/**
 * Windows PowerShell writes UTF-16, and also appends it to a file in UTF-8. Such a file is read as it is meant, and as a
 * command would print it, which differs for a value that is not ASCII.
 */
function readingsOf(bytes: Buffer): string[] {
  const printed = bytes.toString();
  if (!printed.includes("\0")) return [printed];
  const encoding = bytes[0] === 0xfe || bytes[0] === 0 ? "utf-16be" : "utf-16le";
  return [new TextDecoder(encoding).decode(bytes), printed];
}

function keepFrom(path: string, written: string): void {
  const text = asNarrow(written);
  keepPrivateKeys(`${text}\n`);
  keepFindings(secretsInFile(path, text.trim()));
}

function secretsInFile(path: string, text: string): Finding[] {
  const name = basename(path);
  if (/^[\w+/.-]+=*$/.test(text)) return secretsInValue("token", text).map((found) => ({ ...found, name }));
  if (KEY_FILE.test(name) || dirname(path) === SSH) return [];
  if (name !== ".pgpass") return secretsInSettings(text);
  const logins = [...text.matchAll(/^((?:[^:\n]*:){4})(.+)/gm)];
  return logins.flatMap(([, lead, password]) => secretsInValue("PGPASSWORD", password!, lead));
}

/** The folders that hold files of secrets. The remotes of nested repositories are noted on the way. */
function searchProject(root: string): string[] {
  const queue = [root];
  const found: string[] = [];
  let seen = 0;
  for (const folder of queue.values().take(MOST_FOLDERS)) {
    const entries = entriesOf(folder);
    const goesDeeper = folder === root || !SEARCHED_AT_TOP_ONLY.test(basename(folder));
    for (const { name } of goesDeeper ? entries.filter((entry) => entry.isDirectory()) : []) {
      if (name === ".git") readIfChanged(join(folder, ".git/config"));
      else if (!UNSEARCHED_FOLDER.test(name)) queue.push(join(folder, name));
    }
    if (entries.some(({ name }) => isSecretsName(name))) found.push(folder);
    if ((seen += entries.length) > MOST_ENTRIES) break;
  }
  return found.sort();
}

const entriesOf = (folder: string): Dirent[] => attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];

function hasChanged(path: string): boolean {
  const stats = statOf(path);
  if (!stats) return false;
  const version = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
  const changed = versions.get(path) !== version;
  // The clock of a file system is coarse, so a second change soon after the first may leave no trace.
  versions.set(path, Math.abs(Date.now() - stats.ctimeMs) < 20 ? "" : version);
  return changed;
}
