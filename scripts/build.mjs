// Builds dist/. With --if-stale, only when a file is missing or a source is newer than the executable.
import { lstatSync, mkdirSync, readdirSync, realpathSync, statSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { bun, root, run, toStderr } from "./toolchain.mjs";

/** During a global install from git, npm links the package to its temporary clone and later unpacks over that link. */
function detachFromTemporaryClone() {
  const prefix = process.env.npm_config_global_prefix;
  if (!prefix || !basename(root).startsWith("git-clone")) return;
  const installed = join(prefix, "lib/node_modules/skiff");
  if (!lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink()) return;
  if (realpathSync(installed) !== realpathSync(root)) return;
  unlinkSync(installed);
  mkdirSync(installed);
}

function isStale() {
  const changed = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const within = (folder) =>
    ["", ...readdirSync(join(root, folder), { recursive: true })].map((name) => join(folder, name));
  const sources = ["package.json", "package-lock.json", ...["src", "docs", "scripts"].flatMap(within)];
  const outputs = ["skiff", "rg", "THIRD-PARTY-NOTICES.txt"].map((name) => changed(`dist/${name}`));
  return outputs.includes(0) || sources.some((path) => changed(path) > outputs[0]);
}

if (!process.argv.includes("--if-stale") || isStale()) {
  detachFromTemporaryClone();
  run(bun(), ["scripts/compile.mjs"], toStderr);
}
