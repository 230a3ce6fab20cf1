// The backend's calls for work that is left alone: how sessions stand, worktrees and landing.
import type { LandingRequest } from "../../present/work-shapes.ts";
import { admitPrompt } from "../admission.ts";
import type { InSession, Scope } from "../backend.ts";
import type { Terms } from "../events.ts";
import type { Runtime } from "../runtime.ts";
import type { SessionQuery } from "../state.ts";
import { projectIn } from "./project-calls.ts";

/** `name` may also be the worktree's root. Without `force`, work that has not landed is never thrown away. */
type Discarding = { directory: string; name: string; force?: boolean };

const worktrees = () => import("../worktrees/lifecycle.ts");
const landing = () => import("../worktrees/land.ts");

/** A session gets a check through `create` or `update`. */
export function workCalls(runtime: Runtime) {
  return {
    /** Like `list`, with how each session stands. `freshness` also compares each verdict with the files, which takes longer. */
    survey: async ({ freshness, ...query }: SessionQuery & { freshness?: boolean }) =>
      (await import("../survey.ts")).survey(runtime.store, query, { freshness }),

    /**
     * Copies the directory's checkout as it stands into a worktree, or finds the one of that name. Resolves with the folder to
     * create a session in. Unless it is `kept`, it goes by itself once it holds no work.
     */
    async openWorktree({ name, kept, ...scope }: Scope & { name?: string; kept?: boolean }) {
      const { config } = await projectIn(runtime, scope);
      return (await worktrees()).enterWorktree(runtime, config, { name, kept });
    },
    /** Those of the directory's repository, or only the one with that name. */
    worktrees: async ({ directory, name }: { directory: string; name?: string }) =>
      (await worktrees()).listWorktrees(runtime, directory, name),
    async removeWorktree({ directory, name, force }: Discarding) {
      const { discardWorktree, worktreeNamed } = await worktrees();
      await discardWorktree(runtime, worktreeNamed(directory, name).root, force);
    },
    /** Makes it again from the checkout that it came from. If that fails, it stays as it was. */
    async resetWorktree({ directory, name, force }: Discarding) {
      const { resetWorktree, worktreeNamed } = await worktrees();
      const { root, origin } = worktreeNamed(directory, name);
      const { config } = await projectIn(runtime, { directory: origin });
      await resetWorktree(runtime, config, root, force);
    },
    /** The worktrees that `remove` would delete with the session. */
    previewRemove: async ({ sessionID }: InSession) => (await worktrees()).doomedWorktrees(runtime, sessionID),
    /** The files that `land` would bring. `diff` shows only those that the session's turns have changed. */
    previewLanding: async ({ sessionID }: InSession) => (await landing()).filesToLand(runtime.session(sessionID)),
    land: async ({ sessionID, ...request }: InSession & LandingRequest) =>
      (await landing()).land(runtime.session(sessionID), request),
    /** Merges the user's work into the session's worktree, and prompts the agent to settle the conflicts. Then land again. */
    async resolveConflicts({ sessionID, terms }: InSession & { terms?: Terms }) {
      const session = runtime.session(sessionID);
      const text = await (await landing()).prepareResolving(session);
      const parts = [{ type: "text", text, synthetic: true } as const];
      await admitPrompt(session, { parts, synthetic: true, opensTurn: true, terms });
    },
  };
}
