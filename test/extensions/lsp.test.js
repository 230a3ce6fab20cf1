import { expect, test } from "bun:test";
import { resolve } from "node:path";
import { newErrors } from "../../src/extensions/lsp/diagnostics.ts";
import { bash, call } from "../support/model.js";
import { seeded } from "../support/random.js";
import { until, world } from "../support/world.js";
import { declaring, edit, messagesTo, write } from "./lsp-support.js";
import { isAlive, offered } from "./mcp-support.js";

const TSC = resolve(import.meta.dirname, "../../node_modules/.bin/tsc");

function typescript(script, config) {
  const files = {
    "tsconfig.json": { compilerOptions: { strict: true, noEmit: true, lib: ["es5"], types: [] } },
    "a.ts": "export function twice(n: number) {\n  return n * 2;\n}\nexport const old: string = 1;\n",
    "b é.ts": 'import { twice } from "./a";\nexport function four() {\n  return twice(2);\n}\n',
  };
  const w = world({ config: { lsp: true, ...config }, files, script });
  w.sh(`mkdir -p node_modules/.bin && ln -s ${TSC} node_modules/.bin/tsc`);
  return w;
}

const PUBLISHING = {
  lsp: {
    fixture: {
      command: [process.execPath, resolve(import.meta.dirname, "lsp-fixture.js")],
      extensions: [".txt"],
      initialization: { fixture: { word: "not good" } },
    },
  },
};

test("TypeScript: an edit's result has the errors that it made, there and in other open files", async () => {
  using w = typescript([
    edit("b é.ts", "twice(2)", 'twice("2")'),
    edit("b é.ts", 'twice("2")', "twice(3)"),
    edit("a.ts", "(n: number)", "(n: number, m: number)"),
    bash(`echo 'export const made = 1;' > c.ts`),
    write("d.ts", 'import { made } from "./c";\nexport const d: number = made;\n'),
  ]);
  const { calls } = await w.json(["--auto", "go"]);
  expect(calls[0].output).toContain(`<diagnostics file="${w.path("b é.ts")}">\nERROR [3:16] Argument of type 'string'`);
  expect(calls[0].metadata.diagnostics[w.path("b é.ts")]).toMatchObject([{ code: 2345 }]);
  expect(calls[1].output).not.toContain("rror");
  expect(calls[2].output).toMatch(
    /b é.ts">\nERROR \[3:10\] Expected 2 arguments.*\n<\/diagnostics>\na.ts still has 1 earlier error/,
  );
  expect(calls[2].output).not.toContain("not assignable");
  expect(calls[4].output).not.toContain("rror");
  expect(offered(w.turns()[0])).not.toContain("lsp");
});

test("TypeScript: what commands change or install is known at the next edit", async () => {
  using w = typescript([
    edit("b é.ts", "twice(2)", "twice(3)"),
    bash("echo 'export const more = 1;' >> a.ts"),
    edit("b é.ts", "{ twice }", "{ twice, more }"),
    write("c.ts", 'import { lib } from "lib";\nexport const c = lib;\n'),
    bash(
      "mkdir node_modules/lib && echo 'export const lib: 1;' > node_modules/lib/index.d.ts && echo {} > package.json",
    ),
    edit("c.ts", "const c", "const d"),
  ]);
  await w.run(["--auto", "go"]);
  expect(w.results().slice(2)).toEqual([
    "Edited b é.ts.",
    expect.stringContaining("Cannot find module"),
    expect.anything(),
    "Edited c.ts.",
  ]);
});

test("TypeScript: the lsp tool answers, within the rules", async () => {
  const ask = (operation, filePath, line, character, query) =>
    call("lsp", { operation, filePath, line, character, query });
  using w = typescript(
    [
      ask("goToDefinition", "b é.ts", 3, 11),
      ask("hover", "b é.ts", 3, 11),
      ask("incomingCalls", "a.ts", 1, 18),
      ask("workspaceSymbol", "a.ts", 1, 1, "four"),
      ask("hover", "tsconfig.json", 1, 1),
      ask("documentSymbol", "hidden.ts"),
    ],
    { permission: { read: { "hidden.ts": "deny" } } },
  );
  w.put("hidden.ts", "export const fourSecrets = 4;\n");
  const { calls } = await w.json(["--auto", "go"], { env: { OPENCODE_EXPERIMENTAL_LSP_TOOL: "1" } });
  expect(calls[0]).toMatchObject({
    title: "goToDefinition b é.ts:3:11",
    metadata: { result: [{ uri: `file://${w.path("a.ts")}` }] },
  });
  expect(calls[1].output).toContain("twice(n: number): number");
  expect(calls[2].metadata.result).toMatchObject([{ from: { name: "four" } }]);
  expect(calls[3].metadata.result).toMatchObject([{ name: "four" }]);
  expect(calls[4].error).toContain("No language server handles");
  expect(calls[5].error).toContain("is denied");
});

test("an untrusted project's own server is not started", async () => {
  using w = typescript([edit("b é.ts", "twice(2)", 'twice("2")')]);
  const { stderr } = await w.run(["go"], { env: { PATH: "/nowhere" } });
  expect(stderr).toContain("The language server typescript was skipped");
  expect(w.results()[0]).not.toContain("ERROR");
});

test("published diagnostics: only new errors, at most 20, and the server is restarted and ends with skiff", async () => {
  using w = world({
    config: PUBLISHING,
    files: { "a.txt": "BAD old\nfine\n" },
    script: [
      edit("a.txt", "BAD old", "  BAD new\nmild BAD\nBAD old"),
      write("b.txt", "CRASH"),
      write("c.txt", "BAD\n".repeat(23)),
    ],
  });
  const { code, stderr } = await w.run(["go"]);
  expect(code).toBe(0);
  expect(w.results()[0]).toContain('a.txt">\nERROR [1:3] not good\n</diagnostics>\na.txt still has 1 earlier error.');
  expect(stderr).toContain("The language server fixture failed: it exited with code 7");
  expect(w.results()[1]).toContain("this change was not checked");
  expect(w.results()[2]).toContain("ERROR [20:1] not good\nand 3 more errors");
  const pids = w.read("lsp.log").trim().split("\n").map(Number);
  expect(pids).toHaveLength(2);
  await until(() => !pids.some(isAlive));
});

test.each([
  [undefined, []],
  [{ openClose: true }, ["didOpen", "didClose", "didOpen"]],
  [{ openClose: true, change: 2 }, ["didOpen", "didChange"]],
  [1, ["didOpen", "didChange", "didSave"]],
])("a server hears of a file only what it asks for: %j", async (textDocumentSync, expected) => {
  using w = world({
    config: declaring({ textDocumentSync, diagnosticProvider: { identifier: "mine" } }),
    files: { "a.erl": "fine\n" },
    script: [edit("a.erl", "fine", "BAD")],
  });
  await w.run(["go"]);
  const methods = messagesTo(w).map(({ method }) => method);
  expect(methods.flatMap((method) => /^textDocument\/(did.*)/.exec(method)?.[1] ?? [])).toEqual(expected);
  expect(messagesTo(w).find(({ method }) => method === "textDocument/diagnostic").params.identifier).toBe("mine");
  if (!textDocumentSync) expect(w.results()[0]).toContain("ERROR [1:1] pulled");
});

test("a pull that the server turns down is not repeated, and does not pass for a clean result", async () => {
  using w = world({
    config: declaring({ textDocumentSync: 1, diagnosticProvider: {} }),
    script: [write("a.erl", "BAD"), edit("a.erl", "BAD", "BAD\nBUSY"), edit("a.erl", "BUSY", "calm")],
  });
  await w.run(["go"]);
  expect(w.results()).toEqual([
    expect.stringContaining("ERROR [1:1] pulled"),
    expect.stringContaining("could not check this change: Not now"),
    "Edited a.erl.\n\na.erl still has 1 earlier error.",
  ]);
  expect(messagesTo(w).filter(({ method }) => method === "textDocument/diagnostic")).toHaveLength(3);
});

test("a file has the protocol's name for its language, and an address with one slash is still that file", async () => {
  using w = world({
    config: { ...declaring({ textDocumentSync: 1 }), permission: { read: { "hidden.erl": "deny" } } },
    script: [
      write("a.erl", "PUSH"),
      call("lsp", { operation: "goToDefinition", filePath: "a.erl", line: 1, character: 1 }),
    ],
  });
  await w.run(["go"], { env: { OPENCODE_EXPERIMENTAL_LSP_TOOL: "1" } });
  const opened = messagesTo(w).find(({ method }) => method === "textDocument/didOpen");
  expect(opened.params.textDocument.languageId).toBe("erlang");
  expect(w.results()[0]).toContain("ERROR [1:1] pushed");
  expect(w.results()[1]).toContain("a.erl");
  expect(w.results()[1]).not.toContain("hidden.erl");
});

test("wherever lines are inserted, the new errors are just those on them", () => {
  const { below } = seeded(7);
  const findings = (lines) => ({
    text: lines.map(({ text }) => text).join("\n"),
    errors: lines.flatMap(({ message }, line) => (message ? [{ message, range: { start: { line } } }] : [])),
  });
  for (let round = 0; round < 300; round++) {
    const line = (text) => ({ text: text + below(4), message: ["", "one", "two"][below(3)] });
    const before = Array.from({ length: below(12) }, () => line("old"));
    const after = [...before];
    for (let n = below(5); n > 0; n--) after.splice(below(after.length + 1), 0, line("new"));
    const expected = findings(after).errors.filter(({ range }) => after[range.start.line].text.startsWith("new"));
    expect(newErrors(findings(before), findings(after))).toEqual(expected);
  }
});
