import type { Project } from "../../session/projects.ts";
import { localBackend } from "../../session/backend/local.ts";
import type { Values } from "../command.ts";
import { note, noteConfig } from "../run/notes.ts";

export const CONFIG_FLAGS = {
  dir: { value: "DIR", help: "The directory whose config to load" },
  clean: { help: "Leave out your own config, except providers" },
} as const;

/** The project as a session would have it: with what plugins add, and without what is not trusted. */
export async function withProject<T>(
  work: (project: Project) => Promise<T> | T,
  { dir = ".", clean }: Values<typeof CONFIG_FLAGS> = {},
): Promise<T> {
  const backend = localBackend({ terms: { unattended: true }, clean });
  try {
    // Only while it loads: a command reports for itself how its work goes.
    const stopNotes = backend.onNotice(({ message }) => note(message));
    const project = await backend.project({ directory: dir });
    stopNotes();
    noteConfig({ ...project.config, untrusted: project.config.trust.skipped });
    return await work(project);
  } finally {
    await backend.close();
  }
}
