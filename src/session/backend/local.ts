// The backend that is this process.
/* oxlint-disable typescript/require-await -- `async` is what turns a refusal into a rejection */
import { type Failure, Stop } from "../../agent/failure.ts";
import { Problem } from "../../base/errors.ts";
import { jobs } from "../../workspace/jobs/registry.ts";
import { absorbInbox, admitPrompt } from "../admission.ts";
import type { BackendOptions, LocalBackend } from "../backend.ts";
import { replay } from "../log.ts";
import { isAlive, processOf, thisProcess } from "../owner.ts";
import { pluginLoader } from "../plugin-loader.ts";
import type { LoadPlugins } from "../projects.ts";
import { findEarlier, resume } from "../resume.ts";
import { Runtime } from "../runtime.ts";
import type { Session } from "../session.ts";
import { entryOf, lastResult, type SessionState } from "../state.ts";
import { browseCalls } from "./browse-calls.ts";
import { jobCalls } from "./job-calls.ts";
import { loginCalls } from "./login-calls.ts";
import { projectCalls, projectIn } from "./project-calls.ts";
import { undoCalls } from "./undo-calls.ts";
import { workCalls } from "./work-calls.ts";

const stopFor = (reason?: Pick<Failure, "kind" | "message">) => reason && new Stop(reason.kind, reason.message);

export function localBackend(options: BackendOptions = {}): LocalBackend {
  const loader = options.plugins === false ? undefined : pluginLoader;
  const loadPlugins: LoadPlugins | undefined = loader && ((config) => loader(config, backend));
  const runtime = new Runtime(options, loadPlugins);
  /** The runtime lets go of idle sessions. One stays for as long as a front end holds its state. */
  const held = new WeakMap<SessionState, Session>();
  const session = ({ sessionID }: { sessionID: string }) => runtime.session(sessionID);
  const statesOf = (sessions: Set<Session>) => [...sessions].map((one) => one.state);

  function state(sessionID: string): SessionState {
    const found = runtime.session(sessionID);
    held.set(found.state, found);
    return found.state;
  }

  /** Another process's run can be neither stopped nor awaited from here, and the caller must hear so. */
  function claimed(sessionID: string): Session {
    const found = runtime.session(sessionID);
    found.claim();
    return found;
  }

  const backend: LocalBackend = {
    ...projectCalls(runtime),
    ...loginCalls(runtime),
    ...workCalls(runtime),
    ...undoCalls(runtime),
    ...jobCalls(runtime),
    ...browseCalls(runtime),
    options,
    get closing() {
      return runtime.closing;
    },
    close: (reason) => runtime.close(stopFor(reason)),
    subscribe: (listener) => runtime.subscribe(listener),
    onNotice: (listener) => runtime.onNotice(listener),
    notify: (directory, message) => runtime.notify(directory, message),
    onJob: (listener) => jobs.subscribe((change, job) => listener(change, { ...job.info })),
    onExtensionChange: (listener) => runtime.projects.onChange(listener),
    project: (scope) => projectIn(runtime, scope),
    reload: (directory) => runtime.projects.reload(directory),

    state,
    follow: async (sessionID) => state(sessionID),
    settled: async (sessionID) => (await claimed(sessionID).settled()) ?? lastResult(state(sessionID)),
    info: (sessionID) => runtime.store.info(sessionID),
    list: async (query) => runtime.store.list(query),
    running: () => statesOf(runtime.active),
    live: () => statesOf(runtime.active.union(runtime.asking)),
    readLog: (sessionID, from, each) => runtime.session(sessionID).log.read(from, each),
    factsOf: (sessionID, ...types) => runtime.store.factsOf(sessionID, ...types),
    pastState: (sessionID, count) => replay(runtime.store, sessionID, count)!,
    otherProcess(sessionID) {
      const owner = runtime.store.info(sessionID)?.owner;
      return owner && processOf(owner) !== thisProcess && isAlive(owner) ? processOf(owner) : undefined;
    },
    borrow: (sessionID) => runtime.session(sessionID).lend(),
    sessionCount: () => runtime.store.count(),
    findDamage: async () => (await import("../store-check.ts")).findDamage(runtime.store),
    findEarlier: async (flags) => findEarlier(runtime, flags),
    export: async (at) => (await import("./markdown.ts")).toMarkdown(state(at.sessionID)),
    stats: async (query) => (await import("../stats.ts")).collectStats(runtime.store, query),

    create: async (setup) => runtime.create(setup).state.info,
    resume: (request) => resume(runtime, request),
    remove: ({ sessionID, force }) => runtime.remove(sessionID, { force }),
    prune: async (request) => (await import("../prune.ts")).prune(runtime, request),
    fork: async (at) => (await import("../fork.ts")).fork(session(at), at.before).state.info,
    update: async ({ sessionID, ...change }) => session({ sessionID }).update(change),

    prompt: async (request) => admitPrompt(session(request), request),
    submit: async (request) => session(request).submit(request.work, request),
    start: async (at) => session(at).start(),
    interrupt: async (at) => claimed(at.sessionID).interrupt(stopFor(at.reason)),
    reconsider: async (at) => session(at).reconsider(at.inputID, at.delivery),
    absorbInbox: async (at) => absorbInbox(session(at)),
    answer: async (at) => session(at).answer(at.askID, at.answer),
    askAside: async (at) => (await import("../aside.ts")).askAside(session(at), at.question, at.signal),
    judge: async (request) => (await import("../client-ask.ts")).judgeForClient(session(request), request),

    async commitRevert(at) {
      session(at).requireIdle();
      session(at).commitRevert();
    },

    async removePart({ entryID, index, ...at }) {
      session(at).requireIdle();
      const { state, log } = session(at);
      const pieces = entryOf(state, "prompt", entryID)?.parts ?? entryOf(state, "step", entryID)?.blocks;
      if (!pieces?.[index] || pieces[index].removed)
        throw new Problem(`Session ${at.sessionID} has no part ${index} in a message ${entryID}.`, "not-found");
      log.record({ type: "part.removed", entryID, index });
    },

    async setEnvironment(at) {
      const shell = await runtime.jobs.shellOf(at.sessionID, (await session(at).project()).config);
      // A command that is running would put its own variables back when it ends.
      session(at).requireIdle();
      shell.setEnvironment(at.variables);
    },
  };
  return backend;
}
