// What an ask says to a person, the same in every front end. It needs neither Bun nor Node, so a browser can use it.
// The text holds paths and commands as they are: escape it before it is shown.
import type { SandboxStatus } from "./sandbox.ts";
import type { Access, AskReason, Effect, Grant } from "./types.ts";

export interface AskWording {
  /** What is wanted, as a question. */
  title: string;
  /** Whether it reads or writes, and why that is asked about, in whole sentences. */
  explanation: string;
  /** What "always" would allow, such as "npm test *" or "editing any file". Missing if that is not on offer. */
  always?: string;
}

const REASONS: Record<AskReason, string> = {
  outside: "That is outside the project.",
  "in-home": "skiff was started in your home folder, which is never a project.",
  origin: "That is in your own checkout, and this session works in a worktree. --add-dir would open it.",
  "home-deletion": "That is in your home folder, outside the project, so only you can approve it.",
  "unknown-deletion": "What it deletes is known only when it runs, and your home folder would be open to it.",
  "skiff-file": "That is among skiff's own settings, data and logins.",
  "git-control": "The file can make git start a program later, outside the sandbox.",
  "guarded-read": "It reads a file that the rules ask about, such as one that may hold secrets.",
  "guarded-edit": "It changes a file that the rules ask about.",
  "leaves-sandbox": "Outside the sandbox it can change any of your files.",
  computed: "Part of it is known only when it runs, so the rules cannot be checked.",
  planning: "Plan mode changes nothing, and this is not known to leave the project alone.",
  "force-push": "A force-push can overwrite commits on the remote, and undo cannot bring them back.",
  "remote-deletion": "It deletes a branch, a tag or a repository on the remote, and undo cannot bring that back.",
  publishing: "It changes what a package registry offers, and undo cannot take that back.",
};

const EFFECTS: Record<Effect, { sentence: string; verb: string }> = {
  read: { sentence: "It only reads.", verb: "Read" },
  unknown: { sentence: "It may read or write.", verb: "Use" },
  write: { sentence: "It writes.", verb: "Write" },
  delete: { sentence: "It deletes or moves files.", verb: "Delete" },
};

const BY_RULE = "The mode or a permission rule asks about this.";

interface Kind {
  title(subject: string, access: Access): string;
  effect?: Effect;
  /** Why it is asked about, if the ask does not say. */
  why?(access: Access): string | undefined;
  /** What an "always" for `*` allows. */
  everything: string;
}

function outsideTitle(subject: string, { metadata, effect = "unknown" }: Access): string {
  if (metadata.unsandboxed) return "Run this outside the sandbox?";
  const { verb } = EFFECTS[effect];
  return typeof metadata.filepath === "string" ? `${verb} ${subject}?` : `${verb} files in ${subject}?`;
}

const KINDS: Record<string, Kind> = {
  bash: { title: () => "Run this command?", effect: "unknown", everything: "every command" },
  edit: { title: (file) => `Edit ${file}?`, effect: "write", everything: "editing any file" },
  read: {
    title: (file) => `Read ${file}?`,
    effect: "read",
    why: ({ patterns }) =>
      patterns.some((file) => /\.env(\.|$)/.test(file)) ? "The file may hold secrets." : undefined,
    everything: "reading any file",
  },
  external_directory: {
    title: outsideTitle,
    effect: "unknown",
    why: () => REASONS.outside,
    everything: "every folder",
  },
  glob: { title: (pattern) => `List the files that match ${pattern}?`, effect: "read", everything: "listing files" },
  grep: { title: (pattern) => `Search files for ${pattern}?`, effect: "read", everything: "searching files" },
  lsp: { title: () => "Ask the language server?", effect: "read", everything: "asking language servers" },
  skill: { title: (name) => `Load the skill ${name}?`, effect: "read", everything: "every skill" },
  task: { title: (name) => `Start the subagent ${name}?`, effect: "unknown", everything: "every subagent" },
  todowrite: { title: () => "Update the to-do list?", everything: "updating the to-do list" },
  websearch: { title: (query) => `Search the web for ${query}?`, effect: "read", everything: "every web search" },
  webfetch: {
    title: (_, { metadata: { address } }) =>
      typeof address === "string" ? `Fetch from a ${address} address?` : "Fetch this address?",
    effect: "read",
    why: ({ metadata }) => (metadata.address ? "That is on this machine or your own network." : undefined),
    everything: "fetching any public address",
  },
  doom_loop: {
    title: () => "The model keeps making the same call. Go on?",
    why: () => "Each repeat costs another request.",
    everything: "repeated calls",
  },
  hook: {
    title: (call) => `Allow ${call}?`,
    why: ({ metadata: { reason } }) =>
      `One of your hooks asks about this${typeof reason === "string" && reason ? `: ${reason}` : "."}`,
    everything: "this call",
  },
  unsaved: {
    title: (files) => `Go on, though undo cannot bring back ${files}?`,
    why: ({ metadata }) => `It would be deleted or overwritten, and ${String(metadata.reason)}.`,
    everything: "destroying what undo cannot save",
  },
  trust: {
    title: (directory) => `Trust the config of ${directory}?`,
    why: () => "A project's config can start programs and loosen your rules.",
    everything: "this config",
  },
};

/** An MCP server's or a plugin's tool, of which skiff knows only the name. */
const otherTool = (name: string): Kind => ({
  title: () => `Use the tool ${name}?`,
  effect: "unknown",
  everything: `every call of ${name}`,
});

const kindOf = (permission: string) => (Object.hasOwn(KINDS, permission) ? KINDS[permission]! : otherTool(permission));

type ShortenPath = (path: string) => string;

function subjectOf({ permission, patterns, metadata }: Access, shorten: ShortenPath): string {
  const path = permission === "trust" ? metadata.directory : metadata.filepath;
  if (typeof path === "string") return shorten(path);
  if (permission !== "external_directory" && permission !== "unsaved") return patterns.join(", ");
  return patterns.map((pattern) => shorten(pattern.replace(/(?<=.)\/\*$/, ""))).join(", ");
}

/** The lines with which a diff that was too long says so. */
const cutsIn = ({ metadata: { diff } }: Access): string[] =>
  (typeof diff === "string" && diff.match(/(?<=^\[)The diff is cut.*(?=\]$)/gm)) || [];

/** `shorten` gives the form in which an absolute path is shown. */
export function describeAsk(access: Access, shorten: ShortenPath = (path) => path): AskWording {
  const kind = kindOf(access.permission);
  const effect = access.effect ?? kind.effect;
  const reasons = access.reasons?.length
    ? access.reasons.map((reason) => REASONS[reason])
    : [kind.why?.(access) ?? BY_RULE];
  return {
    title: kind.title(subjectOf(access, shorten), access),
    explanation: [...(effect ? [EFFECTS[effect].sentence] : []), ...reasons, ...cutsIn(access)].join(" "),
    always:
      grantsOf(access)
        .map((grant) => describeGrant(grant, shorten))
        .join(", ") || undefined,
  };
}

/** What an "always" answer to this ask allows. A folder that was asked about for reading is not opened for writing. */
export function grantsOf({ permission, always, effect }: Access): Grant[] {
  const readOnly = permission === "external_directory" && effect === "read";
  return always.map((pattern) => ({ permission, pattern, action: "allow", ...(readOnly && { readOnly }) }));
}

/** The warning for a machine on which no sandbox works. */
export function describeMissingSandbox({ active, turnedOff, reason, fix = "" }: SandboxStatus): string | undefined {
  if (active || turnedOff) return undefined;
  return `There is no sandbox, so a command can change any of your files: ${reason}. ${fix}`.trim();
}

/** A phrase that follows "Allow". */
export function describeGrant({ permission, pattern, readOnly }: Grant, shorten: ShortenPath = (path) => path): string {
  if (pattern === "*") return kindOf(permission).everything;
  if (permission === "external_directory") {
    if (pattern.startsWith("unsandboxed: ")) return `\`${pattern.replace("unsandboxed: ", "")}\` outside the sandbox`;
    return `${readOnly ? "reading" : "reading and writing"} in ${shorten(pattern.replace(/(?<=.)\/\*$/, ""))}`;
  }
  if (permission !== "bash") return `${permission} ${pattern}`;
  if (/^[<>] /.test(pattern)) return `commands that ${pattern.startsWith("<") ? "read" : "write"} ${pattern.slice(2)}`;
  return pattern;
}
