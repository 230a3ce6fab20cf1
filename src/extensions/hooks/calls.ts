// The hooks around a tool call. They wrap the tool, so whatever they change is judged by the tool's own guard.
import { messageOf, Problem } from "../../base/errors.ts";
import { mask } from "../../base/secrets.ts";
import { clip } from "../../base/text.ts";
import type { HookEvent } from "../../config/hooks.ts";
import type { Action } from "../../config/schema.ts";
import { type Access, Refusal } from "../../policy/types.ts";
import { checkArguments } from "../../tools/arguments.ts";
import { SHELL_DIRECTORY } from "../../tools/shell/report.ts";
import type { Tool, ToolContext, ToolResult } from "../../tools/tool.ts";
import { stillBounded } from "../changed-result.ts";
import type { Dispatcher } from "../mcp/on-demand.ts";
import { gathered, type HookReply } from "./command.ts";
import type { HookRunner } from "./runner.ts";
import { mcpNamesOf, spell, type SpelledCall, spellResult, subjectOfCall } from "./spelling.ts";

type Input = Record<string, unknown>;

interface OpenCall {
  tool: Tool;
  input: Input;
  context: ToolContext;
  /** A hook has approved it. */
  approved: boolean;
  /** A person whom a hook had asked has approved it. */
  confirmed?: boolean;
}

/** Leaves a tool at its ask, before it has acted, to start it again with other arguments. */
class Restart extends Error {
  constructor(readonly input: Input) {
    super("A hook changed the call.");
  }
}

export class ToolCallHooks {
  private readonly open = new Map<string, OpenCall>();

  /** `newContext` gives what a session's model has yet to be told by other hooks. */
  constructor(
    private readonly runner: HookRunner,
    private readonly newContext: (sessionID: string) => Promise<string>,
  ) {}

  wrap(tool: Tool & Partial<Dispatcher>): Tool {
    if (tool.wrapping) return { ...tool, ...tool.wrapping((inner) => this.wrap(inner)) };
    return { ...tool, run: (input, context) => this.run({ tool, input, context, approved: false }) };
  }

  /** Settles an ask of a running call, if a hook will. A `deny` rule never gets this far. */
  async permission(access: Access, sessionID: string, callID = ""): Promise<Action> {
    const call = this.open.get(`${sessionID} ${callID}`);
    if (!call || call.approved) return call ? "allow" : "ask";
    const { replies, allowed, changed } = await this.fire("PermissionRequest", call);
    const block = gathered(replies, "block");
    if (block) throw new Refusal(`Not run: a hook denied it. ${block}`, "denied");
    call.approved = allowed;
    if (allowed && changed) throw new Restart(changed);
    return allowed || (call.confirmed && isAboutCallAlone(access, call)) ? "allow" : "ask";
  }

  private async run(call: OpenCall): Promise<ToolResult> {
    const { tool, context } = call;
    const key = `${context.sessionID} ${context.callID}`;
    const asWritten = call.input;
    const before = await this.before(call);
    this.open.set(key, call);
    const result = await tool
      .run(call.input, context)
      .catch((error: unknown) => {
        if (!(error instanceof Restart)) throw error;
        return tool.run((call.input = error.input), context);
      })
      .finally(() => this.open.delete(key));

    const { replies = [] } = (await unlessInterrupted(call, this.fire("PostToolUse", call, result))) ?? {};
    const notes = [
      call.input !== asWritten && `A hook changed the arguments to ${clip(mask(JSON.stringify(call.input)), 1000)}`,
      gathered([...before, ...replies], "context"),
      gathered(replies, "block"),
      await unlessInterrupted(call, this.newContext(context.sessionID)),
    ].filter(Boolean);
    const replaced = replies.findLast(({ updatedOutput }) => updatedOutput !== undefined)?.updatedOutput;
    const shown =
      replaced === undefined
        ? result
        : stillBounded(result, { ...result, output: asText(replaced), modelOutput: undefined });
    if (!notes.length) return shown;
    // Before the output, since the end of a long one is cut off.
    const noted = (text: string) => `${fromHook(notes.join("\n"))}\n${text}`;
    return { ...shown, output: noted(shown.output), modelOutput: shown.modelOutput && noted(shown.modelOutput) };
  }

  /** A guard that gives no answer must not let the call through, so a hook's failure blocks too. */
  private async before(call: OpenCall): Promise<HookReply[]> {
    const { replies, allowed, changed } = await this.fire("PreToolUse", call);
    const block = [gathered(replies, "block"), gathered(replies, "failure")].filter(Boolean).join("\n");
    if (block) throw new Refusal(`Not run: a hook blocked it. ${block}`, "denied");
    call.input = changed ?? call.input;
    const asking = replies.filter(({ permission }) => permission === "ask");
    call.approved = allowed && !asking.length;
    if (asking.length) {
      const { sessionID, stepID, callID } = call.context;
      const patterns = this.spelled(call).map((one) => `${one.names[0]} ${subjectOfCall(one)}`);
      const metadata = { reason: gathered(asking, "reason"), input: call.input };
      await this.runner.host
        .session(sessionID)
        .confirm({ permission: "hook", patterns, always: [], metadata }, { stepID, callID });
      call.confirmed = true;
    }
    return replies;
  }

  /** A patch is one event for each of its files, and is allowed only if each of them is. */
  private async fire(event: HookEvent, call: OpenCall, result?: ToolResult) {
    const { sessionID, callID } = call.context;
    const all: HookReply[] = [];
    let allowed = true;
    let changed: Input | undefined;
    for (const one of this.spelled(call)) {
      const fields = {
        cwd: call.context.memory.get(SHELL_DIRECTORY) ?? call.context.place.directory,
        tool_name: one.names[0],
        tool_input: one.input,
        tool_use_id: callID,
        tool_response: result && spellResult(one, result),
      };
      const replies = await this.runner.fire(event, sessionID, { names: one.names, call: one, fields });
      all.push(...replies);
      allowed &&= replies.some(({ permission }) => permission === "allow");
      const updated = replies.findLast(({ updatedInput }) => updatedInput)?.updatedInput;
      if (updated && !result && !Bun.deepEquals(updated, one.input)) changed = changedInput(call.tool, one, updated);
    }
    return { replies: all, allowed: allowed && all.length > 0, changed };
  }

  private spelled({ tool, input }: OpenCall): SpelledCall[] {
    return spell(tool.name, input, this.runner.config.place.directory, mcpNamesOf(tool));
  }
}

/** An interrupt ends the hooks that follow a call, but the call has been made, and its result must not be lost. */
async function unlessInterrupted<T>({ context }: OpenCall, hooks: Promise<T>): Promise<T | undefined> {
  try {
    return await hooks;
  } catch (error) {
    if (context.signal.aborted) return undefined;
    throw error;
  }
}

/** Whether an ask would tell a person nothing but the call, unlike one about an outside path, a force-push or a redirect. */
function isAboutCallAlone({ permission, patterns, reasons, metadata }: Access, { tool, input }: OpenCall): boolean {
  if (reasons?.length || permission !== tool.permission) return false;
  return permission !== "webfetch" || (!metadata.address && patterns[0] === URL.parse(String(input.url))?.href);
}

function changedInput(tool: Tool, spelled: SpelledCall, updated: Input): Input {
  try {
    if (!spelled.changed) throw new Problem("it cannot change a patch or a list of edits. Make one edit at a time.");
    return checkArguments(tool.parameters, spelled.changed(updated));
  } catch (error) {
    throw new Refusal(
      `Not run: a hook changed the arguments in a way that does not fit: ${messageOf(error)}`,
      "denied",
    );
  }
}

const asText = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));

export const fromHook = (text: string): string => `<hook>\n${text}\n</hook>`;
