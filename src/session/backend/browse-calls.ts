// The calls for a front end that shows every project at once, and may be on another machine.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { codeOf, messageOf, Problem } from "../../base/errors.ts";
import { expandHome } from "../../base/paths.ts";
import { findPlace } from "../../config/place.ts";
import { isFolder } from "../../workspace/files.ts";
import type { SessionSurvey } from "../backend.ts";
import { isAlive } from "../owner.ts";
import type { Runtime } from "../runtime.ts";

const SEARCHED_FOR_RUNS = 500;

type SurveyChanges = { digest: string; sessions?: SessionSurvey[] };

export const browseCalls = (runtime: Runtime) => ({
  /** The newest sessions that have no parent, and older ones that run. They are left out while their `digest` is the `known` one. */
  async surveyChanges({ limit, known }: { limit: number; known?: string }): Promise<SurveyChanges> {
    const { store } = runtime;
    const query = { parentID: null, archived: false };
    // A session may have waited for so long that many others are newer, and it must still be listed.
    const searched = store.list({ ...query, limit: SEARCHED_FOR_RUNS });
    const reach = Math.max(limit, searched.findLastIndex(({ owner }) => owner && isAlive(owner)) + 1);
    const surveyed = await (await import("../survey.ts")).survey(store, { ...query, limit: reach });
    const sessions = surveyed.filter(({ owner }, at) => at < limit || owner);
    const digest = Bun.hash(JSON.stringify(sessions)).toString(36);
    return digest === known ? { digest } : { digest, sessions };
  },
  /** A folder's real path, and the names of the folders in it. */
  // oxlint-disable-next-line typescript/require-await -- `async` is what turns a refusal into a rejection
  async listFolders(at: { directory: string }) {
    const { directory } = findPlace(expandHome(at.directory));
    try {
      const folders = readdirSync(directory, { withFileTypes: true })
        .filter((entry) => entry.isDirectory() || (entry.isSymbolicLink() && isFolder(join(directory, entry.name))))
        .map(({ name }) => name);
      return { directory, folders: folders.sort((a, b) => a.localeCompare(b)) };
    } catch (error) {
      throw new Problem(`${directory} cannot be listed (${codeOf(error) ?? messageOf(error)}). Pick another folder.`);
    }
  },
});
