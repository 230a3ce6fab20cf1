import { closeSync, constants, type Dirent, openSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Problem } from "../../base/errors.ts";
import { MEGABYTE } from "../../base/io.ts";
import { compileAsUsualIfLarge } from "../../base/jit.ts";
import { hiddenDifferences, nameCharacter } from "../../base/lookalikes.ts";
import { realPath } from "../../base/real-path.ts";
import { plural } from "../../base/text.ts";
import { keepSecretsOfFile } from "../../config/secret-files.ts";
import { isBinary, mediaType } from "../../workspace/content.ts";
import { excerpt } from "../../workspace/excerpt.ts";
import { explainFileError, statFileOrFolder, isFolder } from "../../workspace/files.ts";
import { chunkAt, readLines } from "../../workspace/read-lines.ts";
import { withLineMarks } from "../line-marks.ts";
import { fromRoot, locate, notFound } from "../locate.ts";
import { Page } from "./page.ts";
import { markSeen } from "../seen.ts";
import type { InputOf } from "../shapes.ts";
import type { ResultOf, ToolContext } from "../tool.ts";

const LONGEST_LINE = 2000;
const LARGEST_MEDIA_MB = 32;
const LARGEST_NOTEBOOK = 64 * MEGABYTE;
const PREVIEW_LINES = 20;

type Reading = Omit<ResultOf<"read">, "title">;

export async function readPath(input: InputOf<"read">, context: ToolContext): Promise<ResultOf<"read">> {
  if ((input.offset ?? 0) < 0 || (input.limit ?? 0) < 0) {
    throw new Problem("offset and limit cannot be negative. For the end of a file, run tail.");
  }
  const path = locate(context.place, input.filePath);
  await context.guard.permitPaths("read", [path]);
  const stats = statFileOrFolder(path);
  if (!stats) throw notFound(context.place, path);
  keepSecretsOfFile(path);

  const first = input.offset || 1;
  const page = new Page({ ...context.limits, maxLines: input.limit || context.limits.maxLines });
  let reading: Reading;
  try {
    reading = stats.isDirectory()
      ? readFolder(path, first, page)
      : await readFile(path, stats.size, first, page, context);
  } catch (error) {
    throw explainFileError(error, "read", path);
  }

  const rules = stats.isFile() ? context.newInstructions(path) : [];
  const reminders = rules
    .filter(({ source }) => source !== path)
    .map(({ source, text }) => `\n\n<system-reminder>\nRules from ${source}:\n${text}\n</system-reminder>`);
  const disguised = hiddenDifferences(path, input.filePath + context.place.directory).map(nameCharacter);
  if (disguised.length) reminders.push(`\n[The real path has ${disguised.join(", ")}. In a command, match it with *.]`);
  return {
    ...reading,
    title: fromRoot(context.place, path),
    output: reading.output + reminders.join(""),
    modelOutput: reading.modelOutput?.concat(...reminders),
    metadata: { ...reading.metadata, loaded: rules.map(({ source }) => source) },
  };
}

async function readFile(path: string, size: number, first: number, page: Page, context: ToolContext): Promise<Reading> {
  compileAsUsualIfLarge(size);
  // Some files under /proc look regular, yet wait for data.
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const start = chunkAt(fd, 0, 4096);
    const mime = mediaType(start);
    if (!mime && isBinary(start))
      throw new Problem(`${path} is binary. Look into it with a command such as file or xxd.`);
    // Marked first, so that a change made during the reading counts as unseen.
    markSeen(context.memory, realPath(path));
    if (mime) return readMedia(path, mime, size);
    const cells = path.endsWith(".ipynb") && size <= LARGEST_NOTEBOOK ? await cellLines(path) : undefined;
    return await readText(path, cells ?? ((request) => readLines(fd, request)), first, page, context.signal);
  } finally {
    closeSync(fd);
  }
}

function readMedia(path: string, mime: string, size: number): Reading {
  if (size > LARGEST_MEDIA_MB * MEGABYTE) {
    throw new Problem(
      `${path} is over the ${LARGEST_MEDIA_MB} MB limit for attachments. Make a smaller copy and read that.`,
    );
  }
  const output = `Attached ${basename(path)} (${mime}).`;
  const media = [{ type: "media" as const, mime, data: readFileSync(path, "base64"), name: basename(path) }];
  return { output, media, metadata: { preview: output, truncated: false } };
}

type LineSource = (request: Parameters<typeof readLines>[1]) => ReturnType<typeof readLines>;

/** Undefined for a file that is no valid notebook, which is then read as plain text. */
async function cellLines(path: string): Promise<LineSource | undefined> {
  const lines = (await import("../notebook.ts")).notebookLines(await Bun.file(path).text());
  if (!lines) return undefined;
  return (request) => {
    lines.slice(request.first - 1).every((line) => request.take(line));
    return Promise.resolve({ count: lines.length, complete: true });
  };
}

async function readText(
  path: string,
  source: LineSource,
  first: number,
  page: Page,
  signal: AbortSignal,
): Promise<Reading> {
  const lines: string[] = [];
  let clipped = false;
  const { count, complete } = await source({
    first,
    signal,
    // Room for the widest characters, and for the whole of a key that the cut would split.
    longest: LONGEST_LINE * 8,
    take(whole) {
      const line = excerpt(whole, LONGEST_LINE);
      if (!page.add(`${first + lines.length}: ${line}`)) return false;
      clipped ||= line !== whole;
      lines.push(line);
      return !page.full;
    },
  });
  if (first > Math.max(count, 1)) throw new Problem(`${path} has only ${plural(count, "line")}. Use a smaller offset.`);

  const last = first + lines.length - 1;
  const truncated = last < count;
  const note = truncated
    ? `Lines ${first}-${last} of ${complete ? count : "many more"}. Go on with offset=${last + 1}.`
    : `End of file: ${plural(count, "line")}.`;
  const cut = clipped ? ` Lines ending in … were cut at ${LONGEST_LINE} characters; grep finds text inside them.` : "";
  const more = truncated
    ? `${complete ? plural(count - last, "more line") : "More lines"} from offset=${last + 1}.`
    : "";
  const remark = count ? (more + cut).trim() : "The file is empty.";
  return {
    modelOutput: withLineMarks(lines, first) + (remark && `\n[${remark}]`),
    output: `<path>${path}</path>\n<type>file</type>\n<content>\n${[...page.rows, `(${note}${cut})`].join("\n")}\n</content>`,
    metadata: {
      preview: lines.slice(0, PREVIEW_LINES).join("\n"),
      truncated,
      display: {
        type: "file",
        path,
        text: lines.join("\n"),
        lineStart: first,
        lineEnd: last,
        totalLines: count,
        truncated,
      },
    },
  };
}

function readFolder(path: string, first: number, page: Page): Reading {
  const all = readdirSync(path, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  if (first > Math.max(all.length, 1)) throw new Problem(`${path} lists only ${all.length}. Use a smaller offset.`);
  for (const entry of all.slice(first - 1)) if (!page.add(entry.name + (leadsToFolder(path, entry) ? "/" : ""))) break;

  const entries = page.rows;
  const last = first + entries.length - 1;
  const truncated = last < all.length;
  const note = truncated
    ? `Entries ${first}-${last} of ${all.length}. Go on with offset=${last + 1}.`
    : `${all.length} in all.`;
  return {
    modelOutput: [...entries, ...(truncated ? [`[${note}]`] : [])].join("\n") || "The folder is empty.",
    output: `<path>${path}</path>\n<type>directory</type>\n<entries>\n${[...entries, `(${note})`].join("\n")}\n</entries>`,
    metadata: {
      preview: entries.slice(0, PREVIEW_LINES).join("\n"),
      truncated,
      display: { type: "directory", path, entries, offset: first, totalEntries: all.length, truncated },
    },
  };
}

const leadsToFolder = (parent: string, entry: Dirent) =>
  entry.isSymbolicLink() ? isFolder(join(parent, entry.name)) : entry.isDirectory();
