import type { Action } from "../config/schema.ts";
import type { Agent, Config, Rule } from "../config/types.ts";
import type { CommandTarget } from "../workspace/types.ts";

export type Mode = "default" | "accept-edits" | "full";

/** What an "always" answer allows. With `readOnly`, a folder is opened for reading alone. */
export type Grant = Rule & { readOnly?: true };

/** Why an ask is raised, where it is not simply that a rule or the mode asks. `wording.ts` has a sentence for each. */
export type AskReason =
  | "outside"
  | "in-home"
  | "origin"
  | "home-deletion"
  | "unknown-deletion"
  | "skiff-file"
  | "git-control"
  | "guarded-read"
  | "guarded-edit"
  | "leaves-sandbox"
  | "computed"
  | "planning"
  | "force-push"
  | "remote-deletion"
  | "publishing";

/** What a call does to the files that it is asked about. `unknown` is a program that may read or write. */
export type Effect = "read" | "unknown" | "write" | "delete";

/** Everything that decides what one session may do. */
export interface Policy {
  config: Config;
  agent: Agent;
  /** Set by a host or by `--mode`. */
  sessionRules: Rule[];
  /** The "always" answers given in this session and its ancestors, and those saved for the project. */
  grants: Grant[];
  /** `--auto`: whoever answers approves every ask that is not `personal`. */
  auto: boolean;
  /** Whether only the session's own jobs listen on a port of this machine. */
  ownsPort?(port: number): Promise<boolean>;
  /** A subagent's caller, whose decisions it can never exceed. */
  parent?: Policy;
}

/** Something that a tool wants to do, as rules see it and as a person is asked about it. */
export interface Access {
  permission: string;
  patterns: string[];
  /** The patterns that an "always" answer allows. */
  always: string[];
  metadata: Record<string, unknown>;
  effect?: Effect;
  reasons?: AskReason[];
  /** Only a person may approve this: `--auto` refuses it. */
  personal?: true;
  /** It may change things in ways that skiff cannot see, so in plan mode it needs a person's approval. */
  mayChange?: boolean;
}

/** A call that was not allowed. The message is for the model. */
export class Refusal extends Error {
  constructor(
    message: string,
    /** `denied` by a rule, or `rejected` by whoever was asked. */
    readonly reason: "denied" | "rejected",
    /** The run stops here, as after a person's bare "no". */
    readonly endsRun = false,
  ) {
    super(message);
  }
}

/** How to start a command, and what to say of it afterwards. */
export interface CommandLaunch {
  /** The argv to spawn for `argv`: inside the sandbox, or unchanged. Call it just before the command starts. */
  wrap(argv: string[]): string[];
  /**
   * Returns a note for the model, if the sandbox stood in the command's way. It also takes back the git hooks and config
   * that the command has left, so call it at the command's end, and with `runsOn` if the tool call returns before that.
   */
  explain(output: string, exit: number | null, options?: { runsOn?: boolean }): string | undefined;
}

export interface PermittedCommand extends CommandLaunch {
  /** The command is known to change no file in the project. */
  readOnly: boolean;
  /** The paths that it names and may change, which undo saves first. */
  targets: CommandTarget[];
}

export interface CommandOptions {
  unsandboxed?: boolean;
  /** It will run on after the tool call has returned. */
  background?: boolean;
}

/** A tool's door to the policy. Each `permit…` asks if it must, and rejects with a `Refusal`. Paths are absolute. */
export interface Guard {
  decide(permission: string, pattern: string): Action;
  permit(access: Access): Promise<void>;
  /** Judges each path as written and as resolved: `external_directory` first, then the permission itself. */
  permitPaths(permission: "read" | "edit", paths: string[], metadata?: Record<string, unknown>): Promise<void>;
  /** `external_directory` alone, for a file or folder that is about to be searched. */
  permitReach(path: string): Promise<void>;
  /** Whether lines of a file found under a permitted folder may be shown: its `read` neither denies nor singles it out to ask. */
  mayShow(path: string): boolean;
  /** `cwd` is where the command will start. */
  permitCommand(command: string, cwd: string, options?: CommandOptions): Promise<PermittedCommand>;
  /** For text typed into a job, which may be a shell. `cwd` is where the job started. */
  permitInput(text: string, cwd: string): Promise<void>;
  /** Called for the first URL and for each redirect. Returns the addresses that were judged, if the host was looked up. */
  permitUrl(url: URL, metadata: Record<string, unknown>, redirected: boolean): Promise<string[]>;
}
