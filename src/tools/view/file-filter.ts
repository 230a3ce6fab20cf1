// Reads a glob that the model gives in each of the ways that it may be meant.
import { join, relative } from "node:path";
import { globMatcher } from "../../workspace/search.ts";

/** What models put between globs. One inside braces belongs to its glob. */
const BETWEEN_GLOBS = /(?:\s*[,;|]\s*|\s+(?=!?\*))(?![^{]*\})/;

export const globsIn = (pattern: string): string[] => pattern.split(BETWEEN_GLOBS).filter(Boolean);

/**
 * Tests paths that are relative to `folder`. The pattern may be a list, and each glob may start from `folder`, from the
 * session's `directory` or from the root of the file system.
 */
export function fileFilter(pattern: string, folder: string, directory: string): (path: string) => boolean {
  const lead = relative(directory, folder);
  const matcherOf = (glob: string) => {
    const matches = globMatcher(glob);
    const start = glob.startsWith("/") ? folder : lead;
    return (path: string) => matches(path) || (glob.includes("/") && matches(join(start, path)));
  };
  const globs = globsIn(pattern);
  const unwanted = globs.filter((glob) => glob.startsWith("!")).map((glob) => matcherOf(glob.slice(1)));
  // The whole is tried too, since a file's name may hold a comma.
  const whole = globs.length > 1 && !pattern.startsWith("!") ? [pattern] : [];
  const wanted = [...globs.filter((glob) => !glob.startsWith("!")), ...whole].map(matcherOf);
  return (path) => (!wanted.length || wanted.some((one) => one(path))) && !unwanted.some((one) => one(path));
}
