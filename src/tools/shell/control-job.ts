// A `job` call: list the session's jobs, or type into, wait for or kill one of them.
import { messageOf, Problem } from "../../base/errors.ts";
import type { Job } from "../../workspace/jobs/job.ts";
import { jobs } from "../../workspace/jobs/registry.ts";
import { jobState } from "../../workspace/jobs/wording.ts";
import type { InputOf } from "../shapes.ts";
import type { ResultOf, ToolContext } from "../tool.ts";
import { Echo } from "./echo.ts";
import { untilQuiet } from "./quiet.ts";
import { jobLabel, jobResult, whileShowing } from "./report.ts";
import { DEFAULT_TIMEOUT_MS } from "./run-command.ts";

/** With no `wait`, how long a program that keeps printing is given to answer an input. */
const ANSWER_MS = 10_000;
/** A shorter wait is polling, which the watch for loops still counts. */
const SHORTEST_REAL_WAIT_MS = 100;
/** How far back `until` looks in what it has already searched, for a match that was still incomplete. */
const OVERLAP_BYTES = 4096;
const FINISHED_LISTED = 10;

export async function controlJob(call: InputOf<"job">, context: ToolContext): Promise<ResultOf<"job">> {
  const { id, input, wait, until, kill } = call;
  const own = jobs.of(context.sessionID).filter(({ info }) => info.background && !info.hidden);
  if (!id && !input && !until && !kill) return { title: "jobs", output: listing(own), metadata: {} };
  const job = own.find(({ info }) => info.id === id);
  if (!job) throw new Problem(`${id ? `This session has no job ${id}` : "Name the job's id"}.\n${listing(own)}`);
  if (wait && wait < 0) throw new Problem("wait must be a positive number of milliseconds.");
  const pattern = until ? patternOf(until) : undefined;
  const keys = input && job.running ? await permittedKeys(job, input, context) : undefined;
  const echo = job.info.size && new Echo(job, keys);
  const matches = pattern && matcher(job, pattern, echo);

  const act = () =>
    whileShowing(job, context, async () => {
      if (keys && job.running) job.write(keys);
      // A kill with nothing else to wait for is due at once.
      if (!kill || keys || until) await waitAsAsked(job, call, matches, context.signal);
      if (kill) await job.kill("model");
    });
  // What a server writes is not the model's doing, and neither is what the user saves during a wait for it.
  const isOwnWork = keys !== undefined || (job.running && job.info.background === "slow" && !!(wait || until));
  await (isOwnWork ? context.tracker.command(act) : act());

  const missed = job.running && matches && !matches();
  const { output, metadata } = jobResult(job, context, (text) => [
    input && !keys && "[The input was not sent.]",
    `[${text || !job.running ? "" : "Nothing new. "}${missed ? "No match yet. " : ""}Job ${id} ${jobState(job.info)}]`,
    job.advice,
  ]);
  const waited =
    job.running && !keys && (wait ?? (until ? DEFAULT_TIMEOUT_MS : 0)) >= SHORTEST_REAL_WAIT_MS && (!until || missed);
  return { title: job.info.command, output, metadata: { ...metadata, ...(waited && { waited }) } };
}

function listing(own: Job[]): string {
  const shown = [...own.filter((job) => !job.running).slice(-FINISHED_LISTED), ...own.filter((job) => job.running)];
  return shown.map(({ info }) => `${jobLabel(info)} ${jobState(info)}`).join("\n") || "There are no jobs.";
}

async function waitAsAsked(
  job: Job,
  { input, wait }: InputOf<"job">,
  matches: (() => boolean) | undefined,
  signal: AbortSignal,
) {
  const { releases } = job;
  const isReleased = () => job.releases > releases;
  if (matches) await job.waitFor(() => isReleased() || matches(), wait ?? DEFAULT_TIMEOUT_MS, signal);
  else if (wait !== undefined) await job.waitFor(isReleased, wait, signal);
  else if (input) await untilQuiet(job, ANSWER_MS, signal, isReleased);
}

function patternOf(source: string): RegExp {
  try {
    return source.startsWith("(?i)") ? new RegExp(source.slice(4), "mi") : new RegExp(source, "m");
  } catch (error) {
    throw new Problem(`until is not a regular expression: ${messageOf(error)}. Escape ( [ { where they are text.`);
  }
}

/** Returns a test of whether the output that the model has not read matches. It searches each part about once. */
function matcher(job: Job, pattern: RegExp, echo: Echo | undefined): () => boolean {
  let searched = 0;
  let found = false;
  return () => {
    // A search that started inside the echo would not know it.
    const from = searched - OVERLAP_BYTES > (echo?.end ?? 0) ? searched - OVERLAP_BYTES : 0;
    found ||= job.output
      .unread(from)
      .map((text, at) => echo?.removeFrom(text, from === 0 && at === 0) ?? text)
      .some((text) => text !== "" && pattern.test(text));
    searched = job.output.log.size;
    return found;
  };
}

/** Judges the input, and returns it as the keys that a person would press. */
async function permittedKeys(job: Job, input: string, { guard }: ToolContext): Promise<string> {
  job.requireInput();
  const text = /^\^[CDZ]$/.test(input) ? String.fromCharCode(input.charCodeAt(1) - 64) : input;
  const typed = job.typedLine + text.replace(/\r\n?/g, "\n");
  await guard.permitInput(typed, job.info.cwd);
  // oxlint-disable-next-line no-control-regex -- ctrl+c abandons the line
  job.typedLine = typed.split(/(?<!\\)\n|\x03/).at(-1)!;
  return job.info.size ? text.replace(/\r?\n/g, "\r") : text;
}
