// Makes a project's extensions from its config. The code of each kind is imported only if the project uses it.
import { switchedOn } from "../base/env.ts";
import type { Config } from "../config/types.ts";
import type { Controls } from "./controls.ts";
import { combine, type Extension } from "./extension.ts";
import type { McpServers } from "./mcp/servers.ts";
import type { SharedServers } from "./shared-servers.ts";

/** `plugins` hear of the calls that one tool makes to another. */
export async function loadExtensions(
  config: Config,
  shared: SharedServers,
  trusted: boolean,
  plugins: Extension,
): Promise<Controls & { extensions: Extension[] }> {
  const { claim, leave } = shared.join();
  const { formatter, lsp, mcp: configured } = config.settings;

  let loading: Promise<McpServers> | undefined;
  const mcp = () =>
    (loading ??= import("./mcp/servers.ts").then(
      ({ McpServers }) => new McpServers(config, shared, claim, combine([plugins])),
    ));
  // Servers may be added at any time, so whether there are any is asked at each use.
  const inUse = async () => (configured || shared.added.size ? mcp() : undefined);
  await inUse();
  const servers: Extension = {
    tools: async (tools, promptContext) => (await inUse())?.tools(tools, promptContext) ?? tools,
    toolsVersion: async (signal) => (await loading)?.toolsVersion(signal) ?? 0,
    commands: async (wanted) => (await inUse())?.commands(wanted) ?? [],
    request: async (request) => (await loading)?.instruct(request) ?? request,
    close: () => Promise.resolve(leave()),
  };

  const programs =
    formatter || lsp ? new (await import("./programs.ts")).Programs(config, trusted, shared.notify) : undefined;
  const formatters = formatter ? new (await import("./format/formatters.ts")).Formatters(config, programs!) : undefined;
  const languages = lsp
    ? new (await import("./lsp/servers.ts")).LanguageServers(config, programs!, shared, claim)
    : undefined;
  return {
    // A file is formatted before it is checked, so that errors point at its final lines.
    extensions: [websearch, formatters ?? {}, languages ?? {}, servers],
    mcp,
    lsp: languages ?? { status: () => [], symbols: () => Promise.resolve([]) },
    formatters: () => formatters?.status() ?? [],
  };
}

const websearch: Extension = {
  async tools(tools, { model }) {
    const wanted =
      switchedOn("ENABLE_EXA") || switchedOn("ENABLE_PARALLEL") || /^opencode(-go)?$/.test(model?.providerID ?? "");
    return wanted ? [...tools, (await import("./websearch.ts")).websearchTool()] : tools;
  },
};
