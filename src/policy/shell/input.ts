// The text that reaches a command's standard input, in case that command is a shell.
import type { CommandNode, Redirection } from "unbash";
import { type Arg, evaluate, joined, literal, type Variables } from "./words.ts";

/** What the last redirection of standard input supplies, or `inherited` if there is none. Undefined is unknown. */
export function inputOf(redirects: readonly Redirection[], variables: Variables, inherited?: Arg): Arg | undefined {
  const last = redirects.findLast(({ operator, descriptor }) =>
    descriptor ? descriptor.type === "FileDescriptor" && descriptor.value === 0 : operator.startsWith("<"),
  );
  if (!last) return inherited;
  if (last.type === "HereDoc") {
    const { text, parts } = last.body;
    const body = evaluate({ text: "", value: text, parts }, variables);
    return !last.delimiter?.quoted && text.includes("\\") ? { ...body, kind: "computed" } : body;
  }
  const target = last.target && evaluate(last.target, variables);
  if (last.type === "HereString") return target;
  // A script in a file is not read, however it is handed over.
  const isFile = last.operator === "<" && target?.kind === "literal" && !/^\/(dev|proc)\//.test(target.value);
  return isFile ? literal("") : undefined;
}

/** What a plain `echo`, `printf` or `cat` sends down a pipe. With escapes or formats, it is a computed best guess. */
export function outputOf(node: CommandNode, variables: Variables, input?: Arg): Arg | undefined {
  if (node.type !== "Command" || !node.name) return undefined;
  const args = node.args.map((arg) => (arg.type === "Word" ? evaluate(arg, variables) : literal(arg.text)));
  if (node.name.value === "cat") return args.length ? undefined : inputOf(node.redirects, variables, input);
  if (node.name.value === "echo") {
    const text = joined(/^-[neE]+$/.test(args[0]?.value ?? "") ? args.slice(1) : args);
    return /^-|\\/.test(text.value) ? { ...text, value: text.value.replaceAll("\\n", "\n"), kind: "computed" } : text;
  }
  if (node.name.value !== "printf") return undefined;
  const [format = literal(""), ...rest] = args;
  const value = format.value.replaceAll("\\n", "\n").replaceAll("%s", () => rest.shift()?.value ?? "");
  const exact = joined(args).kind === "literal" && !rest.length && !/^-|[%\\]/.test(value);
  return { value, source: value, kind: exact ? "literal" : "computed" };
}
