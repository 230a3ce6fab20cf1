import { existsSync, readdirSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { Problem } from "../../base/errors.ts";
import { readText, requireFile, statOf } from "../../config/disk.ts";

export interface Scenario {
  name: string;
  folder: string;
  prompt: string;
}

const NEEDED = ["prompt.txt", "check.sh"];
const SCRIPTS = ["setup.sh", "check.sh"];

const isScenario = (folder: string) => NEEDED.some((name) => existsSync(join(folder, name)));

/** The scenarios in a folder, or the folder itself if it is one. Their order is the same on every machine. */
export function findScenarios(given: string): Scenario[] {
  const top = resolve(given);
  if (!statOf(top)?.isDirectory()) throw new Problem(`${given} is not a folder. Name one that holds scenarios.`);
  const inside = () =>
    readdirSync(top)
      .sort()
      .map((name) => join(top, name));
  const folders = isScenario(top) ? [top] : inside().filter(isScenario);
  if (!folders.length)
    throw new Problem(
      `${given} holds no scenario. Each is a folder with prompt.txt, check.sh and, if it needs one, setup.sh.`,
    );
  return folders.map((folder) => {
    const missing = NEEDED.find((name) => !existsSync(join(folder, name)));
    if (missing) throw new Problem(`The scenario ${folder} has no ${missing}. Add it, or move the folder away.`);
    for (const script of SCRIPTS.map((name) => join(folder, name)).filter(statOf)) requireFile(script);
    const prompt = readText(join(folder, "prompt.txt")).trim();
    if (!prompt) throw new Problem(`${join(folder, "prompt.txt")} is empty. Write the task in it.`);
    return { name: basename(folder), folder, prompt };
  });
}

/** Shard `I/N` takes every Nth scenario, starting with the Ith. */
export function shardOf(scenarios: Scenario[], shard = "1/1"): Scenario[] {
  const [, index = 0, count = 0] = /^(\d+)\/(\d+)$/.exec(shard)?.map(Number) ?? [];
  if (index < 1 || index > count)
    throw new Problem(`--shard must be I/N with I from 1 to N, as in 2/4, not "${shard}".`);
  return scenarios.filter((_, at) => at % count === index - 1);
}
