// Bringing a worktree's work into the user's own files.
import { plural } from "../../base/text.ts";
import { changeLine } from "../../present/landing.ts";
import type { LandingRequest, LandingResult } from "../../present/work-shapes.ts";
import type { SessionSurvey } from "../../session/backend.ts";
import { Output } from "../conversation/row.tsx";
import { backend } from "../state/connection.ts";
import { goTo } from "../state/route.ts";
import { baseName, projectOf, refreshSessions } from "../state/sessions.ts";
import { showToast } from "../state/toasts.ts";
import { Field, openForm } from "../ui/dialog.tsx";

export async function land(session: SessionSurvey): Promise<void> {
  const planned = await backend.previewLanding({ sessionID: session.id });
  let request: LandingRequest = {};
  const attempt = (more?: LandingRequest) => backend.land({ sessionID: session.id, ...request, ...more });
  const children = (
    <>
      <p>
        The work is merged into <strong>{baseName(projectOf(session))}</strong>, and what you have done since is kept. A
        conflict
        {session.check?.command && ", or a check that fails on the result,"} changes nothing.
      </p>
      <p>{plural(planned.length, "file")} will land. That is all that changed in the worktree, whoever changed it.</p>
      <Output text={planned.map(changeLine).join("\n")} />
      <label class="choice">
        <input type="checkbox" name="commit" /> Commit it, and nothing else of mine
      </label>
      <Field label="Or leave it on a new branch" name="branch" placeholder="Branch name" />
    </>
  );
  function onSubmit({ commit, branch = "" }: Record<string, string | undefined>) {
    request = branch.trim() ? { branch: branch.trim() } : { commit: Boolean(commit) };
    return attempt();
  }
  let result = await openForm("Land this work", { verb: "Land", onSubmit, children });
  if (result?.status === "check-failed") result = await offerToForce(result, () => attempt({ force: true }));
  if (result?.status === "conflict") await offerToResolve(session.id, result);
  if (result?.status !== "landed") return;
  const { files, landing, notes } = result;
  const where = landing.branch ? `on the branch ${landing.branch}` : `in ${baseName(landing.origin)}`;
  showToast([`Landed ${plural(files.length, "file")} ${where}.`, ...notes].join("\n"));
  await refreshSessions();
}

function offerToForce({ check }: LandingResult & { status: "check-failed" }, onSubmit: () => Promise<LandingResult>) {
  const children = (
    <>
      <p>
        <code>{check.command}</code> fails on the merged result.
      </p>
      <Output text={check.output} />
    </>
  );
  return openForm("Nothing was landed", { verb: "Land all the same", danger: true, onSubmit, children });
}

function offerToResolve(sessionID: string, { files, uncommitted }: LandingResult & { status: "conflict" }) {
  async function resolve() {
    await backend.resolveConflicts({ sessionID });
    goTo({ sessionID });
  }
  const children = (
    <>
      <p>
        {uncommitted
          ? "The work builds on changes that you have not committed. Commit those first, or land it uncommitted."
          : "These files conflict with yours. The agent can settle that in its worktree, and then you land again."}
      </p>
      <Output text={files.join("\n")} />
    </>
  );
  const offer = uncommitted ? { verb: "OK", onSubmit() {} } : { verb: "Have the agent settle it", onSubmit: resolve };
  return openForm<void>("Nothing was landed", { ...offer, children });
}
