// What `run` says on stderr beside the model's work: retries, refusals, compactions, warnings and what it changed.
import { callsOf } from "../../agent/transcript.ts";
import { stderr } from "../../base/output.ts";
import { clip, printable } from "../../base/text.ts";
import { formatModelRef } from "../../model/ref.ts";
import type { SandboxStatus } from "../../policy/sandbox.ts";
import { describeAsk, describeMissingSandbox } from "../../policy/wording.ts";
import { changesLine, firstChangeOfLastRun } from "../../present/changes.ts";
import { duration } from "../../present/figures.ts";
import { CHECK_WORDS, STATUS_WORDS } from "../../present/status.ts";
import type { Backend, Overview } from "../../session/backend.ts";
import type { Listener, SessionState } from "../../session/state.ts";

const CHECK_LINES = 10;

export const note = (text: string): void => stderr.line(`${stderr.paint("yellow", "!")} ${printable(text)}`);

export function noteConfig({ warnings, untrusted, place }: Pick<Overview, "warnings" | "untrusted" | "place">): void {
  warnings.forEach(note);
  if (!untrusted.length) return;
  const items = untrusted.map((item) => `  - ${item}`).join("\n");
  note(
    `This project is not trusted, so these parts of its config were skipped:\n${items}\n  To enable them, run: skiff trust ${place.directory}`,
  );
}

/** It waits for the first command, so that a run with none does not pay for trying the sandbox. */
export function warnOfMissingSandbox(status: () => Promise<SandboxStatus>): Listener {
  let checked = false;
  return (event) => {
    if (checked || event.type !== "step.replied" || !callsOf(event.blocks).some(({ name }) => name === "bash")) return;
    checked = true;
    // If the backend cannot answer, the run itself is about to say so.
    const warning = status().then(describeMissingSandbox, () => undefined);
    void warning.then((text) => text && note(text));
  };
}

export const printNotes: Listener = (event) => {
  if (event.type === "warning") note(event.message);
  if (event.type === "compaction.started") note("Summarizing the conversation to make room.");
  if (event.type === "ask.refused") {
    const { permission, patterns, personal } = event.access;
    const namesFolder = permission === "external_directory" && !event.access.metadata.unsandboxed;
    const flags = namesFolder ? "--add-dir or --auto" : "--auto";
    const allowable = permission === "doom_loop" ? "" : `Allow it in config, or pass ${flags}.`;
    const way = personal ? "Only a person can approve it." : allowable;
    const what = `permission ${permission} (${clip(patterns.join(", "), 400)})`;
    note(`Refused, with nobody to ask: ${what}. ${describeAsk(event.access).explanation} ${way}`.trim());
  }
  if (event.type === "check.started") note(`${CHECK_WORDS[event.purpose]}: ${event.command}`);
  if (event.type === "check.ran" && !event.run.passed && event.run.purpose !== "landing")
    note(`The check failed:\n${event.run.output.split("\n").slice(-CHECK_LINES).join("\n")}`);
  if (event.type === "retry") {
    const next = event.model
      ? `Switching to ${formatModelRef(event.model)}.`
      : `Retry ${event.attempt} in ${duration(event.at - event.time)}.`;
    note(`${clip(event.error.message, 400)}${event.error.status ? ` (HTTP ${event.error.status})` : ""} ${next}`);
  }
};

/** Several tries at once would make one jumble of their steps, so only what decides each is said. */
export function triesPrinter(sessionIDs: string[]): Listener {
  return (event, state) => {
    const name = `Try ${sessionIDs.indexOf(event.sessionID) + 1}`;
    if (event.type === "run.started" && sessionIDs.includes(event.sessionID)) note(`${name} is ${event.sessionID}`);
    else if (event.type === "check.ran" && event.verdict)
      note(`${name}, round ${event.verdict.rounds}: ${STATUS_WORDS[event.verdict.status]}`);
    else if (!event.type.startsWith("check.")) printNotes(event, state);
  };
}

/** Says what the run that has just ended changed, if anything. A server that has gone is reported elsewhere. */
export async function printChanges(backend: Backend, { info, entries }: SessionState): Promise<void> {
  const entryID = firstChangeOfLastRun(entries)?.id;
  const summary = entryID && (await backend.summarizeChanges({ sessionID: info.id, entryID }).catch(() => undefined));
  if (summary) stderr.line(stderr.paint("dim", changesLine(summary)));
}
