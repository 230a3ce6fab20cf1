// One prompt with no UI, in one session or in several tries, over any backend: this process or a server.
import { resolve } from "node:path";
import { type Failure, failureOf } from "../../agent/failure.ts";
import { callsOf, type Part } from "../../agent/transcript.ts";
import { messageOf, Problem } from "../../base/errors.ts";
import { newID } from "../../base/ids.ts";
import { within } from "../../base/waiting.ts";
import { findPlace } from "../../config/place.ts";
import { parseModelRef } from "../../model/ref.ts";
import type { ModelRef } from "../../model/types.ts";
import type { TryMark } from "../../present/work-shapes.ts";
import type { Backend, LocalBackend, ModelChoice, Overview, PromptRequest, Scope } from "../../session/backend.ts";
import type { Terms } from "../../session/events.ts";
import { lastStep, type SessionInfo, type SessionState } from "../../session/state.ts";
import { prepareOverview } from "../../workspace/overview.ts";
import type { Automation } from "./automation.ts";
import { checkOf, fromHere, type RunFlags } from "./flags.ts";
import { jsonPrinter } from "./json.ts";
import { note, noteConfig, printChanges, printNotes, triesPrinter, warnOfMissingSandbox } from "./notes.ts";
import { textPrinter } from "./text.ts";

const INTERRUPT_MS = 5000;

export interface RunTarget {
  backend: Backend;
  /** The same backend, if it is in this process. */
  local?: LocalBackend;
  /** Where a new session works, on the backend's machine. */
  directory: string;
  terms: Terms;
  /** Set in a detached process, which prints no events. It hears the sessions once their work is under way. */
  onDetached?(sessionIDs: string[]): void;
  /** The prompt is skiff's own, and takes up a turn that another process had begun. */
  continues?: boolean;
  close?(): Promise<void>;
}

export interface SessionEnding {
  sessionID: string;
  failure?: Failure;
  providerID?: string;
  /** Missing if the prompt was refused before it had a session. */
  info?: SessionInfo;
}

const NOTHING_TO_CONTINUE =
  "There is no earlier session here, so a new one starts. If the project has moved, find its session with `skiff session list --all`, and pass --session ID --dir .";

export class HeadlessRun {
  private readonly stopped = Promise.withResolvers<SessionEnding[]>();
  private stopReason?: Failure;
  /** The sessions that the prompt has been sent to. */
  private readonly started: { state: SessionState; admitted: Promise<unknown> }[] = [];

  constructor(
    private readonly target: RunTarget,
    private readonly flags: RunFlags,
    private readonly automation?: Automation,
  ) {}

  answer(text: string): Promise<SessionEnding[]> {
    return Promise.race([this.work(text), this.stopped.promise]);
  }

  /** A run that is under way ends by itself once interrupted. Before that, loading may be what hangs. */
  stop(reason: Failure): void {
    this.stopReason ??= reason;
    if (!this.started.length) return this.stopped.resolve([{ sessionID: newID("ses"), failure: reason }]);
    for (const { state, admitted } of this.started) {
      const sessionID = state.info.id;
      const interrupted = admitted.then(() => this.target.backend.interrupt({ sessionID, reason }));
      const giveUp = (cause: string) => this.stopped.resolve([{ sessionID, failure: unknownFate(sessionID, cause) }]);
      within(INTERRUPT_MS, interrupted).then(
        (confirmed) => confirmed ?? giveUp(`${reason.message} The interrupt was not confirmed.`),
        (error: unknown) => giveUp(messageOf(error)),
      );
    }
  }

  stopUnlessAnswered(message: string): void {
    const hasAnswered = ({ state }: { state: SessionState }) => {
      const step = lastStep(state);
      return step?.finish && !callsOf(step.blocks).length;
    };
    if (!this.started.some(hasAnswered)) this.stop({ kind: "aborted", message });
  }

  private async work(text: string): Promise<SessionEnding[]> {
    const { flags } = this;
    const { backend, local, terms, directory: here } = this.target;
    const earlier = await this.findEarlier();
    if (local && !earlier && flags.worktree === undefined && !flags.tries) prepareOverview(findPlace(here));
    const stays = flags.session !== undefined && !flags.dir;
    const scope = { directory: stays ? earlier!.place.directory : here, sessionID: earlier?.id, terms };
    // A server's notices about other directories are not this run's.
    backend.onNotice(
      ({ directory, message }) => (local ?? [scope.directory, here].includes(directory)) && note(message),
    );
    const overview = await backend.overview(scope);
    noteConfig(overview);
    const parts = await this.attachedFiles(overview);
    const folders = await this.addedFolders(overview);
    if (local) await this.automation?.checkTools(await local.project(scope));
    if (flags.mode !== "full") backend.subscribe(warnOfMissingSandbox(() => backend.sandbox(scope)));

    // Checked before anything is stored, so that a typo leaves no session behind.
    let choices: ModelChoice[];
    try {
      choices = await this.chooseModels(scope);
    } catch (error) {
      return [{ sessionID: earlier?.id ?? newID("ses"), failure: failureOf(error) }];
    }
    const group = flags.tries && newID("ses");
    const open = (_: unknown, at: number) =>
      this.openSession(scope, earlier, group ? { group, number: at + 1 } : undefined);
    const states = await Promise.all(Array.from({ length: Number(flags.tries ?? 1) }, open));
    for (const { info } of folders.length ? states : [])
      await backend.update({ sessionID: info.id, folders: [...new Set([...(info.folders ?? []), ...folders])] });
    if (!this.target.onDetached) this.print(states);

    const content = flags.command === undefined ? { text } : { command: { name: flags.command, arguments: text } };
    const requests = states.map(async ({ info }, at) => {
      const { agent, ref: model } = choices[at % choices.length]!;
      const project =
        local && this.automation && (await local.project({ ...scope, ...info.place, sessionID: info.id }));
      const rules = [...(terms.rules ?? []), ...(project ? this.automation.approvals(project) : [])];
      return {
        ...content,
        sessionID: info.id,
        parts,
        agent,
        model,
        terms: { ...terms, rules },
        ...(this.target.continues && continuation(text)),
        ...this.automation?.prompt,
      };
    });
    return this.send(states, await Promise.all(requests));
  }

  private async findEarlier(): Promise<SessionInfo | undefined> {
    const { backend, directory: here, terms } = this.target;
    const { continue: newest, session, fork, dir, worktree: name } = this.flags;
    const directory = newest && name ? await backend.openWorktree({ directory: here, terms, name }) : here;
    const earlier = await backend.findEarlier({ directory, continue: newest, session, fork, willMove: Boolean(dir) });
    if (newest && !earlier) note(NOTHING_TO_CONTINUE);
    return earlier;
  }

  /** Only tries take turns among several models. Otherwise the last one named counts, as with any flag. */
  private async chooseModels(scope: Scope): Promise<ModelChoice[]> {
    const { model: names = [], tries, agent, variant, command, until } = this.flags;
    const named = (tries ? names.flatMap((list) => list.split(",")) : names.slice(-1)).map(parseModelRef);
    const replayed = this.automation?.replay?.model;
    const models = replayed || !named.length ? [replayed] : named;
    const choose = (model?: ModelRef) => this.target.backend.chooseModel({ ...scope, agent, model, variant, command });
    const choices = await Promise.all(models.map(choose));
    if (until && choices[0]!.agent === "plan")
      throw new Problem("The plan agent changes nothing, so it cannot work towards --until. Add --agent build.");
    return choices;
  }

  private async openSession(scope: Scope, earlier?: SessionInfo, tries?: TryMark): Promise<SessionState> {
    const { backend } = this.target;
    const { fork, title, replay, worktree: name } = this.flags;
    const isInWorktree = earlier?.place.repository && earlier.place.directory === scope.directory && !name;
    const wantsWorktree = tries ?? (name !== undefined && !isInWorktree);
    const directory = wantsWorktree
      ? await backend.openWorktree({ ...scope, name: name || undefined })
      : scope.directory;
    const check = checkOf(this.flags);
    // Nothing is paid for a replay, so `skiff stats` leaves it out.
    const metadata = (replay ?? tries) ? { replay: replay ? true : undefined, tries } : undefined;
    if (!earlier) return backend.follow((await backend.create({ directory, title, check, metadata })).id);
    const { id: sessionID } = await backend.resume({ sessionID: earlier.id, fork: fork ?? Boolean(tries), directory });
    if (title || check)
      await backend.update({ sessionID, title: title || undefined, check, metadata: tries && metadata });
    return backend.follow(sessionID);
  }

  private async addedFolders({ place: { directory } }: Overview): Promise<string[]> {
    const { backend, local } = this.target;
    const given = this.flags["add-dir"];
    return given ? await backend.findFolders({ directory, paths: local ? fromHere(given) : given }) : [];
  }

  private print(states: SessionState[]): void {
    const { backend } = this.target;
    const { format, thinking = false, schema } = this.flags;
    const ids = states.map(({ info }) => info.id);
    if (format === "json") for (const id of ids) backend.subscribe(jsonPrinter(id, thinking));
    else if (ids.length === 1) backend.subscribe(textPrinter(ids[0]!, thinking, schema !== undefined));
    backend.subscribe(ids.length === 1 ? printNotes : triesPrinter(ids));
  }

  private async send(states: SessionState[], requests: PromptRequest[]): Promise<SessionEnding[]> {
    const { backend } = this.target;
    if (this.stopReason) return [{ sessionID: states[0]!.info.id, failure: this.stopReason }];
    this.started.push(...states.map((state, at) => ({ state, admitted: backend.prompt(requests[at]!) })));
    await Promise.all(this.started.map(({ admitted }) => admitted));
    this.target.onDetached?.(requests.map(({ sessionID }) => sessionID));
    const endings = requests.map(async ({ sessionID, model }, at) => {
      const failure = await backend.settled(sessionID).then(
        (result) => result?.error,
        (error: unknown) => unknownFate(sessionID, messageOf(error)),
      );
      if (this.flags.format !== "json" && states.length === 1) await printChanges(backend, states[at]!);
      return { sessionID, failure, providerID: model?.providerID, info: states[at]!.info };
    });
    return Promise.all(endings);
  }

  /** They are read here and go by their content, since a server may be another machine. */
  private async attachedFiles({ place, limits }: Overview): Promise<Part[]> {
    if (!this.flags.file?.length) return [];
    const { attach } = await import("../../session/attachments.ts");
    const { gatherParts } = await import("../../session/prompt-size.ts");
    const folder = this.target.local ? place.directory : ".";
    return gatherParts(this.flags.file, (file) =>
      attach({ place, limits }, { url: Bun.pathToFileURL(resolve(folder, file)).href }),
    );
  }
}

const continuation = (text: string): Partial<PromptRequest> => ({
  text: undefined,
  parts: [{ type: "text", text, synthetic: true }],
  synthetic: true,
});

const unknownFate = (sessionID: string, cause: string): Failure => ({
  kind: "internal",
  message: `${cause} Session ${sessionID} may still be running.`,
});
