// Copies a project as it stands, so that it works at once in the new place and nothing done there reaches the original.
// Links to the original's dependencies would be quicker, but an install or a patch would then write through them.
import { existsSync, lstatSync, mkdirSync, readdirSync, readlinkSync, symlinkSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { MEGABYTE } from "../../base/io.ts";
import { isWithin } from "../../base/paths.ts";
import { copyFiles, type FileCopy } from "./copy-files.ts";
import { type Checkout, git, items, passOver, readableStats } from "./repository.ts";

/** An ignored file or folder that is larger than this is taken for data or a build's output, and is left out. */
export const LARGEST_IGNORED = 10 * MEGABYTE;
/** Outside git nothing says what is the project's own, so only what is very large is left out. */
const LARGEST_OUTSIDE_GIT = 500 * MEGABYTE;

const DEPENDENCIES = /(^|\/)(node_modules|bower_components|vendor|deps|Pods|\.yarn|\.pnp\.\w+)(\/|$)/;
/** Where installers write the project's absolute path: a Python environment's scripts and editable installs, and pnpm's. */
const NAMES_ITS_PLACE = /\/(\.?bin\/[^/]+|pyvenv\.cfg|site-packages\/(__editable__[^/]*|[^/]*\.(pth|egg-link)))$/;

const isDependency = (root: string, entry: string) =>
  DEPENDENCIES.test(entry) ||
  existsSync(join(root, entry.split("/")[0]!, "pyvenv.cfg")) ||
  existsSync(join(root, entry, "pyvenv.cfg"));

/** The ignored files and folders, without those inside another that is listed. A folder's name ends in a slash. */
export async function ignoredEntries(checkout: Checkout): Promise<string[]> {
  const listed = await git(checkout, ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
  let folder: string | undefined;
  return items(listed).filter((entry) => {
    if (folder && entry.startsWith(folder)) return false;
    folder = entry.endsWith("/") ? entry : undefined;
    return true;
  });
}

/** Resolves with what was left out for its size. */
export async function copyProject(from: Checkout | { root: string }, to: string, { dependencies = true } = {}) {
  const { root } = from;
  const inGit = "gitDir" in from;
  const [own, others] = inGit
    ? await Promise.all([
        git(from, ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate"]).then(outermost),
        ignoredEntries(from),
      ])
    : [[], readdirSync(root)];
  const limit = inGit ? LARGEST_IGNORED : LARGEST_OUTSIDE_GIT;
  const installed = others.filter((entry) => isDependency(root, entry));
  const rest = others.filter((entry) => !installed.includes(entry));
  const leftOut = rest.filter((entry) => isLargerThan(join(root, entry), limit));
  const copier = new Copier(root, to);
  await copier.copy(rest.filter((entry) => !leftOut.includes(entry)));
  // The project's own files come after its outputs, so that no build takes an old output for newer than its source. They come
  // before the dependencies because git reads a file twice if that was written in the same second as the index.
  await copier.copy(own);
  await copier.copy(dependencies ? installed : [], { relocate: true });
  return leftOut;
}

/** Where a tracked file has become a folder, or a folder a file or a link, git lists both the old path and the new. */
function outermost(listing: string): string[] {
  const paths = new Set(items(listing));
  const isInsideAnother = (path: string): boolean =>
    dirname(path) !== "." && (paths.has(dirname(path)) || isInsideAnother(dirname(path)));
  return [...paths].filter((path) => !isInsideAnother(path));
}

function isLargerThan(path: string, limit: number): boolean {
  let total = 0;
  for (const file of filesUnder(path)) {
    total += lstatSync(file.path, { throwIfNoEntry: false })?.size ?? 0;
    if (total > limit) return true;
  }
  return false;
}

/** Sockets and the like are passed over, and so is what cannot be read or has gone meanwhile. */
export function* filesUnder(start: string): Generator<{ path: string; isLink: boolean }> {
  const stats = readableStats(resolve(start));
  if (stats?.isFile() || stats?.isSymbolicLink()) yield { path: resolve(start), isLink: stats.isSymbolicLink() };
  const folders = stats?.isDirectory() ? [resolve(start)] : [];
  for (const folder of folders) {
    for (const entry of readableEntries(folder)) {
      const path = `${folder}/${entry.name}`;
      // A `.git` file would tie the copy to the original's repository.
      if (entry.name === ".git") continue;
      if (entry.isDirectory()) folders.push(path);
      else if (entry.isFile() || entry.isSymbolicLink()) yield { path, isLink: entry.isSymbolicLink() };
    }
  }
}

export function readableEntries(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    return passOver(error, []);
  }
}

class Copier {
  private readonly folders = new Set<string>();

  constructor(
    private readonly from: string,
    private readonly to: string,
  ) {}

  async copy(entries: string[], { relocate = false } = {}): Promise<void> {
    const namingTheirPlace: string[] = [];
    const copies = entries
      .values()
      .flatMap((entry) => filesUnder(join(this.from, entry)))
      .flatMap(({ path: source, isLink }): FileCopy[] => {
        const target = this.to + source.slice(this.from.length);
        try {
          this.makeFolder(dirname(target));
          if (isLink) symlinkSync(relocate ? this.relocatedLink(source) : readlinkSync(source), target);
          else if (relocate && NAMES_ITS_PLACE.test(source)) namingTheirPlace.push(target);
          return isLink ? [] : [{ source, target }];
        } catch (error) {
          return passOver(error, []);
        }
      });
    await copyFiles(copies);
    for (const path of namingTheirPlace)
      await this.relocateText(path).catch((error: unknown) => passOver(error, undefined));
  }

  /** A private folder stays private, since the copy's modes are those that land if the folder is renamed. */
  private makeFolder(folder: string): void {
    if (folder.length <= this.to.length || this.folders.has(folder)) return;
    this.makeFolder(dirname(folder));
    const { mode } = lstatSync(this.from + folder.slice(this.to.length));
    mkdirSync(folder, { recursive: true, mode: (mode & 0o777) | 0o700 });
    this.folders.add(folder);
  }

  /** A link into the project must lead into the copy, and one that leaves the project must still find its target. */
  private relocatedLink(link: string): string {
    const written = readlinkSync(link);
    const target = resolve(dirname(link), written);
    if (!isWithin(this.from, target)) return target;
    return isAbsolute(written) ? join(this.to, relative(this.from, target)) : written;
  }

  private async relocateText(path: string): Promise<void> {
    const file = Bun.file(path);
    const text = file.size < MEGABYTE ? await file.text() : "";
    const mention = new RegExp(`${RegExp.escape(this.from)}(?![\\w.-])`, "g");
    if (text.includes(this.from) && !text.includes("\0")) await file.write(text.replace(mention, () => this.to));
  }
}
