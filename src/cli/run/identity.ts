// `--expect-provider` and `--expect-family`.
import { Stop } from "../../agent/failure.ts";
import { formatModelRef } from "../../model/ref.ts";
import type { ModelInfo, ModelRef, Providers } from "../../model/types.ts";

type Named = Pick<ModelInfo, "wireID" | "family">;

/** A model's described family, if any, and then its name less any vendor or region. */
function namesOf({ wireID, family }: Named): string[] {
  const name = wireID.toLowerCase().split("/").at(-1)!;
  const bare = name.replace(/^([a-z-]+\.)+(?=[a-z]{2})/, "").replace(/^meta-/, "");
  return family ? [family.toLowerCase(), bare] : [bare];
}

/** The first word: `claude` for `us.anthropic.claude-sonnet-4-5`. */
export function familyOf(model: Named): string {
  const name = namesOf(model)[0]!;
  return /^[a-z]+/.exec(name)?.[0] ?? name;
}

/** A host may draw the line more finely, as with `qwen3` or `claude-sonnet`. `gpt-4` is not the start of `gpt-41`. */
function isOf(model: Named, family: string): boolean {
  const start = new RegExp(`^${RegExp.escape(family)}(?![a-z]${/\d$/.test(family) ? "|\\d" : ""})`, "i");
  return namesOf(model).some((name) => start.test(name));
}

/** Holds for every model of the run, so that neither a subagent nor a fallback brings in another. */
export function expecting(
  providers: Providers,
  { provider, family }: { provider?: string; family?: string },
): Providers {
  const vet = (ref: ModelRef, model: Named) => {
    const refuse = (fact: string) => new Stop("config", `${formatModelRef(ref)} is refused: its ${fact} was expected.`);
    if (provider !== undefined && provider !== ref.providerID)
      throw refuse(`provider is ${ref.providerID}, and ${provider}`);
    if (family !== undefined && !isOf(model, family)) throw refuse(`family is ${familyOf(model)}, and ${family}`);
  };
  return {
    ...providers,
    async resolve(ref) {
      const model = await providers.resolve(ref).catch((error: unknown) => {
        vet(ref, { wireID: ref.modelID });
        throw error;
      });
      vet(ref, model.info);
      return model;
    },
  };
}
