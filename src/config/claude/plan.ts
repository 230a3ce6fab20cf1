// Works out what `skiff import claude` would add to skiff's config. It only reads.
import { basename, join, relative, resolve } from "node:path";
import { Problem } from "../../base/errors.ts";
import { isObject, mapStrings } from "../../base/json.ts";
import { home, isWithin } from "../../base/paths.ts";
import { realPath } from "../../base/real-path.ts";
import { isBuiltInAgent } from "../agents.ts";
import { readText, statOf, WatchedPaths } from "../disk.ts";
import { configFile, serverPath, writtenValue } from "../edit.ts";
import { parseMarkdown } from "../frontmatter.ts";
import { parseJsonc } from "../jsonc.ts";
import { loosened, overlap, STRICTNESS } from "../rules.ts";
import { pathIn } from "../sources.ts";
import type { Path, Tree } from "../tree.ts";
import type { Config, Rule } from "../types.ts";
import {
  agentFromClaude,
  commandFromClaude,
  hooksFromClaude,
  type Note,
  serverFromClaude,
  withReferences,
} from "./convert.ts";
import { rulesFromClaude } from "./rules.ts";

export interface Addition {
  /** The config file that gets it, and where. A last step of -1 appends to a list. */
  file: string;
  path: Path;
  value: unknown;
  kind: "MCP server" | "agent" | "command" | "rule" | "hook" | "rule file";
  /** For the user to judge it by. */
  summary: string;
}

export interface ImportPlan {
  additions: Addition[];
  /** What has no equivalent, or is left as the user has it, with the reason. */
  leftOut: string[];
  /** The files that could not be read, with the cause. */
  unreadable: string[];
}

/** The user's settings go to the user's config, and a project's to the project's, where they need trust as before. */
export function planImport(config: Config): ImportPlan {
  const { root } = config.place;
  const plan: ImportPlan = { additions: [], leftOut: [], unreadable: [] };
  const moved = pathIn("CLAUDE_CONFIG_DIR");
  const ownFolder = moved ?? join(home, ".claude");
  const user = new ClaudeFolder(plan, config, { folder: ownFolder, file: configFile() });
  const state = user.json(join(moved ?? home, ".claude.json"));
  user.addServers(state.mcpServers, []);
  const userRules = user.addFolder(["settings.json"], []);
  user.addRuleFiles([join(ownFolder, "rules/**/*.md")]);

  if (root === realPath(home)) return plan;
  const project = new ClaudeFolder(plan, config, {
    folder: join(root, ".claude"),
    file: configFile(config.place),
    root,
  });
  const local = treeOf(treeOf(state.projects)[root]);
  const settings = ["settings.json", "settings.local.json"];
  const approvals = [local, ...settings.map((name) => project.json(join(root, ".claude", name)))];
  const off = approvals.flatMap((one) => [...listOf(one.disabledMcpjsonServers), ...listOf(one.disabledMcpServers)]);
  project.addServers({ ...treeOf(project.json(join(root, ".mcp.json")).mcpServers), ...treeOf(local.mcpServers) }, off);
  project.addFolder(settings, userRules);
  project.addRuleFiles([".claude/CLAUDE.md", "CLAUDE.local.md", ".claude/rules/**/*.md"]);
  return plan;
}

const treeOf = (value: unknown): Tree => (isObject(value) ? value : {});
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : value === undefined ? [] : [value]);
const sameJSON = (a: unknown, b: unknown) => Bun.deepEquals(JSON.parse(JSON.stringify(a)), b);
const isSameRule = (a: Rule, b: Rule) =>
  a.permission === b.permission && a.pattern === b.pattern && a.action === b.action;
const overrides = (rule: Rule, other: Rule) =>
  STRICTNESS[rule.action] < STRICTNESS[other.action] &&
  overlap(rule.permission, other.permission) &&
  overlap(rule.pattern, other.pattern);
/** The settings that are imported, have a note of their own, or say nothing. */
const KNOWN_SETTINGS = /^(\$schema|permissions|hooks|disableAllHooks|env|disabledMcp(json)?Servers)$/;
/** Claude Code's state file holds each project's history too. */
const LARGEST_JSON = 256 * 2 ** 20;

/** One `.claude` folder, and the config file that gets its equivalents. Only a project's has a `root`. */
class ClaudeFolder {
  private readonly written = new Map<string, unknown>();

  constructor(
    private readonly plan: ImportPlan,
    private readonly config: Config,
    private readonly where: { folder: string; file: string; root?: string },
  ) {}

  json(file: string): Tree {
    const asWritten = ({ kind, name }: { kind: string; name: string }) => `{${kind}:${name}}`;
    return (statOf(file) && this.read(file, (text) => parseJsonc(text, file, asWritten), LARGEST_JSON)) ?? {};
  }

  addServers(servers: unknown, off: unknown[]): void {
    for (const [name, given] of Object.entries(treeOf(servers)))
      this.convertOrLeaveOut(`The MCP server ${name}`, (note) => {
        const server = mapStrings(serverFromClaude(given, note), withReferences);
        const value = off.includes(name) ? { ...server, enabled: false } : server;
        const summary = `${name}: ${server.type === "local" ? server.command.join(" ") : server.url}`;
        this.addNamed(
          { kind: "MCP server", path: serverPath(this.where.file, name), value, summary },
          this.config.settings.mcp,
        );
      });
  }

  /** Returns the folder's permission rules. `above` are those of the user's, which hold in a project too. */
  addFolder(settingsFiles: string[], above: Rule[]): Rule[] {
    const { agent, command, mcp = {} } = this.config.settings;
    const planned = this.plan.additions
      .filter(({ kind }) => kind === "MCP server")
      .map(({ path }) => String(path.at(-1)));
    const servers = [...Object.keys(mcp), ...planned];
    for (const { name: fileName, data, body } of this.markdown("agents")) {
      const name = typeof data.name === "string" && data.name ? data.name : basename(fileName);
      this.convertOrLeaveOut(`The agent ${name}`, (note) => {
        if (isBuiltInAgent(name)) throw new Problem("skiff has a built-in one of that name. Rename it to import it");
        const value = agentFromClaude(data, body, servers, note);
        this.addNamed({ kind: "agent", path: ["agent", name], value, summary: name }, agent);
      });
    }
    for (const { name, data, body } of this.markdown("commands"))
      this.convertOrLeaveOut(`The command /${name}`, (note) => {
        const value = commandFromClaude(data, body, note);
        this.addNamed({ kind: "command", path: ["command", name], value, summary: `/${name}` }, command);
      });

    const all = settingsFiles.map((name) => this.json(join(this.where.folder, name)));
    if (all.some(({ disableAllHooks }) => disableAllHooks === true)) this.leaveOut("Hooks", "disableAllHooks is set");
    else for (const { hooks } of all) this.addHooks(treeOf(hooks));
    if (all.some(({ env }) => env)) this.leaveOut("The setting env", "export those variables in your shell");
    const others = [...new Set(all.flatMap(Object.keys))].filter((key) => !KNOWN_SETTINGS.test(key));
    for (const key of others) this.leaveOut(`The setting ${key}`, "skiff has no equivalent, or sets it in another way");
    return this.addRules(
      all.map(({ permissions }) => treeOf(permissions)),
      above,
    );
  }

  addRuleFiles(patterns: string[]): void {
    for (const value of patterns.filter((one) => statOf(resolve(this.where.root ?? "/", one.replace(/\*.*/, "")))))
      this.append({ kind: "rule file", path: ["instructions"], value, summary: value });
  }

  private addHooks(hooks: Tree): void {
    for (const [event, groups] of Object.entries(hooks))
      for (const group of listOf(groups))
        this.convertOrLeaveOut(`A ${event} hook`, (note) => {
          const value = hooksFromClaude(event, group, note);
          if (!value) return;
          const summary = `${event}${value.matcher ? ` (${value.matcher})` : ""}: ${value.hooks.map(({ command }) => command).join("; ")}`;
          this.append({ kind: "hook", path: ["hooks", event], value, summary });
        });
  }

  /** In Claude Code the strictest rule wins, and in skiff the last, so the strictest go last. */
  private addRules(sources: Tree[], above: Rule[]): Rule[] {
    const base = this.where.root ? "" : `${this.where.folder}/`;
    const rules = (["allow", "ask", "deny"] as const).flatMap((action) =>
      sources
        .flatMap((source) => listOf(source[action]))
        .flatMap((written) => {
          const found = typeof written === "string" ? rulesFromClaude(written, action, base) : [];
          if (!found.length) this.leaveOut(`The rule ${action} ${JSON.stringify(written)}`, "skiff has no equivalent");
          return found;
        }),
    );
    const folders = sources.flatMap(({ additionalDirectories }) => listOf(additionalDirectories).map(String));
    const opened = folders.map((folder): Rule => {
      const path = /^[~/]/.test(folder) ? folder : join(this.config.place.root, folder);
      return { permission: "external_directory", pattern: join(path, "*"), action: "allow" };
    });
    const restated = above.filter((strict) => rules.some((rule) => overrides(rule, strict)));
    const ordered = [...opened, ...rules, ...restated].sort((a, b) => STRICTNESS[a.action] - STRICTNESS[b.action]);
    const own = this.config.rules.filter((rule) => !ordered.some((one) => isSameRule(one, rule)));

    const added: Rule[] = [];
    for (const rule of ordered) {
      const summary = `${rule.action} ${rule.permission} ${rule.pattern}`;
      const value = { action: rule.permission, resource: rule.pattern, effect: rule.action };
      // One that an earlier import wrote has to be said again after a new rule that would override it.
      const again = added.some((one) => overrides(one, rule));
      if (!again && this.has(["permissions"], value)) continue;
      if (loosened(rule, own, [], []).some(({ action }) => action === "deny"))
        this.leaveOut(`The rule ${summary}`, "it would lift a deny of your own");
      else if (!added.some((one) => isSameRule(one, rule))) {
        added.push(rule);
        this.add({ kind: "rule", path: ["permissions", -1], value, summary });
      }
    }
    if (sources.some(({ defaultMode }) => defaultMode)) this.leaveOut("The setting defaultMode", "use --mode");
    return rules;
  }

  private markdown(kind: string): { name: string; data: Tree; body: string }[] {
    const top = join(this.where.folder, kind);
    const files = new WatchedPaths().walk(
      top,
      (name) => /\.md$/i.test(name),
      (link) => this.mayRead(link),
    );
    return files.flatMap(
      (file) =>
        this.read(file, (text) => ({
          name: relative(top, file).slice(0, -".md".length),
          ...parseMarkdown(text, file),
        })) ?? [],
    );
  }

  /** A link must not get one of the user's files copied into a project's config. */
  private mayRead(path: string): boolean {
    const isInside = !this.where.root || isWithin(this.where.root, realPath(path));
    if (!isInside) this.leaveOut(path, "it leads out of the project");
    return isInside;
  }

  private read<T>(file: string, parse: (text: string) => T, maxBytes?: number): T | undefined {
    try {
      return this.mayRead(file) ? parse(readText(file, maxBytes)) : undefined;
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      if (!this.plan.unreadable.includes(error.message)) this.plan.unreadable.push(error.message);
      return undefined;
    }
  }

  private convertOrLeaveOut(what: string, convert: (note: Note) => void): void {
    try {
      convert((part) => this.leaveOut(what, `imported without ${part}`));
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      this.leaveOut(what, error.message);
    }
  }

  /** An entry that skiff already has under that name stays as it is. */
  private addNamed(addition: Omit<Addition, "file">, existing: object = {}): void {
    const name = String(addition.path.at(-1));
    const inFile = treeOf(this.writtenAt(addition.path.slice(0, -1)));
    const isPlanned = this.plan.additions.some(
      ({ file, path }) => file === this.where.file && sameJSON(path, addition.path),
    );
    if (name === "__proto__" || isPlanned || [existing, inFile].some((entries) => Object.hasOwn(entries, name)))
      throw new Problem("skiff already has one of that name");
    this.add(addition);
  }

  private append(addition: Omit<Addition, "file">): void {
    if (!this.has(addition.path, addition.value)) this.add({ ...addition, path: [...addition.path, -1] });
  }

  private has(list: Path, value: unknown): boolean {
    return listOf(this.writtenAt(list)).some((item) => sameJSON(value, item));
  }

  private writtenAt(path: Path): unknown {
    return this.written.getOrInsertComputed(path.join("."), () => writtenValue(this.where.file, path));
  }

  private add(addition: Omit<Addition, "file">): void {
    this.plan.additions.push({ ...addition, file: this.where.file });
  }

  private leaveOut(what: string, why: string): void {
    if (!this.plan.leftOut.includes(`${what}: ${why}`)) this.plan.leftOut.push(`${what}: ${why}`);
  }
}
