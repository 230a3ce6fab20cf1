// A result that a hook or a plugin has changed.
import type { ToolResult } from "../tools/tool.ts";

/** Room for a remark on a result that is at its limit already, which a second cut would take off again. */
const MOST_GROWTH = 10_000;

/** `truncated` exempts a result from being cut. It stays only on one that its tool has bounded, and that is still about as long. */
export function stillBounded(original: ToolResult, changed: ToolResult): ToolResult {
  if ("truncated" in original.metadata && changed.output.length <= original.output.length + MOST_GROWTH) return changed;
  const { truncated: _, ...metadata } = changed.metadata;
  return { ...changed, metadata };
}
