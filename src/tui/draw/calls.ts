// A tool call: a line that names it, and under that what came of it.
import { callsOf, type Step, type UserCommand } from "../../agent/transcript.ts";
import { isWithin, paths } from "../../base/paths.ts";
import { clip, plural } from "../../base/text.ts";
import { shortPath, subjectOf } from "../../cli/describe.ts";
import type { Call } from "../../model/types.ts";
import { lastStep, type SessionState } from "../../session/state.ts";
import type { Outcome } from "../../tools/run.ts";
import type { Todo } from "../../tools/todowrite.ts";
import { countsOf, diffLines, parseDiff } from "./diff.ts";
import { markdown } from "./markdown.ts";
import { clean, fit, fold, hang, indent, literal, oneLine, outputLines, widthOf, wrap } from "./text.ts";
import { bold, dotted, muted, strike, theme } from "./theme.ts";

export interface Look {
  width: number;
  directory: string;
  /** Nothing is left out. */
  expanded: boolean;
  thinking: boolean;
  /** What marks work under way, in this frame. */
  spinner: string;
  /** The key that shows what was left out. */
  expandKey: string;
  subagent(sessionID: string): SessionState | undefined;
}

const [OUTPUT_ROWS, DIFF_ROWS, NEW_FILE_ROWS, COMMAND_ROWS, ERROR_ROWS] = [6, 40, 10, 4, 4];

const VERBS = new Map(
  Object.entries({
    bash: "Run",
    read: "Read",
    edit: "Edit",
    write: "Write",
    apply_patch: "Patch",
    glob: "Find",
    grep: "Search",
    webfetch: "Fetch",
    task: "Delegate",
    todowrite: "Todos",
    question: "Ask",
    skill: "Skill",
    plan_exit: "Plan",
  }),
);

interface Shown {
  subject?: string;
  facts?: (string | false | undefined)[];
  body?: string[];
}

export function callLines(given: Call, step: Step, look: Look): string[] {
  const call = asMeant(given, step.outcomes[given.id]);
  const [outcome, running] = [step.outcomes[call.id], step.running?.[call.id]];
  const shown = outcome
    ? (writtenPlan(call, outcome, look) ?? result(call, outcome, look))
    : running
      ? progress(call, running.metadata ?? {}, look)
      : { facts: [step.ended !== undefined && muted("not run")] };
  const failed = outcome?.status === "error" || (call.name === "bash" && Boolean(exitText(outcome?.metadata.exit)));
  const mark = outcome ? (failed ? theme.error("✗") : theme.success("✓")) : running ? look.spinner : muted("·");

  const command = call.name === "bash" && typeof call.input.command === "string" ? call.input.command : undefined;
  const subject = shown.subject ?? (command ? literal(command.trim()) : oneLine(subjectOf(call, look.directory)));
  const facts = dotted(...(shown.facts ?? []));
  const lead = `${mark} ${bold(VERBS.get(call.name) ?? oneLine(call.name))} `;
  return [...heading(lead, subject, facts, look), ...indent(shown.body ?? [])];
}

/** Tools forgive a name's case and another word for `filePath`, but the call is stored as the model wrote it. */
function asMeant(call: Call, outcome: Outcome | undefined): Call {
  const name = VERBS.has(call.name.toLowerCase()) ? call.name.toLowerCase() : call.name;
  const unnamed = ["read", "edit", "write"].includes(name) && !call.input.filePath && outcome?.status === "completed";
  return { ...call, name, input: unnamed ? { ...call.input, filePath: outcome.title } : call.input };
}

export function userCommandLines({ command, output, exit, ended, hidden }: UserCommand, look: Look): string[] {
  const facts = dotted(ended !== undefined && exitText(exit), hidden && muted("not shown to the model"));
  const lead = `${ended ? theme.warning("!") : look.spinner} `;
  return [...heading(lead, bold(literal(command)), facts, look), ...indent(outputBlock(output, look, 20))];
}

function heading(lead: string, subject: string, facts: string, { width, expanded }: Look): string[] {
  const room = Math.max(width - widthOf(lead), 10);
  const all = wrap(expanded ? subject : clip(subject, 2000), room);
  const rows = expanded || all.length <= COMMAND_ROWS ? all : [...all.slice(0, COMMAND_ROWS - 1), muted("…")];
  const joined = [rows.pop()!, facts].filter(Boolean);
  return hang([...rows, ...(widthOf(joined.join("  ")) <= room ? [joined.join("  ")] : joined)], lead);
}

function exitText(exit: unknown): string {
  if (exit === null) return theme.error("stopped");
  return typeof exit === "number" && exit ? theme.error(`exit ${exit}`) : "";
}

/** The end of some output, and a count of the rest. */
function outputBlock(output: string, { width, expanded, expandKey }: Look, most = OUTPUT_ROWS): string[] {
  const all = outputLines(output);
  const hidden = expanded || all.length <= most + 1 ? 0 : all.length - most;
  const rows = all
    .slice(hidden)
    .flatMap((line) => (expanded ? fold(clean(line), width - 4) : fit(clean(clip(line, 2000)), width - 4)));
  if (hidden) rows.unshift(`… ${plural(hidden, "earlier line")}${expandKey && ` (${expandKey})`}`);
  return indent(rows.map(muted), theme.border("│ "));
}

function progress({ name, input }: Call, { output, sessionId }: Record<string, unknown>, look: Look): Shown {
  if (name !== "task") return { body: typeof output === "string" ? outputBlock(output, look) : [] };
  const child = typeof sessionId === "string" ? look.subagent(sessionId) : undefined;
  const step = child && lastStep(child);
  const before = child?.entries.at(-2);
  const call = step && (callsOf(step.blocks).at(-1) ?? (before?.type === "step" && callsOf(before.blocks).at(-1)));
  const doing = call ? `${VERBS.get(call.name) ?? call.name} ${subjectOf(call, look.directory)}` : "Starting";
  return {
    facts: [muted(oneLine(String(input.subagent_type))), child && muted(plural(child.entries.length - 1, "step"))],
    body: [muted(`└ ${oneLine(doing)}`)],
  };
}

function result({ name, input }: Call, outcome: Outcome, look: Look): Shown {
  const { output, metadata } = outcome;
  const width = look.width - 2;
  if (outcome.status === "error") {
    if (outcome.interrupted && !outcome.refused) return { facts: [theme.error("stopped")] };
    if (outcome.endsRun) return { facts: [theme.warning(name === "question" ? "dismissed" : "rejected")] };
    const rows = wrap(clean(look.expanded ? output : clip(output, 2000)).trim(), width);
    const paint = outcome.refused ? theme.warning : theme.error;
    return { body: (look.expanded ? rows : rows.slice(0, ERROR_ROWS)).map(paint) };
  }
  const whole = look.expanded ? outputBlock(output, look) : [];
  const counted = (count: unknown, noun: string) => typeof count === "number" && muted(plural(count, noun));
  if (typeof metadata.diff === "string")
    return changed(metadata.diff, metadata.exists === false ? NEW_FILE_ROWS : DIFF_ROWS, look);
  switch (name) {
    case "bash": {
      const printed = typeof metadata.output === "string" && !look.expanded ? metadata.output : output;
      // A note on why it ended, or on where the whole of it is, is not part of what the command printed.
      const body = outputBlock(metadata.exit === null || metadata.truncated ? output : printed, look);
      return { facts: [exitText(metadata.exit)], body };
    }
    case "write":
      return { facts: [muted(metadata.exists === true ? "replaced" : "written")] };
    case "read":
      return { facts: [typeof input.offset === "number" && muted(`from line ${input.offset}`)], body: whole };
    case "glob":
      return { facts: [counted(metadata.count, "file")], body: whole };
    case "grep": {
      const within = typeof input.path === "string" && muted(`in ${oneLine(shortPath(look.directory, input.path))}`);
      return { facts: [within, counted(metadata.matches, "hit")], body: whole };
    }
    case "todowrite":
      return Array.isArray(metadata.todos) ? todosChanged(metadata.todos as Todo[], look) : {};
    case "question": {
      const lines = clean(output).replaceAll("\n\n", "\n").split("\n");
      const paint = (line: string) =>
        line.startsWith("Answer: ") ? `→ ${line.slice("Answer: ".length)}` : muted(line);
      return { body: wrap(lines.map(paint).join("\n"), width) };
    }
    case "plan_exit":
      return { subject: outcome.title === "Plan accepted" ? "accepted" : "not accepted" };
    case "task": {
      const report = look.expanded ? (/<task_result>([^]*)<\/task_result>/.exec(output)?.[1] ?? output) : "";
      const body = indent(markdown(report, width - 2), theme.border("│ "));
      return { facts: [muted(oneLine(String(input.subagent_type)))], body };
    }
    case "webfetch":
    case "skill":
      return { body: whole };
    default:
      return { body: outputBlock(output, look, 3) };
  }
}

/** A plan is there to be read before it is accepted, so all of it is shown. */
function writtenPlan({ name, input }: Call, { status }: Outcome, { width }: Look): Shown | undefined {
  const { filePath, content } = input;
  const isPlan = name === "write" && typeof filePath === "string" && isWithin(paths.plans, filePath);
  if (!isPlan || status !== "completed" || typeof content !== "string") return undefined;
  return { body: ["", ...markdown(content, width - 2)] };
}

function changed(patch: string, most: number, { width, expanded }: Look): Shown {
  const rows = parseDiff(patch);
  return {
    facts: [countsOf(rows) || muted("no lines changed")],
    body: diffLines(rows, width - 2, expanded ? Infinity : most),
  };
}

/** The whole list when it is new, and afterwards only how far it has come. */
function todosChanged(todos: Todo[], { width, expanded }: Look): Shown {
  const done = todos.filter(({ status }) => status === "completed").length;
  const next = todos.find(({ status }) => status === "in_progress");
  if (done && !expanded)
    return {
      subject: `${done} of ${todos.length} done`,
      facts: [next && muted(fit(oneLine(next.content), width - 12))],
    };
  return { body: todos.flatMap((todo) => todoLines(todo, width - 2)) };
}

export function todoLines({ status, content }: Todo, width: number): string[] {
  const lines = wrap(oneLine(content), width - 2);
  if (status === "in_progress") return hang(lines, theme.primary("◉ "));
  if (status === "completed") return hang(lines.map(muted), theme.success("● "));
  return hang(status === "cancelled" ? lines.map(strike).map(muted) : lines, muted("○ "));
}
