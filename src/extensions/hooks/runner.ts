// Picks the hooks of one project that an event calls for, and runs them side by side.
import { type HookCommand, type HookEvent, hookMatches } from "../../config/hooks.ts";
import type { Config } from "../../config/types.ts";
import { type HookReply, runHook } from "./command.ts";
import type { HookHost, HookSession } from "./host.ts";
import type { SpelledCall } from "./spelling.ts";

export interface Firing {
  /** What matchers are tried on. Without it, they are ignored. */
  names?: string[];
  call?: SpelledCall;
  /** The event's own part of the hooks' input. */
  fields?: object;
  env?: Record<string, string>;
}

/** `guardsOnly` marks a hook whose `if` may or may not match, and whose approval therefore does not count. */
type ChosenHook = HookCommand & { guardsOnly?: boolean };

/** These come after the agent's own changes, and their hooks often format or mend files. */
const TRACKED: HookEvent[] = ["PostToolUse", "Stop", "SubagentStop"];
/** These only report, so they outlive the run and refuse nothing. */
const REPORTING: HookEvent[] = ["Notification", "SessionEnd"];

export class HookRunner {
  constructor(
    readonly config: Config,
    readonly host: HookHost,
  ) {}

  /** It tells the user what is meant for them, and stops the run if a hook says so. The rest is for the caller. */
  async fire(event: HookEvent, sessionID: string, firing: Firing = {}): Promise<HookReply[]> {
    const named = this.named(event, firing);
    const hooks = distinct(named.some((hook) => hook.if) ? await this.matching(named, firing.call) : named);
    if (!hooks.length) return [];
    const session = this.host.session(sessionID);
    const { directory, root } = this.config.place;
    const call = {
      event,
      input: { ...commonInput(session), cwd: directory, hook_event_name: event, ...firing.fields },
      cwd: directory,
      env: { CLAUDE_PROJECT_DIR: root, SKIFF_PROJECT_DIR: root, ...firing.env },
    };
    for (const hook of hooks.filter(({ async }) => async))
      void runHook(hook, call).then((reply) => this.tell(reply.failure, reply.message, reply.block));

    const signal = REPORTING.includes(event) ? undefined : session.signal;
    const runOne = async (hook: ChosenHook) => {
      const reply = await runHook(hook, { ...call, signal });
      return hook.guardsOnly && reply.permission === "allow" ? { ...reply, permission: undefined } : reply;
    };
    const run = () => Promise.all(hooks.filter(({ async }) => !async).map(runOne));
    const replies = await (TRACKED.includes(event) ? session.tracked(run) : run());
    for (const { failure, message, block } of replies)
      this.tell(failure, message, REPORTING.includes(event) || event === "SessionStart" ? block : undefined);

    const stop = replies.find((reply) => reply.stop)?.stop;
    if (!stop || !signal) return replies;
    // The model has answered by then, so stopping only means that it is not sent back to work.
    if (event === "Stop" || event === "SubagentStop") {
      this.tell(stop);
      return [];
    }
    session.stop(`A ${event} hook stopped the run: ${stop}`);
    // The call has been made, and its result must not be lost.
    if (event !== "PostToolUse") signal.throwIfAborted();
    return replies;
  }

  private named(event: HookEvent, { names }: Firing): HookCommand[] {
    return (this.config.settings.hooks?.[event] ?? [])
      .filter(({ matcher }) => !names || names.some((name) => hookMatches(matcher, name)))
      .flatMap(({ hooks }) => hooks);
  }

  private async matching(hooks: HookCommand[], call?: SpelledCall): Promise<ChosenHook[]> {
    if (!call) return hooks.filter((hook) => !hook.if);
    const { matchOf } = await import("./condition.ts");
    return hooks.flatMap((hook) => {
      const match = hook.if ? matchOf(hook.if, call, this.config.place) : "certain";
      return match === "none" ? [] : { ...hook, guardsOnly: match === "possible" };
    });
  }

  private tell(...messages: (string | undefined)[]): void {
    for (const message of messages) if (message) this.host.notify(message);
  }
}

/** A command that several sources name runs once. */
const distinct = (hooks: ChosenHook[]): ChosenHook[] =>
  [...Map.groupBy(hooks, ({ command }) => command).values()].map(
    (same) => same.find(({ guardsOnly }) => !guardsOnly) ?? same[0]!,
  );

const commonInput = (session: HookSession) => ({
  session_id: session.rootID ?? session.id,
  transcript_path: session.transcriptPath(),
  permission_mode: session.permissionMode,
  ...(session.rootID && { agent_id: session.id, agent_type: session.agent }),
});
