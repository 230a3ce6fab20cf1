// Turns driven in this process, on a real tree, with real commands.
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { paths } from "../../src/base/paths.ts";
import { createTracker } from "../../src/workspace/checkpoints/tracker.ts";
import { world } from "../support/world.js";

export function project(files, { git = true } = {}) {
  const w = world({ files, git });
  paths.checkpoints = w.path("~/checkpoints");
  const tracker = () => createTracker({ directory: w.work, root: w.work, git });

  /** A step is a command line, or a function, which gets the tracker. Returns the turn's changes. */
  async function turn(...steps) {
    const t = tracker();
    const changes = [];
    for (const step of steps) {
      await (typeof step === "string" ? t.command(async () => w.sh(step)) : step(t));
      changes.push(...t.take());
    }
    return [...changes, ...(await t.finish())];
  }

  /** Everything but `.git`, with modes and link targets. */
  function picture(folder = "") {
    const entries = readdirSync(join(w.work, folder)).flatMap((name) => {
      const [relative, path] = [join(folder, name), join(w.work, folder, name)];
      const stats = lstatSync(path);
      const mode = stats.mode.toString(8);
      if (name === ".git") return [];
      if (stats.isDirectory()) return [[relative, mode], ...Object.entries(picture(relative))];
      return [
        [relative, stats.isSymbolicLink() ? `-> ${readlinkSync(path)}` : `${mode} ${readFileSync(path, "latin1")}`],
      ];
    });
    return Object.fromEntries(entries);
  }

  return Object.assign(w, {
    tracker,
    turn,
    picture,
    /** A step in which a file tool writes. */
    write: (name, content) => (t) => t.files([w.path(name)], async () => w.put(name, content)),
    /** A step in which the user runs a command. */
    user: (line) => () => w.sh(line),
    reasons: ({ kept }) => Object.fromEntries(kept.map(({ path, reason }) => [path.slice(w.work.length + 1), reason])),
  });
}
