// A run can make a check pass by changing the check. This finds such changes, and tries the check without them.
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { attempt } from "../../base/attempt.ts";
import { isObject, parseJSON } from "../../base/json.ts";
import { isWithin, type Place } from "../../base/paths.ts";
import { realPath } from "../../base/real-path.ts";
import { isByProduct } from "../../workspace/checkpoints/rebuilt.ts";
import { load } from "../../workspace/checkpoints/store.ts";
import { parseVersion } from "../../workspace/checkpoints/version.ts";
import { checkoutAt } from "../../workspace/worktrees/repository.ts";
import { scratchCopy } from "../../workspace/worktrees/scratch.ts";
import type { FirstVersions } from "../events.ts";
import { CheckDefinition, isTest, type Package } from "./definition.ts";
import { changesPytest } from "./runner-config.ts";

/** A file as it was before the run. */
export interface Original {
  /** Relative to the project's root. */
  file: string;
  /** null if there was no such file, and undefined if undo has no copy of it. */
  held: { content: Buffer; mode: number; isLink?: boolean } | null | undefined;
}

/** The first bytes of ELF, Mach-O, Java class and archive files. */
const COMPILED = ["7f454c46", "cffaedfe", "cafebabe", "213c6172"];

const LARGEST_SCRIPT = 100_000;

const isCompiled = (content?: Buffer) => COMPILED.includes(content?.toString("hex", 0, 4) ?? "");

export function changedOriginals(command: string, { root, directory }: Place, versions: FirstVersions): Original[] {
  const before = new Map<string, Original["held"]>();
  const earliest = new Map(Object.entries(versions).map(([file, version]) => [join(root, file), version]));
  const heldBefore = (path: string) => before.getOrInsertComputed(path, () => contentOf(earliest.get(path)!));
  const contentBefore = (path: string) => (earliest.has(path) ? heldBefore(path)?.content : contentNow(path));
  const manifestBefore = (path: string) => manifestIn(contentBefore(path));
  const isFile = (path: string) => (earliest.has(path) ? earliest.get(path) !== null : isFileNow(path));
  const textOf = (path: string) => {
    const content = isWithin(root, path) ? contentBefore(path) : undefined;
    return content && content.length <= LARGEST_SCRIPT && !content.includes(0) ? content.toString() : "";
  };
  const packageOf = (path: string): Package => ({ directory: dirname(path), manifest: manifestBefore(path) });
  const definitions = new Map<string, CheckDefinition>();
  const definitionFor = (manifest: string) => {
    const packages = [nearestManifest(directory, root), manifest].map(packageOf);
    return new CheckDefinition(command, directory, { root, packages, isFile, textOf });
  };

  return [...earliest.keys()].sort().flatMap((path): Original | [] => {
    const file = relative(root, path);
    const existed = earliest.get(path) !== null;
    if (isByProduct(file)) return [];
    const definition = definitions.getOrInsertComputed(nearestManifest(dirname(path), root), definitionFor);
    if (existed && basename(file) === "package.json" && !isTest(file)) {
      const current = manifestIn(contentNow(path));
      const restored = JSON.stringify(definition.withOriginalEntries(current, manifestBefore(path)));
      const isSame = Bun.deepEquals(JSON.parse(restored), current);
      return isSame ? [] : { file, held: { content: Buffer.from(restored), mode: 0o644 } };
    }
    const isConfig = definition.isRunnerConfig(path) || changesPytest(path, contentBefore, contentNow);
    const matters = isConfig || (existed && (isTest(file) || definition.isScript(path)));
    if (!matters) return [];
    const held = heldBefore(path);
    const isBack = held === null ? !existsSync(path) : held && contentNow(path)?.equals(held.content);
    // An old build put back among newer sources would look up to date to make, and would be tested in their place.
    const isRebuilt = isCompiled(held?.content) && (!existsSync(path) || isCompiled(contentNow(path)));
    return isBack || isRebuilt ? [] : { file, held };
  });
}

/** A throwaway copy of the project in which these files are as they were. */
export async function copyWithOriginals(place: Place, originals: Original[]) {
  const copy = await scratchCopy(place.git ? await checkoutAt(place.root) : { root: place.root });
  for (const { file, held } of originals) {
    const path = join(copy.root, file);
    // The run may have turned a folder into a link that leads out of the copy.
    if (!isWithin(copy.root, realPath(dirname(path)))) continue;
    rmSync(path, { recursive: true, force: true });
    if (!held) continue;
    mkdirSync(dirname(path), { recursive: true });
    if (held.isLink) symlinkSync(held.content, path);
    else writeFileSync(path, held.content, { mode: held.mode });
  }
  return copy;
}

function contentOf(version: string | null): Original["held"] {
  if (version === null) return null;
  const parsed = parseVersion(version);
  if (parsed.kind !== "file" && parsed.kind !== "link") return undefined;
  const content = load(parsed.hash);
  return content && { content, mode: parsed.mode, isLink: parsed.kind === "link" };
}

const isFileNow = (path: string): boolean => attempt(() => statSync(path).isFile()) ?? false;

/** Reading a named pipe would never end. */
const contentNow = (path: string): Buffer | undefined =>
  isFileNow(path) ? attempt(() => readFileSync(path)) : undefined;

function manifestIn(content: Buffer | undefined): Record<string, unknown> {
  const parsed = parseJSON(new TextDecoder().decode(content));
  return isObject(parsed) ? parsed : {};
}

function nearestManifest(directory: string, root: string): string {
  const file = join(directory, "package.json");
  return directory === root || existsSync(file) ? file : nearestManifest(dirname(directory), root);
}
