import type { Project } from "../../session/projects.ts";
import { Runtime } from "../../session/runtime.ts";
import { note, noteConfig } from "../run/notes.ts";

/** The project as a session would have it: with what plugins add, and without what is not trusted. */
export async function withProject<T>(
  work: (project: Project) => Promise<T> | T,
  { dir = ".", clean }: { dir?: string; clean?: boolean } = {},
): Promise<T> {
  const runtime = new Runtime({ unattended: true, clean });
  try {
    // Only while it loads: a command reports for itself how its work goes.
    const stopNotes = runtime.onNotice(({ message }) => note(message));
    const project = await runtime.projects.get(dir);
    stopNotes();
    noteConfig(project.config);
    return await work(project);
  } finally {
    await runtime.close();
  }
}
