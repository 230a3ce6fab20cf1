// The limit on a prompt with all that it carries.
import type { Part } from "../agent/transcript.ts";
import { Problem } from "../base/errors.ts";
import { MEGABYTE } from "../base/io.ts";
import type { PromptInput } from "./events.ts";

export const PROMPT_LIMIT = 32 * MEGABYTE;

const BYTES_PER_BASE64_CHARACTER = 3 / 4;

export function checkPromptSize({ parts, command, system = "" }: Omit<PromptInput, "type">): void {
  refuseOver(sizeOf(parts) + Buffer.byteLength(command?.arguments ?? "") + Buffer.byteLength(system));
}

/** Reads the parts of each source in turn. It stops at the limit, since a short request can name many large files. */
export async function gatherParts<T>(sources: T[], read: (source: T) => Promise<Part[]>): Promise<Part[]> {
  const parts: Part[] = [];
  let bytes = 0;
  for (const source of sources) {
    const more = await read(source);
    bytes += sizeOf(more);
    refuseOver(bytes);
    parts.push(...more);
  }
  return parts;
}

const sizeOf = (parts: Part[]): number => parts.reduce((sum, part) => sum + sizeOfPart(part), 0);

function sizeOfPart(part: Part): number {
  if (part.type === "media") return part.data.length * BYTES_PER_BASE64_CHARACTER;
  // Text that is for people alone is stored too.
  const text = part.text || part.echo?.text;
  return typeof text === "string" ? Buffer.byteLength(text) : 0;
}

function refuseOver(bytes: number): void {
  if (bytes <= PROMPT_LIMIT) return;
  throw new Problem(
    "The prompt and its attachments are over the limit of 32 MB. Name the file instead, and let the agent read it.",
  );
}
