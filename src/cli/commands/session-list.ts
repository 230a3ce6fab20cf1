import { clip, oneLine } from "../../base/text.ts";
import { findPlace } from "../../config/place.ts";
import { projectID, shownTitle } from "../../opencode/messages.ts";
import { Runtime } from "../../session/runtime.ts";
import { defineCommand } from "../command.ts";
import { localTime } from "../figures.ts";
import { columns, stderr, stdout } from "../output.ts";
import { positive } from "../parse.ts";

export default defineCommand({
  flags: {
    "max-count": { short: "n", value: "N", help: "Show only the newest N" },
    format: { value: "FORMAT", choices: ["table", "json"], help: "How to print them" },
    all: { help: "Show the sessions of every project" },
  },
  run(_, flags) {
    const root = flags.all ? undefined : findPlace(process.cwd()).root;
    const sessions = new Runtime().store.list({
      parentID: null,
      root,
      limit: positive("max-count", flags["max-count"]),
    });
    if (flags.format === "json") {
      const rows = sessions.map((info) => {
        const { id, created, updated, place } = info;
        return {
          id,
          title: shownTitle(info),
          created,
          updated,
          projectId: projectID(place),
          directory: place.directory,
        };
      });
      return stdout.line(JSON.stringify(rows, null, 2));
    }
    if (!sessions.length)
      return stderr.line(flags.all ? "No sessions yet." : "No sessions in this project. --all shows those of others.");
    const rows = sessions.map((info) => [
      info.id,
      localTime(info.updated),
      clip(shownTitle(info), 60),
      flags.all ? info.place.directory : "",
    ]);
    stdout.line(
      columns([["Session", "Updated", "Title", flags.all ? "Directory" : ""], ...rows.map((row) => row.map(oneLine))]),
    );
  },
});
