// The backend's calls for jobs and terminals.
/* oxlint-disable typescript/require-await -- `async` is what turns a refusal into a rejection */
import { resolve } from "node:path";
import { Problem } from "../../base/errors.ts";
import { jobs } from "../../workspace/jobs/registry.ts";
import type { JobInfo, OutputRequest, TerminalRequest } from "../../workspace/jobs/types.ts";
import type { InSession } from "../backend.ts";
import type { Runtime } from "../runtime.ts";

type InJob = { jobID: string };
type NewCommand = Pick<JobInfo, "directory" | "command" | "metadata"> & { cwd?: string; timeout?: number };

/** Jobs live in the process that started them. What a person does to one is theirs: no rule or sandbox applies. */
export function jobCalls(runtime: Runtime) {
  async function configAt(directory: string) {
    const { config } = await runtime.projects.get(directory, runtime.trusts());
    if (runtime.closing) throw new Problem("skiff is shutting down.", "busy");
    return config;
  }

  return {
    /** Running and recently ended jobs, oldest first. A session's plain commands are among them, with no `background`. */
    listJobs: async ({ sessionID, directory }: { sessionID?: string; directory?: string }): Promise<JobInfo[]> =>
      (sessionID ? jobs.of(sessionID) : jobs.all())
        .map(({ info }) => ({ ...info }))
        .filter((info) => !directory || info.directory === directory),
    /** To follow a job, call it again and again with `wait`, and with the last page's `cursor` and `screen`. */
    readJob: async (request: InJob & OutputRequest) => jobs.get(request.jobID).readOutput(request),
    /** Await each call before the next, to keep the keys in order. On a terminal, Enter is a carriage return. */
    writeJob: async ({ jobID, input }: InJob & { input: string }) => jobs.get(jobID).write(input),
    async updateJob({ jobID, ...change }: InJob & Pick<JobInfo, "title" | "size">): Promise<JobInfo> {
      const job = jobs.get(jobID);
      job.update(change);
      return { ...job.info };
    },
    /** Resolves once its whole process tree has ended. With `forget` it is no longer listed. */
    killJob: async ({ jobID, forget }: InJob & { forget?: boolean }) =>
      forget ? jobs.remove(jobs.get(jobID)) : jobs.get(jobID).kill("user"),
    /** Ends and forgets all of a session's jobs, and its shell's variables. */
    endJobs: ({ sessionID }: InSession) => runtime.jobs.close(sessionID),
    /** Makes the call that waits for a command return, and lets the command run on. Resolves with whether there was one. */
    sendToBackground: async ({ sessionID }: InSession) => runtime.jobs.sendToBackground(runtime.session(sessionID).id),

    async openTerminal(request: TerminalRequest): Promise<JobInfo> {
      const { place, settings } = await configAt(request.directory);
      const { openTerminal } = await import("../../workspace/jobs/terminal.ts");
      const { directory } = place;
      const job = openTerminal({ ...request, directory, cwd: resolve(directory, request.cwd ?? "") }, settings.shell);
      return { ...job.info };
    },
    /** Starts a command outside any session. */
    async startCommand({ directory, command, cwd = "", timeout, metadata }: NewCommand): Promise<JobInfo> {
      const { place, settings } = await configAt(directory);
      const { Shell } = await import("../../workspace/shell.ts");
      const shell = new Shell({ directory: place.directory, program: settings.shell });
      const job = await shell.start(command, { workdir: resolve(place.directory, cwd), background: true, metadata });
      job.limitTime(timeout);
      return { ...job.info };
    },
    /** The shells that a terminal can run. Only a `posix` one can also run a session's commands. */
    listShells: async (_: object) => (await import("../../workspace/jobs/terminal.ts")).installedShells(),
  };
}
