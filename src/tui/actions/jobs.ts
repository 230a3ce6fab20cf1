// The session's background jobs.
import { Problem } from "../../base/errors.ts";
import { clip, oneLine } from "../../base/text.ts";
import { duration } from "../../present/figures.ts";
import { jobState } from "../../workspace/jobs/wording.ts";
import type { App } from "../app.ts";
import { followJob } from "../panels/job.ts";
import { pickWithKey } from "../panels/picker.ts";

export async function sendToBackground(app: App): Promise<void> {
  const sessionID = app.conversation.state?.info.id;
  const moved = sessionID && (await app.backend.sendToBackground({ sessionID }));
  app.flash(moved ? "It runs on in the background. /jobs shows it" : "No command is running");
}

export async function listJobs(app: App, query: string): Promise<void> {
  const sessionID = app.conversation.state?.info.id;
  const jobs = sessionID ? (await app.backend.listJobs({ sessionID })).filter(({ background }) => background) : [];
  if (!jobs.length) throw new Problem("This session has no background jobs.");
  const items = jobs
    .toSorted((a, b) => (b.ended ?? Infinity) - (a.ended ?? Infinity) || b.started - a.started)
    .map((job) => ({
      label: clip(oneLine(job.command), 40),
      detail: `${job.id} ${jobState(job)} · ${duration((job.ended ?? Date.now()) - job.started)}`,
      value: job,
    }));
  const picked = await pickWithKey(app, { title: "Jobs", items, query, keys: { "ctrl+d": "kills" } });
  if (picked?.key === "ctrl+d") await app.backend.killJob({ jobID: picked.value.id });
  else if (picked) await followJob(app, picked.value);
}
