// The `hooks` setting as an extension. What it knows of sessions outlasts a reload of their project's config.
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { childEnv } from "../../base/env.ts";
import { Problem } from "../../base/errors.ts";
import { keepVariables } from "../../base/secrets.ts";
import type { Config } from "../../config/types.ts";
import { start } from "../../workspace/processes.ts";
import type { Extension, PromptPart } from "../extension.ts";
import { ToolCallHooks, fromHook } from "./calls.ts";
import { gathered } from "./command.ts";
import type { HookHost } from "./host.ts";
import { HookRunner } from "./runner.ts";

/** How often in a row Stop hooks may send the model back to work. */
const MOST_CONTINUATIONS = 8;
const IDLE_MS = 60_000;
const ENV_FILE_MS = 30_000;
const SET_BY_THE_SHELL = ["_", "SHLVL", "PWD", "OLDPWD"];

/** A session that has had a prompt in this process. Subagents have none of their own. */
interface Started {
  runner: HookRunner;
  /** Set once SessionStart hooks have run, with the compaction that was the newest then. */
  ran?: { compactedAt?: string };
  /** What they printed, until it goes to the model. A prompt that is blocked or interrupted leaves it for the next. */
  untold?: string;
  /** What SessionStart hooks have exported for its commands. */
  env: Record<string, string>;
  idle?: Timer;
}

export class SessionHooks {
  private readonly started = new Map<string, Started>();
  private readonly continuations = new Map<string, number>();

  extension(config: Config, host: HookHost): Extension {
    const runner = new HookRunner(config, host);
    const calls = new ToolCallHooks(runner, async (sessionID) => {
      await this.start(runner, sessionID);
      return this.takeUntold(sessionID);
    });
    return {
      tools: (tools) => Promise.resolve(tools.map((tool) => calls.wrap(tool))),
      permission: (access, { sessionID, callID }) => calls.permission(access, sessionID, callID),
      prompt: (parts, { sessionID, command }) => this.prompt(runner, sessionID, parts, command),
      objection: (sessionID) => this.objection(runner, sessionID),
      shellEnv: ({ sessionID }) => Promise.resolve(this.startedRootOf(runner, sessionID)?.env ?? {}),
      async summary(instructions, sessionID) {
        const { trigger, instructions: asked } = host.session(sessionID).compaction();
        const fields = { trigger, custom_instructions: asked };
        const block = gathered(await runner.fire("PreCompact", sessionID, { names: [trigger], fields }), "block");
        if (block) throw new Problem(`A hook stopped the compaction: ${block}`);
        return instructions;
      },
    };
  }

  /** A person is wanted. Nothing waits for these hooks. */
  notify(sessionID: string, type: "permission_prompt" | "elicitation_dialog" | "idle_prompt", message: string): void {
    const fields = { notification_type: type, title: "skiff", message };
    const fired = this.started.get(sessionID)?.runner.fire("Notification", sessionID, { names: [type], fields });
    void Promise.allSettled([fired]);
  }

  /** Starts or cancels the wait after which a person is told that the session wants a prompt. */
  setIdle(sessionID: string, idle: boolean): void {
    const started = this.started.get(sessionID);
    clearTimeout(started?.idle);
    const remind = () => this.notify(sessionID, "idle_prompt", "skiff is waiting for your input");
    if (started && idle) started.idle = setTimeout(remind, IDLE_MS).unref();
  }

  /** Never rejects: another process may have deleted the session. */
  async end(sessionID: string, reason: "clear" | "other"): Promise<void> {
    const runner = this.started.get(sessionID)?.runner;
    this.setIdle(sessionID, false);
    this.started.delete(sessionID);
    await Promise.allSettled([runner?.fire("SessionEnd", sessionID, { names: [reason], fields: { reason } })]);
  }

  async close(): Promise<void> {
    await Promise.all([...this.started.keys()].map((sessionID) => this.end(sessionID, "other")));
  }

  private startedRootOf(runner: HookRunner, sessionID: string): Started | undefined {
    if (!this.started.size) return undefined;
    return this.started.get(sessionID) ?? this.started.get(runner.host.session(sessionID).rootID ?? "");
  }

  /** Runs SessionStart hooks if they are due: at the first prompt in this process, and after a compaction. */
  private async start(runner: HookRunner, sessionID: string): Promise<void> {
    const { rootID, hasHistory, compactedAt } = runner.host.session(sessionID);
    if (rootID) return;
    const started = this.started.getOrInsert(sessionID, { runner, env: {} });
    const { ran } = started;
    // It is noted before the hooks run, since calls that end together would otherwise each run them.
    Object.assign(started, { runner, ran: { compactedAt } });
    if ((ran && ran.compactedAt === compactedAt) || !runner.config.settings.hooks?.SessionStart) return;

    const source = ran ? "compact" : hasHistory ? "resume" : "startup";
    const folder = mkdtempSync(join(tmpdir(), "skiff-hook-"));
    try {
      const file = join(folder, "env");
      writeFileSync(file, "");
      const replies = await runner.fire("SessionStart", sessionID, {
        names: [source],
        fields: { source },
        env: { CLAUDE_ENV_FILE: file },
      });
      Object.assign(started.env, await exportsOf(file, runner.config.place.directory));
      started.untold = gathered(replies, "context");
    } catch (error) {
      // Hooks that were interrupted are still due.
      started.ran = ran;
      throw error;
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }

  private takeUntold(sessionID: string): string {
    const started = this.started.get(sessionID);
    const untold = started?.untold ?? "";
    delete started?.untold;
    return untold;
  }

  private async prompt(
    runner: HookRunner,
    sessionID: string,
    parts: PromptPart[],
    command?: { name: string; arguments: string },
  ) {
    this.continuations.delete(sessionID);
    const typed = parts.flatMap((part) => (part.type === "text" && !("synthetic" in part) ? part.text : [])).join("\n");
    const prompt = command ? `/${command.name} ${command.arguments}`.trim() : typed;
    await this.start(runner, sessionID);
    const isFromPerson =
      !runner.host.session(sessionID).rootID && (command ?? parts.some((part) => !("synthetic" in part)));
    const replies = isFromPerson ? await runner.fire("UserPromptSubmit", sessionID, { fields: { prompt } }) : [];
    const block = gathered(replies, "block");
    if (block) throw new Problem(`A hook stopped this message: ${block}`);
    const context = [this.takeUntold(sessionID), gathered(replies, "context")].filter(Boolean).join("\n");
    return context ? [...parts, { type: "text", text: fromHook(context), synthetic: true } as const] : parts;
  }

  private async objection(runner: HookRunner, sessionID: string): Promise<string | undefined> {
    const { rootID, agent, lastAnswer } = runner.host.session(sessionID);
    const count = this.continuations.get(sessionID) ?? 0;
    this.continuations.delete(sessionID);
    const fields = { stop_hook_active: count > 0, last_assistant_message: lastAnswer };
    const event = rootID ? "SubagentStop" : "Stop";
    const block = gathered(
      await runner.fire(event, sessionID, { names: rootID ? [agent] : undefined, fields }),
      "block",
    );
    if (!block) return undefined;
    if (count === MOST_CONTINUATIONS) {
      runner.host.notify(`A ${event} hook still objects after ${count} more answers, so the turn ends: ${block}`);
      return undefined;
    }
    this.continuations.set(sessionID, count + 1);
    return `A hook does not let you stop yet:\n${block}`;
  }
}

/** The variables that a file of shell lines sets or changes. */
async function exportsOf(file: string, cwd: string): Promise<Record<string, string>> {
  if (!statSync(file, { throwIfNoEntry: false })?.size) return {};
  const env = childEnv();
  const argv = [Bun.which("bash") ?? "/bin/sh", "-c", 'set -a; . "$0" >/dev/null; env -0 >"$0"', file];
  await start(argv, { cwd, env, stdout: "ignore", stderr: "ignore", timeout: ENV_FILE_MS }).exited;
  const pairs = [...(await Bun.file(file).text()).matchAll(/(?<=^|\0)(\w+)=([^\0]*)\0/g)];
  const changed = pairs
    .map(([, name, value]): [string, string] => [name!, value!])
    .filter(([name, value]) => env[name] !== value && !SET_BY_THE_SHELL.includes(name));
  keepVariables(changed);
  return Object.fromEntries(changed);
}
