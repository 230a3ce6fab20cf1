// The SQLite file in which all of a user's skiff processes keep their copies, and tell each other what they are doing.
import { Database } from "bun:sqlite";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf, messageOf, Problem } from "../../base/errors.ts";
import { paths } from "../../base/paths.ts";
import { PATIENCE_MS, whileLocked } from "../../base/sqlite.ts";
import { oneLine } from "../../base/text.ts";
import { noteSweep } from "./sweep-time.ts";

/**
 * - `copies`: a content, compressed, or as its difference from `base`. With no `data` it is a file beside the database.
 * - `pictures` and their `parts`: what a project's files held. `process` is set while a turn keeps one up to date.
 * - `activities`: the commands and file writes that are under way, or that overlap one that is.
 */
const SCHEMA = `
  CREATE TABLE IF NOT EXISTS copies (
    hash TEXT PRIMARY KEY, used INTEGER NOT NULL, size INTEGER NOT NULL, base TEXT, depth INTEGER NOT NULL, data BLOB);
  CREATE TABLE IF NOT EXISTS pictures (id TEXT PRIMARY KEY, root TEXT NOT NULL, process TEXT, began INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS parts (picture TEXT NOT NULL, data TEXT NOT NULL);
  CREATE INDEX IF NOT EXISTS parts_by_picture ON parts (picture);
  CREATE TABLE IF NOT EXISTS activities (
    id INTEGER PRIMARY KEY AUTOINCREMENT, process TEXT NOT NULL, began INTEGER NOT NULL, ended INTEGER, data TEXT NOT NULL);
  PRAGMA user_version = 1;`;

let current: { path: string; db: Database } | undefined;

const databaseFile = () => join(paths.checkpoints, "copies.db");

export function database(): Database {
  const path = databaseFile();
  if (current?.path !== path) {
    current?.db.close();
    current = undefined;
    current = { path, db: open(path) };
  }
  return current.db;
}

/** Says what is wrong with the file, if it is damaged or cannot be opened. */
export function damageOfCopies(): string | undefined {
  if (!existsSync(databaseFile())) return undefined;
  try {
    const [finding] = database().query("PRAGMA quick_check(1)").values().flat();
    return finding === "ok" ? undefined : damaged(String(finding)).message;
  } catch (error) {
    const fault = explained(error);
    return fault instanceof Problem ? fault.message : `Cannot use ${databaseFile()}: ${messageOf(error)}.`;
  }
}

const damaged = (cause: string) =>
  new Problem(
    `${databaseFile()} is damaged (${oneLine(cause)}). Delete ${paths.checkpoints}, which loses only the undo of earlier turns.`,
    "storage",
  );

/** Only damage is worth deleting the copies for. A lock or a lack of permission is not. */
const explained = (error: unknown): unknown =>
  /CORRUPT|NOTADB/.test(codeOf(error) ?? "") ? damaged(messageOf(error)) : error;

/** The user may delete the folder while a server runs. This makes the next use start a new one. */
export function noticeDeletion(): void {
  if (!current || existsSync(current.path)) return;
  current.db.close();
  current = undefined;
}

/** Runs synchronous work as one transaction, which is also much quicker than one for each statement. */
export const atomically = <T>(work: () => T): T => database().transaction(work).immediate();

function open(path: string): Database {
  // A new store has nothing to sweep.
  if (mkdirSync(paths.checkpoints, { recursive: true, mode: 0o700 })) noteSweep();
  if (!existsSync(path)) writeFileSync(path, "", { mode: 0o600, flag: "a" });
  const db = new Database(path);
  try {
    db.run(`PRAGMA busy_timeout = ${PATIENCE_MS}; PRAGMA cache_size = -512`);
    if (whileLocked(() => db.query<{ user_version: number }, []>("PRAGMA user_version").get()!.user_version) === 0) {
      whileLocked(() => db.run("PRAGMA synchronous = OFF; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL"));
      db.transaction(() => db.run(SCHEMA)).immediate();
    }
    db.run("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = 4194304");
    return db;
  } catch (error) {
    db.close();
    throw explained(error);
  }
}
