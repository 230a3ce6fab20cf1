// Puts a turn's permission requests and questions to the host's callbacks, and sends their answers back.
import { SkiffError } from "./errors.ts";
import type { Server } from "./server.ts";
import type { AgentEvent } from "./types.ts";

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

const NOBODY = "Nobody is here to answer. Go on without it, or say what you need.";

export class Asks {
  private readonly open = new Map<string, AbortController>();

  constructor(
    private readonly server: Server,
    private readonly callbacks: Callbacks,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  permission(id: string, { permission, patterns, always, metadata }: PermissionRequest): void {
    const { onPermission = () => ({ reject: NOBODY }) } = this.callbacks;
    void this.put(id, async (signal) => {
      const given = await onPermission({ permission, patterns, always, metadata }, signal);
      return { path: `/permission/${id}/reply`, body: replyOf(given) };
    });
  }

  questions(id: string, questions: Question[]): void {
    const { onQuestion = () => questions.map(() => [NOBODY]) } = this.callbacks;
    void this.put(id, async (signal) => {
      const given = await onQuestion(questions, signal);
      const answers = given && [given].flat().map((answer) => [answer].flat());
      return { path: `/question/${id}/${answers ? "reply" : "reject"}`, body: { answers } };
    });
  }

  /** Its answer is not needed any more. */
  withdraw(id: string): void {
    this.open.get(id)?.abort();
    this.open.delete(id);
  }

  withdrawAll(): void {
    for (const id of this.open.keys()) this.withdraw(id);
  }

  private async put(
    id: string,
    decide: (signal: AbortSignal) => Promise<{ path: string; body: object }>,
  ): Promise<void> {
    const controller = new AbortController();
    const { signal } = controller;
    this.open.set(id, controller);
    try {
      const { path, body } = await decide(signal);
      if (!signal.aborted) await this.server.call("POST", path, body).catch(unlessSettled);
    } catch (error) {
      if (!signal.aborted) this.onFailure(error);
    }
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
