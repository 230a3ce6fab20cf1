import { visit } from "jsonc-parser/lib/esm/impl/parser.js";
import { isObject } from "../base/json.ts";
import { Problem } from "../base/errors.ts";
import { configError, MAX_DEPTH, type Path, addKey, tooDeep, type Tree } from "./tree.ts";

/** A `{env:NAME}` or `{file:PATH}`, with the key that it stands at and the whole text around it. */
export interface Reference {
  kind: "env" | "file";
  name: string;
  path: Path;
  text: string;
}

/** The text that a reference stands for, or undefined to withhold it. */
export type Resolve = (reference: Reference) => string | undefined;

const REFERENCE = /\{(env|file):([^{}\n]+)\}/g;
/** A file's path, which may hold variables, or a variable's name. */
const OUTER_REFERENCE = /\{file:((?:[^{}\n]|\{env:[^{}\n]+\})+)\}|\{env:([^{}\n]+)\}/g;
/** A string, a comment or a reference. The first two are matched so that what they hold is passed over. */
const TOKEN = /"(?:[^"\\\n]+|\\.)*"?|\/\/.*|\/\*[^]*?(?:\*\/|$)|\{(?:env|file):[^{}\n]+\}/g;
/** Starts a string that stood without quotes, as in `"timeout": {env:WAIT}`. */
const BARE = "\0";
/** Keys that must stay, though empty, for their entry to be valid. */
const REQUIRED: unknown[] = ["url", "template"];

/** Parses JSON with comments and trailing commas. References are filled into parsed strings, so nothing needs escaping. */
export function parseJsonc(text: string, source: string, resolve: Resolve): Tree {
  const top: Tree = {};
  const open: { holder: Tree | unknown[]; key: string | number; line?: number }[] = [{ holder: top, key: "value" }];
  const path = () => open.slice(1).map(({ holder, key }) => (Array.isArray(holder) ? holder.length : key));
  const put = (value: unknown, line: number) => {
    const { holder, key, line: keyLine = line } = open.at(-1)!;
    addKey(holder, Array.isArray(holder) ? holder.length : key, value, keyLine + 1);
  };
  const begin = (holder: Tree | unknown[], line: number) => {
    if (open.length > MAX_DEPTH) throw tooDeep(source, line + 1);
    open.push({ holder, key: "" });
  };
  const end = (_offset: number, _length: number, line: number) => put(open.pop()!.holder, line);
  const filled = (value: string, line: number) => {
    if (!/\{(env|file):/.test(value)) return value;
    try {
      return fill(value, path(), resolve);
    } catch (error) {
      throw error instanceof Problem ? configError(source, line + 1, `${path().join(".")}: ${error.message}`) : error;
    }
  };

  visit(
    quoteBareReferences(text.replace(/^\ufeff/, ""), BARE),
    {
      onObjectBegin: (_offset, _length, line) => begin({}, line),
      onArrayBegin: (_offset, _length, line) => begin([], line),
      onObjectEnd: end,
      onArrayEnd: end,
      onObjectProperty(name, _offset, _length, line) {
        const entry = Object.assign(open.at(-1)!, { key: name, line });
        const key = filled(name, line);
        if (typeof key === "string") entry.key = key;
      },
      onLiteralValue(literal: unknown, _offset, _length, line) {
        const value = typeof literal === "string" ? filled(literal, line) : literal;
        if (value !== undefined) put(value, line);
      },
      onError(code, _offset, _length, line, column) {
        const { printParseErrorCode } = require("jsonc-parser/lib/esm/main.js") as typeof import("jsonc-parser");
        const cause = printParseErrorCode(code).replace(/\B[A-Z]/g, " $&");
        throw configError(
          source,
          line + 1,
          `not valid JSON: ${cause.toLowerCase()} at column ${column + 1}. Correct it.`,
        );
      },
    },
    { allowTrailingComma: true, allowEmptyContent: true },
  );
  if (top.value === undefined) return {};
  if (!isObject(top.value)) throw configError(source, 1, "config must be one object. Put its keys inside { }.");
  return top.value;
}

/** A reference without quotes is no JSON, so it becomes a string that starts with `mark`. */
export function quoteBareReferences(text: string, mark: string): string {
  if (!/\{(env|file):/.test(text)) return text;
  return text.replace(TOKEN, (token) => (token.startsWith("{") ? JSON.stringify(mark + token) : token));
}

/** Undefined leaves the key out, so that a withheld value does not replace a weaker source's. */
function fill(text: string, path: Path, resolve: Resolve): unknown {
  let withheld = false;
  const replace = (_match: string, kind: Reference["kind"], name: string) => {
    const value = resolve({ kind, name: name.trim(), path, text });
    withheld ||= value === undefined;
    return value ?? "";
  };
  // What a reference yields is never searched for more of them.
  const value = text.replace(OUTER_REFERENCE, (match, file: string, name?: string) => {
    if (name) return replace(match, "env", name);
    const target = file.replace(REFERENCE, replace);
    return withheld && target !== file ? "" : replace(match, "file", target);
  });
  if (text.startsWith(BARE)) return bareValue(value.slice(1));
  return withheld && !value && !REQUIRED.includes(path.at(-1)) ? undefined : value;
}

function bareValue(text: string): unknown {
  if (!text) return undefined;
  try {
    return parseJsonc(`{"value":${text}}`, "", () => undefined).value;
  } catch {
    return text;
  }
}
