// A language server counts on its client to say which files have changed. Commands and editors change them unseen, and
// a server that is not told reports errors that are not there.
import { basename, join } from "node:path";
import { statOf } from "../../config/disk.ts";
import { listFiles } from "../../workspace/search.ts";
import { handles } from "../languages.ts";

const MOST_FILES = 50_000;
const SETTINGS = new Bun.Glob(
  "{[jt]sconfig*.json,pyrightconfig.json,go.{mod,sum,work},Cargo.{toml,lock},compile_commands.json}",
);
/** Installed packages are ignored files, so a change to them is detected through these paths. */
const PACKAGES = new Bun.Glob(
  "{package.json,package-lock.json,pnpm-lock.yaml,{yarn,bun,uv,poetry}.lock,pyproject.toml,requirements*.txt}",
);

/** The kinds of change, as the protocol numbers them. */
const MADE = 1;
const CHANGED = 2;
const DELETED = 3;

interface Change {
  path: string;
  type: number;
}

export const changesPackages = ({ path }: Change): boolean => PACKAGES.match(basename(path));

export class FileChangeScanner {
  private stamps?: Map<string, string>;

  constructor(
    private readonly root: string,
    private readonly extensions: string[],
  ) {}

  /** The changes since the last call. The first call returns none. */
  async changes(): Promise<Change[]> {
    const keep = (path: string) =>
      handles(this.extensions, path) || SETTINGS.match(basename(path)) || PACKAGES.match(basename(path));
    const now = new Map<string, string>();
    for (const name of await listFiles(this.root, { keep, limit: MOST_FILES })) {
      const path = join(this.root, name);
      const stats = statOf(path);
      if (stats) now.set(path, `${stats.size} ${stats.ctimeMs}`);
    }
    const before = this.stamps ?? now;
    this.stamps = now;
    const changed = [...now.keys()].filter((path) => before.get(path) !== now.get(path));
    const gone = [...before.keys()].filter((path) => !now.has(path) && !statOf(path));
    return [
      ...changed.map((path) => ({ path, type: before.has(path) ? CHANGED : MADE })),
      ...gone.map((path) => ({ path, type: DELETED })),
    ];
  }
}
