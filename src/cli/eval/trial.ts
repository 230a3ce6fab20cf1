// One attempt at one scenario: set up, run, check.
import { closeSync, existsSync, mkdirSync, mkdtempSync, openSync, readFileSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { cacheShare, NO_USAGE, totalTokens } from "../../agent/transcript.ts";
import { Problem } from "../../base/errors.ts";
import { isObject, parseJSON } from "../../base/json.ts";
import { runningProgram } from "../../base/own-program.ts";
import { CONFIG_FILES } from "../../config/sources.ts";
import type { Charge } from "../../model/types.ts";
import { endOwned, start } from "../../workspace/processes.ts";
import type { Summary } from "../run/summary.ts";
import type { Scenario } from "./scenarios.ts";

const CONFIG_NAMES = [...CONFIG_FILES, ".opencode"];
/** The shell's exit codes for a program that is not executable, and for one that is not found. */
const CANNOT_RUN = [126, 127];
const OUTAGES = ["auth", "billing", "quota", "rate-limit", "unavailable", "timeout", "transient"];

export interface Trial extends Charge, Pick<Summary, "requests" | "toolCalls"> {
  scenario: string;
  attempt: number;
  passed: boolean;
  /** `outage` is the provider's failure and `broken` the scenario's: neither says anything about the agent. */
  status: "passed" | "failed" | "outage" | "broken";
  /** Why the run did not finish, or else what a script that failed said last. */
  error?: string;
  /** With `--until`: what the visible tests showed. It has no bearing on `passed`. */
  check?: Summary["check"];
  tokens: number;
  cacheShare: number;
  seconds: number;
  /** In bytes, of skiff or the largest command that it ran. */
  peakMemory: number;
  /** Holds `tree/`, `trace/` and the logs. */
  folder: string;
}

export interface Setting {
  runFlags: string[];
  out: string;
  scriptSeconds: number;
  /** Once it is aborted, no further program is started. */
  signal: AbortSignal;
}

interface Run {
  summary?: Summary;
  error?: string;
  /** The run never began: its flags or config are wrong. */
  refused?: boolean;
  seconds?: number;
  peakMemory?: number;
}

type Outcome = Run & Pick<Trial, "status">;

/** Where an attempt takes place. */
interface Workspace extends Setting {
  scenario: Scenario;
  folder: string;
  tree: string;
}

export async function runTrial(scenario: Scenario, attempt: number, setting: Setting): Promise<Trial> {
  const folder = join(setting.out, scenario.name, String(attempt));
  mkdirSync(folder, { recursive: true });
  // Not in `out`, where other attempts and an enclosing repository would be within the agent's reach.
  const tree = realpathSync(mkdtempSync(join(tmpdir(), "skiff-tree-")));
  const workspace = { ...setting, scenario, folder, tree };
  try {
    const { status, summary, error, seconds = 0, peakMemory = 0 } = await outcomeOf(workspace);
    const { requests = 0, toolCalls = 0, usage = NO_USAGE, cost, unpriced, check } = summary ?? {};
    const verdict = { passed: status === "passed", status, error, check };
    const spent = { tokens: totalTokens(usage), usage, cacheShare: cacheShare(usage), cost: cost ?? 0, unpriced };
    return { scenario: scenario.name, attempt, ...verdict, requests, toolCalls, ...spent, seconds, peakMemory, folder };
  } finally {
    await endOwned(workspace);
    if (existsSync(tree)) await start(["mv", tree, join(folder, "tree")]).exited;
  }
}

async function outcomeOf(workspace: Workspace): Promise<Outcome> {
  const { scenario, tree, signal } = workspace;
  const unready = existsSync(join(scenario.folder, "setup.sh")) && (await runScript("setup", workspace));
  if (unready) return { status: "broken", error: unready.error };
  signal.throwIfAborted();
  const run = await runAgent(workspace);
  if (run.refused) {
    if (!existsSync(tree) || CONFIG_NAMES.some((name) => existsSync(join(tree, name))))
      return { ...run, status: "broken" };
    // It would fail every scenario alike, and the cause is the user's to mend.
    throw new Problem(run.error!);
  }
  const { failure, retrying, requests } = run.summary ?? {};
  // Time that runs out while a provider is being retried is no fault of the agent's.
  const cause = (failure?.limit === "time" && retrying) || failure;
  const isOutage = OUTAGES.includes(cause?.kind ?? "");
  if (isOutage) run.error = cause?.message;
  // An agent that never got a reply has earned no pass, even from a check that asks for no change.
  if (isOutage && !requests) return { ...run, status: "outage" };
  const fault = existsSync(tree) ? await runScript("check", workspace) : { error: "The agent removed its work tree." };
  if (!fault) return { ...run, status: "passed" };
  if (CANNOT_RUN.includes(fault.code ?? 0)) return { ...run, status: "broken", error: fault.error };
  return { ...run, status: isOutage ? "outage" : "failed", error: run.error ?? fault.error };
}

/** Says how the script failed, if it did. What it leaves running, such as a server for the task, lasts until the check is over. */
async function runScript(name: string, workspace: Workspace): Promise<{ error: string; code?: number } | undefined> {
  const { scenario, folder, tree, scriptSeconds, signal } = workspace;
  signal.throwIfAborted();
  const logFile = join(folder, `${name}.log`);
  const log = openSync(logFile, "w");
  const options = {
    cwd: tree,
    stdout: log,
    stderr: log,
    timeout: scriptSeconds * 1000,
    killSignal: "SIGKILL",
  } as const;
  const child = start([...bashFor(join(scenario.folder, `${name}.sh`)), tree], options, workspace);
  closeSync(log);
  const code = await child.exited;
  if (code === 0) return undefined;
  if (child.signalCode === "SIGKILL")
    return { error: `${name}.sh was killed; it has ${scriptSeconds} s (--script-timeout)` };
  const logged = Bun.file(logFile);
  const said = lastLine(await logged.slice(Math.max(0, logged.size - 1000)).text());
  return { error: `${name}.sh exited ${code}${said ? `: ${said}` : ""}`, code };
}

/** Notes may come before the error. */
const refusalIn = (stderr: string) => stderr.replace(/^[^]*?^Error: /m, "").trim();

const lastLine = (text: string) => text.trim().split("\n").at(-1)!;

/** bash reads a BOM or a CR as part of a word, so a script that was saved with them is given to it without. */
function bashFor(file: string): string[] {
  const text = readFileSync(file, "utf8");
  return /^(\ufeff|.*\r\n)/.test(text) ? ["bash", "-c", text.replace(/^\ufeff|\r(?=\n)/g, ""), file] : ["bash", file];
}

async function runAgent({ scenario: { prompt, until }, runFlags, folder, tree }: Workspace): Promise<Run> {
  const events = join(folder, "events.jsonl");
  const log = join(folder, "stderr.log");
  const began = performance.now();
  const flags = [...runFlags, ...(until ? [`--until=${until}`] : []), "--dir", tree, "--trace", join(folder, "trace")];
  const streams = { stdin: Buffer.from(prompt), stdout: Bun.file(events), stderr: Bun.file(log) };
  const child = start([runningProgram(), "run", "--format=json", "--summary", ...flags], {
    env: process.env,
    ...streams,
  });
  await child.exited;
  const seconds = Math.round(performance.now() - began) / 1000;
  const last = parseJSON(lastLine(readFileSync(events, "utf8")));
  const summary = isObject(last) && last.type === "summary" ? (last as unknown as Summary) : undefined;
  if (!summary && child.exitCode === 1) return { refused: true, error: refusalIn(readFileSync(log, "utf8")) };
  const { failure } = summary ?? {};
  const isLocal =
    failure?.kind === "config" || (["auth", "unavailable"].includes(failure?.kind ?? "") && !failure?.status);
  const error = summary ? failure?.message : `skiff was ended by ${child.signalCode ?? `exit ${child.exitCode}`}`;
  const refused = isLocal && !summary?.requests;
  return { summary, error, refused, seconds, peakMemory: child.resourceUsage()?.maxRSS ?? 0 };
}
