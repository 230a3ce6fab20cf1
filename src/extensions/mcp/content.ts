// What an MCP server returns, as text and media for a model.
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { Problem } from "../../base/errors.ts";
import { MEGABYTE } from "../../base/io.ts";
import { isObject, parseJSON } from "../../base/json.ts";
import type { Media } from "../../model/types.ts";
import { isBinary, mediaType } from "../../workspace/content.ts";

/** The limit for any attachment. An image within it is scaled down on its way to the model. */
const MAX_MEDIA = 32 * MEGABYTE;

export interface Content {
  output: string;
  media?: Media[];
}

export function contentOf(blocks: ContentBlock[]): Content {
  const pieces = blocks.map(piece);
  const media = pieces.filter((one) => typeof one !== "string");
  const output = pieces.map((one) => (typeof one === "string" ? one : `[${one.mime}, attached]`)).join("\n\n");
  return media.length ? { output, media } : { output };
}

/** Throws what the server marks as an error. */
export function resultOf({ content = [], structuredContent, isError }: CallToolResult): Content {
  const { output, media } = contentOf(content);
  const structured = isRepeatedIn(content, structuredContent) ? undefined : JSON.stringify(structuredContent);
  const text = [structured, output].filter(Boolean).join("\n\n");
  if (isError) throw new Problem(text || "The tool failed, and gave no reason.");
  return { output: text || "(no output)", ...(media && { media }) };
}

/** Many servers send a structured result again as text. Prose never counts, since it may leave out or rename any value. */
function isRepeatedIn(blocks: ContentBlock[], value: unknown): boolean {
  if (value === undefined) return true;
  const texts = blocks.flatMap((block) => (block.type === "text" ? block.text : []));
  const states = (text: string, item: unknown) => text === item || Bun.deepEquals(parseJSON(text), item);
  const asJSON = [JSON.stringify(value), JSON.stringify(value, null, 2)];
  const quotes = (text: string) => isObject(value) && asJSON.some((json) => text.includes(json));
  if (texts.some((text) => states(text, value) || quotes(text))) return true;

  // A result that is no object comes wrapped in one, such as `{ result: … }`, and a list may take a block for each item.
  const [only, ...others] = isObject(value) ? Object.values(value) : [];
  if (only === undefined || others.length || !blocks.length) return false;
  if (texts.some((text) => states(text, only)) || Bun.deepEquals(blocks, only)) return true;
  return Array.isArray(only) && only.length === texts.length && only.every((item, at) => states(texts[at]!, item));
}

function piece(block: ContentBlock): string | Media {
  switch (block.type) {
    case "text":
      return block.text;
    case "image":
    case "audio":
      return binary(block.data, block.mimeType);
    case "resource_link":
      return `Resource ${block.uri}: ${block.description ?? block.name}`;
    case "resource": {
      const { resource } = block;
      return "text" in resource ? resource.text : binary(resource.blob, resource.mimeType ?? resource.uri);
    }
  }
}

function binary(data: string, label: string): string | Media {
  const bytes = Buffer.from(data, "base64");
  const mime = mediaType(bytes);
  if (mime && bytes.length <= MAX_MEDIA) return { type: "media", mime, data: bytes.toString("base64") };
  if (!mime && !isBinary(bytes)) return bytes.toString();
  return `[${label}, ${bytes.length} bytes, left out: ${mime ? "it is too large" : "models cannot take this type"}]`;
}
