import { switchedOn } from "../base/env.ts";
import { log } from "../base/log.ts";
import { atMost, clip } from "../base/text.ts";
import { agentsOf } from "./agents.ts";
import { commandsOf } from "./commands.ts";
import { WatchedPaths } from "./disk.ts";
import { scriptsIn } from "./fingerprint.ts";
import { readRuleFiles, ruleFiles, ruleFilesNear } from "./instructions.ts";
import { type Layer, keepSecretsOfSettings } from "./layer.ts";
import { mergeLayers } from "./merge.ts";
import { findPlace } from "./place.ts";
import { isBanned, toolBans, unenforced } from "./policies.ts";
import type { ConfigPass } from "./project.ts";
import { ReadGate, type OutsideRead } from "./read-gate.ts";
import { denials, rulesFor } from "./rules.ts";
import { keepNearbySecrets } from "./secret-files.ts";
import { addSkills, findSkills, skillFolders } from "./skills.ts";
import { levelsOf, readSource, sourcesOf } from "./sources.ts";
import { isUrl } from "./tree.ts";
import type { Config, Instruction, Skill, SkippedEntry, Trust } from "./types.ts";

export interface LoadOptions {
  directory: string;
  /** Trust for this run alone. It does not let a project send the user's keys elsewhere or lift the user's `deny`. */
  trusted?: boolean;
  /** Leaves out all that is the user's own, except provider definitions. */
  clean?: boolean;
}

/** Never writes, installs or uses the network. */
export async function loadConfig({ directory, trusted = false, clean = false }: LoadOptions): Promise<Config> {
  const place = findPlace(directory);
  keepNearbySecrets(place);
  const watch = new WatchedPaths();
  const allLevels = levelsOf(place);
  const sources = sourcesOf(place, allLevels);
  const levels = switchedOn("DISABLE_PROJECT_CONFIG") ? [] : allLevels.filter(({ boundary }) => boundary || !clean);

  // The user's sources come first, since their rules say which files a project may not pull in.
  const free = new ReadGate(watch, [], () => true);
  const written = sources.map((source) =>
    source.boundary ? [] : readSource(clean && source.personal ? { ...source, full: undefined } : source, free),
  );
  const own = written.map((layers, at) => (clean && sources[at]!.personal ? layers.map(forCleanRun) : layers));
  const userRules = rulesFor(own.flat());

  const readAll = (grants: (read: OutsideRead) => boolean): ConfigPass => {
    const gate = new ReadGate(watch, userRules, grants);
    const layers = sources.flatMap((source, at) => (source.boundary ? readSource(source, gate) : own[at]!));
    const folders = sources.filter(
      ({ folder, full, personal }) => full && !(clean && personal) && watch.stat(folder)?.isDirectory(),
    );
    // A plugin that is added to one of them makes this config stale.
    for (const { folder } of folders) scriptsIn(folder, watch);
    const search = { place, levels, layers, gate, clean };
    // Finding the rule files tells the gate of any that lead out of the project.
    ruleFiles(search, false);
    return { ...search, folders, skillFiles: findSkills(skillFolders(place, levels, folders, layers, clean), gate) };
  };

  const confined = readAll(() => false);
  if (![...confined.layers, ...confined.folders].some(({ boundary }) => boundary) && !confined.gate.reads.length) {
    return assemble(confined, { wanted: [], skipped: [], hash: "", parts: [] });
  }
  const { applyTrust } = await import("./project.ts");
  const { pass, trust } = applyTrust(confined, {
    place,
    granted: trusted,
    userLayers: written.flat(),
    reread: readAll,
  });
  return assemble(pass, trust);
}

/** A clean run keeps the user's providers, without which it could not run, and whatever the user has denied. */
const forCleanRun = (layer: Layer): Layer => ({
  ...layer,
  settings: { provider: layer.settings.provider, policies: layer.settings.policies },
  rules: denials(layer),
  skipped: [],
  warnings: [],
});

const KIND_NAMES = { agent: "agent", command: "command", mcp: "MCP server", setting: "setting" };
/** A folder of agents that were written for another tool can hold hundreds with the same fault. */
const MOST_EXPLAINED = 5;

function warningsFor(skipped: SkippedEntry[]): string[] {
  const distinct = [...new Map(skipped.map((entry) => [entry.reason, entry])).values()];
  const explained = distinct.slice(0, MOST_EXPLAINED);
  const others = distinct.slice(MOST_EXPLAINED).map(({ name }) => name);
  return [
    ...explained.map(({ kind, name, reason }) => `Skipped the ${KIND_NAMES[kind]} ${name}: ${reason}`),
    ...(others.length ? [`Skipped ${others.length} more faulty entries: ${clip(others.join(", "), 300)}`] : []),
  ];
}

function assemble(pass: ConfigPass, trust: Trust): Config {
  const { place, layers, gate } = pass;
  const settings = mergeLayers(layers);
  // Secrets are noted after trust is applied, or a project could mask any text, such as the command it asks to run.
  for (const layer of layers) keepSecretsOfSettings(layer.settings);
  const warnings: string[] = [];
  const warn = (warning: string) => {
    if (warnings.includes(warning)) return;
    warnings.push(warning);
    log("WARN", warning);
  };
  gate.onRefusalAfterLoad = ({ name, source }) =>
    warn(
      `Skipped ${name}, which ${source} leads to: it is guarded or outside the project. Name it in \`instructions\` to use it.`,
    );
  const skills = new Map<string, Skill>();
  const loadSkills = (files: string[]) => {
    addSkills(files, skills, warnings);
    for (const name of skills.keys()) if (isBanned(layers, "skill", name)) skills.delete(name);
  };
  loadSkills(pass.skillFiles);
  const skipped = layers.flatMap((layer) => layer.skipped ?? []);
  const slips = layers.flatMap((layer) => layer.warnings ?? []);
  const firstSlips = atMost(MOST_EXPLAINED, slips, (count) => `Config has ${count} more keys that seem misspelt.`);
  [...warningsFor(skipped), ...firstSlips, ...unenforced(layers)].forEach(warn);

  const addRemoteSkills = async (urls: string[] = []) => {
    if (!urls.length) return;
    const files = await (await import("./remote.ts")).fetchSkillFiles(urls, warn);
    // A skill on this machine wins over a fetched one of the same name.
    loadSkills([...files, ...[...skills.values()].map(({ location }) => location)]);
  };
  const remoteRules = async (urls: string[] = []) =>
    urls.length ? (await import("./remote.ts")).fetchInstructions(urls, warn) : [];
  let skillsFetched: Promise<void> | undefined;
  let rulesFetched: Promise<Instruction[]> | undefined;
  const fetchSkills = () => (skillsFetched ??= addRemoteSkills(settings.skills?.urls));

  return {
    place,
    settings,
    rules: rulesFor(layers),
    bans: toolBans(layers),
    agents: agentsOf(settings, layers, skipped),
    commands: commandsOf(settings, skipped),
    skills,
    folders: pass.folders.map(({ folder }) => folder),
    sources: layers.map(({ source }) => source),
    warnings,
    skipped,
    trust,
    fetchSkills,
    async instructions() {
      rulesFetched ??= remoteRules(settings.instructions?.filter(isUrl));
      const [fetched] = await Promise.all([rulesFetched, fetchSkills()]);
      return [...readRuleFiles(ruleFiles(pass, true), warn), ...fetched];
    },
    instructionsNear: (file) => readRuleFiles(ruleFilesNear(file, pass), warn),
    stale: () => gate.watch.changed(),
  };
}
