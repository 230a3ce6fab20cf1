// One turn of a thread: the server's events, from the prompt to the answer.
import { aborted, failureKind, SkiffError } from "./errors.ts";
import { Listener } from "./listener.ts";
import { eventOf, type Part } from "./parts.ts";
import type { Server } from "./server.ts";
import type { AgentEvent, Answer, JsonSchema, Spent, Usage } from "./types.ts";

export interface PermissionRequest {
  /** Such as `bash`, `edit`, `external_directory` or `trust`. */
  permission: string;
  /** The commands, paths or URLs in question. */
  patterns: string[];
  /** What `always` would allow for the rest of the thread. */
  always: string[];
  /** Such as `command`, or an edit's `diff`. */
  metadata: Record<string, unknown>;
}

/** `reject` ends the turn. With `{ reject: "why" }` or `false` the model is told and goes on. `true` is `once`. */
export type PermissionReply = "once" | "always" | "reject" | boolean | { reject: string };

export interface Question {
  question: string;
  header: string;
  options: { label: string; description: string }[];
  multiple?: boolean;
}

type Answers = (string | string[])[] | undefined;

/** If one throws, the turn is stopped and rejects with that. `signal` is aborted when no answer is needed any more. */
export interface Callbacks {
  onEvent?: (event: AgentEvent) => unknown;
  /** Subagents ask here too. Without it, each request is refused and the model is told. */
  onPermission?: (request: PermissionRequest, signal: AbortSignal) => PermissionReply | Promise<PermissionReply>;
  /** Gives the chosen labels or free text for each question, or undefined to dismiss them and end the turn. */
  onQuestion?: (questions: Question[], signal: AbortSignal) => Answers | Promise<Answers>;
}

interface Events {
  "session.created": { info: { id: string; parentID?: string } };
  "session.updated": Events["session.created"];
  "session.status": { status: { type: string; message: string; next: number } };
  "session.error": { error: { data: { kind?: string; message: string; statusCode?: number; retryAfterMs?: number } } };
  "session.idle": object;
  "message.updated": { info: { id: string; role: string; summary?: unknown; structured?: unknown } };
  "message.part.updated": { part: Part };
  "message.part.removed": { partID: string };
  "message.part.delta": { partID: string; delta: string };
  "permission.asked": PermissionRequest & { id: string };
  "question.asked": { id: string; questions: Question[] };
  "permission.replied": { requestID: string };
  "question.replied": { requestID: string };
  "question.rejected": { requestID: string };
}
type ServerEvent = { [T in keyof Events]: { type: T; properties: Events[T] & { sessionID?: string } } }[keyof Events];

const NOBODY = "Nobody is here to answer. Go on without it, or say what you need.";

export class Turn {
  private readonly spent: Spent;
  /** The thread's session and its subagents'. */
  private readonly family: Set<string>;
  private readonly asks = new Map<string, AbortController>();
  /** The message that the model is writing. */
  private reply?: { id: string; parts: Map<string, Part>; value?: unknown; finish?: string };
  private failure?: Events["session.error"]["error"]["data"];
  private readonly listener: Listener;
  private over = false;
  private admitted: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly server: Server,
    private readonly session: { id: string; directory: string },
    private readonly options: Callbacks & { signal?: AbortSignal },
  ) {
    this.spent = {
      sessionID: session.id,
      usage: { input: 0, output: 0, reasoning: 0, cacheRead: 0, cacheWrite: 0 },
      cost: 0,
    };
    // A late failure of a callback must not stop the turn after this one.
    this.listener = new Listener(options.onEvent, () => this.over || this.abort());
    this.family = new Set([session.id]);
  }

  async run(prompt: object): Promise<Answer<JsonSchema>> {
    const { server, session, spent } = this;
    const { signal } = this.options;
    let end: (lost?: SkiffError) => void;
    const ended = new Promise<SkiffError | undefined>((resolve) => (end = resolve));
    const listen = (given: unknown) => {
      const event = given as ServerEvent;
      if (event.type === "session.idle" && event.properties.sessionID === session.id) end();
      else this.take(event);
    };
    const unsubscribe = await server.subscribe(session.directory, listen, (error) => end(error));
    try {
      if (signal?.aborted) throw aborted();
      this.admitted = server.call("POST", `/session/${session.id}/prompt_async`, prompt);
      signal?.addEventListener("abort", this.abort);
      await this.admitted;
      const lost = await ended;
      if (!lost) return this.answer();
      // If only the stream was cut, the run must not go on unseen.
      this.abort();
      throw new SkiffError(lost.kind, lost.message, { spent });
    } finally {
      this.over = true;
      signal?.removeEventListener("abort", this.abort);
      unsubscribe();
      for (const ask of this.asks.values()) ask.abort();
    }
  }

  private answer(): Answer<JsonSchema> {
    const { failure, reply, spent } = this;
    this.listener.throwIfFailed();
    if (failure) {
      const { kind, message, statusCode: status, retryAfterMs } = failure;
      const resetAt = retryAfterMs === undefined ? undefined : Date.now() + retryAfterMs;
      throw new SkiffError(failureKind(kind), message, { status, resetAt, spent });
    }
    if (reply?.value !== undefined) return { text: JSON.stringify(reply.value), value: reply.value, ...spent };
    if (!reply?.finish || reply.finish === "tool-calls")
      throw new SkiffError("aborted", "The turn ended because a request was rejected.", { spent });
    const texts = [...reply.parts.values()].flatMap((part) => (part.type === "text" ? part.text : []));
    return { text: texts.join("\n").trim(), value: undefined, ...spent };
  }

  /** It waits for the prompt, which it could otherwise overtake. A server that is gone ends the turn by its stream. */
  private readonly abort = () =>
    void this.admitted.then(() => this.server.call("POST", `/session/${this.session.id}/abort`)).catch(() => {});

  private take({ type, properties }: ServerEvent): void {
    const { family, reply } = this;
    if ((type === "session.created" || type === "session.updated") && family.has(properties.info.parentID ?? ""))
      family.add(properties.info.id);
    if (!family.has(properties.sessionID ?? "")) return;
    const own = properties.sessionID === this.session.id;
    switch (type) {
      case "permission.asked":
        return this.ask(properties.id, async (signal) => {
          const { permission, patterns, always, metadata } = properties;
          const { onPermission = () => ({ reject: NOBODY }) } = this.options;
          const given = await onPermission({ permission, patterns, always, metadata }, signal);
          return [`/permission/${properties.id}/reply`, replyOf(given)];
        });
      case "question.asked":
        return this.ask(properties.id, async (signal) => {
          const { onQuestion = (questions) => questions.map(() => [NOBODY]) } = this.options;
          const given = await onQuestion(properties.questions, signal);
          const answers = given && [given].flat().map((answer) => [answer].flat());
          return [`/question/${properties.id}/${answers ? "reply" : "reject"}`, { answers }];
        });
      case "permission.replied":
      case "question.replied":
      case "question.rejected":
        this.asks.get(properties.requestID)?.abort();
        return void this.asks.delete(properties.requestID);
      case "message.part.updated":
        return this.part(properties.part);
      case "message.part.removed":
        return void reply?.parts.delete(properties.partID);
      case "message.part.delta": {
        const kind = reply?.parts.get(properties.partID)?.type;
        return kind === "text" || kind === "reasoning"
          ? this.listener.emit({ type: kind, text: properties.delta })
          : undefined;
      }
      case "message.updated": {
        const { id, role, summary, structured } = properties.info;
        if (!own || role !== "assistant" || summary) return;
        // An overflow is reported as an error even when a compaction then mends it.
        if (reply?.id !== id) [this.reply, this.failure] = [{ id, parts: new Map() }, undefined];
        this.reply!.value = structured;
        return;
      }
      case "session.status": {
        const { type: status, message, next } = properties.status;
        return own && status === "retry" ? this.listener.emit({ type: "retry", message, at: next }) : undefined;
      }
      case "session.error":
        if (own) this.failure = properties.error.data;
        return;
      default:
        return;
    }
  }

  private part(part: Part): void {
    const { reply, spent } = this;
    const event = eventOf(part);
    if (event?.type === "step") {
      for (const key of Object.keys(spent.usage) as (keyof Usage)[]) spent.usage[key] += event.usage[key];
      spent.cost += event.cost;
    }
    if (part.messageID !== reply?.id) return;
    const before = reply.parts.get(part.id);
    reply.parts.set(part.id, part);
    if (part.type === "step-finish") reply.finish = part.reason;
    const isRepeat = event?.type === "tool" && before?.type === "tool" && before.state.status === event.status;
    if ((event?.type === "tool" && !isRepeat) || event?.type === "step") this.listener.emit(event);
  }

  private ask(id: string, decide: (signal: AbortSignal) => Promise<[path: string, body: object]>): void {
    const controller = new AbortController();
    const { signal } = controller;
    this.asks.set(id, controller);
    void decide(signal)
      .then(([path, body]) => (signal.aborted ? undefined : this.server.call("POST", path, body).catch(unlessSettled)))
      .catch((error: unknown) => signal.aborted || this.listener.fail(error));
  }
}

function replyOf(given: PermissionReply): object {
  if (given === true) return { reply: "once" };
  if (given === "once" || given === "always" || given === "reject") return { reply: given };
  const message = given === false ? "" : given?.reject;
  if (typeof message === "string") return { reply: "reject", message: message || "It is not allowed." };
  const advice = 'Give "once", "always", "reject", { reject: "why" } or a boolean.';
  throw new SkiffError("invalid-config", `onPermission gave ${JSON.stringify(given)}. ${advice}`);
}

/** One answer can settle several requests, and the reply to another may already be on its way. */
function unlessSettled(error: SkiffError): void {
  if (!/^No (permission|question) request /.test(error.message)) throw error;
}
