// `--expect-provider` and `--expect-family`.
import { Stop } from "../../agent/failure.ts";
import { formatModelRef } from "../../model/ref.ts";
import type { ModelRef, Providers } from "../../model/types.ts";

/** The first word of a model's name, less any vendor or region: `claude` for `us.anthropic.claude-sonnet-4-5`. */
export function familyOf(modelID: string): string {
  const name = modelID.toLowerCase().split("/").at(-1)!;
  const bare = name.replace(/^([a-z-]+\.)+(?=[a-z]{2})/, "").replace(/^meta-/, "");
  return /^[a-z]+/.exec(bare)?.[0] ?? bare;
}

/** Holds for every model of the run, so that neither a subagent nor a fallback brings in another. */
export function expecting(
  providers: Providers,
  { provider, family }: { provider?: string; family?: string },
): Providers {
  const vet = (ref: ModelRef, wireID: string) => {
    const refuse = (fact: string) => new Stop("config", `${formatModelRef(ref)} is refused: its ${fact} was expected.`);
    if (provider !== undefined && provider !== ref.providerID)
      throw refuse(`provider is ${ref.providerID}, and ${provider}`);
    if (family !== undefined && family.toLowerCase() !== familyOf(wireID))
      throw refuse(`family is ${familyOf(wireID)}, and ${family}`);
  };
  return {
    ...providers,
    async resolve(ref) {
      const model = await providers.resolve(ref).catch((error: unknown) => {
        vet(ref, ref.modelID);
        throw error;
      });
      vet(ref, model.info.wireID);
      return model;
    },
  };
}
