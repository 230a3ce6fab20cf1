import { newID } from "../../base/ids.ts";
import { storeTrust } from "../../config/trust.ts";
import type { Project } from "../projects.ts";
import type { Run } from "./run.ts";

/**
 * Asks, once per session and config, about what the project's config wants. Gives the project as it then stands.
 * A detached run has told its user what is skipped, and must not wait before it has done any work.
 */
export async function askTrust({ session, signal, terms }: Run, project: Project): Promise<Project> {
  const { runtime, state } = session;
  const { trust, place } = project.config;
  if (terms.unattended || terms.detached || state.trust?.hash === trust.hash) return project;
  const metadata = { directory: place.root, hash: trust.hash };
  const access = {
    permission: "trust",
    patterns: trust.skipped,
    always: [place.root],
    metadata,
    personal: true as const,
  };
  const answer = await session.asks.open({ type: "permission", id: newID("per"), access }, signal);
  if (answer.type === "always") {
    storeTrust(project.config);
    runtime.projects.reload(place.directory);
  }
  const now = await session.project();
  if (answer.type === "once" && now.config.trust.skipped.length) {
    const message = `Only stored trust lets a project send your keys elsewhere, so this stays off until you run \`skiff trust\`: ${now.config.trust.skipped.join("; ")}`;
    session.log.show({ type: "warning", message });
  }
  return now;
}
