// Runs the hooks of one event and reads their replies, by Claude Code's rules for exit codes and JSON.
import { childEnv } from "../../base/env.ts";
import { messageOf } from "../../base/errors.ts";
import { MEGABYTE } from "../../base/io.ts";
import { isObject, own, parseJSON } from "../../base/json.ts";
import { mask, maskOutput } from "../../base/secrets.ts";
import { clip, oneLine } from "../../base/text.ts";
import { LONGEST_TIMER, within } from "../../base/waiting.ts";
import type { HookCommand, HookEvent } from "../../config/hooks.ts";
import { end, start } from "../../workspace/processes.ts";

const TIMEOUT_SECONDS = 600;
/** At these events someone is waiting for their prompt to be sent, or for skiff to exit. */
const SHORTER_TIMEOUTS: Partial<Record<HookEvent, number>> = { UserPromptSubmit: 30, SessionEnd: 5 };
/** How long output may trail the exit, since a program that the hook left running may hold the pipes open. */
const TRAILING_MS = 100;
const LONGEST_OUTPUT = 64 * MEGABYTE;
const LONGEST_TEXT = 10_000;
/** The shell's codes for a program that is missing or cannot be run. */
const CANNOT_START = [126, 127];
/** For these, what a hook prints is for the model even when it is not JSON. */
const PRINTS_CONTEXT: HookEvent[] = ["SessionStart", "UserPromptSubmit"];

/** skiff cannot put a call off for later, so a person decides about a deferred one. */
const PERMISSIONS: Record<string, HookReply["permission"]> = {
  allow: "allow",
  approve: "allow",
  ask: "ask",
  defer: "ask",
};

/** What one hook had to say. */
export interface HookReply {
  /** Why the call, prompt or compaction is refused, or why the model must go on. */
  block?: string;
  /** It gave no answer at all: it could not start, ran out of time or was killed. */
  failure?: string;
  permission?: "allow" | "ask";
  /** Why it wants a person asked. */
  reason?: string;
  updatedInput?: Record<string, unknown>;
  updatedOutput?: unknown;
  /** For the model. */
  context?: string;
  /** For the user. */
  message?: string;
  /** Why the whole run must stop. */
  stop?: string;
}

export interface HookCall {
  event: HookEvent;
  input: object;
  cwd: string;
  env: Record<string, string>;
  signal?: AbortSignal;
}

export async function runHook(
  { command, timeout }: HookCommand,
  { event, input, cwd, env, signal }: HookCall,
): Promise<HookReply> {
  const name = `The ${event} hook \`${clip(oneLine(mask(command)), 100)}\``;
  const seconds = timeout ?? SHORTER_TIMEOUTS[event] ?? TIMEOUT_SECONDS;
  let child;
  try {
    const argv = [Bun.which("bash") ?? "/bin/sh", "-c", command];
    child = start(argv, { cwd, env: childEnv(env), stdin: "pipe", stdout: "pipe", stderr: "pipe" });
  } catch (error) {
    return { failure: `${name} could not start: ${messageOf(error)}` };
  }
  // A hook need not read its input, and may be gone before that is written.
  const { stdin } = child;
  void Promise.allSettled([
    Promise.try(() => stdin.write(`${JSON.stringify(input)}\n`)),
    Promise.try(() => stdin.end()),
  ]);
  const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
  const code = await within(Math.min(seconds * 1000, LONGEST_TIMER), child.exited, signal);
  if (code === undefined) {
    await end(child);
    signal?.throwIfAborted();
    return { failure: `${name} timed out after ${seconds} s.` };
  }
  // On a stalled machine the first timer can fire before the pipes are polled again. The second cannot.
  for (const _ of [1, 2]) await within(TRAILING_MS / 2, Promise.all([stdout.done, stderr.done]));

  const said = maskedText(stderr.text);
  const reply = replyIn(stdout.text.trim(), event, name);
  if (code === 0) return reply;
  // Scripts often print a refusal and then exit with a failure too. A hook that fails can refuse, but never approve.
  if (code === 2 || reply.block || reply.stop)
    return { block: reply.reason ?? said ?? reply.block ?? reply.stop ?? `${name} gave no reason.`, stop: reply.stop };
  if (child.signalCode) return { failure: `${name} was ended by ${child.signalCode}.` };
  if (CANNOT_START.includes(code)) return { failure: `${name} could not start: ${said ?? `exit code ${code}`}` };
  return { message: `${name} failed with exit code ${code}${said ? `: ${said.split("\n")[0]}` : "."}` };
}

function collect(stream: ReadableStream<Uint8Array<ArrayBuffer>>): { text: string; done: Promise<void> } {
  const read = async () => {
    for await (const piece of stream.pipeThrough(new TextDecoderStream()))
      if (output.text.length < LONGEST_OUTPUT) output.text += piece;
  };
  const output = { text: "", done: read().catch(() => {}) };
  return output;
}

const maskedText = (value: unknown) =>
  (typeof value === "string" && clip(maskOutput(value.trim()), LONGEST_TEXT)) || undefined;
const fieldsOf = (value: unknown) => (isObject(value) ? value : {});

function replyIn(stdout: string, event: HookEvent, name: string): HookReply {
  const json = parseJSON(stdout);
  if (!isObject(json)) {
    if (PRINTS_CONTEXT.includes(event)) return { context: maskedText(stdout) };
    return stdout.startsWith("{")
      ? { message: `${name} printed JSON that is not valid, so its reply is ignored.` }
      : {};
  }
  const specific = fieldsOf(json.hookSpecificOutput);
  const request = fieldsOf(specific.decision);
  const decision = specific.permissionDecision ?? request.behavior ?? json.decision;
  const reason = maskedText(specific.permissionDecisionReason ?? request.message ?? json.reason);
  const updatedInput = specific.updatedInput ?? request.updatedInput;
  const blocks = decision === "deny" || decision === "block";
  const stops = json.continue === false || (blocks && request.interrupt === true);
  return {
    block: blocks ? (reason ?? `${name} gave no reason.`) : undefined,
    permission: own(PERMISSIONS, String(decision)),
    reason,
    updatedInput: isObject(updatedInput) ? updatedInput : undefined,
    updatedOutput: specific.updatedToolOutput ?? specific.updatedMCPToolOutput,
    context: maskedText(specific.additionalContext),
    message: maskedText(json.systemMessage),
    stop: stops ? (maskedText(json.stopReason) ?? reason ?? "It gave no reason.") : undefined,
  };
}

/** The one field of all replies that have it, as one text. */
export const gathered = (replies: HookReply[], field: "block" | "failure" | "context" | "reason"): string =>
  replies.flatMap((reply) => reply[field] ?? []).join("\n");
