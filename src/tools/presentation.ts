// How each tool's calls are shown to people. Every front end draws from this table, in a terminal or in a browser, so
// it uses nothing of Bun, Node or a terminal. Its text comes from the model or a tool: escape it before drawing it.
import { isObject } from "../base/json.ts";
import { clip, plural } from "../base/text.ts";
import type { BuiltInTools, InputOf, Todo } from "./shapes.ts";

export type CallBody =
  /** Unless the user expands it, only the last `rows` of `text` show, or of `preview` if there is one. */
  | { type: "output"; text: string; preview?: string; rows: number }
  | { type: "diff"; patch: string; newFile: boolean }
  | { type: "todos"; todos: Todo[] }
  /** Each question, followed by a line that starts with "Answer: ". */
  | { type: "answers"; text: string }
  /** A subagent's answer in Markdown, shown on request. */
  | { type: "report"; text: string };

export interface CallView {
  verb: string;
  /** The same words as the Agent Client Protocol's tool kinds. */
  kind: "read" | "edit" | "search" | "execute" | "fetch" | "think" | "switch_mode" | "other";
  /** What the call works on, in one short line. */
  subject: string;
  /** The whole command, if the call runs one. */
  command?: string;
  /** The file or folder that the call names, and the line in it. */
  path?: string;
  line?: number;
  /** It may take long, so it is worth announcing as it starts. */
  slow?: boolean;
  /** Short remarks on a finished call, such as "3 files". */
  details?: (string | false | undefined)[];
  /** What went wrong in a call that still completed, such as "exit 1". */
  failure?: string;
  body?: CallBody;
}

type Fields = Record<string, unknown>;
type Result<Metadata = ReturnType<typeof checkedMetadata>> = { title: string; output: string; metadata: Metadata };
type Unchecked<Input> = Partial<Record<keyof Input, unknown>>;

/** A plugin's tool may take a built-in one's name, and a call may be imported, so no input or metadata has a sure type. */
interface Presenter<Input = Fields> extends Pick<CallView, "verb" | "kind" | "slow"> {
  call?(input: Unchecked<Input>): Partial<Record<"subject" | "command" | "path" | "line", unknown>>;
  result?(result: Result, input: Unchecked<Input>, directory: string): Partial<CallView>;
}

const OUTPUT_ROWS = { command: 6, unknownTool: 3 };

const hiddenOutput = ({ output }: { output: string }) => ({ body: { type: "output", text: output, rows: 0 } as const });
const counted = (count: number | undefined, noun: string) => count !== undefined && plural(count, noun);
const diffOf = (patch: string | undefined, newFile = false) =>
  patch === undefined ? undefined : { body: { type: "diff", patch, newFile } as const };
const noSubject = () => ({ subject: "" });

function commandResult({ output, metadata }: Result): Partial<CallView> {
  const { exit, truncated, jobID, running } = metadata;
  // Why a command was stopped, or where all of its output is, stands only in the text for the model.
  const preview = (exit === null && !running) || truncated ? undefined : metadata.output;
  return {
    failure: jobID && exit === null ? undefined : exitText(exit),
    details: [running && `running as ${jobID}`],
    body: { type: "output", text: output, preview, rows: OUTPUT_ROWS.command },
  };
}

const PRESENTERS: { [Name in keyof BuiltInTools]: Presenter<InputOf<Name>> } & Fields = {
  bash: {
    verb: "Run",
    kind: "execute",
    slow: true,
    call: ({ command }) => ({ command }),
    result: commandResult,
  },
  job: {
    verb: "Job",
    kind: "execute",
    slow: true,
    call: ({ id, input, kill }) => ({
      subject: [kill && "kill", textIn(id) ?? "list", textIn(input) && `← ${JSON.stringify(input)}`]
        .filter(Boolean)
        .join(" "),
    }),
    result: commandResult,
  },
  read: {
    verb: "Read",
    kind: "read",
    call: ({ filePath, offset }) => ({ path: filePath, line: offset }),
    result: (result, { offset }) => ({
      ...hiddenOutput(result),
      details: [typeof offset === "number" && `from line ${offset}`],
    }),
  },
  edit: {
    verb: "Edit",
    kind: "edit",
    call: ({ filePath }) => ({ path: filePath }),
    result: ({ metadata }) => ({ ...diffOf(metadata.diff) }),
  },
  write: {
    verb: "Write",
    kind: "edit",
    call: ({ filePath }) => ({ path: filePath }),
    result: ({ metadata: { diff, exists } }) =>
      diffOf(diff, exists === false) ?? { details: [exists ? "replaced" : "written"] },
  },
  apply_patch: {
    verb: "Patch",
    kind: "edit",
    call: ({ patchText }) => ({
      subject: textIn(patchText)
        ?.match(/(?<=^\*\*\* \w+ File: ).+/gm)
        ?.join(", "),
    }),
    result: ({ metadata }) => ({ ...diffOf(metadata.diff) }),
  },
  glob: {
    verb: "Find",
    kind: "search",
    call: ({ path }) => ({ path }),
    result: (result) => ({ ...hiddenOutput(result), details: [counted(result.metadata.count, "file")] }),
  },
  grep: {
    verb: "Search",
    kind: "search",
    call: ({ path }) => ({ path }),
    result: (result, { path }, directory) => ({
      ...hiddenOutput(result),
      details: [
        typeof path === "string" && path && `in ${shortPath(directory, path)}`,
        counted(result.metadata.matches, "hit"),
      ],
    }),
  },
  webfetch: { verb: "Fetch", kind: "fetch", result: hiddenOutput },
  skill: { verb: "Skill", kind: "read", result: hiddenOutput },
  task: {
    verb: "Delegate",
    kind: "think",
    slow: true,
    result: ({ output, metadata: { jobID } }, { subagent_type }) => ({
      details: [textIn(subagent_type), jobID && `running as ${jobID}`],
      body: { type: "report", text: /<task_result>([^]*)<\/task_result>/.exec(output)?.[1] ?? output },
    }),
  },
  todowrite: {
    verb: "Todos",
    kind: "think",
    call: noSubject,
    result: ({ metadata: { todos } }) => ({ body: todos && { type: "todos", todos } }),
  },
  question: {
    verb: "Ask",
    kind: "other",
    call: noSubject,
    result: ({ output }) => ({ body: { type: "answers", text: output } }),
  },
  plan_exit: {
    verb: "Plan",
    kind: "switch_mode",
    result: ({ title }) => ({ subject: title === "Plan accepted" ? "accepted" : "not accepted" }),
  },
  lsp: { verb: "lsp", kind: "search", call: ({ filePath }: Fields) => ({ path: filePath }) },
  websearch: { verb: "websearch", kind: "fetch" },
};

/** The arguments that name a call's subject, for any tool whose entry in the table gives none. */
const SUBJECT_KEYS = ["command", "filePath", "pattern", "url", "query", "description", "name"];

/** `outcome` is missing while the call runs. An error has no body here, since its text is the outcome's `output`. */
export function presentCall(
  { name, input }: { name: string; input: Fields },
  directory: string,
  outcome?: Result<Fields> & { status: "completed" | "error" },
): CallView {
  const known = Object.hasOwn(PRESENTERS, name) && (PRESENTERS[name] as Presenter);
  const presenter = { result: unknownResult, ...(known || { verb: name, kind: "other" }) } satisfies Presenter;
  const { subject, command, path, line } = presenter.call?.(input) ?? {};
  const named = SUBJECT_KEYS.map((key) => textIn(input[key])).find((value) => value !== undefined);
  const whole =
    textIn(subject) ??
    (named === undefined ? JSON.stringify(input).replace(/^\{\}$/, "") : shortPath(directory, named));
  return {
    verb: presenter.verb,
    kind: presenter.kind,
    slow: presenter.slow,
    subject: clip(clip(whole, 2000).replace(/\s*\n\s*/g, " ⏎ "), 300),
    command: textIn(command),
    path: textIn(path),
    line: typeof line === "number" && line >= 1 ? Math.floor(line) : undefined,
    ...(outcome?.status === "completed" &&
      presenter.result(
        { title: outcome.title, output: outcome.output, metadata: checkedMetadata(outcome.metadata) },
        input,
        directory,
      )),
  };
}

const unknownResult = ({ output, metadata }: Result): Partial<CallView> =>
  diffOf(metadata.diff) ?? { body: { type: "output", text: output, rows: OUTPUT_ROWS.unknownTool } };

const textIn = (value: unknown) => (typeof value === "string" ? value : undefined);

const numberIn = (value: unknown) => (typeof value === "number" ? value : undefined);

/** The items of a list that are todos. */
export const todosIn = (list: unknown[]): Todo[] =>
  list.filter(
    (item): item is Todo => isObject(item) && typeof item.content === "string" && typeof item.status === "string",
  );

/** All the metadata that is shown. A field of another type counts as missing. */
const checkedMetadata = ({ diff, output, jobID, exit, count, matches, exists, truncated, running, todos }: Fields) => ({
  diff: textIn(diff),
  output: textIn(output),
  jobID: textIn(jobID),
  exit: exit === null ? null : numberIn(exit),
  count: numberIn(count),
  matches: numberIn(matches),
  exists: typeof exists === "boolean" ? exists : undefined,
  truncated: Boolean(truncated),
  running: Boolean(running),
  todos: Array.isArray(todos) ? todosIn(todos) : undefined,
});

/** How a command ended, unless it succeeded. */
export const exitText = (exit: number | null | undefined): string | undefined =>
  exit === null ? "stopped" : exit ? `exit ${exit}` : undefined;

/** A path under `directory` is given relative to it, and any other as it is. */
export function shortPath(directory: string, path: string): string {
  const prefix = directory.replace(/\/?$/, "/");
  return `${path}/`.startsWith(prefix) ? path.slice(prefix.length) || "." : path;
}
