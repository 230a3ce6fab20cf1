// Makes a project's extensions from its config. The code of each kind is imported only if the project uses it.
import { Problem } from "../base/errors.ts";
import type { Config } from "../config/types.ts";
import type { Controls } from "./controls.ts";
import type { Extension } from "./extension.ts";
import type { Site } from "./site.ts";

export async function loadExtensions(
  _config: Config,
  _site: Site,
  _granted: boolean,
): Promise<Controls & { extensions: Extension[] }> {
  const refuse = () => Promise.reject(new Problem("This build has no MCP client."));
  return {
    extensions: [],
    mcp: {
      status: async () => ({}),
      start: async () => {},
      add: refuse,
      remove: refuse,
      connect: refuse,
      disconnect: refuse,
      resources: async () => [],
    },
    lsp: { status: () => [], symbols: async () => [] },
    formatters: () => [],
  };
}
