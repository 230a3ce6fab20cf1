import { Problem } from "../base/errors.ts";
import { keepSecret } from "../base/secrets.ts";
import type { Settings } from "../config/schema.ts";
import { connect } from "./connect.ts";
import { describe, type Entry } from "./describe.ts";
import { own } from "./json.ts";
import { CLOUD_SECRETS, KNOWN } from "./known.ts";
import { readLogins } from "./logins.ts";
import { didYouMean } from "./near.ts";
import { Provider } from "./provider.ts";
import { formatModelRef, parseModelRef } from "./ref.ts";
import type { Model, ModelRef, Providers } from "./types.ts";

export interface ProviderOptions {
  /** Carries every model request, on every wire. */
  fetch?: typeof fetch;
  /** Demand no key, and ask no server for its models. */
  keyless?: boolean;
}

const NO_MODEL = `No model is set up. Do one of these:
  - run \`skiff auth login\`, or export a key such as ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENROUTER_API_KEY
  - name a local server: --model ollama/NAME, lmstudio/NAME or llamacpp/NAME
  - define a provider in opencode.json`;

export function createProviders(settings: Settings, options: ProviderOptions = {}): Providers {
  const { fetch: transport = fetch, keyless = false } = options;
  const known = KNOWN;
  const ids = new Set([...Object.keys(settings.provider ?? {}), ...Object.keys(known)]);
  // Making a provider, and reading the logins, is what has their keys masked; so even disabled ones are made.
  const all = [...ids].map((id) => new Provider(id, own(known, id), own(settings.provider, id)));
  readLogins();
  for (const name of CLOUD_SECRETS) keepSecret(process.env[name]);
  const allowed = ({ id }: Provider) =>
    !settings.disabled_providers?.includes(id) && settings.enabled_providers?.includes(id) !== false;
  const providers = new Map(all.filter(allowed).map((provider) => [provider.id, provider]));
  const connections = new Map<string, (variant?: string) => Model>();

  function find(id: string): Provider {
    const provider = providers.get(id);
    if (provider) return provider;
    if (ids.has(id))
      throw new Problem(
        `Provider "${id}" is turned off by enabled_providers or disabled_providers in your config.`,
        "config",
      );
    const advice = "Define it under `provider` in opencode.json, or run `skiff models` to see what there is.";
    throw new Problem(`Unknown provider "${id}".${didYouMean(id, providers.keys())} ${advice}`, "not-found");
  }

  const entriesOf = async (provider: Provider): Promise<Map<string, Entry>> => provider.entries({});
  const infoOf = (provider: Provider, id: string, entry: Entry) =>
    describe(provider.id, id, entry, provider.npm(id, entry));

  async function resolve(ref: ModelRef): Promise<Model> {
    const provider = find(ref.providerID);
    if (!keyless && !provider.needsNoKey && !provider.credential()) throw provider.missingKey();
    const name = formatModelRef(ref);
    if (!connections.has(name)) {
      const entries = await entriesOf(provider);
      const entry = entries.get(ref.modelID);
      if (!entry) {
        const near = didYouMean(ref.modelID, entries.keys(), `${provider.id}/`);
        throw new Problem(
          `Unknown model ${name}.${near} \`skiff models ${provider.id}\` lists them; config can add others.`,
          "not-found",
        );
      }
      connections.set(name, await connect(provider, infoOf(provider, ref.modelID, entry), entry, transport));
    }
    return connections.get(name)!(ref.variant);
  }

  return {
    list: () => [...providers.values()].map((provider) => provider.info()),
    async models(id) {
      const provider = find(id);
      return [...(await entriesOf(provider))].map(([modelID, entry]) => infoOf(provider, modelID, entry));
    },
    resolve,
    async preferred(recent) {
      if (settings.model) return parseModelRef(settings.model);
      if (recent && (await resolve(recent).catch(() => undefined))) return recent;
      for (const provider of providers.values()) {
        const [modelID] = provider.info().connected ? (await entriesOf(provider)).keys() : [];
        if (modelID) return { providerID: provider.id, modelID };
      }
      throw new Problem(NO_MODEL, "config");
    },
    small: async (ref) => (settings.small_model ? parseModelRef(settings.small_model) : ref),
  };
}
