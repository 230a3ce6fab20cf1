// One attempt at one scenario: set up, run, check.
import {
  closeSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { cacheShare, NO_USAGE, totalTokens } from "../../agent/transcript.ts";
import { Problem } from "../../base/errors.ts";
import { isObject, parseJSON } from "../../model/json.ts";
import type { Usage } from "../../model/types.ts";
import { end, start } from "../../workspace/processes.ts";
import type { Summary } from "../run/summary.ts";
import type { Scenario } from "./scenarios.ts";

const SCRIPT_SECONDS = 300;
const OUTAGES = ["auth", "billing", "quota", "rate-limit", "unavailable", "timeout", "transient"];

export interface Trial {
  scenario: string;
  attempt: number;
  passed: boolean;
  /** `outage` is the provider's failure and `broken` that of `setup.sh`: neither says anything about the agent. */
  status: "passed" | "failed" | "outage" | "broken";
  /** Why the run did not finish, if it did not. */
  error?: string;
  requests: number;
  toolCalls: number;
  tokens: number;
  usage: Usage;
  cacheShare: number;
  cost: number;
  seconds: number;
  /** In bytes, of skiff or the largest command that it ran. */
  peakMemory: number;
  /** Holds `tree/`, `trace/` and the logs. */
  folder: string;
}

/** Once `signal` is aborted, no further program is started. */
export async function runTrial(
  scenario: Scenario,
  attempt: number,
  { runFlags, out, signal }: { runFlags: string[]; out: string; signal: AbortSignal },
): Promise<Trial> {
  const folder = join(out, scenario.name, String(attempt));
  mkdirSync(folder, { recursive: true });
  // Not in `out`, where other attempts and an enclosing repository would be within the agent's reach.
  const tree = realpathSync(mkdtempSync(join(tmpdir(), "skiff-tree-")));
  const passes = (name: string) => script(join(scenario.folder, `${name}.sh`), tree, join(folder, `${name}.log`));
  const trial = (status: Trial["status"], run: Partial<Awaited<ReturnType<typeof runAgent>>>): Trial => {
    const { summary, error, seconds = 0, peakMemory = 0 } = run;
    const { requests = 0, toolCalls = 0, usage = NO_USAGE, cost = 0 } = summary ?? {};
    const figures = { requests, toolCalls, tokens: totalTokens(usage), usage, cacheShare: cacheShare(usage), cost };
    return {
      scenario: scenario.name,
      attempt,
      passed: status === "passed",
      status,
      error,
      ...figures,
      seconds,
      peakMemory,
      folder,
    };
  };
  try {
    if (existsSync(join(scenario.folder, "setup.sh")) && !(await passes("setup")))
      return trial("broken", { error: `setup.sh failed: see ${join(folder, "setup.log")}` });
    signal.throwIfAborted();
    const run = await runAgent(scenario.prompt, [...runFlags, "--dir", tree], folder);
    signal.throwIfAborted();
    if (await passes("check")) return trial("passed", run);
    return trial(OUTAGES.includes(run.summary?.failure?.kind ?? "") ? "outage" : "failed", run);
  } finally {
    move(tree, join(folder, "tree"));
  }
}

async function script(file: string, tree: string, logFile: string): Promise<boolean> {
  const log = openSync(logFile, "w");
  const options = {
    cwd: tree,
    stdout: log,
    stderr: log,
    timeout: SCRIPT_SECONDS * 1000,
    killSignal: "SIGKILL",
  } as const;
  try {
    // The agent may have removed the tree itself.
    mkdirSync(tree, { recursive: true });
    const child = start(["bash", file, tree], options);
    const code = await child.exited;
    await end(child);
    return code === 0;
  } finally {
    closeSync(log);
  }
}

async function runAgent(prompt: string, flags: string[], folder: string) {
  const [events, log] = [join(folder, "events.jsonl"), join(folder, "stderr.log")];
  const began = performance.now();
  const child = start(
    [process.execPath, "run", "--format=json", "--summary", "--trace", join(folder, "trace"), ...flags],
    {
      env: process.env,
      stdin: Buffer.from(prompt),
      stdout: Bun.file(events),
      stderr: Bun.file(log),
    },
  );
  await child.exited;
  const seconds = Math.round(performance.now() - began) / 1000;
  const last = parseJSON(readFileSync(events, "utf8").trimEnd().split("\n").at(-1)!);
  const summary = isObject(last) && last.type === "summary" ? (last as unknown as Summary) : undefined;
  // These would fail every scenario alike, and the cause is the user's to mend.
  if (!summary && child.exitCode === 1)
    throw new Problem(
      readFileSync(log, "utf8")
        .replace(/^Error: /, "")
        .trim(),
    );
  const { failure } = summary ?? {};
  const isLocal =
    failure?.kind === "config" || (["auth", "unavailable"].includes(failure?.kind ?? "") && !failure?.status);
  if (failure && isLocal && !summary?.requests) throw new Problem(failure.message);
  const error = summary ? failure?.message : `skiff was ended by ${child.signalCode ?? `exit ${child.exitCode}`}`;
  return { summary, error, seconds, peakMemory: child.resourceUsage()?.maxRSS ?? 0 };
}

function move(from: string, to: string): void {
  try {
    renameSync(from, to);
  } catch {
    cpSync(from, to, { recursive: true, verbatimSymlinks: true });
    rmSync(from, { recursive: true, force: true });
  }
}
