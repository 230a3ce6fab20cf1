// A language server that answers pulls, and logs all that it hears to `heard.log`. CAPABILITIES is what it declares.
import { appendFileSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { createMessageConnection, ResponseError } from "vscode-jsonrpc/node";

const rpc = createMessageConnection(process.stdin, process.stdout);
const record = (method, params) => appendFileSync("heard.log", `${JSON.stringify({ method, params })}\n`);
const start = { line: 0, character: 0 };
const range = { start, end: start };
const oneSlash = (uri) => uri.replace("file:///", "file:/");

const answers = {
  initialize: () =>
    process.env.CAPABILITIES ? { capabilities: JSON.parse(process.env.CAPABILITIES) } : new Promise(() => {}),
  "textDocument/definition": ({ textDocument: { uri } }) =>
    [uri, uri.replace("a.erl", "hidden.erl")].map((one) => ({ uri: oneSlash(one), range })),
  "textDocument/diagnostic"({ textDocument }) {
    const text = readFileSync(fileURLToPath(textDocument.uri), "utf8");
    if (text.includes("BUSY")) return new ResponseError(-32802, "Not now", { retriggerRequest: false });
    return { kind: "full", items: text.includes("BAD") ? [{ range, message: "pulled" }] : [] };
  },
};
rpc.onRequest((method, params) => {
  record(method, params);
  return answers[method]?.(params) ?? null;
});
rpc.onNotification((method, params) => {
  record(method, params);
  if (!params?.textDocument?.text?.includes("PUSH")) return;
  const diagnostics = [{ range, message: "pushed" }];
  void rpc.sendNotification("textDocument/publishDiagnostics", { uri: oneSlash(params.textDocument.uri), diagnostics });
});
rpc.listen();
