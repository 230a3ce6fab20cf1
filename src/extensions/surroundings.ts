import { existsSync } from "node:fs";
import { join } from "node:path";
import { readText } from "../config/disk.ts";

/** The folders from a file's own up to the project's root, and what is in them. */
export class Surroundings {
  constructor(readonly folders: string[]) {}

  /** The paths that exist, nearest first. */
  find(...names: string[]): string[] {
    return this.folders.flatMap((folder) => names.map((name) => join(folder, name))).filter((path) => existsSync(path));
  }

  has(...names: string[]): boolean {
    return this.find(...names).length > 0;
  }

  /** The first match in a file of this name. */
  match(name: string, pattern: RegExp): RegExpExecArray | undefined {
    return this.find(name)
      .map((path) => pattern.exec(textOf(path)))
      .find((found) => found !== null);
  }
}

/** Empty for a file that cannot be read as text. */
export function textOf(path: string): string {
  try {
    return readText(path);
  } catch {
    return "";
  }
}
