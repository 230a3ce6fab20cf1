// What a shell word stands for, as far as that can be told without running anything.
import type { Word, WordPart } from "unbash";
import { home } from "../../base/paths.ts";
import { shellWord } from "../../base/text.ts";

export interface Arg {
  /** Without quotes. A piece that is not known stands as it was written. */
  value: string;
  source: string;
  /** A `glob` is literal but for its wildcards. */
  kind: "literal" | "glob" | "computed";
}

export type Variables = ReadonlyMap<string, string>;

export const literal = (value: string): Arg => ({ value, source: quoted(value), kind: "literal" });

/** Stands for arguments that arrive when the command runs. */
export const SUPPLIED: Arg = { value: "{}", source: "{}", kind: "computed" };

export const quoted = (text: string): string => (/^[^\s'"\\$`;&|<>()]+$/.test(text) ? text : shellWord(text));

/** Words as `eval` joins them. */
export function joined(args: Arg[]): Arg {
  const value = args.map((arg) => arg.value).join(" ");
  return { value, source: value, kind: args.every(({ kind }) => kind === "literal") ? "literal" : "computed" };
}

/** A word that is not subject to brace expansion, or one result of it. */
export function evaluate(word: Pick<Word, "text" | "value" | "parts">, variables: Variables): Arg {
  let kind: Arg["kind"] = "literal";
  const valueOf = (part: WordPart): string => {
    switch (part.type) {
      case "Literal":
      case "SingleQuoted":
      case "AnsiCQuoted":
        return part.value;
      case "DoubleQuoted":
      case "LocaleString":
        return part.parts.map(valueOf).join("");
      case "Glob":
        if (kind === "literal") kind = "glob";
        return part.text;
      default: {
        const name = /^(\$\(pwd\)|`pwd`)$/.test(part.text) ? "PWD" : /^\$\{?(\w+)\}?$/.exec(part.text)?.[1];
        const known = variables.get(name ?? "");
        if (known === undefined) kind = "computed";
        return known ?? part.text;
      }
    }
  };
  let value = word.parts?.map(valueOf).join("") ?? word.value;
  const tilde = /^~(\+|-|[a-z_][\w.-]*)?(?=\/|$)/i.exec(word.text)?.[0];
  if (tilde) {
    const folder = tildeFolder(tilde, variables);
    if (folder) value = folder + value.slice(tilde.length);
    else kind = "computed";
  }
  return { value, source: word.text, kind };
}

function tildeFolder(tilde: string, variables: Variables): string | undefined {
  if (tilde === "~+") return variables.get("PWD");
  const isOwnHome = tilde === "~" || home.endsWith(`/${tilde.slice(1)}`);
  return isOwnHome ? variables.get("HOME") : undefined;
}

const MOST_EXPANSIONS = 128;

/** The words that a word's braces give, still quoted. Undefined for a range, a nested list or too many. */
export function braceForms({ parts = [] }: Word): string[] | undefined {
  let forms = [""];
  for (const { type, text } of parts) {
    const simple = text.includes(",") && /^\{[^{}\\`()]*\}$/.test(text);
    if (type === "BraceExpansion" && !simple) return undefined;
    const choices = type === "BraceExpansion" ? text.slice(1, -1).split(",") : [text];
    if (forms.length * choices.length > MOST_EXPANSIONS) return undefined;
    forms = forms.flatMap((form) => choices.map((choice) => form + choice));
  }
  return forms.filter(Boolean);
}
