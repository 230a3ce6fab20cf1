// OpenCode's 1.x API.
import { Refusal } from "../refusal.ts";
import { type Api, refusedRoutes } from "../route.ts";
import { askRoutes } from "./asks.ts";
import { v1Base } from "./base.ts";
import { configRoutes } from "./config.ts";
import { extensionRoutes } from "./extensions.ts";
import { historyRoutes } from "./history.ts";
import { projectRoutes } from "./project.ts";
import { providerRoutes } from "./providers.ts";
import { sessionRoutes } from "./sessions.ts";
import { streamRoutes } from "./streams.ts";
import { terminalRoutes } from "./terminals.ts";
import { turnRoutes } from "./turns.ts";
import { workspaceRoutes } from "./workspace.ts";
import { worktreeRoutes } from "./worktrees.ts";

const NO_SHARING = "Not available: sharing is a hosted service of OpenCode. `skiff export` writes a session out.";

export default {
  ...v1Base,
  routes: [
    ...turnRoutes,
    ...sessionRoutes,
    ...historyRoutes,
    ...askRoutes,
    ...streamRoutes,
    ...providerRoutes,
    ...configRoutes,
    ...projectRoutes,
    ...worktreeRoutes,
    ...workspaceRoutes,
    ...terminalRoutes,
    ...extensionRoutes,
    // Clients offer sharing as a command, so a person reads this refusal.
    ...refusedRoutes(["POST", "DELETE"], "/session/{sessionID}/share", new Refusal(400, NO_SHARING)),
  ],
} satisfies Api;
