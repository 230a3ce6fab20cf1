// From no model to a working one. No server is contacted until the user picks it.
import { messageOf, Problem } from "../../base/errors.ts";
import { parseModelRef } from "../../model/ref.ts";
import type { Calls } from "../../session/backend.ts";
import type { App } from "../app.ts";
import { recall } from "../memory.ts";
import { askLine } from "../panels/field.ts";
import { pick, pickWithKey } from "../panels/picker.ts";
import { modelItem, useModel } from "./models.ts";

type Provider = Awaited<ReturnType<Calls["providers"]>>[number];

const POPULAR = ["anthropic", "openai", "openrouter", "google", "opencode"];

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
  const rank = ({ id, connected, local }: Provider) =>
    connected ? -1 : POPULAR.includes(id) ? POPULAR.indexOf(id) : POPULAR.length + Number(!local);
  for (;;) {
    const providers = (await app.backend.providers(app.conversation.scope)).sort((a, b) => rank(a) - rank(b));
    const items = providers.map((value) => ({ label: value.name, detail: standing(value), value }));
    const note = app.hasModel ? undefined : "Nothing is sent anywhere until you pick one.";
    const keys = providers.some(({ connected }) => connected) ? { "ctrl+k": "takes a new key" } : undefined;
    const picked = await pickWithKey(app, { title: "Connect a provider", note, items, query, keys });
    if (!picked) return;
    try {
      const { value: provider, key } = picked;
      const needsKey = key !== "enter" || !(provider.connected || provider.local);
      if ((!needsKey || (await storeKey(app, provider))) && (await pickFrom(app, provider))) return;
    } catch (error) {
      app.say("error", messageOf(error));
    }
  }
}

function standing({ keySource, connected, local }: Provider): string {
  if (keySource) return `key found in ${keySource.split("/").at(-1)}`;
  return local ? "local server" : connected ? "from your config" : "paste a key";
}

async function storeKey(app: App, { id, name, env, configured }: Provider): Promise<boolean> {
  const needsResource = id === "azure" && !configured;
  const resourceName = needsResource ? await askLine(app, { title: "Azure resource name" }) : undefined;
  if (needsResource && !resourceName) return false;
  const note = `It is stored in a file that only you can read.${env[0] ? ` ${env[0]} works too.` : ""}`;
  const key = await askLine(app, { title: `API key for ${name}`, note, hint: "Paste it here", secret: true });
  if (!key) return false;
  const metadata = resourceName ? { resourceName } : undefined;
  await app.backend.saveKey({ ...app.conversation.scope, providerID: id, key, metadata });
  await app.conversation.refresh();
  return true;
}

async function pickFrom(app: App, { id, name }: Provider): Promise<boolean> {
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
