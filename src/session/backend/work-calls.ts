// The backend's calls for work that is left alone: how sessions stand, worktrees and landing.
import type { LandingRequest } from "../../present/work-shapes.ts";
import { admitPrompt } from "../admission.ts";
import type { InSession, Scope } from "../backend.ts";
import type { Terms } from "../events.ts";
import type { Runtime } from "../runtime.ts";
import type { SessionQuery } from "../state.ts";
import { projectIn } from "./project-calls.ts";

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
    /** `name` may also be its root. */
    removeWorktree: async (request: { directory: string; name: string; force?: boolean }) =>
      (await worktrees()).removeWorktree(runtime, request),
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
