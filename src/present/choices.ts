// The words and the order of what a person picks from, in a terminal or in a browser.
import { PLAN_SOURCE, signInMethods } from "../model/sign-in-methods.ts";
import type { ProviderInfo } from "../model/types.ts";
import type { Mode } from "../policy/types.ts";

type Provider = ProviderInfo & { local: boolean };

export const MODE_CHOICES: [Mode | "config", string][] = [
  ["config", "Only the rules in your config"],
  ["default", "Ask before every tool"],
  ["accept-edits", "Read and edit freely; ask before the rest"],
  ["full", "Never ask; no sandbox. A deny holds"],
];

export const MODE_NAMES: Record<Mode | "config", string> = {
  config: "My rules",
  default: "Ask first",
  "accept-edits": "Accept edits",
  full: "Full access",
};

const POPULAR = ["anthropic", "openai", "openrouter", "google", "opencode"];

const rank = ({ id, connected, local }: Provider) =>
  connected ? -1 : POPULAR.includes(id) ? POPULAR.indexOf(id) : POPULAR.length + Number(!local);

/** Providers that are connected come first, then the popular ones, then local servers. */
export const byLikelihood = (a: Provider, b: Provider): number => rank(a) - rank(b);

export function providerStanding({ id, keySource, connected, local }: Provider): string {
  if (keySource)
    return keySource === PLAN_SOURCE ? "using your ChatGPT plan" : `key found in ${keySource.split("/").at(-1)}`;
  if (local || connected) return local ? "local server" : "from your config";
  return signInMethods(id).length ? "sign in with ChatGPT, or paste a key" : "paste a key";
}
