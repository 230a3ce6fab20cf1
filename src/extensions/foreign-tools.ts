// What tools from MCP servers and from plugins have in common.
import { maskDeep } from "../base/secrets.ts";
import type { Access } from "../policy/types.ts";

/** An "always" for a tool of such a name would answer skiff's own asks. */
export const BUILT_IN_ASKS = ["trust", "external_directory", "doom_loop", "unsaved"];

/** skiff does not know what such a tool's arguments mean, so rules judge it as a whole. */
export const wholeToolAccess = (permission: string, input: Record<string, unknown>, mayChange: boolean): Access => ({
  permission,
  patterns: ["*"],
  always: ["*"],
  metadata: maskDeep(input),
  mayChange,
});
