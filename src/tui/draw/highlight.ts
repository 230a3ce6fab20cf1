// Syntax colours. Load this through `highlighter` in code.ts, so that its grammars cost nothing until code appears.
import * as grammars from "@speed-highlight/core/languages";
import { type ShjLanguageData, type ShjToken, tokenizeWith } from "@speed-highlight/core/tokenize";
import { theme, type Theme } from "./theme.ts";

const languages: Record<string, ShjLanguageData> = { ...grammars };

/** The names and file endings that each grammar serves besides its own. */
const SERVES = {
  js: "javascript jsx mjs cjs node",
  ts: "typescript tsx mts cts",
  py: "python python3",
  rs: "rust",
  go: "golang",
  bash: "sh shell zsh",
  c: "h cc cpp cxx hpp c++ objc",
  java: "kotlin kt scala cs csharp swift dart",
  css: "scss less",
  html: "htm vue svelte",
  xml: "svg",
  json: "jsonc json5 jsonl",
  yaml: "yml",
  md: "markdown",
  make: "makefile mk",
  docker: "dockerfile",
  diff: "patch",
  pl: "perl",
};
for (const [grammar, names] of Object.entries(SERVES))
  for (const name of names.split(" ")) languages[name] = languages[grammar]!;

const ROLES: Record<ShjToken, keyof Theme> = {
  deleted: "diffRemoved",
  insert: "diffAdded",
  err: "error",
  var: "syntaxVariable",
  section: "syntaxKeyword",
  kwd: "syntaxKeyword",
  class: "syntaxType",
  type: "syntaxType",
  cmnt: "syntaxComment",
  func: "syntaxFunction",
  bool: "syntaxNumber",
  num: "syntaxNumber",
  esc: "syntaxNumber",
  oper: "syntaxOperator",
  str: "syntaxString",
};

/** Grammars are regular expressions, and some are slow on very long lines. */
const LONGEST_LINE = 1000;

/** `open` says that a comment or a string goes on after the last line. */
export function highlight(lines: string[], language: string): { lines: string[]; open: boolean } {
  const name = language.toLowerCase();
  if (!Object.hasOwn(languages, name) || lines.some((line) => line.length > LONGEST_LINE))
    return { lines, open: false };
  let [painted, open] = ["", false];
  const add = (text: string, token?: ShjToken) => {
    painted += token ? theme[ROLES[token]](text) : text;
    if (text) open = token === "str" || token === "cmnt";
  };
  // The extra line shows what the next one would be read as.
  tokenizeWith(`${lines.join("\n")}\n `, languages[name]!, add, { languages });
  return { lines: painted.split("\n").slice(0, lines.length), open };
}
