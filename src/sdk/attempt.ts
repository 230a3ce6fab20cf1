// One prompt in one fresh process.
import { randomUUID } from "node:crypto";
import { closeSync, openSync, unlinkSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { boundFlags, type Identity, type Limits, refuseMisplaced } from "./bounds.ts";
import { type CheckOptions, requireCheckOptions, type Try } from "./checked.ts";
import { aborted, failureKind, SkiffError } from "./errors.ts";
import { Listener } from "./listener.ts";
import { eventOf, type Part } from "./parts.ts";
import { flagsOf, HANDED_FILE, jsonOf, start } from "./process.ts";
import type { AgentEvent, Answer, JsonSchema, Launch, Spent } from "./types.ts";

export interface AttemptOptions<S extends JsonSchema | undefined = undefined> extends Launch, CheckOptions {
  prompt: string;
  /** Where it works. Its tools are denied every path outside, also through a link. */
  directory: string;
  /** `provider/model`. With `tries`, several take turns. */
  model?: string | readonly string[];
  /** One of the model's variants, such as `high`. */
  effort?: string;
  agent?: string;
  /** The only tools that may run, such as `["read", "grep", "bash(git status)"]`. */
  tools?: readonly string[] | string;
  schema?: S;
  /** With `until`: runs this many sessions at once, each in a worktree. The result is the best one's, with totals of all. */
  tries?: number;
  /** Leaves the user's own settings, plugins, skills and rule files out. True unless given. */
  clean?: boolean;
  /** Any model of another provider or family is refused. */
  identity?: Identity;
  limits?: Limits;
  /** A folder to record the model's requests and responses in. */
  trace?: string;
  signal?: AbortSignal;
  /** If it throws or rejects, the attempt is stopped and rejects with that. */
  onEvent?: (event: AgentEvent) => unknown;
}

export interface AttemptResult<S = undefined> extends Answer<S> {
  /** These three name the model that gave the answer, which after a fallback is not the one asked for. */
  provider: string;
  model: string;
  family: string;
  requests: number;
  toolCalls: number;
  /** With `tries`: each of them. */
  tries?: Try[];
}

interface Summary
  extends Omit<Spent, "cost">, Pick<AttemptResult, "text" | "requests" | "toolCalls" | "check" | "worktree" | "tries"> {
  cost: number | null;
  type: "summary";
  value?: unknown;
  failure?: { kind: string; message: string; status?: number; resetAt?: number; limit?: string };
  servedBy: Pick<AttemptResult, "provider" | "model" | "family">;
}

/** Resolves only with a whole answer, and otherwise rejects with a `SkiffError`. */
export async function attempt<const S extends JsonSchema | undefined = undefined>(
  options: AttemptOptions<S>,
): Promise<AttemptResult<S>> {
  if (typeof options.prompt !== "string" || !options.prompt.trim() || !options.directory)
    throw new SkiffError("invalid-config", "An attempt needs a prompt and a directory.");
  requireCheckOptions(options);
  if (Array.isArray(options.model) && !options.tries)
    throw new SkiffError("invalid-config", "Several models need the option tries.");
  if (options.signal?.aborted) throw aborted();
  const schemaFile = options.schema && namelessFile(JSON.stringify(options.schema));
  const summary = await run(options, schemaFile).finally(() => schemaFile !== undefined && closeSync(schemaFile));
  const { sessionID, usage, cost, unpriced, failure, text, value, servedBy, requests, toolCalls } = summary;
  const spent = { sessionID, usage, cost: cost ?? 0, ...(unpriced && { unpriced }) };
  const { check, worktree, tries } = summary;
  const work = { ...(check && { check }), ...(worktree && { worktree }), ...(tries && { tries }) };
  if (!failure)
    return { text, value: value as Answer<S>["value"], ...servedBy, requests, toolCalls, ...work, ...spent };
  const kind = failure.limit === "time" ? "timeout" : failureKind(failure.kind);
  throw new SkiffError(kind, failure.message, { ...failure, spent });
}

/** An open file that is in no folder, so that nothing is left of it however the host ends. */
function namelessFile(text: string): number {
  const path = join(tmpdir(), `skiff-${randomUUID()}`);
  const file = openSync(path, "wx+", 0o600);
  unlinkSync(path);
  // At a given position, which leaves the file's own at the start: on macOS the reader shares it.
  writeSync(file, text, 0);
  return file;
}

async function run(options: AttemptOptions<JsonSchema | undefined>, schemaFile?: number): Promise<Summary> {
  const { signal, onEvent, tools, model, worktree } = options;
  refuseMisplaced(options, ["plan", "mode"], 'Use a thread, or limit an attempt with tools or agent: "plan".');
  const flags = flagsOf({
    dir: options.directory,
    model: model && [model].flat().join(","),
    variant: options.effort,
    agent: options.agent,
    tools: tools && [tools].flat().join(","),
    schema: options.schema && HANDED_FILE,
    clean: options.clean ?? true,
    ...boundFlags(options),
    "host-pid": process.pid,
    trace: options.trace,
    until: options.until,
    "max-rounds": options.maxRounds,
    worktree: worktree === true ? "" : worktree || undefined,
    tries: options.tries,
  });
  let summary: Summary | undefined;
  const listener = new Listener(onEvent, () => stop());
  const { child, ended, stop } = start(
    options,
    ["run", "--format=json", "--summary", "--thinking", "--confine", ...flags],
    (line) => {
      const printed = jsonOf<Summary | { type: string; part: Part }>(line);
      if (printed?.type === "summary") summary = printed as Summary;
      const event = printed && "part" in printed && eventOf(printed.part);
      if (event) listener.emit(event);
    },
    schemaFile,
  );
  child.stdin.end(options.prompt);
  signal?.addEventListener("abort", stop);
  const early = await ended;
  signal?.removeEventListener("abort", stop);
  listener.throwIfFailed();
  if (!summary) throw signal?.aborted ? aborted() : early;
  return summary;
}
