// Holds a turn to the session's check: an answer counts only once skiff has seen the check pass.
import { type Prompt, textOf } from "../../agent/transcript.ts";
import { fingerprint } from "../../workspace/fingerprint.ts";
import { relocateText } from "../../workspace/worktrees/relocate.ts";
import type { CheckRun, Verdict } from "../../present/work-shapes.ts";
import type { Project } from "../projects.ts";
import type { Run } from "../run/run.ts";
import { lastStep } from "../state.ts";
import { unguarded } from "../unguarded.ts";
import { changedOriginals, copyWithOriginals, type Original } from "./originals.ts";
import { placeInCopy, runCheck } from "./run-check.ts";

const DEFAULT_ROUNDS = 5;
const SAYS_BLOCKED = /^\W*(BLOCKED\b|[Bb]locked\W*:)|\bI(?: am|['’]m) blocked\b/m;

const WAY_OUT = "If you cannot make it pass honestly, start your answer with BLOCKED: and say why.";

/** Runs the check on the files as the user left them, and gives what the model is to be told with the prompt. */
export async function checkBeforeWork({ session, signal }: Run, project: Project): Promise<string> {
  const { place } = project.config;
  const run = await runCheck(session, project, { purpose: "before", place, signal });
  session.log.record({ type: "check.ran", run });
  const standing = run.passed ? "It passes now." : `It fails now:\n${run.output}`;
  return `Each time you answer, skiff runs this check, and the task is done only when it passes: \`${relocateText(run.command, place.root)}\`. Do not weaken the tests or the check. ${WAY_OUT} ${standing}`;
}

export class CheckedTurn {
  private rounds = 0;
  private toldOfOriginals = false;

  constructor(
    private readonly run: Run,
    private readonly project: Project,
    readonly prompt: Prompt,
  ) {}

  /** Checks the answer that was just given. Resolves with what the model must be told, if it is to go on. */
  async objection(hasStepsLeft: boolean): Promise<string | undefined> {
    const { run, project } = this;
    const { session, signal } = run;
    const { place } = project.config;
    const { command, maxRounds = DEFAULT_ROUNDS } = session.state.info.check!;
    const blocked = SAYS_BLOCKED.test(textOf(lastStep(session.state)?.blocks ?? []));
    const mayGoOn = ++this.rounds < maxRounds && !blocked && hasStepsLeft;

    // The model may have changed what the check runs, so undo covers it like any command.
    const result = await run.tracker
      .for(project.config, unguarded)
      .command(() => runCheck(session, project, { purpose: "answer", place, signal }));
    await run.noteChanges();
    const tree = await fingerprint(place.root);
    const originals = this.originals(command);
    const changedTests = originals.map(({ file }) => file);
    const judge = (ran: CheckRun, status: Verdict["status"]) => {
      const passedBefore = session.state.beforeWork?.passed;
      const verdict = { status, command, tree, rounds: this.rounds, passedBefore, changedTests };
      session.log.record({
        type: "check.ran",
        run: ran,
        verdict: blocked && !result.passed ? { ...verdict, blocked } : verdict,
      });
    };

    if (!result.passed) {
      judge(result, "failed");
      return mayGoOn
        ? `The check \`${relocateText(command, place.root)}\` failed:\n${result.output}\nFix the cause. ${WAY_OUT}`
        : undefined;
    }
    if (!originals.length) return void judge(result, "passed");
    session.log.record({ type: "check.ran", run: result });
    const original = await this.checkWith(originals, command);
    judge(original, original.passed ? "passed" : "needs-review");
    if (original.passed || this.toldOfOriginals || !mayGoOn) return undefined;
    this.toldOfOriginals = true;
    return `The check passes only because you changed ${changedTests.join(", ")}. With the originals it fails:\n${original.output}\nIf the task did not ask for those changes, take them back and fix the code. If it did, say so: a person will review them.`;
  }

  /** A turn that a limit has cut short may have done the work all the same, so its files get a verdict too. */
  async judgeUnfinished(): Promise<void> {
    const { verdict } = this.run.session.state.info;
    if (verdict?.tree !== (await fingerprint(this.project.config.place.root))) await this.objection(false);
  }

  private originals(command: string): Original[] {
    const { firstVersions = {} } = this.run.session.state;
    const { place } = this.project.config;
    return changedOriginals(relocateText(command, place.root), place, firstVersions);
  }

  private async checkWith(originals: Original[], command: string): Promise<CheckRun> {
    const { session, signal } = this.run;
    const { place } = this.project.config;
    const lost = originals.find(({ held }) => held === undefined);
    if (lost)
      return {
        purpose: "originals",
        command,
        passed: false,
        output: `[No copy of ${lost.file} was kept, so it was not run]`,
      };
    await using copy = await copyWithOriginals(place, originals);
    return await runCheck(session, this.project, {
      purpose: "originals",
      place: placeInCopy(place, copy.root),
      signal,
    });
  }
}
