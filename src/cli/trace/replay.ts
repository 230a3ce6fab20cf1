// `--replay`: each recorded response goes through the wire that first read it.
import { readFileSync } from "node:fs";
import { Stop } from "../../agent/failure.ts";
import { plural } from "../../base/text.ts";
import type { Settings } from "../../config/schema.ts";
import { connect } from "../../model/connect.ts";
import { ModelError } from "../../model/error.ts";
import { mapStrings, own } from "../../base/json.ts";
import { Provider } from "../../model/provider.ts";
import { formatModelRef } from "../../model/ref.ts";
import type { Model, ModelInfo, ModelRef, Providers, Reply } from "../../model/types.ts";
import { Lanes, MAIN } from "./lanes.ts";
import { readTrace, type Recorded, type Trace } from "./read.ts";

const PACKAGE_NAME = /^(@\w[\w.-]*\/)?\w[\w.-]*(\/\w[\w-]*)*(@[^/]*)?$/;

export class Replay {
  readonly lanes = new Lanes();
  /** The model that answered first. */
  readonly model: ModelRef;
  private readonly queues: Map<string, Recorded[]>;
  private readonly given = new Map<string, number>();
  /** What is different this time: recorded session ids, by which a subagent is resumed, with the new ones. */
  private readonly renamed = new Map<string, string>();

  static async load(folder: string): Promise<Replay> {
    return new Replay(folder, await readTrace(folder));
  }

  private constructor(
    private readonly folder: string,
    private readonly trace: Trace,
  ) {
    const { lines, models } = trace;
    // A failure that was retried is passed over, with its wait. An overflow led to a compaction, so it must recur.
    const matters = (line: Recorded, at: number, lane: Recorded[]) =>
      line.finish || line.error?.kind === "overflow" || (at === lane.length - 1 && line.error?.kind !== "aborted");
    this.queues = new Map(
      [...Map.groupBy(lines, ({ lane }) => lane)].map(([name, lane]) => [name, lane.filter(matters)]),
    );
    const { providerID, id } = models[(this.queues.get(MAIN)?.[0] ?? lines[0]!).model]!;
    this.model = { providerID, modelID: id };
  }

  /** `through` wraps the transport that gives a response. */
  providers(real: Providers, settings: Settings, through: (transport: typeof fetch) => typeof fetch): Providers {
    const { models } = this.trace;
    const send: Model["send"] = async (request, onDelta) => {
      const line = this.next(request.sessionID);
      const info = models[line.model]!;
      requireSafe(info, settings);
      const options = {
        baseURL: "https://replay.invalid/v1",
        useCompletionUrls: line.url.includes("/chat/completions"),
      };
      const answer = () => Promise.resolve(new Response(readFileSync(line.response!)));
      const transport = { fetch: through(answer as unknown as typeof fetch), keyless: true };
      const model = await connect(new Provider(info.providerID, undefined, { options }), info, {}, transport);
      return this.moved(await model().send(request, onDelta));
    };
    return {
      ...real,
      resolve(ref) {
        const info = own(models, formatModelRef(ref)) ?? Object.values(models)[0]!;
        return Promise.resolve({ ref, info, send });
      },
    };
  }

  private next(sessionID: string): Recorded {
    const lane = this.lanes.of(sessionID);
    const at = this.given.get(lane) ?? 0;
    const line = this.queues.get(lane)?.[at];
    if (!line) {
      const whose = lane === MAIN ? "" : ` for the subagent ${lane}`;
      throw new Stop(
        "config",
        `The trace in ${this.folder} has run out: it holds ${plural(at, "response")}${whose}, and the run needs another. Record it again with --trace.`,
      );
    }
    this.given.set(lane, at + 1);
    this.renamed.set(line.sessionID, sessionID);
    if (line.response) return line;
    const { kind = "transient", message = "The request was refused.", status } = line.error ?? {};
    if (kind === "overflow") throw new ModelError({ kind, message, status });
    throw new Stop(kind, `${message} (as recorded in ${this.folder})`);
  }

  /** Points the calls at this run's directory and sessions. */
  private moved(reply: Reply): Reply {
    const { directory } = this.trace;
    const old =
      directory && directory !== "/" && new RegExp(`(?<![\\w./-])${RegExp.escape(directory)}(?![\\w.-])`, "g");
    const move = (text: string) =>
      this.renamed.get(text) ?? (old ? text.replace(old, () => this.lanes.directory) : text);
    const blocks = reply.blocks.map((block) =>
      block.type === "call" ? { ...block, input: mapStrings(block.input, move) } : block,
    );
    return { ...reply, blocks };
  }
}

/** A trace may name an installed provider package, but no file to load that config does not name too. */
function requireSafe({ npm, providerID }: ModelInfo, settings: Settings): void {
  if (PACKAGE_NAME.test(npm) || own(settings.provider, providerID)?.npm === npm) return;
  throw new Stop(
    "config",
    `The trace needs the provider code ${npm}. Define the provider "${providerID}" with it in your config.`,
  );
}
