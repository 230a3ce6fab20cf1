// From no model to a working one. No server is contacted until the user picks it.
import { messageOf, Problem } from "../../base/errors.ts";
import { parseModelRef } from "../../model/ref.ts";
import { type SignInMethod, signInMethods } from "../../model/sign-in-methods.ts";
import { byLikelihood, providerStanding } from "../../present/choices.ts";
import type { Calls } from "../../session/backend.ts";
import type { App } from "../app.ts";
import { recall } from "../../config/remembered.ts";
import { askLine } from "../panels/field.ts";
import { pick, pickWithKey } from "../panels/picker.ts";
import { modelItem, useModel } from "./models.ts";
import { addEndpoint, signIn, signOut } from "./sign-in.ts";

type Provider = Awaited<ReturnType<Calls["providers"]>>[number];

const CUSTOM = { label: "Custom endpoint", detail: "any OpenAI-compatible server", value: "custom" as const };

/** Resolves with whether there is now a model that the user has chosen. */
export async function ensureModel(app: App): Promise<boolean> {
  const { conversation } = app;
  await conversation.refresh();
  const { noModel, modelNamed } = conversation;
  const [recent] = recall().models;
  if (!app.hasModel && !modelNamed && recent) await useModel(app, parseModelRef(recent)).catch(() => {});
  if (app.hasModel) return true;
  if (modelNamed && noModel) app.say("warning", noModel);
  await connect(app, "");
  return app.hasModel;
}

export async function connect(app: App, query: string): Promise<void> {
  for (;;) {
    const providers = (await app.backend.providers(app.conversation.scope)).sort(byLikelihood);
    const known = providers.map((value) => ({ label: value.name, detail: providerStanding(value), value }));
    const items = [...known, CUSTOM];
    const note = app.hasModel ? undefined : "Nothing is sent anywhere until you pick one.";
    const keys = providers.some(({ connected }) => connected)
      ? { "ctrl+k": "takes a new key", "ctrl+d": "signs out" }
      : undefined;
    const picked = await pickWithKey<Provider | "custom">(app, {
      title: "Connect a provider",
      note,
      items,
      query,
      keys,
    });
    if (!picked) return;
    try {
      if (await act(app, picked.value, picked.key)) return;
    } catch (error) {
      app.say("error", messageOf(error));
    }
  }
}

/** Resolves with whether a model was chosen. */
async function act(app: App, provider: Provider | "custom", key: string): Promise<boolean> {
  if (provider === "custom") {
    const id = await addEndpoint(app);
    return id !== undefined && pickFrom(app, { id, name: id });
  }
  if (key === "ctrl+d") {
    await signOut(app, provider.id, provider.name);
    return false;
  }
  const needsLogin = key !== "enter" || !(provider.connected || provider.local);
  if (needsLogin) {
    if (!(await logIn(app, provider))) return false;
    await app.conversation.refresh();
  }
  return pickFrom(app, provider);
}

async function logIn(app: App, provider: Provider): Promise<boolean> {
  const methods = signInMethods(provider.id).map((value) => ({ label: value.label, value }));
  if (!methods.length) return storeKey(app, provider);
  const items = [...methods, { label: "Paste an API key", value: "key" as const }];
  const method = await pick<SignInMethod | "key">(app, { title: `Log in to ${provider.name}`, items });
  if (!method) return false;
  return method === "key" ? storeKey(app, provider) : signIn(app, provider.id, method);
}

async function storeKey(app: App, { id, name, env, configured }: Provider): Promise<boolean> {
  const needsResource = id === "azure" && !configured;
  const resourceName = needsResource ? await askLine(app, { title: "Azure resource name" }) : undefined;
  if (needsResource && !resourceName) return false;
  const note = `It is stored in a file that only you can read.${env[0] ? ` ${env[0]} works too.` : ""}`;
  const key = await askLine(app, { title: `API key for ${name}`, note, hint: "Paste it here", secret: true });
  if (!key) return false;
  const metadata = resourceName ? { resourceName } : undefined;
  await app.backend.saveKey({ directory: app.conversation.existingDirectory, providerID: id, key, metadata });
  return true;
}

async function pickFrom(app: App, { id, name }: Pick<Provider, "id" | "name">): Promise<boolean> {
  const { backend, conversation } = app;
  app.flash(`Asking ${name} for its models`);
  const models = await backend.models({ ...conversation.scope, providerID: id }).finally(() => app.flash(""));
  if (!models.length) throw new Problem(`${name} has no models. Load or download one there, then pick it again.`);
  const best = conversation.choice?.ref.providerID === id ? conversation.choice.ref.modelID : undefined;
  const items = models.sort((a, b) => Number(b.id === best) - Number(a.id === best)).map(modelItem);
  const model = await pick(app, { title: `Model from ${name}`, items });
  if (model) await useModel(app, parseModelRef(model));
  return model !== undefined;
}
