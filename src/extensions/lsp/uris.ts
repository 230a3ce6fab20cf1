import { fileURLToPath, pathToFileURL } from "node:url";

export const uriOf = (path: string): string => pathToFileURL(path).href;

/** Undefined unless it is a local file. Servers differ in what they escape, and some write `file:/a` for `file:///a`. */
export function pathOf(uri: string): string | undefined {
  const url = URL.parse(uri);
  return url?.protocol === "file:" && !url.host ? fileURLToPath(url) : undefined;
}
