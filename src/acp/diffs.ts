// What a call changed in files, as the protocol's diffs.
import type { ToolCallContent, ToolCallLocation } from "@agentclientprotocol/sdk";
import * as v from "valibot";
import type { Step } from "../agent/transcript.ts";
import { mask } from "../base/secrets.ts";
import type { Call } from "../model/types.ts";
import type { Outcome } from "../tools/run.ts";
import { load } from "../workspace/checkpoints/store.ts";
import { parseVersion } from "../workspace/checkpoints/version.ts";

interface Changes {
  content: ToolCallContent[];
  locations: ToolCallLocation[];
}

/** A plugin may have put anything in these fields. */
const Patches = v.partial(
  v.object({
    files: v.array(v.object({ filePath: v.string(), movePath: v.optional(v.string()), patch: v.string() })),
    filediff: v.object({ file: v.string() }),
    filepath: v.string(),
    diff: v.string(),
  }),
);

/** A diff for each hunk of the patches in an edit's result, or in its ask. */
export function changesOf(metadata: Record<string, unknown>): Changes {
  const { files, filediff, filepath, diff } = v.parse(v.fallback(Patches, {}), metadata);
  const single = filediff?.file ?? filepath;
  const patches = files ?? (single && diff ? [{ filePath: single, movePath: undefined, patch: diff }] : []);
  const changes: Changes = { content: [], locations: [] };
  for (const { filePath, movePath: path = filePath, patch } of patches) {
    const [head = "", ...hunks] = patch.split(/\n(?=@@ )/);
    const firstNewLine = Number(/\+(\d+)/.exec(hunks[0] ?? "")?.[1]);
    changes.locations.push({ path, line: firstNewLine || undefined });
    for (const hunk of hunks) {
      const oldText = head.startsWith("--- /dev/null") ? null : side(hunk, "-");
      changes.content.push({ type: "diff", path, oldText, newText: side(hunk, "+") });
    }
  }
  return changes;
}

/** The text that a hunk takes away or leaves. A line that starts with a backslash says that the one before has no line end. */
function side(hunk: string, sign: "-" | "+"): string {
  const lines = hunk.split("\n");
  const text = (line: string, at: number) => line.slice(1) + (lines[at + 1]?.startsWith("\\") ? "" : "\n");
  return lines.map((line, at) => (line[0] === sign || line[0] === " " ? text(line, at) : "")).join("");
}

/** What `write` replaced is in the checkpoint store, and is known once the step has ended. */
export function changesOfWrite(
  { changes = [] }: Step,
  { input }: Call,
  { metadata, wrote }: Outcome,
): Changes | undefined {
  const path = String(metadata.filepath);
  const own = changes.filter((change) => wrote?.includes(change.path));
  const version = own.length === 1 && own[0]!.before ? parseVersion(own[0]!.before) : undefined;
  const before = version?.kind === "file" ? load(version.hash)?.toString() : undefined;
  if (metadata.exists && before === undefined) return undefined;
  const oldText = metadata.exists ? mask(before!) : null;
  return { content: [{ type: "diff", path, oldText, newText: String(input.content) }], locations: [{ path }] };
}
