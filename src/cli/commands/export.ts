import { stderr, stdout } from "../../base/output.ts";
import { maskDeep, REDACTED } from "../../base/secrets.ts";
import { keepAllSecrets } from "../../config/secret-files.ts";
import { exportedMessages, wireSession } from "../../opencode/messages.ts";
import { totalsOf, withDiffs } from "../../opencode/summaries.ts";
import { localBackend } from "../../session/backend/local.ts";
import { standingEntries } from "../../session/state.ts";
import { defineCommand } from "../command.ts";
import { chosenSession } from "../resume.ts";

/** The fields that say how a session went, and nothing of what it was about. Any other text is redacted. */
const HARMLESS = new Set(
  "id sessionID messageID parentID callID tail_start_id projectID slug version role type status reason finish tool agent mode providerID modelID variant mime name kind action permission".split(
    " ",
  ),
);
/** Whatever a model or a tool put in these, under any name. */
const OPAQUE = new Set(["input", "metadata", "structured", "format"]);

function sanitized(key: string, value: unknown): unknown {
  if (OPAQUE.has(key) && typeof value === "object") return {};
  return typeof value === "string" && !HARMLESS.has(key) ? REDACTED : value;
}

export default defineCommand({
  words: "[ID]",
  flags: { sanitize: { help: "Redact all text, paths and file data" } },
  details: "With no ID, this project's newest session. The JSON has the form of OpenCode's export.",
  async run([id], { sanitize }) {
    const backend = localBackend();
    const state = await chosenSession(backend, id);
    stderr.line(`Exporting session: ${state.info.id}`);
    // The diffs are made now, from the saved copies of files, which are not masked.
    keepAllSecrets(state.info.place);
    const messages = await withDiffs(state, exportedMessages(state.info, standingEntries(state)));
    const info = {
      ...wireSession(state.info),
      summary: totalsOf(await backend.diff({ sessionID: state.info.id })),
      revert: undefined,
    };
    stdout.line(JSON.stringify(maskDeep({ info, messages }), sanitize ? sanitized : undefined, 2));
  },
});
