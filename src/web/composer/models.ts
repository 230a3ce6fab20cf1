// Choosing a model.
import { Plug } from "lucide";
import { count } from "../../present/figures.ts";
import type { ModelSummary } from "../../session/backend.ts";
import { backend } from "../state/connection.ts";
import { current, setModel } from "../state/current.ts";
import { type Option, pick } from "../ui/picker.tsx";

/** How long the list waits for a provider whose server has to be asked. */
const PATIENCE_MS = 1500;

function modelOption(model: ModelSummary): Option<ModelSummary> {
  const { providerID, id, name, limit, prices } = model;
  const ref = current.value.conversation.choice?.ref;
  const price = prices && (prices.input || prices.output) && `$${prices.input} / $${prices.output}`;
  return {
    value: model,
    label: name,
    detail: `${providerID}/${id}`,
    aside: [limit.context && count(limit.context).replace(".0", ""), price].filter(Boolean).join(" · "),
    isCurrent: ref?.providerID === providerID && ref.modelID === id,
  };
}

export async function connectProvider(): Promise<void> {
  const provider = await (await import("../providers/connect.tsx")).chooseProvider();
  if (provider) await pickFrom(`Model from ${provider.name}`, modelsOf(provider.id));
}

const modelsOf = async (providerID: string) =>
  (await backend.models({ ...current.value.conversation.scope, providerID })).map(modelOption);

export async function pickModel(): Promise<void> {
  const { scope, choice } = current.value.conversation;
  const usable = (await backend.providers(scope)).filter(
    ({ id, connected }) => connected || id === choice?.ref.providerID,
  );
  if (!usable.length) return connectProvider();
  // A server that is down has no models to offer, which must not hide the others'.
  const tooLate = new Promise<[]>((resolve) => setTimeout(resolve, PATIENCE_MS, []));
  const lists = Promise.all(usable.map(({ id }) => Promise.race([modelsOf(id).catch(() => []), tooLate])));
  const more = { label: "Connect a provider…", icon: Plug, value: "connect" as const };
  await pickFrom(
    "Model",
    lists.then((found) => [...found.flat().sort((a, b) => Number(b.isCurrent) - Number(a.isCurrent)), more]),
  );
}

async function pickFrom(title: string, options: Promise<Option<ModelSummary | "connect">[]>): Promise<void> {
  const picked = await pick(title, "Search models", options);
  if (picked === "connect") await connectProvider();
  else if (picked) await setModel({ providerID: picked.providerID, modelID: picked.id });
}
