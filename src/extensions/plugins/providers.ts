// `auth.loader` and `provider.models`. Each runs once, at load, and what it gives becomes the provider's settings.
import * as v from "valibot";
import { object, optional } from "valibot";
import { messageOf } from "../../base/errors.ts";
import { isObject, merge } from "../../base/json.ts";
import type { ModelSettings, ProviderSettings } from "../../config/schema.ts";
import type { Config } from "../../config/types.ts";
import { readLogins } from "../../model/logins.ts";
import { createProviders } from "../../model/providers.ts";
import { withSettings } from "./config.ts";
import type { PluginHost } from "./host.ts";
import { bounded, checked, PATIENCE_MS, type Plugin } from "./plugin.ts";
import { anyMap } from "./shapes.ts";

const text = optional(v.string());
const flag = optional(v.boolean());
const number = optional(v.number());

const Auth = object({ provider: v.string(), loader: optional(v.function()) });
const ProviderHook = object({ id: v.string(), models: optional(v.function()) });

const Models = v.record(
  v.string(),
  object({
    name: text,
    family: text,
    api: optional(object({ id: text, url: text, npm: text }), {}),
    capabilities: optional(
      object({
        temperature: flag,
        reasoning: flag,
        toolcall: flag,
        input: optional(v.record(v.string(), v.boolean())),
      }),
      {},
    ),
    cost: optional(
      object({ input: v.number(), output: v.number(), cache: optional(object({ read: number, write: number }), {}) }),
    ),
    limit: optional(object({ context: number, input: number, output: number }), {}),
    options: optional(anyMap),
    headers: optional(v.record(v.string(), v.string())),
    variants: optional(v.record(v.string(), anyMap)),
  }),
);

export async function withProviders(config: Config, plugin: Plugin): Promise<Config> {
  const { auth, provider } = plugin.members;
  const attempt = (what: string, work: Promise<Config>) =>
    work.catch((error: unknown) => {
      plugin.scope.report(`failed in its ${what} hook, which was passed over: ${messageOf(error)}`);
      return config;
    });
  if (auth) config = await attempt("auth", withAuth(config, plugin));
  if (provider) config = await attempt("provider", withModels(config, plugin));
  return config;
}

/** Only an API key. A plugin is never handed an OAuth login, which was issued to another client. */
function loginOf(id: string) {
  const { key, metadata } = readLogins().byProvider.get(id) ?? {};
  return key ? { type: "api", key, metadata } : undefined;
}

export async function shownProvider({ settings }: Config, id: string, host: PluginHost) {
  const providers = createProviders(settings);
  const info = providers.list().find((one) => one.id === id);
  const models = info ? await providers.models(id).catch(() => []) : [];
  const shown = Object.fromEntries(models.map((model) => [model.id, host.model(model)]));
  const options = { ...settings.provider?.[id]?.options };
  return { id, name: info?.name ?? id, source: "custom", env: info?.env ?? [], options, models: shown };
}

const laidOver = (config: Config, id: string, provider: ProviderSettings, plugin: Plugin) =>
  withSettings(config, merge(config.settings, { provider: { [id]: provider } }), plugin);

async function withAuth(config: Config, plugin: Plugin): Promise<Config> {
  const { scope } = plugin;
  const { provider: id, loader } = checked(Auth, plugin.members.auth);
  if (!loginOf(id)) {
    scope.report(
      `offers its own login for ${id}, which skiff does not support. It gets an API key stored with \`skiff auth login\`.`,
    );
    return config;
  }
  if (!loader) return config;
  const provider = await shownProvider(config, id, scope.host);
  const options = await bounded(scope, () => loader(() => Promise.resolve(loginOf(id)), provider), PATIENCE_MS);
  if (!isObject(options) || !Object.keys(options).length) return config;
  const carry = options.fetch;
  if (typeof carry === "function")
    options.fetch = (url: string, init: RequestInit) => scope.run(() => (carry as typeof fetch)(url, init));
  return laidOver(config, id, { options }, plugin);
}

async function withModels(config: Config, plugin: Plugin): Promise<Config> {
  const { id, models: list } = checked(ProviderHook, plugin.members.provider);
  if (!list) return config;
  const provider = await shownProvider(config, id, plugin.scope.host);
  const listed = checked(Models, await bounded(plugin.scope, () => list(provider, { auth: loginOf(id) }), PATIENCE_MS));
  const models: ProviderSettings["models"] = {};
  for (const [name, { api, capabilities, cost, limit, ...rest }] of Object.entries(listed)) {
    const { toolcall, input, ...flags } = capabilities;
    // OpenCode writes what it does not know as 0.
    const priced = cost && cost.input + cost.output > 0;
    const entry = {
      ...rest,
      ...flags,
      id: api.id,
      tool_call: toolcall,
      provider: { npm: api.npm || undefined, api: api.url || undefined },
      modalities: input && { input: Object.keys(input).filter((kind) => input[kind]) },
      limit: Object.fromEntries(Object.entries(limit).filter(([, tokens]) => tokens)),
      cost: priced
        ? { input: cost.input, output: cost.output, cache_read: cost.cache.read, cache_write: cost.cache.write }
        : undefined,
    };
    models[name] = merge<ModelSettings>(entry, config.settings.provider?.[id]?.models?.[name] ?? {});
  }
  const whitelist = config.settings.provider?.[id]?.whitelist ?? Object.keys(models);
  return laidOver(config, id, { models, whitelist }, plugin);
}
