// What the flags for scripts add to `run`. A plain run never loads this.
import { Budget } from "../../agent/budget.ts";
import { type Failure, Stop } from "../../agent/failure.ts";
import type { PromptOptions } from "../../agent/transcript.ts";
import { Problem } from "../../base/errors.ts";
import type { Agent, Rule } from "../../config/types.ts";
import { createProviders } from "../../model/providers.ts";
import { formatModelRef } from "../../model/ref.ts";
import type { ModelRef, Providers } from "../../model/types.ts";
import { blockPartID } from "../../opencode/parts.ts";
import type { Project } from "../../session/projects.ts";
import type { Runtime, RuntimeOptions } from "../../session/runtime.ts";
import { stdout } from "../output.ts";
import { positive } from "../parse.ts";
import type { Recorder } from "../trace/record.ts";
import type { Replay } from "../trace/replay.ts";
import type { AutomationFlags } from "./flags.ts";
import { expecting, familyOf } from "./identity.ts";
import { printJson } from "./json.ts";
import { hostFailure, type Summary, Tally } from "./summary.ts";
import { approvals, ceiling, type Listed, parseTools, requireKnown, toolSwitches } from "./tools.ts";

const LONGEST_TIMER = 2 ** 31 - 1;
/** The place of a structured answer's text among its step's parts: after any block. */
const ANSWER_INDEX = 0xfff0;

export const limitsOf = (flags: AutomationFlags) => ({
  requests: positive("max-steps", flags["max-steps"]),
  dollars: positive("max-cost", flags["max-cost"], "any"),
  seconds: positive("timeout", flags.timeout, "any"),
});

export class Automation {
  /** For the runtime. */
  readonly options: RuntimeOptions;
  /** For the prompt. */
  readonly prompt: Pick<PromptOptions, "format" | "tools"> = {};
  replay?: Replay;
  private recorder?: Recorder;
  private readonly seconds?: number;
  private readonly listed?: Listed[];
  private readonly tally = new Tally();
  private readonly wireIDs = new Map<string, string>();
  /** What a model that could not be had means to a host. */
  private unresolved?: Failure["kind"];

  private constructor(private readonly flags: AutomationFlags) {
    const { seconds, ...limits } = limitsOf(flags);
    if (flags.summary && flags.format !== "json") throw new Problem("--summary needs --format json.");
    this.seconds = seconds;
    this.listed = flags.tools === undefined ? undefined : parseTools(flags.tools);
    this.prompt.tools = this.listed && toolSwitches(this.listed);
    this.options = {
      clean: flags.clean,
      budget: new Budget(limits),
      providers: (settings) => {
        const { replay, recorder } = this;
        const through = (transport: typeof fetch = fetch) => recorder?.carrying(transport) ?? transport;
        const real = createProviders(settings, { fetch: through() });
        const source = replay?.providers(real, settings, through) ?? real;
        const expected = { provider: flags["expect-provider"], family: flags["expect-family"] };
        return this.noting(expecting(recorder?.providers(source) ?? source, expected));
      },
    };
  }

  /** Refuses whatever is wrong with the flags, before any work. */
  static async load(flags: AutomationFlags): Promise<Automation> {
    const made = new Automation(flags);
    const { schema, replay, trace } = flags;
    if (schema !== undefined) made.prompt.format = { schema: (await import("./schema.ts")).readSchema(schema) };
    if (replay !== undefined) made.replay = await (await import("../trace/replay.ts")).Replay.load(replay);
    if (trace !== undefined) made.recorder = new (await import("../trace/record.ts")).Recorder(trace);
    return made;
  }

  /** Starts the clock. `expire` is called when the time is up. */
  watch(runtime: Runtime, expire: (reason: Stop) => void): void {
    for (const part of [this.tally, this.recorder?.lanes, this.replay?.lanes])
      if (part) runtime.subscribe(part.listener);
    const { seconds } = this;
    if (seconds === undefined) return;
    const reason = new Stop("limit", `Stopped at the time limit of ${seconds} s (--timeout).`);
    setTimeout(expire, Math.min(seconds * 1000, LONGEST_TIMER), reason);
  }

  /** To come after the mode's rules. */
  async rules(project: Project, agent: Agent): Promise<Rule[]> {
    const { listed, flags } = this;
    if (listed) await requireKnown(listed, project, agent);
    const approved = listed && flags.mode !== "full" ? approvals(listed, project.config, agent) : [];
    return [...approved, ...ceiling(listed, flags.confine ?? false, project.config)];
  }

  /** Prints what follows the last event. */
  finish(sessionID: string, failure?: Failure): void {
    const { last, totals } = this.tally;
    if (last?.value !== undefined && !failure) {
      const [start, { id: messageID, text }] = [Date.now(), last];
      const part = { id: blockPartID(messageID, ANSWER_INDEX), sessionID, messageID, type: "text", text };
      if (this.flags.format === "json")
        printJson(sessionID, "text", { part: { ...part, time: { start, end: start } } });
      else stdout.line(withoutControls(text));
    }
    if (!this.flags.summary) return;
    const finer = failure?.kind === "config" && !last ? this.unresolved : undefined;
    const summary: Summary = {
      text: last?.text ?? "",
      value: last?.value,
      failure: failure && hostFailure({ ...failure, kind: finer ?? failure.kind }),
      servedBy: last && this.servedBy(last.model),
      ...totals,
    };
    printJson(sessionID, "summary", summary);
  }

  private servedBy(ref: ModelRef): Summary["servedBy"] {
    const family = familyOf(this.wireIDs.get(formatModelRef(ref)) ?? ref.modelID);
    return { provider: ref.providerID, model: ref.modelID, family };
  }

  private noting(providers: Providers): Providers {
    const resolve = async (ref: ModelRef) => {
      try {
        const model = await providers.resolve(ref);
        this.wireIDs.set(formatModelRef(ref), model.info.wireID);
        return model;
      } catch (error) {
        const provider = providers.list().find(({ id }) => id === ref.providerID);
        if (error instanceof Problem)
          this.unresolved =
            error.kind === "not-found" ? "unavailable" : provider?.connected === false ? "auth" : undefined;
        throw error;
      }
    };
    return { ...providers, resolve };
  }
}

/** JSON leaves these as they are, and a terminal obeys them. */
const withoutControls = (json: string) =>
  json.replace(
    /[\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
    (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
