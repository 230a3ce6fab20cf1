// Choosing a model and its variant.
import { Problem } from "../../base/errors.ts";
import { within } from "../../base/waiting.ts";
import { formatModelRef, parseModelRef } from "../../model/ref.ts";
import type { ModelRef } from "../../model/types.ts";
import { count } from "../../present/figures.ts";
import type { ModelSummary } from "../../session/backend.ts";
import type { App } from "../app.ts";
import { recall, rememberRecent } from "../../config/remembered.ts";
import { type Item, pick, pickWithKey } from "../panels/picker.ts";

/** How long the list waits for a provider whose server has to be asked, before it opens without. */
const PATIENCE_MS = 150;

/** It and the one before it become the recent models. */
export async function useModel({ conversation }: App, model: ModelRef): Promise<void> {
  const before = conversation.chosen?.ref;
  await conversation.useModel(model);
  for (const used of [before ?? [], model].flat()) rememberRecent("models", formatModelRef(used));
}

export function modelItem({ providerID, id, name, limit, prices }: ModelSummary): Item<string> {
  const price = prices && (prices.input || prices.output) ? `$${prices.input}/$${prices.output}` : "";
  const size = limit.context ? count(limit.context).replace(".0", "") : "";
  const value = formatModelRef({ providerID, modelID: id });
  return {
    label: value,
    detail: name === id ? "" : name,
    aside: [size, price && price.padStart(10)].filter(Boolean).join("  "),
    value,
  };
}

/** Recent models come first, then those of config, then the rest. */
export async function pickModel(app: App, query: string): Promise<void> {
  const { backend, conversation } = app;
  const { scope, chosen } = conversation;
  const now = chosen && formatModelRef(chosen.ref);
  const recent = [...new Set([now ?? [], recall().models].flat())];
  const providers = (await backend.providers(scope))
    .filter(({ id, connected, local }) => connected || (local && recent.some((name) => name.startsWith(`${id}/`))))
    .sort((a, b) => Number(b.configured) - Number(a.configured));
  // A server that is down has no models to offer, which must not hide the others'.
  const lists = providers.map(({ id }) => backend.models({ ...scope, providerID: id }).catch(() => []));
  await within(PATIENCE_MS, Promise.all(lists));
  const arrived = lists.filter((list) => Bun.peek.status(list) === "fulfilled");
  const later = lists.filter((list) => !arrived.includes(list)).map(async (list) => (await list).map(modelItem));
  const age = ({ value }: Item<string>) => (recent.includes(value) ? recent.indexOf(value) : recent.length);
  const items = (await Promise.all(arrived))
    .flat()
    .map(modelItem)
    .map((item) => ({ ...item, current: item.value === now }))
    .sort((a, b) => age(a) - age(b));
  if (items.some(({ value }) => value === query)) return useModel(app, parseModelRef(query));

  const keys = { "ctrl+a": "adds a provider" };
  const picked = providers.length
    ? await pickWithKey(app, { title: "Model", items, later, query, keys })
    : { key: "ctrl+a", value: "" };
  if (picked?.key === "enter") await useModel(app, parseModelRef(picked.value));
  else if (picked) await app.commands.find(({ id }) => id === "provider_connect")!.run(app, "");
}

export async function nextRecentModel(app: App): Promise<void> {
  const { conversation } = app;
  const { models } = recall();
  const at = conversation.choice ? models.indexOf(formatModelRef(conversation.choice.ref)) : -1;
  if (models.length < 2) return app.flash("No other model was used lately");
  await conversation.useModel(parseModelRef(models[(at + 1) % models.length]!));
}

/** The empty name stands for the model with no variant. */
function variantsOf({ conversation: { chosen: choice } }: App): { ref: ModelRef; names: string[] } {
  if (!choice) throw new Problem("There is no model yet. Pick one with /models.");
  if (!choice.info.variants.length) throw new Problem(`${formatModelRef(choice.ref)} has no variants.`);
  return { ref: choice.ref, names: ["", ...choice.info.variants] };
}

export async function pickVariant(app: App, query: string): Promise<void> {
  const { ref, names } = variantsOf(app);
  const items = names.map((value) => ({ label: value || "default", value, current: value === (ref.variant ?? "") }));
  const name = await pick(app, { title: `Variant of ${formatModelRef(ref)}`, items, query });
  if (name !== undefined) await useModel(app, { ...ref, variant: name || undefined });
}

export async function nextVariant(app: App): Promise<void> {
  const { ref, names } = variantsOf(app);
  await useModel(app, { ...ref, variant: names[(names.indexOf(ref.variant ?? "") + 1) % names.length] || undefined });
}
