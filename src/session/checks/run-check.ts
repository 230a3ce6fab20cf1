// Runs a session's check once.
import { Problem } from "../../base/errors.ts";
import type { Place } from "../../base/paths.ts";
import { confineOwnCommand } from "../../policy/command.ts";
import { Shell } from "../../workspace/shell.ts";
import { relocatedEnv, relocateText } from "../../workspace/worktrees/relocate.ts";
import { agentNamed } from "../choice.ts";
import type { CheckPurpose, CheckRun } from "../../present/work-shapes.ts";
import { outputLimits, type Project } from "../projects.ts";
import { policyOf } from "../session-policy.ts";
import type { Session } from "../session.ts";
import { realCommand } from "./command.ts";

const LONGEST_CHECK_MINUTES = 30;
/** A failure is sent to the model in every round, so it gets less room than a command's output. */
const MOST_BYTES = 8000;
/** The exit codes with which a shell says that it could not start a program. */
const NOT_STARTED: Record<number, string> = { 126: "cannot be executed", 127: "was not found" };

interface CheckRequest {
  purpose: CheckPurpose;
  /** The session's own place, or a copy of it. */
  place: Place;
  signal?: AbortSignal;
}

/**
 * The user wrote the command, so no rule judges it. What it runs may be the model's work, so it is kept in the sandbox. It
 * gets a shell of its own, since in the model's a function or a changed PATH could stand in for the test runner.
 */
export async function runCheck(session: Session, project: Project, { purpose, place, signal }: CheckRequest) {
  const { info } = session.state;
  const { command } = info.check!;
  const real = realCommand(info);
  if ("obstacle" in real) {
    // A landing can be forced past a failure, whereas the model could do nothing about this one.
    if (purpose === "landing") return { purpose, command, passed: false, output: real.obstacle } satisfies CheckRun;
    throw new Problem(real.obstacle);
  }
  const line = relocateText(real.command, info.place.root, place.root);
  const config = { ...project.config, place };
  const policy = policyOf(session, config, agentNamed(config, config.agents.has("build") ? "build" : info.agent));
  const { directory } = place;
  const launch = await confineOwnCommand(policy, line, directory);
  const env = await project.hooks.shellEnv({ cwd: directory, sessionID: session.id, callID: "" });
  session.log.show({ type: "check.started", purpose, command });

  const shell = new Shell({
    directory,
    program: config.settings.shell,
    env: relocatedEnv(info.place.root, place.root),
  });
  const job = await shell.start(line, { env, wrap: (argv) => launch.wrap(argv) });
  job.limitTime(LONGEST_CHECK_MINUTES * 60_000);
  await job.waitFor(() => job.commandExit !== undefined, Infinity, signal);
  const exit = job.commandExit ?? job.info.exit ?? null;
  // A server that the check has left running would hold its port against the next round.
  await job.kill("session");
  const limits = outputLimits(project);
  const { text } = job.output.takeUnread({ ...limits, maxBytes: Math.min(limits.maxBytes, MOST_BYTES) });
  const advice = launch.explain(text, exit);
  signal?.throwIfAborted();
  const fault = purpose === "before" && exit && NOT_STARTED[exit];
  if (fault)
    session.log.show({
      type: "warning",
      message: `A program in the check ${fault} (exit code ${exit}). Unless the task is to mend that, stop skiff and correct the check, or every round will fail.`,
    });

  const killed = job.killedBy === "timeout" ? `[Stopped after ${LONGEST_CHECK_MINUTES} minutes]` : "[Killed]";
  const ending = exit === null ? killed : exit !== 0 && `[Exit code ${exit}]`;
  const output = [text.trimEnd(), ending, advice].filter(Boolean).join("\n");
  return { purpose, command, passed: exit === 0, output } satisfies CheckRun;
}

/** The same place in a copy of the project. */
export const placeInCopy = (place: Place, root: string): Place => ({
  root,
  directory: root + place.directory.slice(place.root.length),
  git: place.git,
});
