// Files that a user or a host attaches to a prompt.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Part } from "../agent/transcript.ts";
import { attempt } from "../base/attempt.ts";
import { Problem } from "../base/errors.ts";
import type { Place } from "../base/paths.ts";
import { clip, printable } from "../base/text.ts";
import { read } from "../tools/read.ts";
import type { ToolContext, ToolResult } from "../tools/tool.ts";
import type { OutputLimits } from "../workspace/types.ts";
import { unguarded } from "./unguarded.ts";

export interface Attachment {
  /** `data:`, or `file:` with an optional `?start=` and `end=` in lines. */
  url: string;
  name?: string;
}

export function partsOfRead(
  path: string,
  { output, media }: ToolResult,
  { url = pathToFileURL(path).href, name = basename(path) } = {},
): Part[] {
  if (media?.length) return media.map((item) => ({ ...item, url, name }));
  return [{ type: "file", url, name, mime: "text/plain", text: `Attached:\n${output}` }];
}

/** A file on disk is shown as `read` would show it. The user chose it, so no rule is asked. */
export async function attach(
  reader: { place: Place; limits: OutputLimits },
  { url, name }: Attachment,
): Promise<Part[]> {
  if (url.startsWith("data:")) return [await inline(url, name)];
  const parsed = URL.parse(url);
  if (parsed?.protocol !== "file:" || parsed.host)
    throw new Problem(`Cannot attach ${clip(url, 200)}: give a file: or data: URL.`);
  const filePath = existingPath(parsed);
  const [start, end] = ["start", "end"].map((key) => Number(parsed.searchParams.get(key)) || undefined);
  const context: Partial<ToolContext> = {
    ...reader,
    signal: new AbortController().signal,
    guard: unguarded,
    memory: { get: () => undefined, set: () => {} },
    newInstructions: () => [],
  };
  const result = await read.run(
    { filePath, offset: start, limit: end && end - (start ?? 1) + 1 },
    context as ToolContext,
  );
  return partsOfRead(filePath, result, { url, name });
}

function existingPath(url: URL): string {
  const path = attempt(() => fileURLToPath(url));
  if (!path) throw new Problem(`Cannot attach ${clip(url.href, 200)}: it is not a path. Check its % escapes.`);
  if (!existsSync(path))
    throw new Problem(`Cannot attach ${clip(printable(path), 400)}: it does not exist. Check the path.`, "not-found");
  return path;
}

async function inline(url: string, name?: string): Promise<Part> {
  const response = await fetch(url).catch(() =>
    Promise.reject(new Problem(`The data: URL of ${name ?? "an attachment"} is malformed.`)),
  );
  const mime = /^data:([^;,]*)/.exec(url)?.[1]?.toLowerCase() || "text/plain";
  if (!/^text\/|json$|xml$|yaml$|script$/.test(mime))
    return { type: "media", mime, name, data: (await response.bytes()).toBase64() };
  const label = name ?? "attachment";
  return { type: "file", url: label, name: label, mime, text: `Attached ${label}:\n${await response.text()}` };
}
