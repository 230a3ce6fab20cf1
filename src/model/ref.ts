import { Problem } from "../base/errors.ts";
import type { ModelRef } from "./types.ts";

/** Reads `provider/model` or `provider/model#variant`. The model's name may hold more slashes. */
export function parseModelRef(text: string): ModelRef {
  const [, providerID, modelID, variant] = /^([^/]+)\/([^#]+)(?:#(.+))?$/.exec(text) ?? [];
  if (!providerID || !modelID) {
    throw new Problem(`"${text}" is not a model name. Write provider/model; \`skiff models\` lists them.`, "config");
  }
  return { providerID, modelID, ...(variant && { variant }) };
}

export const formatModelRef = ({ providerID, modelID }: ModelRef): string => `${providerID}/${modelID}`;
