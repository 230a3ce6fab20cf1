// Opens the SQLite file of the sessions, brings it to the current format, and words its failures.
import { Database } from "bun:sqlite";
import { closeSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf, messageOf, Problem } from "../base/errors.ts";
import { PATIENCE_MS, whileLocked } from "../base/sqlite.ts";

/** Each takes a store from the format of its index to the next. An empty file has format 0. */
const MIGRATIONS = [
  // `sessions` is only an index: each row repeats what the reducer makes of that session's facts.
  `CREATE TABLE facts (
     session TEXT NOT NULL, seq INTEGER NOT NULL, time INTEGER NOT NULL, type TEXT NOT NULL, data TEXT NOT NULL,
     PRIMARY KEY (session, seq));
   CREATE TABLE sessions (
     id TEXT PRIMARY KEY, parent TEXT, root TEXT NOT NULL, updated INTEGER NOT NULL, info TEXT NOT NULL);
   CREATE INDEX sessions_by_time ON sessions (updated);
   CREATE INDEX sessions_by_parent ON sessions (parent, root, updated);`,
  // No row is rewritten, so this is instant on a store of any size. The new column also makes the inserts of a release
  // 0.1.0 that is still running fail, and so keeps it from adding to sessions whose facts it does not know.
  `ALTER TABLE facts ADD COLUMN compressed BLOB;
   CREATE TABLE media (session TEXT NOT NULL, hash TEXT NOT NULL, bytes BLOB NOT NULL, PRIMARY KEY (session, hash));`,
];

const FORMAT = MIGRATIONS.length;

/** Each fact writes at least two whole pages, and few facts fill one, so pages are half their usual size. */
const NEW_FILE_SETTINGS = "PRAGMA synchronous = OFF; PRAGMA page_size = 2048; PRAGMA journal_mode = WAL";

export function openStoreFile(path: string): Database {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  closeSync(openSync(path, "a", 0o600));
  const db = new Database(path);
  try {
    db.run(`PRAGMA busy_timeout = ${PATIENCE_MS}; PRAGMA cache_size = -256`);
    const format = whileLocked(() => formatOf(db, path));
    if (format === 0) whileLocked(() => db.run(NEW_FILE_SETTINGS));
    if (format < FORMAT) migrate(db, path);
    // With a write-ahead log, this loses nothing when the process dies and corrupts nothing when the machine does.
    db.run("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON");
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

function formatOf(db: Database, path: string): number {
  const format = db.query<{ user_version: number }, []>("PRAGMA user_version").get()!.user_version;
  if (format <= FORMAT) return format;
  throw new Problem(
    `${path} was written by a newer skiff (format ${format}; this one reads ${FORMAT}). Upgrade skiff to open it.`,
    "storage",
  );
}

/** The format is read again inside the transaction, since another process may have done the work in the meantime. */
function migrate(db: Database, path: string): void {
  db.transaction(() => {
    for (const migration of MIGRATIONS.slice(formatOf(db, path))) db.run(migration);
    db.run(`PRAGMA user_version = ${FORMAT}`);
  }).immediate();
}

/** Turns a failure of SQLite or of the file system into a `Problem` that says what to do. */
export function explainStoreError(error: unknown, path: string): unknown {
  const code = codeOf(error);
  if (!code) return error;
  if (code.startsWith("SQLITE_CONSTRAINT"))
    return new Problem("Another skiff process has just changed this session. Try again.", "busy");
  return new Problem(`Cannot use the session store ${path}: ${messageOf(error)}. ${adviceFor(code)}`, "storage");
}

function adviceFor(code: string): string {
  if (/FULL|ENOSPC|EDQUOT|EFBIG|IOERR/.test(code))
    return "The disk may be full: free some space, then go on with --continue. What was stored before is intact.";
  if (/CORRUPT|NOTADB/.test(code)) return "The file is damaged: move it away to start a new one.";
  return "Check that its folder is writable, or set XDG_DATA_HOME to one that is.";
}
