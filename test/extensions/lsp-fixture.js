// A language server that only publishes, in two parts as many do. Each line with BAD on it is an error.
import { appendFileSync } from "node:fs";
import { createMessageConnection } from "vscode-jsonrpc/node";

const rpc = createMessageConnection(process.stdin, process.stdout);
appendFileSync("lsp.log", `${process.pid}\n`);

async function publish({ uri, version }, text) {
  if (text.includes("CRASH")) process.exit(7);
  const [word] = await rpc.sendRequest("workspace/configuration", { items: [{ section: "fixture.word" }] });
  const diagnostics = text.split("\n").flatMap((content, line) => {
    const start = { line, character: content.indexOf("BAD") };
    const found = { range: { start, end: start }, message: word, severity: content.includes("mild") ? 2 : 1 };
    return start.character < 0 ? [] : [found];
  });
  await rpc.sendNotification("textDocument/publishDiagnostics", { uri, version, diagnostics: null });
  diagnostics.push({ message: "It has no range" }, null);
  await rpc.sendNotification("textDocument/publishDiagnostics", { uri, version, diagnostics });
}

const textDocumentSync = { openClose: true, change: 1, save: { includeText: true } };
rpc.onRequest("initialize", () => ({ capabilities: { textDocumentSync } }));
rpc.onNotification("textDocument/didSave", ({ text }) => text ?? process.exit(8));
rpc.onNotification("textDocument/didOpen", ({ textDocument }) => publish(textDocument, textDocument.text));
rpc.onNotification("textDocument/didChange", ({ textDocument, contentChanges }) =>
  publish(textDocument, contentChanges[0].text),
);
rpc.listen();
