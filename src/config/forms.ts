// Turns the 2.x form and old 1.x keys into the form of schema.ts. A value of the wrong type is passed on
// as it is, so that validation reports it.
import { isTree, isUrl, merge, type Tree } from "./tree.ts";

/** For an error's sake: the other names under which a key of schema.ts may have been written. */
export const OTHER_NAMES: Record<string, string[]> = {
  provider: ["providers"],
  agent: ["agents", "mode"],
  command: ["commands"],
  plugin: ["plugins"],
  snapshot: ["snapshots"],
  npm: ["package"],
  options: ["settings"],
  id: ["modelID"],
  prompt: ["system"],
  disable: ["disabled"],
  enabled: ["disabled"],
  steps: ["maxSteps"],
  reserved: ["buffer"],
};

const AGENT_KEYS = new Set(
  "name description mode model variant prompt temperature top_p steps permission permissions tools disable hidden color options".split(
    " ",
  ),
);

const defined = (tree: Tree): Tree =>
  Object.fromEntries(Object.entries(tree).filter(([, value]) => value !== undefined));
const inside = (value: unknown): Tree => (isTree(value) ? value : {});
const not = (value: unknown) => (typeof value === "boolean" ? !value : value);
const all = (...values: unknown[]) => values.reduce(merge);
const joined = (first: unknown, second: unknown) =>
  Array.isArray(first) && Array.isArray(second) ? ([first, second].flat() as unknown[]) : (second ?? first);

function each(named: unknown, convert: (entry: Tree) => Tree): unknown {
  if (!isTree(named)) return named;
  return Object.fromEntries(
    Object.entries(named).map(([name, entry]) => [name, isTree(entry) ? convert(entry) : entry]),
  );
}

export function toCurrentForm(tree: Tree): Tree {
  const primary = each(tree.mode, (entry) => ({ ...agent(entry), mode: "primary" }));
  const agents = all(isTree(primary) ? primary : undefined, each(tree.agent, agent), each(tree.agents, agent));
  const { buffer, keep, ...compaction } = inside(tree.compaction);
  const plugins = joined(tree.plugin, tree.plugins);
  return defined({
    ...tree,
    ...providerPolicies(tree),
    model: modelName(tree.model),
    small_model: inside(inside(agents).title).model ?? modelName(tree.small_model),
    provider: all(tree.provider, each(tree.providers, provider)),
    agent: agents,
    command: all(each(tree.command, command), each(tree.commands, command)),
    mcp: mcp(tree.mcp),
    plugin: Array.isArray(plugins) ? plugins.map(plugin) : plugins,
    snapshot: tree.snapshots ?? tree.snapshot,
    skills: Array.isArray(tree.skills) ? skills(tree.skills) : tree.skills,
    compaction: isTree(tree.compaction)
      ? merge(compaction, { reserved: buffer, preserve_recent_tokens: inside(keep).tokens })
      : tree.compaction,
  });
}

function modelName(model: unknown): unknown {
  const { providerID, model: name = inside(model).id, variant } = inside(model);
  if (typeof providerID !== "string" || typeof name !== "string") return model === "" ? undefined : model;
  return `${providerID}/${name}${typeof variant === "string" ? `#${variant}` : ""}`;
}

function modelAndVariant(entry: Tree): Tree {
  const name = modelName(entry.model);
  const [model, variant = entry.variant] = typeof name === "string" ? name.split("#") : [name];
  return { model, variant };
}

function agent({ system, disabled, maxSteps, request, ...entry }: Tree): Tree {
  const { temperature, top_p, ...body } = inside(inside(request).body);
  const keys = (known: boolean) =>
    Object.fromEntries(Object.entries(entry).filter(([key]) => AGENT_KEYS.has(key) === known));
  const extra = { ...keys(false), ...body };
  return defined({
    ...keys(true),
    ...modelAndVariant(entry),
    prompt: system ?? entry.prompt,
    disable: disabled ?? entry.disable,
    steps: entry.steps ?? maxSteps,
    temperature: temperature ?? entry.temperature,
    top_p: top_p ?? entry.top_p,
    options: Object.keys(extra).length ? merge<unknown>(extra, entry.options) : entry.options,
  });
}

const command = (entry: Tree): Tree =>
  defined({ ...entry, ...modelAndVariant(entry), subtask: entry.subtask ?? entry.subagent });

const plugin = (entry: unknown) =>
  isTree(entry) && entry.package ? (entry.options ? [entry.package, entry.options] : entry.package) : entry;

function skills(places: unknown[]): Tree {
  const remote = (entry: unknown) => typeof entry === "string" && isUrl(entry);
  return { paths: places.filter((entry) => !remote(entry)), urls: places.filter(remote) };
}

function npmName(name: unknown): unknown {
  if (typeof name !== "string") return name;
  return name.replace(/^aisdk:/, "").replace(/^@opencode(?:-ai)?\/ai\/providers\/([^/]+).*/, "@ai-sdk/$1");
}

function provider({ package: name, settings, headers, body, ...entry }: Tree): Tree {
  const off = Object.keys(inside(entry.models)).filter((id) => inside(inside(entry.models)[id]).disabled === true);
  return defined({
    ...entry,
    npm: npmName(name) ?? entry.npm,
    options: all(entry.options, settings, headers === undefined ? undefined : { headers }),
    models: each(entry.models, (one) => model(one, body)),
    blacklist: off.length ? joined(entry.blacklist, off) : entry.blacklist,
  });
}

function model(entry: Tree, providerBody: unknown): Tree {
  const { tools, input, output } = inside(entry.capabilities);
  const variant = (one: Tree) => [one.id, all({}, one.settings, one.body)];
  return defined({
    ...entry,
    id: entry.modelID ?? entry.id,
    options: all(providerBody, entry.options, entry.settings, entry.body),
    provider: entry.package === undefined ? entry.provider : { npm: npmName(entry.package) },
    tool_call: tools ?? entry.tool_call,
    modalities: input || output ? defined({ input, output }) : entry.modalities,
    cost: cost(entry.cost),
    variants: Array.isArray(entry.variants)
      ? Object.fromEntries(entry.variants.map(inside).map(variant))
      : entry.variants,
  });
}

function cost(value: unknown): unknown {
  const prices = (tier: unknown) =>
    isTree(tier) ? merge(tier, { cache_read: inside(tier.cache).read, cache_write: inside(tier.cache).write }) : tier;
  if (!Array.isArray(value)) return prices(value);
  const large: unknown = value.find((tier) => inside(inside(tier).tier).size === 200_000);
  return all(prices(value.find((tier) => !inside(tier).tier)), large && { context_over_200k: prices(large) });
}

function mcp(value: unknown): unknown {
  if (!isTree(value)) return value;
  // In the 1.x form, `servers` and `timeout` could be the names of servers.
  const isServer = (entry: unknown) =>
    typeof inside(entry).type === "string" || typeof inside(entry).enabled === "boolean";
  const { servers, timeout, ...named } = value;
  const shared = isServer(timeout) ? undefined : timeout;
  const server = ({ disabled, ...entry }: Tree) => {
    const { client_id, client_secret, callback_port, redirect_uri } = inside(entry.oauth);
    const oauth = {
      clientId: client_id,
      clientSecret: client_secret,
      callbackPort: callback_port,
      redirectUri: redirect_uri,
    };
    const wait = entry.timeout ?? shared;
    const waits = Object.values(inside(wait)).filter((one) => typeof one === "number");
    return defined({
      ...entry,
      enabled: not(disabled) ?? entry.enabled,
      timeout: isTree(wait) ? (waits.length ? Math.max(...waits) : undefined) : wait,
      oauth: isTree(entry.oauth) ? merge<Tree>(entry.oauth, oauth) : entry.oauth,
    });
  };
  return each(
    all(named, isServer(timeout) ? { timeout } : undefined, isServer(servers) ? { servers } : servers),
    server,
  );
}

/** `provider.use` policies, of which the last to name a provider wins. */
function providerPolicies(tree: Tree): Tree {
  const policies = joined(inside(tree.experimental).policies, tree.policies);
  if (!Array.isArray(policies)) return {};
  const effects = new Map<unknown, unknown>();
  for (const { action, resource, effect } of policies.map(inside)) {
    if (action !== "provider.use") continue;
    if (resource === "*") effects.clear();
    effects.set(resource, effect);
  }
  const ids = (effect: string) => [...effects].filter(([id, its]) => id !== "*" && its === effect).map(([id]) => id);
  if (effects.get("*") === "deny") return { enabled_providers: ids("allow") };
  return ids("deny").length ? { disabled_providers: joined(tree.disabled_providers, ids("deny")) } : {};
}
