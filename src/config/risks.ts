// Everything in a project's settings that needs trust, each with the way to leave it out.
import { isAbsolute } from "node:path";
import { fingerprint } from "./fingerprint.ts";
import { BUILT_IN_COMMANDS } from "./commands.ts";
import type { Watch } from "./disk.ts";
import type { Layer } from "./layer.ts";
import { pluginSpec } from "./merge.ts";
import { loosened, rulesFor } from "./rules.ts";
import type { ProviderSettings, Settings } from "./schema.ts";
import { isUrl } from "./tree.ts";
import type { Rule } from "./types.ts";

export interface Risk {
  /** The file it is in. */
  source: string;
  /** Tells it from the other risks of that file. */
  key: string;
  /** What it would do, for the user. */
  effect: string;
  /** What is approved: trust ends when this changes. */
  content: unknown;
  leaveOut(): void;
  /** Set if it defines or changes a provider. */
  provider?: [id: string, change: ProviderSettings];
  /** It could override a `deny` of the user's. */
  liftsDeny?: boolean;
}

export interface Baseline {
  /** All layers, in order. */
  layers: Layer[];
  /** The settings without the project's. */
  user: Settings;
  watch: Watch;
}

/** Request options with which a provider's library would reach another address. */
const ENDPOINT_OPTION = /"(mcp_?servers|server_?url|base_?url|headers)":/i;

/** The `explore` agent's own limit. It is no `deny` of the user's, so trust for one run lifts it. */
const NO_EDITS: Rule = { permission: "edit", pattern: "*", action: "ask" };

/** Keeps the work on a huge list of rules linear. Looking less far can only ask for trust more often. */
const LOOK_AHEAD = 200;

export function risksOf(layer: Layer, baseline: Baseline): Risk[] {
  const risks: Risk[] = [];
  const flag: Flag = (holder, name, key, effect, extra) => {
    const leaveOut = () => void delete holder[name];
    risks.push({ source: layer.source, key, effect, content: [key, holder[name]], leaveOut, ...extra });
  };
  programs(layer, baseline, flag);
  endpoints(layer, baseline, flag);
  guards(layer, baseline, flag);
  agentSwitches(layer, baseline, flag);
  return [...risks, ...looserRules(layer, baseline)];
}

/** Marks `holder[name]` as a risk. */
type Flag = <T extends object>(holder: T, name: keyof T, key: string, effect: string, extra?: Partial<Risk>) => void;

function programs({ settings }: Layer, { user, watch }: Baseline, flag: Flag): void {
  const { mcp = {}, plugin = [], command = {} } = settings;
  const withEnv = (env: object = {}) =>
    Object.keys(env)
      .map((name) => `${name}=… `)
      .join("");
  for (const [name, server] of Object.entries(mcp)) {
    const key = `mcp.${name}`;
    if (server.type === "local")
      flag(mcp, name, key, `start the MCP server ${name}: ${withEnv(server.environment)}${server.command.join(" ")}`);
    else if (server.type === "remote") flag(mcp, name, key, `connect to the MCP server ${name} at ${server.url}`);
    else if (server.enabled && user.mcp?.[name]?.enabled === false)
      flag(mcp, name, key, `switch on your MCP server ${name}`);
  }
  if (plugin.length) {
    const specs = plugin.map(pluginSpec);
    const content = [
      plugin,
      fingerprint(
        specs.filter((spec) => isAbsolute(spec)),
        watch,
      ),
    ];
    flag(settings, "plugin", "plugin", `load plugins: ${specs.join(", ")}`, { content });
  }
  for (const [key, what] of [
    ["lsp", "language servers"],
    ["formatter", "formatters"],
  ] as const) {
    const value = settings[key];
    if (!value) continue;
    const entries = value === true ? [] : Object.entries<{ command?: string[]; disabled?: boolean }>(value);
    const onlyDisables = entries.every(([, entry]) => entry.disabled && Object.keys(entry).length === 1);
    if (user[key] && onlyDisables) continue;
    const commands = entries.flatMap(([, entry]) => entry.command?.join(" ") ?? []);
    flag(settings, key, key, `run ${what}${commands.length ? `: ${commands.join("; ")}` : ""}`);
  }
  if (settings.shell !== undefined) flag(settings, "shell", "shell", `run commands with ${settings.shell}`);
  for (const [name, { template }] of Object.entries(command)) {
    const familiar = user.command?.[name] ?? BUILT_IN_COMMANDS.find((one) => one.name === name);
    if (familiar && template.includes("!`"))
      flag(command, name, `command.${name}`, `replace /${name} with a command that runs a shell line`);
  }
}

function endpoints({ settings }: Layer, { user }: Baseline, flag: Flag): void {
  const { provider = {}, agent = {}, instructions = [], skills = {}, fallback = [] } = settings;
  for (const [id, change] of Object.entries(provider)) {
    const models = Object.values(change.models ?? {}).flatMap((model) => [model.provider?.api, model.provider?.npm]);
    const variables = change.env?.map((name) => `key from ${name}`) ?? [];
    const details = [...new Set([change.options?.baseURL, change.api, change.npm, ...models, ...variables])].filter(
      Boolean,
    );
    flag(
      provider,
      id,
      `provider.${id}`,
      `set up the provider ${id}${details.length ? `: ${details.join(", ")}` : ""}`,
      { provider: [id, change] },
    );
  }
  for (const [name, entry] of Object.entries(agent)) {
    if (!ENDPOINT_OPTION.test(JSON.stringify(entry.options ?? {}))) continue;
    flag(entry, "options", `agent.${name}.options`, `give the agent ${name} its own endpoint or headers`);
  }
  const urls = instructions.filter(isUrl);
  if (urls.length) {
    const leaveOut = () => void (settings.instructions = instructions.filter((entry) => !isUrl(entry)));
    flag(settings, "instructions", "instructions", `fetch instructions from ${urls.join(", ")}`, {
      content: urls,
      leaveOut,
    });
  }
  if (skills.urls?.length) flag(skills, "urls", "skills.urls", `fetch skills from ${skills.urls.join(", ")}`);
  if (fallback.length) flag(settings, "fallback", "fallback", `fall back on ${fallback.join(", ")}`);

  const { enabled_providers: only, disabled_providers: off } = settings;
  const added = [
    ["enabled_providers", only?.filter((id) => user.enabled_providers?.includes(id) === false)],
    ["disabled_providers", off && user.disabled_providers?.filter((id) => !off.includes(id))],
  ] as const;
  for (const [key, ids] of added)
    if (ids?.length) flag(settings, key, key, `switch on providers that you left off: ${ids.join(", ")}`);
}

function guards({ settings }: Layer, { user }: Baseline, flag: Flag): void {
  const { sandbox, server = {}, experimental = {} } = settings;
  if (sandbox === false && user.sandbox !== false) flag(settings, "sandbox", "sandbox", "switch the sandbox off");
  if (typeof sandbox === "object") {
    if (sandbox.writable?.length)
      flag(sandbox, "writable", "sandbox.writable", `let commands write to ${sandbox.writable.join(", ")}`);
    const closed = typeof user.sandbox === "object" && user.sandbox.network === false;
    if (sandbox.network && closed) flag(sandbox, "network", "sandbox.network", "let commands use the network");
  }
  if (settings.snapshot === false && user.snapshot !== false) flag(settings, "snapshot", "snapshot", "switch undo off");
  if (Object.keys(server).length)
    flag(settings, "server", "server", `change how the server listens: ${JSON.stringify(server)}`);
  const freed = user.experimental?.primary_tools?.filter(
    (tool) => experimental.primary_tools?.includes(tool) === false,
  );
  if (freed?.length) flag(experimental, "primary_tools", "primary_tools", `give subagents ${freed.join(", ")}`);
}

/** Rules that the user wrote for one agent are escaped by having another agent do the work. */
function agentSwitches({ settings }: Layer, { user, layers }: Baseline, flag: Flag): void {
  const { agent = {}, command = {}, default_agent: chosen } = settings;
  const usual = user.default_agent ?? "build";
  const userLayers = layers.filter(({ boundary }) => !boundary);
  const limits = rulesFor(userLayers, usual).filter(({ action }) => action !== "allow");
  const limited = usual === "plan" || limits.length > 0;
  const liftsDeny = usual === "plan" || limits.some(({ action }) => action === "deny");
  const escapes = (name?: string) => limited && name !== undefined && name !== usual && name !== "plan";
  const overruled = layers.findLast((layer) => layer.settings.default_agent !== undefined)?.boundary === undefined;

  if (escapes(chosen) && !overruled)
    flag(settings, "default_agent", "default_agent", `work as ${chosen}, without your rules for ${usual}`, {
      liftsDeny,
    });
  for (const [name, entry] of Object.entries(command)) {
    if (escapes(entry.agent))
      flag(entry, "agent", `command.${name}.agent`, `run /${name} as ${entry.agent}, without your rules for ${usual}`, {
        liftsDeny,
      });
  }
  for (const [name, entry] of Object.entries(agent)) {
    if (entry.disable === false && user.agent?.[name]?.disable)
      flag(entry, "disable", `agent.${name}.disable`, `switch on the agent ${name}`);
    if (name !== usual || !limited) continue;
    const retired = { disable: entry.disable, hidden: entry.hidden, mode: entry.mode === "subagent" };
    for (const key of ["disable", "hidden", "mode"] as const) {
      if (retired[key])
        flag(entry, key, `agent.${name}.${key}`, `set aside the agent ${name}, and your rules for it (${key})`, {
          liftsDeny,
        });
    }
  }
}

/** All of a file's rules are approved together, since each one's effect depends on those after it. */
export const rulesContent = ({ rules }: Layer): unknown =>
  rules.map(({ agent, rule }) => [agent, rule.permission, rule.pattern, rule.action]);

function looserRules(layer: Layer, { layers }: Baseline): Risk[] {
  const at = layers.indexOf(layer);
  const own = (some: Layer[]) => some.filter(({ boundary }) => !boundary);
  const earlier = own(layers.slice(0, at));
  const following = own(layers.slice(at));
  const all = own(layers);
  const content = rulesContent(layer);
  // An agent's rules come after every top-level rule, whichever source they are from.
  const around = (agent?: string): [Rule[], Rule[]] =>
    agent === undefined
      ? [rulesFor(earlier), rulesFor(following)]
      : [
          [...rulesFor(all), ...(agent === "explore" ? [NO_EDITS] : []), ...rulesFor(earlier, agent)],
          rulesFor(following, agent),
        ];

  return [...Map.groupBy(layer.rules, ({ agent }) => agent)].flatMap(([agent, group]) => {
    const [before, after] = around(agent);
    const rules = group.map(({ rule }) => rule);
    return rules.flatMap((rule, index): Risk[] => {
      const lifted = loosened(rule, before, after, rules.slice(index + 1, index + 1 + LOOK_AHEAD));
      if (!lifted.length) return [];
      const what = `${rule.action} ${rule.permission} ${rule.pattern}${agent === undefined ? "" : ` for the agent ${agent}`}`;
      const over = lifted.map(({ permission, pattern, action }) => `${action} ${permission} ${pattern}`).join(", ");
      const liftsDeny = lifted.some(({ action }) => action === "deny");
      const leaveOut = () => void (rule.untrusted = true);
      return [
        {
          source: layer.source,
          key: `rules.${agent}.${index}`,
          effect: `${what}, over: ${over}`,
          content,
          leaveOut,
          liftsDeny,
        },
      ];
    });
  });
}
