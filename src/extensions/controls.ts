// What front ends can see and change of a project's MCP servers, language servers and formatters.
import type { McpServers } from "./mcp/servers.ts";

/** `pending` is a server that is starting, or that nothing has needed yet. */
export type McpStatus =
  { status: "connected" | "disabled" | "pending" | "needs_auth" } | { status: "failed"; error: string };

export interface McpResource {
  server: string;
  uri: string;
  name: string;
  description?: string;
  mime?: string;
}

export interface McpSignIn {
  /** The page to send the user to. */
  url: string;
  state: string;
  created: number;
  expires: number;
  /** Resolves once the login is stored and the server has been tried with it. */
  done: Promise<McpStatus>;
  /** For a browser that cannot reach this machine: its `code`, or the whole address that it was sent back to. */
  answer(code: string): void;
  cancel(): void;
}

export interface LspStatus {
  name: string;
  /** The absolute folder that it serves. */
  root: string;
  status: "connected" | "error";
  error?: string;
}

interface LspPosition {
  line: number;
  character: number;
}

export interface LspSymbol {
  name: string;
  kind: number;
  location: { uri: string; range?: { start: LspPosition; end: LspPosition } };
}

/** A language server starts when one of its files is first changed or asked about. Neither of these starts one. */
export interface LspControl {
  status(): LspStatus[];
  symbols(query: string): Promise<LspSymbol[]>;
}

export interface FormatterStatus {
  name: string;
  extensions: string[];
  /** It would run on a file in the working directory. */
  enabled: boolean;
}

export interface Controls {
  /** Its code loads at the first call. */
  mcp: () => Promise<McpServers>;
  lsp: LspControl;
  formatters(): FormatterStatus[];
}

/** A server's status or tools changed. `name` is the server's. */
export interface ExtensionChange {
  directory: string;
  kind: "mcp" | "lsp";
  name: string;
}
