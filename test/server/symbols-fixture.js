// A language server that knows one symbol, under whatever name is asked for, and gives it no range.
import { createMessageConnection } from "vscode-jsonrpc/node";

const rpc = createMessageConnection(process.stdin, process.stdout);
rpc.onRequest("initialize", () => ({ capabilities: { textDocumentSync: 1, workspaceSymbolProvider: true } }));
rpc.onRequest("workspace/symbol", ({ query }) => [{ name: query, kind: 12, location: { uri: "file:///a" } }]);
rpc.onNotification("textDocument/didOpen", ({ textDocument: { uri, version } }) =>
  rpc.sendNotification("textDocument/publishDiagnostics", { uri, version, diagnostics: [] }),
);
rpc.listen();
