// Providers, their models and their keys.
import * as v from "valibot";
import { messageOf } from "../../base/errors.ts";
import { log } from "../../base/log.ts";
import { KNOWN } from "../../model/known.ts";
import { signInInstructions, type SignInMethod, signInMethods } from "../../model/sign-in-methods.ts";
import type { ProviderInfo } from "../../model/types.ts";
import { wireModel } from "../../opencode/inventory.ts";
import type { Project } from "../../session/projects.ts";
import { Refusal, translating } from "../refusal.ts";
import { soon } from "../scope.ts";
import { placeRoute, projectRoute } from "./base.ts";

function sourceOf({ configured, keySource, env }: ProviderInfo): string {
  if (configured) return "config";
  if (!keySource) return "custom";
  return env.includes(keySource) ? "env" : "api";
}

/** Only a provider that can be used lists its models. One whose server is down or slow lists none. */
async function wireProvider({ providers }: Project, info: ProviderInfo) {
  const { id, name, env, connected } = info;
  const listing = () =>
    providers.models(id).catch((error: unknown) => log("WARN", `No models from ${id}: ${messageOf(error)}`));
  const models = (connected && (await soon(listing()))) || [];
  return {
    id,
    name,
    source: sourceOf(info),
    env,
    options: {},
    models: Object.fromEntries(models.map((one) => [one.id, wireModel(one)])),
  };
}

async function inventory(project: Project) {
  const infos = project.providers.list();
  const all = await Promise.all(infos.map((info) => wireProvider(project, info)));
  const usable = all.filter(({ models }) => Object.keys(models).length);
  const defaults = usable.map(({ id, models }) => {
    const ids = Object.keys(models);
    const chosen = ids.find((modelID) => `${id}/${modelID}` === project.config.settings.model);
    return [id, chosen ?? ids.find((modelID) => modelID === KNOWN[id]?.defaultModel) ?? ids[0]!] as const;
  });
  const connected = infos.filter((info) => info.connected).map(({ id }) => id);
  return { all, usable, connected, default: Object.fromEntries(defaults) };
}

/** A client names a method by its place in this list. */
const wireMethods = (providerID: string) => [
  ...signInMethods(providerID).map(({ label }) => ({ type: "oauth", label })),
  { type: "api", label: "API key" },
];

const authError = (name: string, providerID: string, message: string) =>
  new Refusal(400, message, { body: { name, data: { providerID, message } } });

function methodAt(providerID: string, index: number): SignInMethod {
  const method = signInMethods(providerID)[index];
  if (method) return method;
  throw authError(
    "BadRequest",
    providerID,
    `Method ${index} of ${providerID} is not a sign-in. GET /provider/auth lists them.`,
  );
}

export const providerRoutes = [
  projectRoute({
    method: "GET",
    path: "/provider",
    summary: "Every provider, with the models of those that are connected",
    async handle(project) {
      const { usable: _, ...listing } = await inventory(project);
      return listing;
    },
  }),
  projectRoute({
    method: "GET",
    path: "/config/providers",
    summary: "The providers that can be used",
    async handle(project) {
      const { usable, default: defaults } = await inventory(project);
      return { providers: usable, default: defaults };
    },
  }),
  projectRoute({
    method: "GET",
    path: "/provider/auth",
    summary: "How to log in to each provider",
    handle: ({ providers }) => Object.fromEntries(providers.list().map(({ id }) => [id, wireMethods(id)])),
  }),
  placeRoute({
    method: "PUT",
    path: "/auth/{providerID}",
    summary: "Store a provider's API key",
    body: v.object({
      type: v.literal("api", "skiff takes no tokens that were issued to another client, so it must be api"),
      key: v.string(),
      metadata: v.optional(v.record(v.string(), v.string())),
    }),
    handle: ({ backend, directory, params, body: { key, metadata } }) =>
      backend.saveKey({ ...params, directory, key, metadata }),
  }),
  placeRoute({
    method: "DELETE",
    path: "/auth/{providerID}",
    summary: "Forget a provider's key, or end its sign-in",
    async handle({ backend, directory, params }) {
      const { warning } = await backend.signOut({ ...params, directory });
      if (warning) backend.notify(directory, warning);
    },
  }),
  placeRoute({
    method: "POST",
    path: "/provider/{providerID}/oauth/authorize",
    summary: "Start a sign-in, and get the page to send the user to",
    body: v.object({ method: v.number() }),
    async handle({ backend, directory, params, body }) {
      const method = methodAt(params.providerID, body.method);
      const { url } = await backend.startSignIn({ ...params, directory, method: method.id });
      return { url, method: method.pasted ? "code" : "auto", instructions: signInInstructions(method) };
    },
  }),
  placeRoute({
    method: "POST",
    path: "/provider/{providerID}/oauth/callback",
    summary: "Wait for a sign-in to end. `code` is the last address of a browser on another machine",
    body: v.object({ method: v.number(), code: v.optional(v.string()) }),
    async handle({ backend, directory, params: { providerID }, body: { method, code } }) {
      if (methodAt(providerID, method).pasted && !code)
        throw authError("ProviderAuthOauthCodeMissing", providerID, "Give the browser's last address as `code`.");
      const asAuthError = translating(({ kind, message }) => {
        const name = kind === "not-found" ? "ProviderAuthOauthMissing" : "ProviderAuthOauthCallbackFailed";
        return authError(name, providerID, message);
      });
      await backend.finishSignIn({ providerID, directory, address: code }).catch(asAuthError);
    },
  }),
];
