import { stderr, stdout } from "../../base/output.ts";
import { printable } from "../../base/text.ts";
import { failureText } from "../../present/failures.ts";
import { exitCodeOf, statusText, verdictText } from "../../present/status.ts";
import type { Backend } from "../../session/backend.ts";
import { localBackend } from "../../session/backend/local.ts";
import { lastResult } from "../../session/state.ts";
import { defineCommand } from "../command.ts";

const POLL_MS = 100;

export default defineCommand({
  words: "ID…",
  details: "The exit code is the run's. Of several, it is 1 if any failed, or else 3 if any changed its tests.",
  async run(ids) {
    const backend = localBackend();
    // A mistyped id is refused at once, and not after the wait for the others.
    for (const id of ids) if (!backend.info(id)) backend.state(id);
    const codes = await Promise.all(ids.map((id) => waitFor(backend, id)));
    return codes.includes(1) ? 1 : Math.max(...codes);
  },
});

async function waitFor(backend: Backend, id: string): Promise<number> {
  let [told, waited] = [false, false];
  for (;;) {
    const [session] = await backend.survey({ id });
    if (!session?.owner) break;
    if (session.status === "waiting" && !told) stderr.line(`${id} is waiting for you: skiff --session ${id}`);
    told = session.status === "waiting";
    waited = true;
    await Bun.sleep(POLL_MS);
  }
  const state = await backend.follow(id);
  // A run that has only just ended has a fresh verdict, and may be removing its worktree at this moment.
  const [session] = await backend.survey({ id, freshness: !waited });
  const failure = lastResult(state)?.error;
  const details = failure ? failureText(failure) : session!.verdict && verdictText(session!.verdict);
  stdout.line(`${id}  ${statusText(session!)}`);
  if (details) stderr.line(printable(details));
  if (session!.stale)
    stderr.line("The files have changed since, so this verdict and the exit code may no longer hold.");
  return exitCodeOf(session!);
}
