// One session that is open in an editor: it forwards events, puts asks, and keeps the editor's menus current.
import {
  type AgentContext,
  type ClientCapabilities,
  type McpServer,
  methods,
  type SessionUpdate,
} from "@agentclientprotocol/sdk";
import { callsOf, totalTokens } from "../agent/transcript.ts";
import { messageOf } from "../base/errors.ts";
import { newID } from "../base/ids.ts";
import { log } from "../base/log.ts";
import { mask } from "../base/secrets.ts";
import { clip, printable } from "../base/text.ts";
import { LONGEST_TIMER, within } from "../base/waiting.ts";
import { retryText } from "../present/failures.ts";
import { CHECK_WORDS, verdictText } from "../present/status.ts";
import type { LocalBackend } from "../session/backend.ts";
import type { Ask, SessionEvent } from "../session/events.ts";
import type { Project } from "../session/projects.ts";
import { entryOf, lastStep, type SessionInfo, type SessionState } from "../session/state.ts";
import { putAsk, type EditorReply, titleOf } from "./asks.ts";
import { describeCall } from "./calls.ts";
import { settingsOf } from "./mcp-settings.ts";
import { type OpenSession, type Options, optionsOf, projectOf, scopeOf } from "./options.ts";
import { chunk, history, Projection } from "./updates.ts";

export interface Editor {
  client: AgentContext;
  capabilities: ClientCapabilities;
}

export const COMPACT = { name: "compact", description: "Summarize the conversation to make room" };

const warn = (error: unknown) => log("WARN", `ACP: ${messageOf(error)}`);

export class View implements OpenSession {
  /** Resolves once the editor's MCP servers have started or failed. */
  ready: Promise<unknown> = Promise.resolve();
  /** Aborted by a cancel, and then replaced. */
  turn = new AbortController();
  /** Settles when what has happened so far has been sent. */
  sent: Promise<unknown> = Promise.resolve();
  private readonly projection: Projection;
  private readonly asking = new Map<string, AbortController>();
  private shown: SessionInfo;
  private project?: Project;

  constructor(
    readonly backend: LocalBackend,
    readonly state: SessionState,
    readonly editor: Editor,
  ) {
    this.projection = new Projection(state.info.id);
    this.shown = state.info;
  }

  send(update: SessionUpdate): void {
    this.editor.client.notify(methods.client.session.update, { sessionId: this.state.info.id, update }).catch(warn);
  }

  /** Something from skiff itself. An editor without notices gets it in the conversation. */
  notice(message: string, severity: "info" | "warning" = "warning"): void {
    const title = printable(mask(message));
    if (this.editor.capabilities.session?.notices) return this.send({ sessionUpdate: "notice", severity, title });
    const quoted = title.replace(/[\\`*_[\]<>!]/g, "\\$&").replaceAll("\n", "\n> ");
    this.send(chunk("text", newID("msg"), `\n\n> skiff: ${quoted}\n\n`));
  }

  replay(): void {
    for (const update of history(this.state)) this.send(update);
    this.later(() => this.sendUsage());
  }

  async cancel(): Promise<void> {
    this.turn.abort();
    this.turn = new AbortController();
    if (this.backend.running().includes(this.state)) await this.backend.interrupt({ sessionID: this.state.info.id });
  }

  async options(): Promise<Options> {
    this.project = await projectOf(this);
    return optionsOf(this, this.project);
  }

  async sendOptions(): Promise<void> {
    this.send({ sessionUpdate: "config_option_update", configOptions: (await this.options()).configOptions });
  }

  async sendCommands(): Promise<void> {
    const commands = (await this.backend.commands(scopeOf(this))).map(({ name, description = "", hints }) => ({
      name,
      description,
      input: { hint: hints.join(" ") || "more instructions" },
    }));
    const builtIn = commands.some(({ name }) => name === COMPACT.name) ? [] : [COMPACT];
    this.send({ sessionUpdate: "available_commands_update", availableCommands: [...commands, ...builtIn] });
  }

  /** The user gave them to the editor, so they need no trust. */
  addServers(servers: McpServer[]): void {
    const add = async (server: McpServer) => {
      const mcp = await (await projectOf(this)).mcp();
      const status = await mcp.add(server.name, settingsOf(server));
      if (status.status !== "connected") log("WARN", `The editor's MCP server ${server.name} is ${status.status}.`);
    };
    this.ready = Promise.all(
      servers.map((server) =>
        add(server).catch((error) => this.notice(`MCP server ${server.name}: ${messageOf(error)}`)),
      ),
    );
  }

  /** `event` is the session's own, or a subagent's. */
  show(event: SessionEvent, state: SessionState): void {
    for (const update of this.projection.of(event, state)) this.send(update);
    if (event.type === "ask.opened") void this.ask(event.ask, state).catch(warn);
    if (event.type === "ask.settled") this.asking.get(event.id)?.abort();
    if (event.type === "warning") this.notice(event.message);
    if (event.type === "retry") this.notice(`${clip(mask(event.error.message), 400)} ${retryText(event)}.`);
    if (state !== this.state) return;
    if (event.type === "compaction.ended" && !event.error)
      this.notice("The conversation was summarized to make room.", "info");
    if (event.type === "job.ended" && event.notice) this.notice(event.notice.split("\n", 1)[0]!, "info");
    if (event.type === "check.started") this.notice(`${CHECK_WORDS[event.purpose]}: ${event.command}`, "info");
    if (event.type === "check.ran" && event.verdict)
      this.notice(verdictText(event.verdict), event.verdict.status === "passed" ? "info" : "warning");
    if (event.type === "step.replied") this.later(() => this.sendUsage());
    if (event.type === "run.ended") this.later(() => this.followProject());
    if (state.info !== this.shown) this.followInfo(state.info);
  }

  private async sendUsage(): Promise<void> {
    const { state } = this;
    const step = lastStep(state);
    if (!step || !totalTokens(step.usage)) return;
    const size = (await (await projectOf(this)).providers.resolve(step.model)).info.limit.context;
    // The protocol has no way to say that a cost is only partly known.
    const cost = state.info.cost && !state.info.unpriced ? { amount: state.info.cost, currency: "USD" } : undefined;
    // A continued step's usage is the sum of several requests.
    const used = Math.round(totalTokens(step.usage) / (step.pieces?.length ?? 1));
    if (size) this.send({ sessionUpdate: "usage_update", used, size, cost });
  }

  private later(work: () => Promise<unknown>): void {
    this.sent = this.sent.then(work).catch(warn);
  }

  /** Trust, or an edit to config, may have brought other agents, models and commands. */
  private async followProject(): Promise<void> {
    if (this.backend.closing || this.project === (await projectOf(this))) return;
    await this.sendOptions();
    this.sendCommands().catch(warn);
  }

  private followInfo(info: SessionInfo): void {
    const { title, agent } = this.shown;
    this.shown = info;
    if (info.title !== title)
      this.send({
        sessionUpdate: "session_info_update",
        title: info.title,
        updatedAt: new Date(info.updated).toISOString(),
      });
    if (!info.agent || info.agent === agent) return;
    this.send({ sessionUpdate: "current_mode_update", currentModeId: info.agent });
    this.later(() => this.sendOptions());
  }

  private async ask(ask: Ask, state: SessionState): Promise<void> {
    const { origin } = ask;
    const step = origin && entryOf(state, "step", origin.stepID);
    const call = step && callsOf(step.blocks).find(({ id }) => id === origin.callID);
    // Trust, and what a command's template runs, belong to no call of the model's.
    const toolCall = call
      ? describeCall(step.id, call, state.info.place.directory)
      : { toolCallId: ask.id, title: ask.type === "permission" ? titleOf(ask.access) : "question" };
    if (!call) this.send({ sessionUpdate: "tool_call", status: "pending", ...toolCall });

    const settled = new AbortController();
    this.asking.set(ask.id, settled);
    const asking = {
      client: this.editor.client,
      sessionId: this.state.info.id,
      toolCall: { ...toolCall, status: "pending" as const },
      signal: settled.signal,
    };
    const failed = (error: unknown): EditorReply => ({
      type: "reject",
      message: `The editor could not ask me: ${messageOf(error)}`,
    });
    const reply = await within(LONGEST_TIMER, Promise.try(putAsk, ask, asking).catch(failed), settled.signal);
    this.asking.delete(ask.id);

    const granted = reply !== undefined && reply.type !== "reject" && reply.type !== "cancelled";
    const update = { sessionUpdate: "tool_call_update", toolCallId: toolCall.toolCallId } as const;
    if (!call) this.send({ ...update, status: granted ? "completed" : "failed" });
    else if (granted) this.send({ ...update, status: "in_progress" });

    if (!reply || settled.signal.aborted) return;
    const sessionID = state.info.id;
    if (reply.type !== "cancelled") return this.backend.answer({ sessionID, askID: ask.id, answer: reply });
    await this.cancel();
    // A subagent in the background outlasts the turn, and would wait for ever on a request that the editor has closed.
    if (state.asks.some(({ id }) => id === ask.id)) await this.backend.interrupt({ sessionID });
  }
}
