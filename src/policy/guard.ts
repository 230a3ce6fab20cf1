import { mayShow, pathAsks, outsideAsk } from "./files.ts";
import { pointingToWorktree } from "./origins.ts";
import { decide, denial, isPlanning, judge, subjectOf } from "./rules.ts";
import type { Access, Guard, Policy } from "./types.ts";

/** The guard for one tool call. `ask` resolves on approval and rejects with a `Refusal`. */
export function createGuard(policy: () => Policy, ask: (access: Access) => Promise<void>): Guard {
  const approvedOrigins = new Set<string>();
  return {
    decide: (permission, pattern) => decide(policy(), permission, pattern),

    async permit(access) {
      const { permission, patterns } = access;
      const now = policy();
      const asked = (patterns.length ? patterns : ["*"]).filter((pattern) => {
        const rule = judge(now, permission, subjectOf(now, permission, pattern));
        if (rule.action === "deny") throw denial(rule, pattern === "*" ? permission : `${permission} "${pattern}"`);
        return rule.action === "ask";
      });
      if (access.mayChange && isPlanning(now)) await ask({ ...access, reasons: ["planning"], personal: true });
      else if (asked.length) await ask(permission === "doom_loop" ? { ...access, personal: true } : access);
    },

    async permitPaths(permission, paths, metadata = {}) {
      const now = policy();
      for (const access of pathAsks(now, permission, paths, metadata)) {
        const inOrigin = access.reasons?.includes("origin") ? String(access.metadata.filepath) : undefined;
        await ask(access).catch(pointingToWorktree(now.config, inOrigin));
      }
    },

    async permitReach(path) {
      const access = outsideAsk(policy(), path, "read");
      if (access) await ask(access);
    },

    mayShow: (path) => mayShow(policy(), path),

    async permitCommand(command, cwd, options) {
      const { permitCommand } = await import("./command.ts");
      return permitCommand(policy(), ask, { command, cwd, ...options });
    },

    async permitInput(text, cwd) {
      await (await import("./command.ts")).permitInput(policy(), ask, text, cwd);
    },

    async permitUrl(url, metadata, redirected) {
      if (!redirected) approvedOrigins.clear();
      return (await import("./url.ts")).permitUrl(policy(), ask, url, metadata, approvedOrigins);
    },
  };
}
