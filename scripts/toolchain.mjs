// Finds Bun among the dev dependencies, installing them first where npm has not.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { constants } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = dirname(dirname(fileURLToPath(import.meta.url)));

/** Runs a program to its end, and exits with its code if it fails. */
export function run(program, args, options) {
  const { status, signal, error } = spawnSync(program, args, { cwd: root, stdio: "inherit", ...options });
  if (error) throw error;
  if (status !== 0) process.exit(status ?? 128 + constants.signals[signal]);
}

/** Keeps stdout clear for the program that runs afterwards. */
export const toStderr = { stdio: ["ignore", 2, 2] };

export function bun() {
  // A global install from git does not provide the dev dependencies, and its flags would reach this npm too.
  const install = ["ci", "--global=false", "--location=project", "--prefix", ".", "--ignore-scripts", "--include=dev"];
  if (!existsSync(join(root, "node_modules/bun"))) run("npm", [...install, "--loglevel=error"], toStderr);
  const builds = join(root, "node_modules/@oven");
  const candidates = existsSync(builds) ? readdirSync(builds).map((name) => join(builds, name, "bin/bun")) : [];
  const works = (path) => spawnSync(path, ["--version"]).status === 0;
  return candidates.sort((a, b) => a.length - b.length).find(works) ?? join(root, "node_modules/bun/bin/bun.exe");
}
