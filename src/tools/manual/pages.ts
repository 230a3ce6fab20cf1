import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The pages of docs/ by name. It runs as a macro, at build time. */
export function readPages(): Record<string, string> {
  const folder = join(import.meta.dirname, "../../../docs");
  const files = readdirSync(folder).filter((file) => file.endsWith(".md"));
  return Object.fromEntries(files.sort().map((file) => [file.slice(0, -3), readFileSync(join(folder, file), "utf8")]));
}
