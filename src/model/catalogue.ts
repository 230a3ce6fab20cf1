// What is known of providers without asking them: the built-in list, under a copy of models.dev if the user has one.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Problem } from "../base/errors.ts";
import { paths } from "../base/paths.ts";
import BUILT_IN from "./catalogue.tsv" with { type: "file" };
import type { Entry } from "./describe.ts";
import { isObject, own, parseJSON } from "../base/json.ts";
import { KNOWN, type Known } from "./known.ts";

/** `models --refresh` leaves an index here, and a file for each provider, so that a start parses only what it uses. */
export const REFRESHED = join(paths.cache, "models");
export const INDEX = join(REFRESHED, "index.json");
export const fileOf = (providerID: string): string =>
  join(REFRESHED, `provider-${encodeURIComponent(providerID)}.json`);

/** These take only a login that is issued to another client. */
const CLOSED = ["github-copilot", "github-copilot-enterprise"];

const readJSON = (file: string): unknown =>
  existsSync(file) ? parseJSON(readFileSync(file, "utf8").trim()) : undefined;
const text = (value: unknown) => (typeof value === "string" ? value : undefined);

export class Catalogue {
  readonly providers: Record<string, Known> = { ...KNOWN };
  private readonly path = process.env.OPENCODE_MODELS_PATH;
  private readonly outside: Record<string, unknown>;

  constructor() {
    const outside = readJSON(this.path || INDEX);
    if (this.path && !isObject(outside)) {
      throw new Problem(
        `OPENCODE_MODELS_PATH names ${this.path}, which is missing or is not a copy of models.dev's api.json.`,
        "config",
      );
    }
    this.outside = isObject(outside) ? outside : {};
    for (const [id, provider] of Object.entries(this.outside)) {
      if (id in this.providers || CLOSED.includes(id) || !isObject(provider)) continue;
      // models.dev lists a provider's other variables, such as an account id, with those for its key.
      const env = Array.isArray(provider.env)
        ? provider.env.map(String).filter((name) => /KEY|TOKEN|_PAT$/.test(name))
        : [];
      this.providers[id] = { name: text(provider.name) ?? id, env, npm: text(provider.npm), api: text(provider.api) };
    }
  }

  async models(providerID: string): Promise<Record<string, Entry>> {
    const known = own(this.providers, providerID);
    if (!known || known.local) return {};
    const builtIn = builtInModels(providerID);
    if (!own(this.outside, providerID)) return builtIn;
    const { overlay } = await import("./models-dev.ts");
    return overlay(builtIn, this.path ? this.outside[providerID] : readJSON(fileOf(providerID)));
  }
}

function builtInModels(providerID: string): Record<string, Entry> {
  const bytes = readFileSync(BUILT_IN);
  const mark = `\n${providerID}\t`;
  const first = bytes.indexOf(mark);
  if (first < 0) return {};
  const lines = bytes.toString("utf8", first + 1, bytes.indexOf("\n", bytes.lastIndexOf(mark) + 1)).split("\n");
  return Object.fromEntries(
    lines.map((line) => line.split("\t")).map(([, id, entry]) => [id!, JSON.parse(entry!) as Entry]),
  );
}
